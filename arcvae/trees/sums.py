"""Sums over all trees, in log space."""

import torch
from torch import Tensor

# Finite, because the gradient of logsumexp over only −inf is NaN.
FORBIDDEN = -1e9


def log_partition(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """log Σ_y exp s(y) for each sentence, as [batch]. It is differentiable."""
    positions = torch.arange(scores.shape[1], device=scores.device)
    present = positions <= lengths[:, None]
    allowed = (present & (positions > 0))[:, :, None] & present[:, None] & (positions[:, None] != positions)
    # Float64, since a marginal is the exponent of a difference of large sums. MPS has none.
    device = torch.device("cpu") if scores.device.type == "mps" else scores.device
    masked = scores.masked_fill(~allowed, FORBIDDEN).to(device).double().clamp(min=FORBIDDEN)
    total = (_inside if projective else _matrix_tree)(masked, lengths.to(device), single_root)
    return total.to(scores.dtype).to(scores.device)


def marginals(scores: Tensor, lengths: Tensor, *, projective: bool, single_root: bool = True) -> Tensor:
    """Each arc's probability, as [batch, dependent, head]: the gradient of the log partition."""
    differentiable = scores.requires_grad and torch.is_grad_enabled()
    with torch.inference_mode(False), torch.enable_grad():
        leaf = scores if differentiable else scores.detach().clone().requires_grad_()
        total = log_partition(leaf, lengths.clone(), projective=projective, single_root=single_root)
        return torch.autograd.grad(total.sum(), leaf, create_graph=differentiable)[0].clamp(0, 1)  # rounding


def _inside(scores: Tensor, lengths: Tensor, single_root: bool) -> Tensor:
    """Eisner's (1996) chart with logsumexp, over all spans of one width at a time.

    Charts are [batch, span, split]. A `_from` chart holds the narrower items that share the span's start,
    narrowest first; a `_to` chart those that share its end, widest first. So their sums pair up every split.
    """

    def extend_from(chart: Tensor, widest: Tensor) -> Tensor:
        return torch.cat([chart[:, :-1], widest[..., None]], -1)

    def extend_to(chart: Tensor, widest: Tensor) -> Tensor:
        return torch.cat([widest[..., None], chart[:, 1:]], -1)

    batch, size, _ = scores.shape
    right_from = right_to = left_from = left_to = scores.new_zeros(batch, size, 1)  # complete spans
    right_arc_from = left_arc_to = scores.new_zeros(batch, size, 0)  # spans under one arc
    total = scores.new_zeros(batch)
    for width in range(1, size):
        between = (right_from[:, :-1] + left_to[:, 1:]).logsumexp(-1)
        right_arc_from = extend_from(right_arc_from, between + scores.diagonal(-width, 1, 2))
        left_arc_to = extend_to(left_arc_to, between + scores.diagonal(width, 1, 2))
        right = (right_arc_from + right_to[:, 1:]).logsumexp(-1)
        left = (left_from[:, :-1] + left_arc_to).logsumexp(-1)
        total = torch.where(lengths == width, right[:, 0], total)
        if single_root:  # once the root has a dependent, its span may not be built upon
            right = torch.cat([torch.full_like(right[:, :1], FORBIDDEN), right[:, 1:]], 1)
        right_from, right_to = extend_from(right_from, right), extend_to(right_to, right)
        left_from, left_to = extend_from(left_from, left), extend_to(left_to, left)
    return total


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
