"""Taggers, for text without tags. They share no weights with the parser, whose encoder reads those very tags.

Each takes a batch and the table of frozen word vectors, and gives scores as [batch, position, tag].
"""

from typing import Any

import torch
from torch import Tensor, nn

from arcvae.core.batch import ROOT, Batch, Vocabulary
from arcvae.core.device import coin
from arcvae.core.network import BiLSTM, CharacterEncoder, SharedDropout, WordEmbedding

AFFIX_ROWS = 16381  # affixes are hashed, so those of the raw text have rows too
LONGEST_ENDING = 6
LONGEST_BEGINNING = 4
AFFIX_DROPOUT = 0.2
AFFIX_SCALE = 2.0  # lets the linear tagger learn as fast as a network does
NETWORKS_SHARE = 0.7


class Tagger(nn.Module):
    """A BiLSTM over words and their spellings."""

    def __init__(self, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__()
        size = settings.tagger_size
        word_size = size // 2 + 1
        self.words = WordEmbedding(vocabulary, word_size, settings.rare_word_dropout)
        self.characters = CharacterEncoder(vocabulary, size)
        self.dropout = SharedDropout(settings.input_dropout)
        self.encoder = BiLSTM(word_size + size + vocabulary.pretrained_size, size, 1, settings.dropout)
        self.output = nn.Linear(2 * size, len(vocabulary.tags))

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        inputs = torch.cat([self.words(batch.words), self.characters(batch), vectors[batch.pretrained]], -1)
        return self.output(self.encoder(self.dropout(inputs), batch))


class TwoTaggers(nn.Module):
    """A tagger, and a linear model of the endings and beginnings of a word and its neighbours.

    Each learns alone, from its share of the sentences. As a teacher they vote, and so teach each other.
    """

    def __init__(self, tagger: nn.Module, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.tagger = tagger
        # For each tag, a word casts three votes: for itself, for the next word and for the previous one.
        self.affixes = nn.Parameter(torch.zeros(AFFIX_ROWS, len(vocabulary.tags), 3))
        self.from_vectors = nn.Parameter(torch.zeros(vocabulary.pretrained_size, len(vocabulary.tags), 3))

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        by_network = self.tagger(batch, vectors).float()
        by_affixes = self.linear(batch, vectors)
        if not self.training:
            return (by_network + by_affixes) / 2
        is_networks_sentence = coin(NETWORKS_SHARE, by_affixes[:, :1, :1])
        return torch.where(is_networks_sentence, by_network, by_affixes)

    def linear(self, batch: Batch, vectors: Tensor) -> Tensor:
        rows = nn.functional.embedding(_affix_rows(batch.spellings), self.affixes.flatten(1))  # [form, affix, vote]
        if self.training:
            rows = rows * coin(1 - AFFIX_DROPOUT, rows[..., :1]) / (1 - AFFIX_DROPOUT)
        votes = nn.functional.embedding(batch.forms, AFFIX_SCALE * rows.sum(1))
        votes = votes + vectors[batch.pretrained] @ self.from_vectors.flatten(1)
        votes = votes.float() * batch.is_word[..., None]
        own, for_next, for_previous = votes.unflatten(-1, (-1, 3)).unbind(-1)
        return own + (for_next.roll(1, 1) + for_previous.roll(-1, 1)) / 2


def _affix_rows(spellings: Tensor) -> Tensor:
    """From [form, character] to [form, affix]: hashes of each ending, each beginning and the whole spelling."""
    places = torch.arange(spellings.shape[1], device=spellings.device)
    weights = (places + 2) ** 7 + places
    last = (spellings[:, 1:-1] != ROOT).sum(1, keepdim=True)
    backwards = spellings.gather(1, (last - places[:LONGEST_ENDING]).clamp(min=0))
    endings = (backwards * weights[-LONGEST_ENDING:]).cumsum(1)
    prefixes = (spellings * weights).cumsum(1)
    return torch.cat([endings, prefixes[:, 1 : LONGEST_BEGINNING + 1], prefixes[:, -1:]], 1) % AFFIX_ROWS
