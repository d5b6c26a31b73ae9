"""Corro & Titov's (2019) differentiable stand-in for the best projective tree."""

from typing import Any

import torch
from torch import Tensor

from arcvae.core.device import THREAD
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


def gumbel(like: Tensor) -> Tensor:
    """The noise that makes an argmax a sample from the softmax."""
    uniform = torch.rand(like.shape, generator=THREAD.generator, dtype=like.dtype, device=like.device)
    return -(-uniform.clamp(1e-7, 1 - 1e-7).log()).log()
