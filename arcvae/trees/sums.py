"""Sums over all trees, in log space."""

from typing import Any

import torch
from torch import Tensor

from arcvae.trees.chart import as_arrays, forbid_impossible, inside
from arcvae.trees.compiled_chart import COMPLETE, MASS, SCORE, VALUE, fill
from arcvae.trees.compiled_spanning import totals_and_marginals


def log_partition(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """log Σ_y exp s(y) for each sentence, as [batch]. It is differentiable."""
    if scores.device.type == "cpu":
        return _CompiledLogPartition.apply(scores, lengths, projective, single_root)
    return traced_log_partition(scores, lengths, projective, single_root)


def marginals(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """Each arc's probability, as [batch, dependent, head]: the gradient of the log partition."""
    if scores.requires_grad and torch.is_grad_enabled():
        total = traced_log_partition(scores, lengths, projective, single_root)
        return torch.autograd.grad(total.sum(), scores, create_graph=True)[0].clamp(0, 1)  # rounding
    return partition_and_marginals(scores, lengths, projective, single_root)[1]


def traced_log_partition(scores: Tensor, lengths: Tensor, projective: bool, single_root: bool) -> Tensor:
    """In torch's own operations, for GPUs and for second derivatives."""
    # Float64, since a marginal is the exponent of a difference of large sums. MPS has none.
    device = torch.device("cpu") if scores.device.type == "mps" else scores.device
    masked, lengths = forbid_impossible(scores, lengths).to(device).double(), lengths.to(device)
    if projective:
        total = inside(masked, lengths, single_root, lambda candidates: candidates.logsumexp(-1))
    else:
        total = _matrix_tree(masked, lengths, single_root)
    return total.to(scores.dtype).to(scores.device)


def partition_and_marginals(
    scores: Tensor, lengths: Tensor, projective: bool, single_root: bool
) -> tuple[Tensor, Tensor]:
    """Both from one compiled pass, without gradients."""
    arrays = as_arrays(scores, lengths)
    if projective:
        charts = fill(*arrays, single_root, False)
        totals, found = charts[range(len(charts)), VALUE, COMPLETE, 0, arrays[1]], charts[:, MASS, SCORE]
    else:
        totals, found = totals_and_marginals(*arrays, single_root)
    return scores.new_tensor(totals), scores.new_tensor(found).clamp(0, 1)


class _CompiledLogPartition(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, lengths: Tensor, projective: bool, single_root: bool) -> Tensor:
        totals, found = partition_and_marginals(scores, lengths, projective, single_root)
        context.save_for_backward(scores, lengths, found)
        context.kind = {"projective": projective, "single_root": single_root}
        return totals

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        scores, lengths, found = context.saved_tensors
        if torch.is_grad_enabled():  # a second derivative is wanted
            found = marginals(scores, lengths, **context.kind)
        return gradient[:, None, None] * found, None, None, None


def _matrix_tree(scores: Tensor, lengths: Tensor, single_root: bool) -> Tensor:
    """The log determinant of the Laplacian (Tutte's matrix-tree theorem), one word eliminated at a time.

    A library determinant cancels to zero when the best arcs form a cycle and lead by a wide margin.
    Here each pivot is the sum of a word's remaining arcs, so nothing is subtracted. Leaving the root out
    of the pivots keeps the terms with exactly one root arc.
    """
    total = scores.new_zeros(len(scores))
    for word in range(scores.shape[1] - 1, 1, -1):
        heads = scores[:, word, :word]
        pivot = heads[:, int(single_root) :].logsumexp(-1)
        total = total + torch.where(word <= lengths, pivot, 0.0)
        # The word's dependents inherit its heads.
        inherited = scores[:, :word, word, None] + (heads - pivot[:, None])[:, None]
        # Not logaddexp, whose second derivative overflows.
        scores = torch.stack([scores[:, :word, :word], inherited]).logsumexp(0)
    return total + scores[:, 1, 0]
