"""Scores for arcs and their relations: biaffine (Dozat & Manning 2017), or additive for the weakened encoder."""

import torch
from torch import Tensor, nn

from arcvae.data.vocabulary import Vocabulary
from arcvae.devices import full_precision
from arcvae.model.layers import projection, select
from arcvae.settings import Settings


class ArcScorer(nn.Module):
    """s[m, h] = MLP_head(v_h)ᵀ (W MLP_dep(v_m) + w)."""

    def __init__(self, in_size: int, settings: Settings) -> None:
        super().__init__()
        self.dependent = projection(in_size, settings.arc_size, settings.dropout)
        self.head = projection(in_size, settings.arc_size, settings.dropout)
        # The paper's scalar bias cancels in every softmax and tree, so it needs no parameter.
        self.bilinear = nn.Linear(settings.arc_size, settings.arc_size, bias=settings.arc_bias == "head")
        for parameter in self.bilinear.parameters():
            nn.init.zeros_(parameter)

    def forward(self, states: Tensor) -> Tensor:
        """[batch, dependent, head]"""
        dependents, heads = self.bilinear(self.dependent(states)), self.head(states)
        dtype = self.bilinear.weight.dtype
        with full_precision(states.device):
            return dependents.to(dtype) @ heads.to(dtype).mT


class AdditiveArcScorer(nn.Module):
    """s[m, h] = uᵀ tanh(A v_h + B v_m + c) (Kiperwasser & Goldberg 2016)."""

    def __init__(self, in_size: int, settings: Settings) -> None:
        super().__init__()
        self.dependent = nn.Linear(in_size, settings.arc_size)
        self.head = nn.Linear(in_size, settings.arc_size, bias=False)
        self.output = nn.Parameter(torch.zeros(settings.arc_size))

    def forward(self, states: Tensor) -> Tensor:
        """[batch, dependent, head]"""
        pairs = (self.dependent(states)[:, :, None] + self.head(states)[:, None]).tanh_()
        with full_precision(states.device):
            return pairs.to(self.output.dtype) @ self.output


class LabelScorer(nn.Module):
    """Scores the relations of one given arc per word, not of all n² arcs."""

    allowed: Tensor

    def __init__(self, in_size: int, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        size, labels = settings.label_size, vocabulary.labels
        self.dependent = projection(in_size, size, settings.dropout)
        self.head = projection(in_size, size, settings.dropout)
        # As one matrix product; nn.Bilinear loops over the labels.
        self.bilinear = nn.Linear(size, len(labels) * size)
        self.linear = nn.Linear(size, len(labels))
        for parameter in [*self.bilinear.parameters(), *self.linear.parameters()]:
            nn.init.zeros_(parameter)
        allowed = [[label in seen for label in labels] for seen in (vocabulary.root_labels, vocabulary.word_labels)]
        self.register_buffer("allowed", torch.tensor(allowed), persistent=False)

    def forward(self, states: Tensor, heads: Tensor) -> Tensor:
        """[batch, dependent, label]"""
        dependent, head = self.dependent(states), select(self.head(states), heads)
        per_label = self.bilinear(dependent).unflatten(-1, (-1, head.shape[-1]))
        return (per_label * head[:, :, None]).sum(-1) + self.linear(dependent)

    def allowed_scores(self, states: Tensor, heads: Tensor) -> Tensor:
        """Only labels that training saw on such an arc: "root" never labels an arc between words."""
        return self(states, heads).masked_fill(~self.allowed[heads.clamp(max=1)], -torch.inf)

    def best(self, states: Tensor, heads: Tensor) -> Tensor:
        return self.allowed_scores(states, heads).argmax(-1)
