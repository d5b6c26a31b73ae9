"""Corro & Titov's (2019) differentiable stand-in for the best projective tree."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from arcvae.runtime.cores import THREAD
from arcvae.trees.chart import arc_masses, as_arrays, forbid_impossible, inside, stays_on_device
from arcvae.trees.compiled_chart import MASS, SCORE, fill, relaxed_gradient


def soft_tree(scores: Tensor, lengths: Tensor, *, temperature: float = 1.0, single_root: bool = False) -> Tensor:
    """Eisner's algorithm with each argmax made a softmax, as [batch, dependent, head]. A word's row sums to 1.

    It nears the best tree as the temperature falls. It is not the marginals: an item's value is the
    weighted mean of its candidates, not their logsumexp.
    """
    relax = traced_soft_tree if stays_on_device(scores) else _CompiledSoftTree.apply
    return relax(scores / temperature, lengths, single_root)


def traced_soft_tree(scores: Tensor, lengths: Tensor, single_root: bool) -> Tensor:
    """In torch's own operations, for GPUs."""
    choices = []

    def weighted_mean(candidates: Tensor) -> Tensor:
        choices.append(candidates.softmax(-1))
        return (choices[-1] * candidates).sum(-1)

    inside(forbid_impossible(scores, lengths), lengths, single_root, weighted_mean)
    return arc_masses(choices, lengths)


class _CompiledSoftTree(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, lengths: Tensor, single_root: bool) -> Tensor:
        array, sizes = as_arrays(scores, lengths)
        context.chart = fill(array, sizes, single_root, True), sizes, single_root
        return scores.new_tensor(context.chart[0][:, MASS, SCORE])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        of_masses = gradient.cpu().double().contiguous().numpy()
        return gradient.new_tensor(relaxed_gradient(*context.chart, of_masses)), None, None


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
        leaf = forbid_impossible(scores.detach().requires_grad_() / temperature, lengths)
        goal = inside(leaf, lengths, False, weighted_mean)
        masses = torch.autograd.grad(goal.sum(), values, materialize_grads=True)
    return [Items(share.amax(-1), mass) for share, mass in zip(shares, masses, strict=True)]


def gumbel(like: Tensor) -> Tensor:
    """The noise that makes an argmax a sample from the softmax."""
    uniform = torch.rand(like.shape, generator=THREAD.generator, dtype=like.dtype, device=like.device)
    return -(-uniform.clamp(1e-7, 1 - 1e-7).log()).log()
