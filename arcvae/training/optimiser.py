"""One update of the weights, and their running average."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from arcvae import cores
from arcvae.devices import mixed_precision
from arcvae.methods import METHODS, Method
from arcvae.methods.schedule import Loss, Step, TrainingData
from arcvae.model.layers import copy_parameters

MIN_SHARD_WORDS = 200  # below this, Python's overhead outweighs a second core


class Optimiser:
    """Adam with clipping. `averaged` is the copy of the method that is scored and kept."""

    def __init__(self, method: Method, data: TrainingData) -> None:
        self.method, self.averaged = method, copy_parameters(method).eval()
        self.steps, self.data = 0, data
        self._losses: list[Tensor] = []
        # Frozen weights are shared with the average, and need no update.
        pairs = zip(method.named_parameters(), self.averaged.parameters(), strict=True)
        own = {name: (parameter, average) for (name, parameter), average in pairs if parameter is not average}
        pretrained = method.network.inputs.pretrained
        tuned = set(pretrained.transformer.parameters()) if pretrained else set()
        self._names = sorted(own, key=lambda name: own[name][0] in tuned)  # in the order of Adam's groups
        self._parameters: list[Tensor] = [own[name][0] for name in self._names]
        self._averages: list[Tensor] = [own[name][1] for name in self._names]
        self.device, settings = self._parameters[0].device, method.settings
        betas = (settings.adam_beta1, settings.adam_beta2)
        fresh = sum(parameter not in tuned for parameter in self._parameters)
        groups: list[dict[str, Any]] = [
            {"params": self._parameters[:fresh]},
            {"params": self._parameters[fresh:], "lr": settings.fine_tuning_rate},
        ]
        self._adam = torch.optim.Adam(groups, settings.learning_rate, betas, fused=self.device.type != "meta")

    def step(self, loss: Loss, step: Step) -> None:
        """Nothing here reads a value from the device."""
        settings, shards = self.method.settings, self._shards(step)
        if len(shards) == 1:
            (total := self._loss(loss, step)).backward()
        else:
            total = self._backward_on_cores(loss, shards)
        self._losses.append(total.detach())
        torch.nn.utils.clip_grad_norm_(self._parameters, settings.clip)
        self._adam.step()
        self._adam.zero_grad()
        self.steps += 1
        decay = min(settings.averaging, self.steps / (self.steps + 9))  # forgets the random start quickly
        with torch.no_grad():
            torch._foreach_lerp_(self._averages, self._parameters, 1 - decay)
        self.method.after_step()

    def take_losses(self) -> list[float]:
        """Of each step since the last call."""
        losses, self._losses = self._losses, []
        return torch.stack(losses).tolist() if losses else []

    def moments(self) -> dict[str, Tensor]:
        """Adam's state, by the names of the parameters."""
        named = self.method.named_parameters()
        return {f"{name}/{key}": value for name, p in named for key, value in self._adam.state.get(p, {}).items()}

    def restore(self, steps: int, moments: Mapping[str, Tensor]) -> None:
        numbers = {name: number for number, name in enumerate(self._names)}
        state: dict[int, dict[str, Tensor]] = {}
        for path, value in moments.items():
            name, key = path.rsplit("/", 1)
            state.setdefault(numbers[name], {})[key] = value
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})
        self.steps = steps

    def _loss(self, loss: Loss, step: Step) -> Tensor:
        with mixed_precision(self.device, self.method.settings.precision):
            return loss(*self.data.batches(step, self.device)) / self.data.words_per_batch

    def _shards(self, step: Step) -> list[Step]:
        """A part of the step for each core. A user's loss may not be a sum over sentences, so it stays whole.

        So does a step with a pretrained encoder, whose products are large enough for torch to share out.
        """
        workers = cores.worker_count(self.device)
        if workers == 1 or type(self.method) not in METHODS.values() or self.method.network.inputs.pretrained:
            return [step]
        return self.data.split(step, workers, MIN_SHARD_WORDS)

    def _backward_on_cores(self, loss: Loss, shards: Sequence[Step]) -> Tensor:
        trained = [parameter for parameter in self._parameters if parameter.requires_grad]

        def gradients(task: tuple[Step, int]) -> tuple[Tensor, Sequence[Tensor | None]]:
            with cores.own_generator(task[1]):
                value = self._loss(loss, task[0])
                return value.detach(), torch.autograd.grad(value, trained, allow_unused=True)

        seeds = torch.randint(2**32, [len(shards)], generator=cores.generator()).tolist()
        results = cores.map_on_cores(gradients, list(zip(shards, seeds, strict=True)), self.device)
        values, shares = zip(*results, strict=True)
        for parameter, *parts in zip(trained, *shares, strict=True):  # in a fixed order, so that runs repeat
            if used := [part for part in parts if part is not None]:
                # A new tensor even from one part: autograd may give two parameters the same one.
                parameter.grad = (sum(used[1:], used[0]) if used[1:] else used[0].clone()).contiguous()
        return torch.stack(values).sum()
