"""Random tensors that repeat with the seed, on whichever thread they are drawn."""

import torch
from torch import Tensor

from arcvae.cores import generator


def normal(like: Tensor) -> Tensor:
    return torch.randn(like.shape, generator=generator(), dtype=like.dtype, device=like.device)


def gumbel(like: Tensor) -> Tensor:
    uniform = torch.rand(like.shape, generator=generator(), dtype=like.dtype, device=like.device)
    return -(-uniform.clamp(1e-7, 1 - 1e-7).log()).log()


def coin(chance: float | Tensor, like: Tensor) -> Tensor:
    """True with that chance, in the shape of `like`."""
    return torch.rand(like.shape, generator=generator(), device=like.device) < chance


def dropout(x: Tensor, rate: float, shared_along: int) -> Tensor:
    """Dropout with one mask for all of an axis."""
    return x * (coin(1 - rate, x.narrow(shared_along, 0, 1)).to(x.dtype) / (1 - rate))
