"""A second opinion for the tagger: a linear model of the endings and beginnings of a word and its neighbours."""

import torch
from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import ROOT
from arcvae.model.encoder import coin

ROWS = 16381  # affixes are hashed, so those of the raw text have rows too
ENDING, BEGINNING = 6, 4  # the longest, in characters
NETWORKS_SHARE = 0.7
DROPOUT, SCALE = 0.2, 2.0  # the scale lets it learn as fast as a network does


class TwoTaggers(nn.Module):
    """Each learns alone, from its share of the sentences. As a teacher they vote, and so teach each other."""

    def __init__(self, tagger: nn.Module, vector_size: int, tags: int) -> None:
        super().__init__()
        self.tagger, self.tags = tagger, tags
        self.table = nn.Embedding(ROWS, 3 * tags, _weight=torch.zeros(ROWS, 3 * tags))
        self.from_vectors = nn.Parameter(torch.zeros(vector_size, 3 * tags))

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        """[batch, position, tag]"""
        network, linear = self.tagger(batch, vectors).float(), self.linear(batch, vectors)
        if not self.training:
            return (network + linear) / 2
        is_networks = coin(NETWORKS_SHARE, linear[:, :1, :1])
        return torch.where(is_networks, network, linear)

    def linear(self, batch: Batch, vectors: Tensor) -> Tensor:
        spellings = batch.spellings  # [form, character], between marks
        places = torch.arange(spellings.shape[1], device=spellings.device)
        last = (spellings[:, 1:-1] != ROOT).sum(1, keepdim=True)
        endings = spellings.gather(1, (last - places[:ENDING]).clamp(min=0))
        weights = (places + 2) ** 7 + places
        hashes = [(endings * weights[-ENDING:]).cumsum(1), (spellings * weights).cumsum(1)[:, 1 : BEGINNING + 1]]
        rows = self.table(torch.cat([*hashes, (spellings * weights).sum(1, keepdim=True)], 1) % ROWS)
        if self.training:
            rows = rows * coin(1 - DROPOUT, rows[..., :1]) / (1 - DROPOUT)
        votes = (
            nn.functional.embedding(batch.forms, SCALE * rows.sum(1)) + vectors[batch.pretrained] @ self.from_vectors
        )
        own, for_next, for_previous = (votes.float() * batch.is_word[..., None]).split(self.tags, -1)
        return own + (for_next.roll(1, 1) + for_previous.roll(-1, 1)) / 2
