"""The training loop: Adam, clipping, weight averaging and early stopping, on a CPU or a GPU."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from .device import mixed_precision
from .method import Method, refer_to
from .schedule import Loss, Phase, Step, TrainingClock, TrainingData

M = TypeVar("M", bound=nn.Module)
Point = dict[str, Any]  # one evaluation on the learning curve


class DivergedError(ArithmeticError):
    """A loss or a weight is no longer finite."""


class Optimiser:
    """Takes one step at a time. `averaged` is the copy of the method that is scored and kept."""

    def __init__(self, method: Method, data: TrainingData) -> None:
        self.method = method
        self.data = data
        self.device = next(method.parameters()).device
        self.steps = 0

        self.averaged = copy_parameters(method).eval()
        refer_to(method, "running_average", self.averaged.network)
        self.weights: list[Tensor] = [weight for weight in method.parameters() if weight.requires_grad]
        self.averages: list[Tensor] = [weight for weight in self.averaged.parameters() if weight.requires_grad]
        twins = zip(method.modules(), self.averaged.modules(), strict=True)
        self.with_buffers = [(own, twin) for own, twin in twins if list(own.buffers(recurse=False))]

        betas = (method.settings.adam_beta1, method.settings.adam_beta2)
        self.adam = torch.optim.Adam(self.groups(), betas=betas, fused=self.device.type != "meta")

    def groups(self) -> list[dict[str, Any]]:
        """The weights to train, with their learning rates."""
        return [{"params": self.weights, "lr": self.method.settings.learning_rate}]

    def step(self, loss: Loss, step: Step) -> Tensor:
        """Returns the loss per word. It stays on the device, so the host does not wait for a GPU."""
        settings = self.method.settings
        value = self.backward(loss, step)
        nn.utils.clip_grad_norm_(self.weights, settings.clip)
        self.adam.step()
        self.adam.zero_grad()
        self.steps += 1
        self.method.training_clock.steps = self.steps

        # The decay starts low, so that the average soon forgets the random start.
        decay = min(settings.averaging, self.steps / (self.steps + 9))
        with torch.no_grad():
            torch._foreach_lerp_(self.averages, self.weights, 1 - decay)
        self.method.after_step()
        # Buffers are not averaged. Both copies share each one, even after the method has bound it to a new tensor.
        for own, twin in self.with_buffers:
            for name, buffer in own.named_buffers(recurse=False):
                setattr(twin, name, buffer)
        return value

    def backward(self, loss: Loss, step: Step) -> Tensor:
        """Leaves the loss's gradient in the weights. A subclass may share this work among threads."""
        value = self.per_word(loss, step)
        value.backward()
        return value.detach()

    def per_word(self, loss: Loss, step: Step) -> Tensor:
        """All losses are divided by one constant, so that a word counts the same in any batch."""
        labelled, unlabelled = self.data.batches(step, self.device)
        with mixed_precision(self.device, self.method.settings.precision):
            return loss(labelled, unlabelled) / self.data.words_per_batch


@dataclass
class History:
    curve: list[Point] = field(default_factory=list)
    best: Point = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def epochs(self) -> int:
        return self.curve[-1]["epoch"] if self.curve else 0

    @property
    def seconds(self) -> float:
        return self.curve[-1]["seconds"] if self.curve else 0.0

    @property
    def highest(self) -> Point:
        """The latest of the points with the highest score. Within the tolerance, a later one may be kept."""
        return max(reversed(self.curve), key=_rank, default={})

    def clock(self, warmup_epochs: int) -> TrainingClock:
        """As it stands at the start of the next epoch."""
        steps_by_epoch = {0: 0} | {point["epoch"]: point["step"] for point in self.curve}
        return TrainingClock(steps_by_epoch[self.epochs], steps_by_epoch.get(warmup_epochs))

    def is_over(self, settings: Any, keep_last: bool) -> bool:
        idle_epochs = 0 if keep_last else self.epochs - self.highest.get("epoch", 0)
        return self.epochs >= settings.epochs or idle_epochs >= settings.patience

    def keeps_up(self, point: Point, tolerance: float) -> bool:
        """Whether a point's score is within `tolerance` standard errors of the highest. Few trees choose badly."""
        uas = point["dev_uas"]
        margin = tolerance * math.sqrt(uas * (100 - uas) / point["dev_words"])
        return (uas + margin, point.get("dev_las", 0)) >= _rank(self.highest)


