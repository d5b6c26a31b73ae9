"""Eisner's (1996) chart, over all sentences and all spans of one width at a time.

Charts are [batch, span, split]. A `_from` chart holds the narrower items that share the span's start,
narrowest first; a `_to` chart those that share its end, widest first. So their sums pair up every split.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

# Finite, because the gradient of logsumexp over only −inf is NaN.
FORBIDDEN = -1e9

Pool = Callable[[Tensor], Tensor]  # from an item's candidates, one per split, to its value

MAX_DEVICE_WIDTH = 256  # beyond this, a chart on a GPU would take gigabytes and thousands of kernels


def stays_on_device(scores: Tensor) -> bool:
    """Whether to use torch's operations, for which the host never waits, or the compiled code. MPS has no float64."""
    return scores.device.type not in ("cpu", "mps") and scores.shape[1] <= MAX_DEVICE_WIDTH


def as_arrays(scores: Tensor, lengths: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """As the compiled algorithms take them."""
    return scores.detach().cpu().double().contiguous().numpy(), lengths.cpu().long().contiguous().numpy()


def tempered(scores: Tensor, temperature: float | Tensor) -> Tensor:
    """What is forbidden stays so."""
    return (scores / temperature).masked_fill(scores <= FORBIDDEN / 2, FORBIDDEN)


def forbid_impossible(scores: Tensor, lengths: Tensor) -> Tensor:
    """Rule out padding, self-attachment and the root as a dependent."""
    positions = torch.arange(scores.shape[1], device=scores.device)
    present = positions <= lengths[:, None]
    allowed = (present & (positions > 0))[:, :, None] & present[:, None] & (positions[:, None] != positions)
    return scores.masked_fill(~allowed, FORBIDDEN).clamp(min=FORBIDDEN)


def inside(scores: Tensor, lengths: Tensor, single_root: bool, pool: Pool) -> Tensor:
    """The value of each whole sentence. Each width pools three times: under an arc, rightward, leftward."""

    def extend_from(chart: Tensor, widest: Tensor) -> Tensor:
        return torch.cat([chart[:, :-1], widest[..., None]], -1)

    def extend_to(chart: Tensor, widest: Tensor) -> Tensor:
        return torch.cat([widest[..., None], chart[:, 1:]], -1)

    batch, size, _ = scores.shape
    right_from = right_to = left_from = left_to = scores.new_zeros(batch, size, 1)  # complete spans
    right_arc_from = left_arc_to = scores.new_zeros(batch, size, 0)  # spans under one arc
    total = scores.new_zeros(batch)
    for width in range(1, size):
        between = pool(right_from[:, :-1] + left_to[:, 1:])
        right_arc_from = extend_from(right_arc_from, between + scores.diagonal(-width, 1, 2))
        left_arc_to = extend_to(left_arc_to, between + scores.diagonal(width, 1, 2))
        right = pool(right_arc_from + right_to[:, 1:])
        left = pool(left_from[:, :-1] + left_arc_to)
        total = torch.where(lengths == width, right[:, 0], total)
        if single_root:  # once the root has a dependent, its span may not be built upon
            right = torch.cat([torch.full_like(right[:, :1], FORBIDDEN), right[:, 1:]], 1)
        right_from, right_to = extend_from(right_from, right), extend_to(right_to, right)
        left_from, left_to = extend_from(left_from, left), extend_to(left_to, left)
    return total


def arc_masses(choices: list[Tensor], lengths: Tensor) -> Tensor:
    """`inside` backwards: each sentence has mass 1, and each item shares its mass among its splits.

    `choices` has the shares, one tensor for each time that `inside` pooled. The result is [batch, dependent, head].
    """

    def narrow_from(chart: Tensor) -> Tensor:
        return pad(chart, (0, 0, 0, 1))

    def narrow_to(chart: Tensor) -> Tensor:
        return pad(chart, (0, 0, 1, 0))

    size = len(choices) // 3 + 1
    right_from = right_to = left_from = left_to = choices[0].new_zeros(len(lengths), 1, size)
    right_arc_from = left_arc_to = choices[0].new_zeros(len(lengths), 1, size - 1)
    masses = []
    for width in range(size - 1, 0, -1):
        between_shares, right_shares, left_shares = choices[3 * width - 3 : 3 * width]
        whole = pad((lengths == width)[:, None, None].to(right_from.dtype), (0, 0, 0, size - width - 1))
        right = (right_from[..., -1:] + right_to[..., :1] + whole) * right_shares
        left = (left_from[..., -1:] + left_to[..., :1]) * left_shares
        right_arc_from, left_arc_to = right_arc_from + right, left_arc_to + left
        right_arc, left_arc = right_arc_from[..., -1], left_arc_to[..., 0]
        between = (right_arc + left_arc)[..., None] * between_shares
        masses += [right_arc, left_arc]
        right_from, right_to = narrow_from(right_from[..., :-1] + between), narrow_to(right_to[..., 1:] + right)
        left_from, left_to = narrow_from(left_from[..., :-1] + left), narrow_to(left_to[..., 1:] + between)
        right_arc_from, left_arc_to = narrow_from(right_arc_from[..., :-1]), narrow_to(left_arc_to[..., 1:])
    return _from_diagonals(masses, size)


def _from_diagonals(diagonals: list[Tensor], size: int) -> Tensor:
    """Square matrices from their diagonals: outermost first, the lower before the upper, without the main one."""
    cells = torch.arange(size * size, device=diagonals[0].device).view(size, size)
    order = torch.cat([cells.diagonal(side * width) for width in range(size - 1, 0, -1) for side in (-1, 1)])
    flat = torch.cat(diagonals, 1)
    return flat.new_zeros(len(flat), size * size).index_copy(1, order, flat).view(-1, size, size)
