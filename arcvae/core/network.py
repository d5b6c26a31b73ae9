"""The parser's network, which every method trains: embeddings, a BiLSTM, and scorers of arcs and relations.

Sequences are [batch, position, feature].
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from .batch import MISSING, RESERVED, UNKNOWN, Batch, Vocabulary
from .device import coin, full_precision, lstm_precision
from .settings import NetworkSettings
from .trees import FORBIDDEN

TAG_TEMPERATURE = 1.5  # a tagger that has learnt from few trees is too sure of itself


class Network(nn.Module):
    """The caller may hand in other modules for the inputs, the encoder and the arc scorer, and add a tagger."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        settings: NetworkSettings,
        inputs: "Inputs | None" = None,
        encoder: nn.Module | None = None,
        arcs: nn.Module | None = None,
        tagger: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.state_size = 2 * settings.lstm_size
        self.inputs = inputs or Inputs(vocabulary, settings)
        self.encoder = encoder or BiLSTM(self.inputs.size, settings.lstm_size, settings.layers, settings.dropout)
        self.arcs = arcs or ArcScorer(self.state_size, settings)
        self.labels = LabelScorer(self.state_size, vocabulary, settings)
        self.tagger = tagger
        self.soft_tags = settings.soft_tags

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """States as [batch, position, feature], and arc scores as [batch, dependent, head]."""
        states = self.encoder(self.embed(batch), batch)
        return states, torch.where(batch.may_be_head, self.arcs(states), FORBIDDEN)

    def embed(self, batch: Batch) -> Tensor:
        if self.inputs.tags:
            batch, _ = self.tagged(batch)
        return self.inputs(batch)

    def tag_scores(self, batch: Batch) -> Tensor:
        """[batch, position, tag]"""
        assert self.tagger
        return self.tagger(batch, self.inputs.vectors)

    @torch.no_grad()
    def tagged(self, batch: Batch) -> tuple[Batch, Tensor | None]:
        """The batch with tags predicted where it lacks them, and the tagger's scores if it ran."""
        if not batch.lacks_tags:
            return batch, None
        scores = self.tag_scores(batch) if self.tagger else None
        predicted = UNKNOWN if scores is None else scores.argmax(-1) + RESERVED
        is_missing = batch.tags == MISSING
        tags = torch.where(is_missing, predicted, batch.tags)
        chances = None
        if self.soft_tags and scores is not None:
            chances = (scores / TAG_TEMPERATURE).softmax(-1) * is_missing[..., None]
        return replace(batch, tags=tags, tag_chances=chances, lacks_tags=False), scores


