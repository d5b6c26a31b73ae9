"""Sums and maxima over all trees in torch's own operations, for GPUs and for second derivatives.

One recursion serves both: pooled by logsumexp it gives log Z, whose gradient is the marginals; pooled by max it
gives the best score, whose gradient is the best tree.
"""

import torch
from torch import Tensor

from arcvae.trees.chart import Pool, forbid_impossible, inside

TIE_BREAK = 1e-9  # far above float64's rounding, and far below float32's
LARGEST = 1e5  # so that float64 still sees those tie-breaks


def log_partition(scores: Tensor, lengths: Tensor, projective: bool, single_root: bool) -> Tensor:
    # Float64, since a marginal is the exponent of a difference of large sums. MPS has none.
    device = torch.device("cpu") if scores.device.type == "mps" else scores.device
    masked, over_trees = forbid_impossible(scores, lengths).to(device).double(), inside if projective else matrix_tree
    total = over_trees(masked, lengths.to(device), single_root, lambda candidates: candidates.logsumexp(-1))
    return total.to(scores.dtype).to(scores.device)


@torch.inference_mode(False)
@torch.enable_grad()
def marginals(scores: Tensor, lengths: Tensor, projective: bool, single_root: bool, differentiable: bool) -> Tensor:
    leaf = scores if differentiable else scores.detach().clone().requires_grad_()
    total = log_partition(leaf, lengths.clone(), projective, single_root)
    return torch.autograd.grad(total.sum(), leaf, create_graph=differentiable)[0].clamp(0, 1)  # rounding


@torch.inference_mode(False)
@torch.enable_grad()
def best_tree(scores: Tensor, lengths: Tensor, projective: bool, single_root: bool) -> Tensor:
    """Ties are broken first, since among equal trees `matrix_tree`'s gradient could mix several."""
    cells = torch.arange(scores.shape[1] ** 2, dtype=torch.float64, device=scores.device).view(scores.shape[1:])
    masked = forbid_impossible(scores.detach().nan_to_num().clamp(-LARGEST, LARGEST), lengths).double()
    leaf = (masked + TIE_BREAK * cells.square().sin()).requires_grad_()
    best = (inside if projective else matrix_tree)(leaf, lengths, single_root, lambda splits: splits.max(-1).values)
    return torch.autograd.grad(best.sum(), leaf)[0].argmax(-1)


def matrix_tree(scores: Tensor, lengths: Tensor, single_root: bool, pool: Pool) -> Tensor:
    """The log determinant of the Laplacian (Tutte's matrix-tree theorem), one word eliminated at a time.

    A library determinant cancels to zero when the best arcs form a cycle and lead by a wide margin.
    Here each pivot is the sum of a word's remaining arcs, so no weight is subtracted, and max can stand in for
    the sum. Leaving the root out of the pivots keeps the terms with exactly one root arc.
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
