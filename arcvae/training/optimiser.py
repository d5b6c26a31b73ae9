"""One update of the weights, and their running average."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor

from arcvae.devices import mixed_precision
from arcvae.methods import Method


class Optimiser:
    """Adam with clipping. `averaged` is the copy of the method that is scored and kept."""

    def __init__(self, method: Method, words_per_batch: float) -> None:
        shared = {id(buffer): buffer for buffer in method.buffers()}  # frozen vectors can be large
        self.method, self.averaged = method, copy.deepcopy(method, shared).eval()
        self.steps, self._words_per_batch = 0, words_per_batch
        self._parameters, self._averages = list(method.parameters()), list(self.averaged.parameters())
        self.device, settings = self._parameters[0].device, method.settings
        self._adam = torch.optim.Adam(
            self._parameters,
            settings.learning_rate,
            (settings.adam_beta1, settings.adam_beta2),
            fused=self.device.type != "meta",
        )
        for module in self.averaged.modules():
            if isinstance(module, torch.nn.RNNBase):
                module.flatten_parameters()  # copying undoes cuDNN's layout

    def step(self, loss: Callable[[], Tensor]) -> None:
        """Nothing here reads a value from the device."""
        settings = self.method.settings
        with mixed_precision(self.device, settings.precision):
            total = loss()
        (total / self._words_per_batch).backward()
        torch.nn.utils.clip_grad_norm_(self._parameters, settings.clip)
        self._adam.step()
        self._adam.zero_grad()
        self.steps += 1
        decay = min(settings.averaging, self.steps / (self.steps + 9))  # forgets the random start quickly
        with torch.no_grad():
            torch._foreach_lerp_(self._averages, self._parameters, 1 - decay)
        self.method.after_step()