def _rank(point: Point) -> tuple[float, float]:
    return point.get("dev_uas", 0), point.get("dev_las", 0)


class Observer:
    """What a caller does around the loop: progress, logs and checkpoints. This one does nothing."""

    wants_to_stop = False  # read after each epoch

    def before_phase(self, phase: Phase, epoch: int) -> None:
        pass

    def after_step(self, loss: Tensor) -> None:
        pass

    def after_phase(self, point: Point) -> None:
        pass

    def after_epoch(self, history: History) -> None:
        pass


def fit(
    optimiser: Optimiser,
    score: Callable[[Phase], Point],
    observers: Sequence[Observer] = (),
    history: History | None = None,
    keep_last: bool = False,
) -> History:
    """Train, and leave the weights that scored best in `optimiser.averaged`. A `history` continues an earlier run.

    After each phase, `score` gives the "dev_uas" of those weights and the number of "dev_words" behind it.
    If it gives none, or with `keep_last`, the last weights are kept.
    """
    method = optimiser.method.train()
    history = history or History()
    started = time.perf_counter() - history.seconds

    while not (history.is_over(method.settings, keep_last) or any(one.wants_to_stop for one in observers)):
        epoch = history.epochs + 1
        method.training_clock = history.clock(method.settings.warmup_epochs)
        method.before_epoch(epoch, optimiser.data)
        for phase in method.phases(epoch, optimiser.data):
            point = _train_through(phase, epoch, optimiser, observers) | score(phase)
            point["seconds"] = time.perf_counter() - started
            history.curve.append(point)
            if keep_last or "dev_uas" not in point or history.keeps_up(point, method.settings.tolerance):
                history.best = point
                history.best_weights = copy.deepcopy(optimiser.averaged.state_dict())
            for observer in observers:
                observer.after_phase(point)
        if history.epochs < epoch:
            raise ValueError(f"{type(method).__name__}.phases gave no phase for epoch {epoch}")
        for observer in observers:
            observer.after_epoch(history)

    optimiser.averaged.load_state_dict(history.best_weights)
    return history


def _train_through(phase: Phase, epoch: int, optimiser: Optimiser, observers: Sequence[Observer]) -> Point:
    for observer in observers:
        observer.before_phase(phase, epoch)
    losses = []
    for step in phase.steps:
        losses.append(optimiser.step(phase.loss, step))
        for observer in observers:
            observer.after_step(losses[-1])
    point = {"epoch": epoch, "phase": phase.name, "step": optimiser.steps, **optimiser.method.take_log()}
    _require_finite(optimiser, losses, point)
    return point


def _require_finite(optimiser: Optimiser, losses: Sequence[Tensor], point: Point) -> None:
    """Checked once a phase, because reading a loss makes the host wait for a GPU."""
    numbered = enumerate(losses, optimiser.steps - len(losses) + 1)
    causes = [f"the loss of step {step:,}" for step, loss in numbered if not math.isfinite(loss)]
    causes += [name for name, weight in optimiser.method.named_parameters() if not weight.isfinite().all()]
    if not causes:
        return
    message = f"training diverged in epoch {point['epoch']}: {causes[0]} is not finite"
    terms = [name for name, value in point.items() if isinstance(value, float) and not math.isfinite(value)]
    if terms:
        message += f" (nor {', '.join(terms)})"
    raise DivergedError(message)


def copy_parameters(module: M) -> M:
    """A copy that shares the vocabulary and whatever is frozen, since those can be large."""
    frozen = [weight for weight in module.parameters() if not weight.requires_grad]
    shared = [*frozen, *module.buffers(), getattr(module, "vocabulary", None)]
    twin = copy.deepcopy(module, memo={id(item): item for item in shared})
    for part in twin.modules():
        if isinstance(part, nn.RNNBase):
            part.flatten_parameters()  # copying undoes the layout that a GPU needs
    return twin
