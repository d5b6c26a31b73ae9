"""Corro & Titov's (2019) differentiable stand-in for the best projective tree."""

from typing import NamedTuple

import torch
from torch import Tensor

from arcvae.trees.chart import arc_masses, forbid_impossible, inside


def soft_tree(scores: Tensor, lengths: Tensor, *, temperature: float = 1.0, single_root: bool = False) -> Tensor:
    """Eisner's algorithm with each argmax made a softmax, as [batch, dependent, head]. A word's row sums to 1.

    It nears the best tree as the temperature falls. It is not the marginals: an item's value is the
    weighted mean of its candidates, not their logsumexp.
    """
    choices = []

    def weighted_mean(candidates: Tensor) -> Tensor:
        choices.append(candidates.softmax(-1))
        return (choices[-1] * candidates).sum(-1)

    inside(forbid_impossible(scores / temperature, lengths), lengths, single_root, weighted_mean)
    return arc_masses(choices, lengths)


class Items(NamedTuple):
    """The chart's items of one kind and width, each [batch, start]."""

    sureness: Tensor  # the share of the best split, on the way up
    mass: Tensor  # how much of the soft tree uses the item, on the way down


def soft_chart(scores: Tensor, lengths: Tensor, *, temperature: float = 1.0) -> list[Items]:
    """What `soft_tree` computes, for drawing: three kinds of item for each width, in the order of `inside`."""
    shares, values = [], []

    def weighted_mean(candidates: Tensor) -> Tensor:
        shares.append(candidates.detach().softmax(-1))
        values.append((shares[-1] * candidates).sum(-1).requires_grad_())
        return values[-1]

    with torch.enable_grad():  # with the shares held fixed, an item's mass is the goal's gradient
        goal = inside(
            forbid_impossible(scores.detach().requires_grad_() / temperature, lengths), lengths, False, weighted_mean
        )
        masses = torch.autograd.grad(goal.sum(), values, materialize_grads=True)
    return [Items(share.amax(-1), mass) for share, mass in zip(shares, masses, strict=True)]
