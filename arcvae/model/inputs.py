"""From words, spellings and tags to the encoder's input vectors."""

import torch
from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import RESERVED, UNKNOWN, Vocabulary
from arcvae.errors import ArcvaeError
from arcvae.model import noise
from arcvae.model.pretrained import PretrainedEncoder
from arcvae.settings import Settings


class WordEmbedding(nn.Module):
    """A trained table. In training, a word seen c times is unknown with probability k / (k + c)."""

    drop_chance: Tensor

    def __init__(self, vocabulary: Vocabulary, size: int, k: float) -> None:
        super().__init__()
        self.table = nn.Embedding(RESERVED + len(vocabulary.words), size)
        nn.init.zeros_(self.table.weight)
        chances = [0.0] * RESERVED + [k / (k + count) for count in vocabulary.words.values()]
        self.register_buffer("drop_chance", torch.tensor(chances), persistent=False)

    def forward(self, words: Tensor) -> Tensor:
        if self.training:
            words = words.masked_fill(noise.coin(self.drop_chance[words], words), UNKNOWN)
        return self.table(words)


class CharacterEncoder(nn.Module):
    """A convolution over character trigrams, max-pooled, computed once per distinct form."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(RESERVED + len(vocabulary.characters), max(size // 3, 8))
        self.filters = nn.Linear(3 * self.table.embedding_dim, size)

    def forward(self, batch: Batch) -> Tensor:
        trigrams = self.table(batch.spellings.unfold(1, 3, 1)).flatten(2)  # [form, trigram, feature]
        return nn.functional.embedding(batch.forms, self.filters(trigrams).max(1).values)


class Inputs(nn.Module):
    """Whichever of words, characters, tags and a pretrained encoder the settings ask for, side by side."""

    vectors: Tensor

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        self.word_size = word_size = max(settings.word_size, vocabulary.pretrained_size)
        self.words = WordEmbedding(vocabulary, word_size, settings.rare_word_dropout) if settings.words else None
        self.characters = CharacterEncoder(vocabulary, settings.character_size) if settings.characters else None
        # An unknown tag is a zero vector, as a dropped one is in training.
        self.tags = nn.Embedding(RESERVED + len(vocabulary.tags), settings.tag_size, UNKNOWN) if settings.tags else None
        # Frozen; the trained table starts at zero and learns what to add.
        self.register_buffer("vectors", torch.zeros(RESERVED + len(vocabulary.pretrained), vocabulary.pretrained_size))
        described = vocabulary.pretrained_encoder
        self.pretrained = PretrainedEncoder(described, settings.lstm_size, settings.fine_tune) if described else None
        self.dropout = settings.input_dropout
        self.size = (
            word_size * settings.words
            + settings.character_size * bool(settings.characters)
            + settings.tag_size * settings.tags
            + settings.lstm_size * bool(described)
        )

    def require_word_size(self, user: str) -> int:
        if not self.words:
            raise ArcvaeError(f"{user} generates from word embeddings, so it needs the setting words=true")
        return self.word_size

    def word_vectors(self, batch: Batch) -> Tensor:
        """The trained embeddings plus the frozen vectors, which are widened with zeros."""
        assert self.words
        words, size = self.words(batch.words), self.vectors.shape[1]
        return words + nn.functional.pad(self.vectors[batch.pretrained], (0, self.word_size - size)) if size else words

    def forward(self, batch: Batch, tags: Tensor) -> Tensor:
        parts = [self.word_vectors(batch)] if self.words else []
        if self.characters:
            parts.append(self.characters(batch))
        if self.tags:
            parts.append(self.tags(tags))
        if self.pretrained:
            parts.append(self.pretrained(batch))
        if self.training:  # each kind of input is dropped whole, so that the encoder learns to lean on the others
            parts = [noise.dropout(part, self.dropout, shared_along=-1) for part in parts]
        return torch.cat(parts, -1)
