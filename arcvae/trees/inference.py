"""The best tree, and sums over all trees, exact for any scores.

They run compiled on the CPU. From a GPU, one copy there costs less than the thousands of small operations that a
chart takes. Only second derivatives are left to torch.
"""

import signal
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.core.trees import forbid_impossible, inside
from arcvae.trees.compiled_chart import COMPLETE, MASS, SCORE, VALUE, fill
from arcvae.trees.compiled_search import best_heads
from arcvae.trees.compiled_spanning import totals_and_marginals


def best_tree(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """Heads as [batch, position], 0 at the root and in padding: Eisner's tree, or the maximum spanning tree."""
    heads = run_compiled(best_heads, *as_arrays(scores, lengths), projective, single_root)
    return torch.from_numpy(heads).to(scores.device)


def log_partition(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """log Σ_y exp s(y) for each sentence, as [batch]. It is differentiable."""
    return _LogPartition.apply(scores, lengths, projective, single_root)


def marginals(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """Each arc's probability, as [batch, dependent, head]: the gradient of the log partition."""
    if not (scores.requires_grad and torch.is_grad_enabled()):
        return _totals_and_marginals(scores, lengths, projective, single_root)[1]
    # In float64, since a marginal is the exponent of a difference of large sums.
    arcs = forbid_impossible(scores.cpu().double(), lengths.cpu())
    over_trees = inside if projective else matrix_tree
    totals = over_trees(arcs, lengths.cpu(), single_root, lambda candidates: candidates.logsumexp(-1))
    [gradient] = torch.autograd.grad(totals.sum(), scores, create_graph=True)
    return gradient.clamp(0, 1)  # rounding may pass either bound


def matrix_tree(scores: Tensor, lengths: Tensor, single_root: bool, pool: Callable[[Tensor], Tensor]) -> Tensor:
    """The log determinant of the Laplacian (Tutte's matrix-tree theorem), one word eliminated at a time.

    A library determinant cancels to zero when the best arcs form a cycle and lead by a wide margin.
    Here each pivot is the sum of a word's remaining arcs, so no weight is subtracted.
    Leaving the root out of the pivots keeps the terms with exactly one root arc.
    """
    total = scores.new_zeros(len(scores))
    for word in range(scores.shape[1] - 1, 1, -1):
        heads = scores[:, word, :word]
        pivot = pool(heads[:, int(single_root) :])
        total = total + pivot * (word <= lengths)
        # The word's dependents inherit its heads.
        inherited = scores[:, :word, word, None] + (heads - pivot[:, None])[:, None]
        scores = pool(torch.stack([scores[:, :word, :word], inherited], -1))  # logaddexp's second derivative overflows
    return total + scores[:, 1, 0]


def _totals_and_marginals(
    scores: Tensor, lengths: Tensor, projective: bool, single_root: bool
) -> tuple[Tensor, Tensor]:
    """log Z and the marginals from one pass, without gradients."""
    table, sizes = as_arrays(scores, lengths)
    if projective:
        charts = run_compiled(fill, table, sizes, single_root, False)
        totals = charts[range(len(charts)), VALUE, COMPLETE, 0, sizes]
        found = charts[:, MASS, SCORE]
    else:
        totals, found = run_compiled(totals_and_marginals, table, sizes, single_root)
    return scores.new_tensor(totals), scores.new_tensor(found).clamp(0, 1)


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, lengths: Tensor, projective: bool, single_root: bool) -> Tensor:
        totals, found = _totals_and_marginals(scores, lengths, projective, single_root)
        context.save_for_backward(scores, lengths, found)
        context.kind = {"projective": projective, "single_root": single_root}
        return totals

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        scores, lengths, found = context.saved_tensors
        if torch.is_grad_enabled():  # a second derivative is wanted
            found = marginals(scores, lengths, **context.kind)
        return gradient[:, None, None] * found, None, None, None


def as_arrays(scores: Tensor, lengths: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """As the compiled algorithms take them."""
    return scores.detach().cpu().double().contiguous().numpy(), lengths.cpu().long().contiguous().numpy()


def run_compiled(function: Callable[..., Any], *arguments: Any) -> Any:
    """Ctrl-C waits until the call is over. Inside it, numba would turn the interrupt into an error of its own."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    waiting: list[int] = []
    stops = [stop for stop in (signal.SIGINT, signal.SIGTERM) if callable(signal.getsignal(stop))]
    handlers = [signal.signal(stop, lambda number, _: waiting.append(number)) for stop in stops]
    try:
        return function(*arguments)
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        if waiting:
            signal.raise_signal(waiting[0])
