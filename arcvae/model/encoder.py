"""From words, spellings and tags to a state for each position. Sequences are [batch, position, feature]."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import RESERVED, UNKNOWN, Vocabulary
from arcvae.model.fused_lstm import FUSED_DEVICES, fused_layer
from arcvae.model.pretrained import PretrainedEncoder
from arcvae.model.settings import NetworkSettings
from arcvae.runtime.cores import THREAD
from arcvae.runtime.devices import CPU_HAS_BFLOAT16


class SharedDropout(nn.Module):
    """One mask for all of an axis: by default, for all positions of a sentence (Gal & Ghahramani 2016)."""

    def __init__(self, rate: float, axis: int = 1) -> None:
        super().__init__()
        self.rate, self.axis = rate, axis

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        is_kept = coin(1 - self.rate, x.narrow(self.axis, 0, 1))
        return x * (is_kept.to(x.dtype) / (1 - self.rate))


class WordEmbedding(nn.Module):
    """In training, a word seen c times is unknown with probability k / (k + c)."""

    def __init__(self, vocabulary: Vocabulary, size: int, k: float) -> None:
        super().__init__()
        self.table = nn.Embedding(RESERVED + len(vocabulary.words), size)
        nn.init.zeros_(self.table.weight)
        chances = [0.0] * RESERVED + [k / (k + count) for count in vocabulary.words.values()]
        self.drop_chance = nn.Buffer(torch.tensor(chances), persistent=False)

    def forward(self, words: Tensor) -> Tensor:
        if self.training:
            words = words.masked_fill(coin(self.drop_chance[words], words), UNKNOWN)
        return self.table(words)


class CharacterEncoder(nn.Module):
    """A convolution over character trigrams, max-pooled."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(RESERVED + len(vocabulary.characters), max(size // 3, 8))
        self.filters = nn.Linear(3 * self.table.embedding_dim, size)

    def forward(self, batch: Batch) -> Tensor:
        trigrams = self.table(batch.spellings.unfold(1, 3, 1)).flatten(2)  # [form, trigram, feature]
        return nn.functional.embedding(batch.forms, self.filters(trigrams).max(1).values)


class Inputs(nn.Module):
    """Whichever of words, characters, tags and a pretrained encoder the settings ask for, side by side."""

    def __init__(self, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        self.word_size = size = max(settings.word_size, vocabulary.pretrained_size)
        self.words = WordEmbedding(vocabulary, size, settings.rare_word_dropout) if settings.words else None
        self.characters = CharacterEncoder(vocabulary, settings.character_size) if settings.characters else None
        # An unknown tag is a zero vector, as a dropped one is in training.
        self.tags = nn.Embedding(RESERVED + len(vocabulary.tags), settings.tag_size, UNKNOWN) if settings.tags else None
        self.vectors = nn.Buffer(torch.zeros(RESERVED + len(vocabulary.pretrained), vocabulary.pretrained_size))
        described = vocabulary.pretrained_encoder
        self.pretrained = PretrainedEncoder(described, settings.lstm_size, settings.fine_tune) if described else None
        self.dropout = SharedDropout(settings.input_dropout, axis=-1)  # so the encoder learns to lean on each input
        self.size = size * settings.words + settings.character_size * bool(settings.characters)
        self.size += settings.tag_size * settings.tags + settings.lstm_size * bool(described)

    def word_vectors(self, batch: Batch) -> Tensor:
        """The frozen vectors, widened with zeros, plus the trained table, which learns what to add."""
        assert self.words
        words, size = self.words(batch.words), self.vectors.shape[1]
        return words + nn.functional.pad(self.vectors[batch.pretrained], (0, self.word_size - size)) if size else words

    def forward(self, batch: Batch, tags: Tensor) -> Tensor:
        parts = [self.word_vectors(batch)] if self.words else []
        parts += [self.characters(batch)] if self.characters else []
        parts += [self.tags(tags)] if self.tags else []
        parts += [self.pretrained(batch)] if self.pretrained else []
        return torch.cat([self.dropout(part) for part in parts], -1)


class BiLSTM(nn.Module):
    """On a CPU each direction runs on the padded batch, since packing would rule out the fast kernel."""

    def __init__(self, in_size: int, size: int, layers: int, dropout: float) -> None:
        super().__init__()
        in_sizes = [in_size] + [2 * size] * (layers - 1)
        self.rightward = nn.ModuleList(orthogonal_lstm(width, size) for width in in_sizes)
        self.leftward = nn.ModuleList(orthogonal_lstm(width, size) for width in in_sizes)
        self.dropout = SharedDropout(dropout)

    def forward(self, x: Tensor, lengths: Tensor, host_lengths: Tensor | None = None) -> Tensor:
        positions, last = torch.arange(x.shape[1], device=x.device), lengths[:, None]
        reverse = torch.where(positions <= last, last - positions, positions)  # padding stays last, and harmless
        with lstm_precision(x):
            x = x.to(next(self.parameters()).dtype)
            for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
                if x.device.type in FUSED_DEVICES and host_lengths is not None:
                    x = fused_layer(rightward, leftward, x, lengths, host_lengths)
                else:
                    x = torch.cat([rightward(x)[0], select(leftward(select(x, reverse))[0], reverse)], -1)
                x = self.dropout(x)
        return x


def coin(chance: float | Tensor, like: Tensor) -> Tensor:
    return torch.rand(like.shape, generator=THREAD.generator, device=like.device) < chance


def orthogonal_lstm(in_size: int, size: int) -> nn.LSTM:
    lstm = nn.LSTM(in_size, size, batch_first=True)
    for parameter in lstm.parameters():
        for gate in parameter.data.chunk(4):
            nn.init.orthogonal_(gate) if gate.dim() == 2 else nn.init.zeros_(gate)
    return lstm


def select(x: Tensor, positions: Tensor) -> Tensor:
    """x[b, positions[b, i]], by copying whole rows, which is faster than `gather`."""
    offsets = torch.arange(len(x), device=x.device)[:, None] * x.shape[1]
    return x.flatten(0, 1).index_select(0, (positions + offsets).flatten()).unflatten(0, positions.shape)


def full_precision(x: Tensor) -> AbstractContextManager:
    return nullcontext() if x.is_meta else torch.autocast(x.device.type, enabled=False)


def lstm_precision(x: Tensor) -> AbstractContextManager:
    """Autocast may run cuDNN's LSTM in float16, whose gradients underflow; oneDNN's needs the hardware."""
    return nullcontext() if x.is_cpu and CPU_HAS_BFLOAT16 else full_precision(x)
