"""Corro & Titov's (2019) differentiable stand-in for the best projective tree."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from arcvae.core.device import THREAD
from arcvae.core.trees import forbid_impossible, inside
from arcvae.trees.compiled_chart import MASS, SCORE, fill, relaxed_gradient
from arcvae.trees.inference import as_arrays, run_compiled


def soft_tree(scores: Tensor, lengths: Tensor, *, temperature: float = 1.0, single_root: bool = False) -> Tensor:
    """Eisner's algorithm with each argmax made a softmax, as [batch, dependent, head]. A word's row sums to 1.

    It nears the best tree as the temperature falls. It is not the marginals: an item's value is the
    weighted mean of its candidates, not their logsumexp.
    """
    return _SoftTree.apply(scores / temperature, lengths, single_root)


class _SoftTree(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, lengths: Tensor, single_root: bool) -> Tensor:
        table, sizes = as_arrays(scores, lengths)
        charts = run_compiled(fill, table, sizes, single_root, True)
        context.arguments = (charts, sizes, single_root)
        return scores.new_tensor(charts[:, MASS, SCORE])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        of_masses = gradient.cpu().double().contiguous().numpy()
        return gradient.new_tensor(run_compiled(relaxed_gradient, *context.arguments, of_masses)), None, None


class Items(NamedTuple):
    """The chart's items of one kind and width, each [batch, start]."""

    sureness: Tensor  # the share of the best split, on the way up
    mass: Tensor  # how much of the soft tree uses the item, on the way down


def soft_chart(scores: Tensor, lengths: Tensor, *, temperature: float = 1.0) -> list[Items]:
    """What `soft_tree` computes, for drawing: three kinds of item for each width, in the order of `inside`."""
    shares = []
    values = []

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
