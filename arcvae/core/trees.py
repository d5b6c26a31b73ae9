"""The best tree, and each arc's probability over all trees, in plain torch.

`scores` is [batch, dependent, head] with the root at position 0. `lengths` is [batch], and counts words.
"""

from collections.abc import Callable

import torch
from torch import Tensor

# The score of an impossible arc. It is finite, because the gradient of logsumexp over only −inf is NaN.
FORBIDDEN = -1e9
# In `marginals`, no arc counts as further than this behind its word's best. Beyond it, float64 would round the
# arcs out of a cycle to nothing, and the matrix would have no inverse.
MAX_GAP = 25.0


def tempered(scores: Tensor, temperature: float | Tensor) -> Tensor:
    """The scores divided by a temperature. What is forbidden stays so."""
    return torch.where(scores > FORBIDDEN / 2, scores / temperature, FORBIDDEN)


def forbid_impossible(scores: Tensor, lengths: Tensor) -> Tensor:
    """Rule out padding, self-attachment and the root as a dependent."""
    positions = torch.arange(scores.shape[1], device=scores.device)
    present = positions <= lengths[:, None]
    is_word = present & (positions > 0)
    allowed = is_word[:, :, None] & present[:, None] & (positions[:, None] != positions)
    return torch.where(allowed, scores, FORBIDDEN).clamp(min=FORBIDDEN)


def marginals(scores: Tensor, lengths: Tensor, single_root: bool = True) -> Tensor:
    """Each arc's probability over all trees, crossing arcs included, from one matrix inverse (Koo et al. 2007).

    By the matrix-tree theorem, the trees' weights sum to the determinant of a matrix L. An arc's probability is
    the gradient of log det L by its score, and the gradient of log det L by L is the transposed inverse.
    """
    if scores.is_mps:  # Apple's GPUs have no float64
        return marginals(scores.cpu(), lengths.cpu(), single_root).to(scores.device)
    allowed = forbid_impossible(scores, lengths).double()[:, 1:]  # the root is no dependent
    gaps = allowed - allowed.amax(-1, keepdim=True)
    weights = gaps.clamp(min=-MAX_GAP).exp() * (allowed > FORBIDDEN / 2)
    from_root = weights[..., 0]  # [batch, word]
    from_words = weights[..., 1:]  # [batch, word, word]

    # A 1 on the diagonal for each cell of padding leaves the determinant as it is.
    is_padding = weights.sum(-1) == 0
    laplacian = torch.diag_embed(from_words.sum(-1) + is_padding) - from_words
    if single_root:
        laplacian[..., 0] = from_root
    else:
        laplacian += torch.diag_embed(from_root)
    gradient = torch.linalg.inv_ex(laplacian).inverse.mT

    if single_root:
        of_root = from_root * gradient[..., 0]
        gradient[..., 0] = 0  # no arc between words is left in that column
    else:
        of_root = from_root * gradient.diagonal(dim1=1, dim2=2)
    of_words = from_words * (gradient.diagonal(dim1=1, dim2=2)[..., None] - gradient)
    found = torch.cat([of_root[..., None], of_words], -1).clamp(0, 1)
    return torch.nn.functional.pad(found, (0, 0, 1, 0)).to(scores.dtype)


@torch.inference_mode(False)
@torch.enable_grad()
def best_tree(scores: Tensor, lengths: Tensor, single_root: bool = True) -> Tensor:
    """The best tree without crossing arcs, as heads in [batch, position].

    The best score is the sum of that tree's arcs, so its gradient is 1 at those arcs and 0 elsewhere.
    """
    if scores.is_mps:  # Apple's GPUs have no float64
        return best_tree(scores.cpu(), lengths.cpu(), single_root).to(scores.device)
    arcs = forbid_impossible(scores.detach(), lengths).double().requires_grad_()
    best_scores = inside(arcs, lengths, single_root, lambda candidates: candidates.max(-1).values)
    [is_used] = torch.autograd.grad(best_scores.sum(), arcs)
    return is_used.argmax(-1)


def inside(scores: Tensor, lengths: Tensor, single_root: bool, pool: Callable[[Tensor], Tensor]) -> Tensor:
    """Eisner's (1996) chart: the value of each sentence, built up from all spans of one width at a time.

    `pool` turns a span's candidates, one for each place to split it, into its value. With max, a sentence's value
    is the score of its best tree. With logsumexp, it is log Σ exp over all trees.

    Charts are [batch, span, split]. A `_from` chart holds the narrower spans that share a span's start, narrowest
    first. A `_to` chart holds those that share its end, widest first. So their sum pairs up the halves of every split.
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
        between = pool(right_from[:, :-1] + left_to[:, 1:])
        right_arc_from = extend_from(right_arc_from, between + scores.diagonal(-width, 1, 2))
        left_arc_to = extend_to(left_arc_to, between + scores.diagonal(width, 1, 2))
        right = pool(right_arc_from + right_to[:, 1:])
        left = pool(left_from[:, :-1] + left_arc_to)
        total = torch.where(lengths == width, right[:, 0], total)
        if single_root:
            # Once the root has a dependent, its span may not be built upon.
            right = torch.cat([torch.full_like(right[:, :1], FORBIDDEN), right[:, 1:]], 1)
        right_from = extend_from(right_from, right)
        right_to = extend_to(right_to, right)
        left_from = extend_from(left_from, left)
        left_to = extend_to(left_to, left)
    return total
