"""The arc scorer of Wang & Tu's weakened encoder."""

import torch
from torch import Tensor, nn

from arcvae.core.device import full_precision
from arcvae.core.settings import NetworkSettings


class AdditiveArcScorer(nn.Module):
    """s[m, h] = uᵀ tanh(A v_h + B v_m + c) (Kiperwasser & Goldberg 2016)."""

    def __init__(self, in_size: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.dependent = nn.Linear(in_size, settings.arc_size)
        self.head = nn.Linear(in_size, settings.arc_size, bias=False)
        self.output = nn.Parameter(torch.zeros(settings.arc_size))

    def forward(self, states: Tensor) -> Tensor:
        """[batch, dependent, head]"""
        pairs = (self.dependent(states)[:, :, None] + self.head(states)[:, None]).tanh_()
        with full_precision(states):
            return pairs.to(self.output.dtype) @ self.output