class Inputs(nn.Module):
    """Whichever of words, spellings and tags the settings ask for, side by side."""

    def __init__(self, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        self.word_size = max(settings.word_size, vocabulary.pretrained_size)
        self.words: WordEmbedding | None = None
        self.characters: CharacterEncoder | None = None
        self.tags: nn.Embedding | None = None
        self.size = 0
        if settings.words:
            self.words = WordEmbedding(vocabulary, self.word_size, settings.rare_word_dropout)
            self.size += self.word_size
        if settings.reads_characters:
            self.characters = CharacterEncoder(vocabulary, settings.character_size)
            self.size += settings.character_size
        if settings.tags:
            # An unknown tag is a zero vector, as a dropped one is in training.
            self.tags = nn.Embedding(RESERVED + len(vocabulary.tags), settings.tag_size, padding_idx=UNKNOWN)
            self.size += settings.tag_size
        self.vectors = nn.Buffer(torch.zeros(RESERVED + len(vocabulary.pretrained), vocabulary.pretrained_size))
        # A word loses each input whole, so the encoder learns to lean on any one of them.
        self.dropout = SharedDropout(settings.input_dropout, axis=-1)

    def forward(self, batch: Batch) -> Tensor:
        return torch.cat([self.dropout(part) for part in self.parts(batch)], -1)

    def parts(self, batch: Batch) -> list[Tensor]:
        parts = []
        if self.words:
            parts.append(self.word_vectors(batch))
        if self.characters:
            parts.append(self.characters(batch))
        if self.tags:
            parts.append(self.tag_vectors(batch))
        return parts

    def tag_vectors(self, batch: Batch) -> Tensor:
        """Where the tagger gave its probabilities, the mean of all the tags' embeddings under those."""
        assert self.tags
        if batch.tag_chances is None:
            return self.tags(batch.tags)
        table = self.tags.weight[RESERVED:]
        is_guessed = batch.tag_chances.any(-1, keepdim=True)
        return torch.where(is_guessed, batch.tag_chances.to(table.dtype) @ table, self.tags(batch.tags))

    def word_vectors(self, batch: Batch) -> Tensor:
        """The trained embedding plus any frozen vector, which is widened with zeros to the same size."""
        assert self.words
        trained = self.words(batch.words)
        frozen_size = self.vectors.shape[1]
        if not frozen_size:
            return trained
        return trained + nn.functional.pad(self.vectors[batch.pretrained], (0, self.word_size - frozen_size))


class WordEmbedding(nn.Module):
    """In training, a word that the trees have c times is read as unknown with probability k / (k + c)."""

    def __init__(self, vocabulary: Vocabulary, size: int, k: float) -> None:
        super().__init__()
        self.table = nn.Embedding(RESERVED + len(vocabulary.words), size)
        nn.init.zeros_(self.table.weight)
        chances = [0.0] * RESERVED + [k / (k + count) for count in vocabulary.words.values()]
        self.drop_chance = nn.Buffer(torch.tensor(chances), persistent=False)

    def forward(self, words: Tensor) -> Tensor:
        if self.training:
            words = torch.where(coin(self.drop_chance[words], words), UNKNOWN, words)
        return self.table(words)


class CharacterEncoder(nn.Module):
    """A convolution over character trigrams, max-pooled."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(RESERVED + len(vocabulary.characters), max(size // 3, 8))
        self.filters = nn.Linear(3 * self.table.embedding_dim, size)

    def forward(self, batch: Batch) -> Tensor:
        trigrams = self.table(batch.spellings.unfold(1, 3, 1)).flatten(2)  # [form, trigram, feature]
        forms = self.filters(trigrams).max(1).values  # [form, feature]
        return nn.functional.embedding(batch.forms, forms)


class BiLSTM(nn.Module):
    """Each direction runs on the padded batch, since packed sequences would rule out the CPU's fast kernel."""

    def __init__(self, in_size: int, size: int, layers: int, dropout: float) -> None:
        super().__init__()
        in_sizes = [in_size] + [2 * size] * (layers - 1)
        self.rightward = nn.ModuleList(orthogonal_lstm(width, size) for width in in_sizes)
        self.leftward = nn.ModuleList(orthogonal_lstm(width, size) for width in in_sizes)
        self.dropout = SharedDropout(dropout)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        # Only the root and the words are reversed. Padding stays last, where it cannot reach them.
        reverse = torch.where(batch.is_position, batch.lengths[:, None] - batch.positions, batch.positions)
        with lstm_precision(x):
            x = x.to(next(self.parameters()).dtype)
            for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
                from_left, _ = rightward(x)
                from_right, _ = leftward(select(x, reverse))
                x = self.dropout(torch.cat([from_left, select(from_right, reverse)], -1))
        return x


class ArcScorer(nn.Module):
    """s[m, h] = MLP_head(v_h)ᵀ (W MLP_dep(v_m) + w) (Dozat & Manning 2017). A scalar bias would cancel."""

    def __init__(self, in_size: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.dependent = projection(in_size, settings.arc_size, settings.dropout)
        self.head = projection(in_size, settings.arc_size, settings.dropout)
        self.bilinear = zeroed(nn.Linear(settings.arc_size, settings.arc_size))

    def forward(self, states: Tensor) -> Tensor:
        """[batch, dependent, head]"""
        dependents = self.bilinear(self.dependent(states))
        heads = self.head(states)
        dtype = self.bilinear.weight.dtype
        with full_precision(states):  # small differences between scores matter
            return dependents.to(dtype) @ heads.to(dtype).mT


class LabelScorer(nn.Module):
    """Scores the relations of one given arc for each word, and not of all n² arcs."""

    def __init__(self, in_size: int, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        size = settings.label_size
        labels = vocabulary.labels
        self.dependent = projection(in_size, size, settings.dropout)
        self.head = projection(in_size, size, settings.dropout)
        self.bilinear = zeroed(nn.Linear(size, len(labels) * size))  # nn.Bilinear would loop over the labels
        self.linear = zeroed(nn.Linear(size, len(labels)))
        allowed = [[label in seen for label in labels] for seen in (vocabulary.root_labels, vocabulary.word_labels)]
        self.allowed = nn.Buffer(torch.tensor(allowed), persistent=False)  # [from the root or from a word, label]

    def forward(self, states: Tensor, heads: Tensor) -> Tensor:
        """[batch, dependent, label]"""
        dependent = self.dependent(states)
        head = select(self.head(states), heads)
        if not torch.is_grad_enabled():
            # The same products in an order that is faster to compute, but slower to differentiate.
            wanted = self.bilinear(dependent).unflatten(-1, (-1, head.shape[-1]))  # [batch, dependent, label, feature]
            return (head[:, :, None] @ wanted.mT).squeeze(2) + self.linear(dependent)
        pairs = (head[..., None] @ dependent[:, :, None]).flatten(2)  # so that one product scores all the labels
        weight = self.bilinear.weight.view(self.linear.out_features, -1)
        bias = self.bilinear.bias.view(self.linear.out_features, -1)
        return pairs @ weight.T + head @ bias.T + self.linear(dependent)

    def best(self, states: Tensor, heads: Tensor) -> Tensor:
        """Among the labels that training saw on such an arc, so that "root" never labels an arc between words."""
        return torch.where(self.allowed[heads.clamp(max=1)], self(states, heads), -torch.inf).argmax(-1)


class SharedDropout(nn.Module):
    """One mask for all of an axis: by default, for all positions of a sentence (Gal & Ghahramani 2016)."""

    def __init__(self, rate: float, axis: int = 1) -> None:
        super().__init__()
        self.rate = rate
        self.axis = axis

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        is_kept = coin(1 - self.rate, x.narrow(self.axis, 0, 1))
        return x * (is_kept.to(x.dtype) / (1 - self.rate))


def projection(in_size: int, out_size: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_size, out_size), nn.LeakyReLU(0.1, inplace=True), SharedDropout(dropout))


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def orthogonal_lstm(in_size: int, size: int) -> nn.LSTM:
    lstm = nn.LSTM(in_size, size, batch_first=True)
    for name, parameter in lstm.named_parameters():
        initialise = nn.init.orthogonal_ if name.startswith("weight") else nn.init.zeros_
        for gate in parameter.data.chunk(4):
            initialise(gate)
    return lstm


class RightwardLSTM(nn.Module):
    """One layer, whose state at a position has read nothing after it."""

    def __init__(self, in_size: int, size: int) -> None:
        super().__init__()
        self.lstm = orthogonal_lstm(in_size, size)

    def forward(self, x: Tensor) -> Tensor:
        with lstm_precision(x):
            states, _ = self.lstm(x.to(next(self.parameters()).dtype))
        return states


def select(x: Tensor, positions: Tensor) -> Tensor:
    """x[b, positions[b, i]], by copying whole rows, which is faster than `gather`."""
    offsets = torch.arange(0, len(x) * x.shape[1], x.shape[1], device=x.device)[:, None]
    return x.flatten(0, 1).index_select(0, (positions + offsets).flatten()).unflatten(0, positions.shape)
