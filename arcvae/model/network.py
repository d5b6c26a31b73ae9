"""The parser's network, which every method trains: scores for arcs, relations and tags."""

from copy import copy

import torch
from torch import Tensor, nn

from arcvae.data.batches import MISSING, Batch
from arcvae.data.vocabulary import RESERVED, UNKNOWN, Vocabulary
from arcvae.model.additive import AdditiveArcScorer
from arcvae.model.affixes import TwoTaggers
from arcvae.model.attention import SelfAttention
from arcvae.model.encoder import BiLSTM, CharacterEncoder, Inputs, SharedDropout, WordEmbedding, full_precision, select
from arcvae.model.pretrained import PretrainedTagger
from arcvae.model.rules import Rules
from arcvae.model.settings import NetworkSettings
from arcvae.trees.chart import FORBIDDEN


class Network(nn.Module):
    def __init__(self, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        self.state_size, self.self_attachment = 2 * settings.lstm_size, settings.self_attachment
        self.inputs = Inputs(vocabulary, settings)
        sizes = self.inputs.size, settings.lstm_size, settings.layers, settings.dropout
        is_lstm = settings.encoder == "bilstm"
        self.encoder = BiLSTM(*sizes) if is_lstm else SelfAttention(*sizes, settings.attention_heads)
        self.arcs = (ArcScorer if settings.scorer == "biaffine" else AdditiveArcScorer)(self.state_size, settings)
        self.labels = LabelScorer(self.state_size, vocabulary, settings)
        self.rules = Rules(vocabulary) if settings.prior == "rules" else None
        self.tagger: nn.Module | None = Tagger(vocabulary, settings) if settings.tagger else None
        if self.tagger and settings.affix_tagger:
            self.tagger = TwoTaggers(self.tagger, vocabulary.pretrained_size, len(vocabulary.tags))
        if self.tagger and self.inputs.pretrained and settings.pretrained_tagger:
            self.tagger = PretrainedTagger(self.tagger, self.inputs.pretrained, len(vocabulary.tags))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """States [batch, position, feature] and arc scores [batch, dependent, head]."""
        for_packing = [batch.host_lengths] if type(self.encoder) is BiLSTM else []
        batch = self.tagged(batch)[0] if self.rules else batch
        states = self.encoder(self.embed(batch), batch.lengths, *for_packing)
        scores = self.arcs(states) + self.rules(batch) if self.rules else self.arcs(states)
        return states, scores.masked_fill(~self.may_be_head(batch), FORBIDDEN)

    def may_be_head(self, batch: Batch) -> Tensor:
        """[batch, dependent, head]: the root, and every other word."""
        return batch.is_position[:, None] & ((batch.positions[:, None] != batch.positions) | self.self_attachment)

    def embed(self, batch: Batch) -> Tensor:
        return self.inputs(batch, self.tagged(batch)[0].tags if self.inputs.tags else batch.tags)

    @torch.no_grad()
    def tagged(self, batch: Batch) -> tuple[Batch, Tensor | None]:
        """The batch with tags predicted where it lacks them, and the tagger's scores if it ran."""
        if not batch.lacks_tags:
            return batch, None
        scores = self.tagger(batch, self.inputs.vectors) if self.tagger else None
        predicted = UNKNOWN if scores is None else scores.argmax(-1) + RESERVED
        tagged = copy(batch)
        tagged.tags, tagged.lacks_tags = torch.where(batch.tags == MISSING, predicted, batch.tags), False
        return tagged, scores


def projection(in_size: int, out_size: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_size, out_size), nn.LeakyReLU(0.1, inplace=True), SharedDropout(dropout))


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class ArcScorer(nn.Module):
    """s[m, h] = MLP_head(v_h)ᵀ (W MLP_dep(v_m) + w) (Dozat & Manning 2017). A scalar bias would cancel."""

    def __init__(self, in_size: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.dependent = projection(in_size, settings.arc_size, settings.dropout)
        self.head = projection(in_size, settings.arc_size, settings.dropout)
        self.bilinear = zeroed(nn.Linear(settings.arc_size, settings.arc_size, bias=settings.arc_bias == "head"))

    def forward(self, states: Tensor) -> Tensor:
        """[batch, dependent, head]"""
        dependents, heads = self.bilinear(self.dependent(states)), self.head(states)
        dtype = self.bilinear.weight.dtype
        with full_precision(states):  # small differences between scores matter
            return dependents.to(dtype) @ heads.to(dtype).mT


class LabelScorer(nn.Module):
    """Scores the relations of one given arc per word, not of all n² arcs."""

    def __init__(self, in_size: int, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        size, labels = settings.label_size, vocabulary.labels
        self.dependent = projection(in_size, size, settings.dropout)
        self.head = projection(in_size, size, settings.dropout)
        self.bilinear = zeroed(nn.Linear(size, len(labels) * size))  # nn.Bilinear would loop over the labels
        self.linear = zeroed(nn.Linear(size, len(labels)))
        allowed = [[label in seen for label in labels] for seen in (vocabulary.root_labels, vocabulary.word_labels)]
        self.allowed = nn.Buffer(torch.tensor(allowed), persistent=False)

    def forward(self, states: Tensor, heads: Tensor) -> Tensor:
        """[batch, dependent, label]"""
        dependent, head = self.dependent(states), select(self.head(states), heads)
        pairs = (head[..., None] @ dependent[:, :, None]).flatten(2)  # so that one product scores all the labels
        weight, bias = (part.view(self.linear.out_features, -1) for part in self.bilinear.parameters())
        return pairs @ weight.T + head @ bias.T + self.linear(dependent)

    def best(self, states: Tensor, heads: Tensor) -> Tensor:
        """Among the labels that training saw on such an arc: "root" never labels an arc between words."""
        return self(states, heads).masked_fill(~self.allowed[heads.clamp(max=1)], -torch.inf).argmax(-1)


class Tagger(nn.Module):
    """For text without tags. It shares no weights with the parser, whose encoder reads those very tags."""

    def __init__(self, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        size = settings.tagger_size
        self.words = WordEmbedding(vocabulary, size // 2 + 1, settings.rare_word_dropout)
        self.characters = CharacterEncoder(vocabulary, size)
        self.dropout = SharedDropout(settings.input_dropout)
        self.encoder = BiLSTM(size // 2 + 1 + size + vocabulary.pretrained_size, size, 1, settings.dropout)
        self.output = nn.Linear(2 * size, len(vocabulary.tags))

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        """[batch, position, tag]"""
        inputs = torch.cat([self.words(batch.words), self.characters(batch), vectors[batch.pretrained]], -1)
        return self.output(self.encoder(self.dropout(inputs), batch.lengths, batch.host_lengths))
