"""The best tree, and sums over all trees: compiled on the CPU, and in torch's operations on a GPU."""

from typing import Any

import torch
from torch import Tensor

from arcvae.trees import traced
from arcvae.trees.chart import as_arrays, stays_on_device
from arcvae.trees.compiled_chart import COMPLETE, MASS, SCORE, VALUE, fill
from arcvae.trees.compiled_search import best_heads
from arcvae.trees.compiled_spanning import totals_and_marginals


def best_tree(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """Heads as [batch, position], 0 at the root and in padding: Eisner's tree, or the maximum spanning tree."""
    if stays_on_device(scores):
        return traced.best_tree(scores, lengths.to(scores.device), projective, single_root)
    return torch.from_numpy(best_heads(*as_arrays(scores, lengths), projective, single_root)).to(scores.device)


def log_partition(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """log Σ_y exp s(y) for each sentence, as [batch]. It is differentiable."""
    total = traced.log_partition if stays_on_device(scores) else _CompiledLogPartition.apply
    return total(scores, lengths, projective, single_root)


def marginals(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """Each arc's probability, as [batch, dependent, head]: the gradient of the log partition."""
    differentiable = scores.requires_grad and torch.is_grad_enabled()
    if differentiable or stays_on_device(scores):
        return traced.marginals(scores, lengths.to(scores.device), projective, single_root, differentiable)
    return _compiled(scores, lengths, projective, single_root)[1]


def _compiled(scores: Tensor, lengths: Tensor, projective: bool, single_root: bool) -> tuple[Tensor, Tensor]:
    """log Z and the marginals from one pass, without gradients."""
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
        totals, found = _compiled(scores, lengths, projective, single_root)
        context.save_for_backward(scores, lengths, found)
        context.kind = {"projective": projective, "single_root": single_root}
        return totals

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        scores, lengths, found = context.saved_tensors
        if torch.is_grad_enabled():  # a second derivative is wanted
            found = marginals(scores, lengths, **context.kind)
        return gradient[:, None, None] * found, None, None, None
