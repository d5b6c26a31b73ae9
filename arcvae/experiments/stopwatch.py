"""What every benchmark uses: contenders that take turns, and a model that is ready for its steps to be timed."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

from arcvae.core.schedule import Step
from arcvae.data.splits import Split
from arcvae.methods import Method
from arcvae.methods.settings import Settings
from arcvae.runtime.devices import CPU
from arcvae.runtime.files import PathLike
from arcvae.training.build import build
from arcvae.training.plan import Data, Plan, settled
from arcvae.training.train import start_optimiser


def in_turns(contenders: Mapping[Any, Callable[[], float]], rounds: int) -> dict[Any, list[float]]:
    """Each contender's figure in each round. They take turns, so that a busy machine slows them all alike."""
    for measure in contenders.values():  # a first call compiles and allocates
        measure()
    figures: dict[Any, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            figures[name].append(measure())
    return figures


def seconds_of(work: Callable[[], object], device: torch.device = CPU) -> float:
    started = time.perf_counter()
    work()
    getattr(torch, device.type).synchronize()  # a GPU may still be at work
    return time.perf_counter() - started


class Trainee:
    def __init__(
        self,
        kind: type[Method],
        settings: Settings,
        split: Split,
        device: torch.device,
        vectors: PathLike | None = None,
    ) -> None:
        data = Data(*split)
        self.parser = build(data, settled(Plan(kind, "fast", settings, device=device, vectors=vectors), data))
        self.method = self.parser.method
        self.optimiser = start_optimiser(self.parser, data, seed=1)
        self.data = self.optimiser.data
        self.method.before_epoch(settings.warmup_epochs + 1, self.data)

    def steps(self) -> list[Step]:
        """An epoch's, with raw text in each if the method uses any."""
        return self.data.joint_steps() if self.method.uses_unlabelled else self.data.labelled_steps()

    def take(self, steps: list[Step]) -> None:
        loss = self.method.joint_loss if self.method.uses_unlabelled else self.method.supervised_loss
        for step in steps:
            self.optimiser.step(loss, step)
