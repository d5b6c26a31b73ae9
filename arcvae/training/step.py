"""One update of the weights, and of their running average. Nothing here waits for a GPU."""

import torch
from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.methods.base import Method
from arcvae.methods.schedule import Loss
from arcvae.model.weights import copy_parameters
from arcvae.runtime.devices import mixed_precision


class Optimiser:
    """Adam with clipping. `averaged` is the copy of the method that is scored and kept."""

    def __init__(self, method: Method, words_per_batch: float) -> None:
        self.method, self.averaged, self.steps = method, copy_parameters(method).eval(), 0
        vars(method)["running_average"] = self.averaged.network
        pairs = zip(method.parameters(), self.averaged.parameters(), strict=True)
        self.averages: dict[Tensor, Tensor] = {own: mean for own, mean in pairs if own is not mean}  # if not frozen
        self.device, settings = next(method.parameters()).device, method.settings
        self._words_per_batch, self._precision = words_per_batch, mixed_precision(self.device, settings.precision)
        pretrained = method.network.inputs.pretrained
        tuned = set(pretrained.transformer.parameters() if pretrained else ())
        fresh = {"params": [weight for weight in self.averages if weight not in tuned], "lr": settings.learning_rate}
        slow = {"params": [weight for weight in self.averages if weight in tuned], "lr": settings.fine_tuning_rate}
        betas = settings.adam_beta1, settings.adam_beta2
        self.adam = torch.optim.Adam([fresh, slow], betas=betas, fused=self.device.type != "meta")

    def step(self, loss: Loss, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        (value := self.per_word(loss, labelled, unlabelled)).backward()
        self.update()
        return value.detach()

    def per_word(self, loss: Loss, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """All losses are divided by one constant, so that a word counts the same in any batch."""
        with self._precision():
            return loss(labelled, unlabelled) / self._words_per_batch

    def update(self) -> None:
        settings, weights = self.method.settings, list(self.averages)
        torch.nn.utils.clip_grad_norm_(weights, settings.clip)
        self.adam.step()
        self.adam.zero_grad()
        self.steps += 1
        decay = min(settings.averaging, self.steps / (self.steps + 9))  # forgets the random start quickly
        with torch.no_grad():
            torch._foreach_lerp_(list(self.averages.values()), weights, 1 - decay)
