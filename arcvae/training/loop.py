"""The one training loop. It knows no method by name."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from arcvae.data.batches import Corpus
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.methods import Method
from arcvae.methods.schedule import Phase, TrainingData
from arcvae.parsing.model import Model
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike
from arcvae.training.checkpoints import Checkpoints
from arcvae.training.events import Events
from arcvae.training.history import History, Point
from arcvae.training.progress import Progress
from arcvae.training.sharing import take_step
from arcvae.training.step import Optimiser

DIAGNOSIS_SENTENCES = 500
Callback = Callable[[Point, Parser], object]


def fit(
    model: Model,
    data: TrainingData,
    dev: Sequence[Sentence],
    progress: Progress,
    checkpoints: Checkpoints | None = None,
    callback: Callback | None = None,
    log: PathLike | None = None,
) -> tuple[Parser, History]:
    """The averaged weights that scored best on `dev`, and how the run got there."""
    method, settings = model.method.train(), model.method.settings
    optimiser = Optimiser(method, data.words_per_batch)
    averaged, data.averaged = optimiser.averaged, method.running_average
    parser = Parser(replace(model, method=averaged))
    sample = Corpus(evenly_spaced(dev, DIAGNOSIS_SENTENCES), model.indexer)
    history = checkpoints.restore(optimiser, data) if checkpoints else History()
    started = time.perf_counter() - history.seconds
    warned: set[str] = set()
    if history.epochs:
        progress.say(f"resuming after epoch {history.epochs}")

    def train_through(phase: Phase, epoch: int) -> Point:
        losses = []
        for step in progress.bar(phase.steps, f"epoch {epoch}/{settings.epochs}"):
            losses.append(take_step(optimiser, data, phase.loss, step))
            if events:
                events.step(optimiser.steps, losses[-1], method)
        point: Point = {"epoch": epoch, "phase": phase.name, "step": optimiser.steps, **method.take_log()}
        _require_finite(optimiser, losses, point, checkpoints)
        return point

    def assess(phase: Phase, point: Point) -> None:
        margin = 0.0
        if dev:
            scores = evaluate(dev, parser.parse(dev))
            point |= {"dev_uas": scores.uas, "dev_las": scores.las, "tags": scores.tags}
            margin = settings.tolerance * math.sqrt(scores.uas * (100 - scores.uas) / scores.words)
        if dev and any(unlabelled is not None for _, unlabelled in phase.steps):
            point |= _diagnose(averaged, sample, optimiser.device)
            for concern in set(averaged.concerns(point)) - warned:
                warned.add(concern)
                progress.warn(f"epoch {point['epoch']}: {concern}")
        point["seconds"] = time.perf_counter() - started
        history.add(point, averaged, data.has_trees, margin)  # a run without trees must not learn from these
        progress.evaluation(point, parser)
        if events:
            events.evaluation(point)

    with nullcontext() if log is None else closing(Events(log, optimiser.steps)) as events:
        is_stopped = False
        while history.epochs < settings.epochs and history.epochs_since_best < settings.patience and not is_stopped:
            epoch = history.epochs + 1
            method.before_epoch(epoch, data)
            for phase in method.phases(epoch, data):
                assess(phase, point := train_through(phase, epoch))
                is_stopped |= callback is not None and _asks_to_stop(callback(dict(point), parser))
            if history.epochs < epoch:
                raise ArcvaeError(f"{type(method).__name__}.phases gave no phase for epoch {epoch}")
            if checkpoints:
                checkpoints.save(model, optimiser, data, history)

    averaged.load_state_dict(history.best_weights)
    return parser, history


def _asks_to_stop(answer: object) -> bool:
    """Only True does: a lambda that writes to a file returns a count."""
    return isinstance(answer, bool | np.bool_) and bool(answer)


@torch.no_grad()
def _diagnose(method: Method, sample: Corpus, device: torch.device) -> dict[str, float]:
    return method.diagnose(sample.batch(indices, device) for indices in sample.group(method.settings.batch_size))


def _require_finite(
    optimiser: Optimiser, on_device: list[Tensor], point: Point, checkpoints: Checkpoints | None
) -> None:
    """Once a phase, because reading a loss makes a GPU wait."""
    losses = torch.stack(on_device).tolist() if on_device else []
    steps = [step for step, loss in enumerate(losses, optimiser.steps - len(losses) + 1) if not math.isfinite(loss)]
    terms = [name for name, value in point.items() if isinstance(value, float) and not math.isfinite(value)]
    weights = [name for name, parameter in optimiser.method.named_parameters() if not parameter.isfinite().all()]
    if not (steps or weights):
        return
    cause = f"the loss of step {steps[0]:,} is not finite" if steps else f"{weights[0]} is not finite"
    cause += f" (nor {', '.join(terms)})" if terms else ""
    remedy = "lower learning_rate, or the weight of that term"
    if checkpoints and checkpoints.exists:
        remedy += f". {checkpoints.folder} keeps the best epoch so far, to parse with or to give to --init"
    raise ArcvaeError(f"training diverged in epoch {point['epoch']}: {cause}; {remedy}")
