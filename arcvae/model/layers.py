"""Building blocks. Sequences are [batch, position, feature]."""

import copy
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch
from torch import Tensor, nn

from arcvae.devices import full_precision, has_fast_bfloat16
from arcvae.model import noise

M = TypeVar("M", bound=nn.Module)


class SharedDropout(nn.Module):
    """One mask for all positions of a sentence (Gal & Ghahramani 2016)."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        return noise.dropout(x, self.rate, shared_along=1) if self.training and self.rate else x


def projection(in_size: int, out_size: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_size, out_size), nn.LeakyReLU(0.1, inplace=True), SharedDropout(dropout))


def mlp(in_size: int, hidden_size: int, out_size: int) -> nn.Sequential:
    """With hidden size 0, a linear map."""
    hidden = [projection(in_size, hidden_size)] if hidden_size else []
    return nn.Sequential(*hidden, nn.Linear(hidden_size or in_size, out_size))


def copy_parameters(module: M) -> M:
    """A copy that shares whatever is frozen, since that can be large."""
    frozen = [*module.buffers(), *(parameter for parameter in module.parameters() if not parameter.requires_grad)]
    twin = copy.deepcopy(module, {id(tensor): tensor for tensor in frozen})
    for part in twin.modules():
        if isinstance(part, nn.RNNBase):
            part.flatten_parameters()  # copying undoes cuDNN's layout
    return twin


def select(x: Tensor, positions: Tensor) -> Tensor:
    """x[b, positions[b, i]], by copying whole rows, which is faster than `gather`."""
    offsets = torch.arange(len(x), device=x.device)[:, None] * x.shape[1]
    return x.flatten(0, 1).index_select(0, (positions + offsets).flatten()).unflatten(0, positions.shape)


class BiLSTM(nn.Module):
    """Each direction is an LSTM of its own over the padded batch: packing would rule out the fast CPU kernel.

    The leftward one reads each sentence reversed in place, so padding comes last and affects no word.
    """

    def __init__(self, in_size: int, size: int, layers: int, dropout: float) -> None:
        super().__init__()
        in_sizes = [in_size] + [2 * size] * (layers - 1)
        self.rightward = nn.ModuleList(_lstm(width, size) for width in in_sizes)
        self.leftward = nn.ModuleList(_lstm(width, size) for width in in_sizes)
        self.dropout = SharedDropout(dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        positions, last = torch.arange(x.shape[1], device=x.device), lengths[:, None]
        reverse = torch.where(positions <= last, last - positions, positions)
        with _lstm_precision(x.device):
            x = x.to(next(self.parameters()).dtype)
            for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
                both = [rightward(x)[0], select(leftward(select(x, reverse))[0], reverse)]
                x = self.dropout(torch.cat(both, -1))
        return x


class RightwardLSTM(nn.Module):
    """One layer, whose state at a position has read nothing after it."""

    def __init__(self, in_size: int, size: int) -> None:
        super().__init__()
        self.lstm = _lstm(in_size, size)

    def forward(self, x: Tensor) -> Tensor:
        with _lstm_precision(x.device):
            return self.lstm(x.to(next(self.parameters()).dtype))[0]


def _lstm_precision(device: torch.device) -> AbstractContextManager:
    """Autocast may run cuDNN's LSTM in float16, whose gradients underflow; oneDNN's needs the hardware."""
    return nullcontext() if device.type == "cpu" and has_fast_bfloat16(device) else full_precision(device)


def _lstm(in_size: int, size: int) -> nn.LSTM:
    lstm = nn.LSTM(in_size, size, batch_first=True)
    for name, parameter in lstm.named_parameters():
        if name.startswith("weight"):
            for gate in parameter.data.chunk(4):
                nn.init.orthogonal_(gate)
        else:
            nn.init.zeros_(parameter)
    return lstm
