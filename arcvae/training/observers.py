"""Those who follow a run: the printed progress, a caller's function, and TensorBoard's log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from torch import Tensor

from arcvae.core import fit
from arcvae.core.fit import Optimiser, Point
from arcvae.core.method import means_per_word
from arcvae.core.schedule import Phase
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError, error_at, say, warn
from arcvae.runtime.files import PathLike, as_path
from arcvae.runtime.progress import bar

SHOWN = {
    "arc_loss": "arc loss {:.3f}",
    "dev_uas": "UAS {:.2f}",
    "dev_las": "LAS {:.2f}",
    "tags": "(tags {})",
    "reconstruction": "reconstruction {:.2f}",
    "unigram": "(unigram {:.2f})",
    "kl_z": "KL z {:.2f}",
    "kl_y": "KL y {:.2f}",
    "active_units": "active units {}",
    "head_entropy": "head entropy {:.2f}",
    "seconds": "{:.0f} s",
}
UNPLOTTED = ("epoch", "step", "seconds", "dev_words")


class Observer(fit.Observer):
    """The core's observer, which also knows the parser. That has the averaged weights, and goes on changing."""

    @contextmanager
    def watching(self, parser: Parser, optimiser: Optimiser) -> Iterator[None]:
        self.parser = parser
        self.optimiser = optimiser
        yield


class Progress(Observer):
    """A bar for each phase, a line after it, and each of the method's concerns once."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def before_phase(self, phase: Phase, epoch: int) -> None:
        self._is_diagnosed = phase.reads_raw_text
        self._bar = iter(bar(phase.steps, f"epoch {epoch}/{self.parser.settings.epochs}"))
        next(self._bar, None)

    def after_step(self, loss: Tensor) -> None:
        next(self._bar, None)

    def after_phase(self, point: Point) -> None:
        for concern in self.parser.method.concerns(point) if self._is_diagnosed else ():
            if concern not in self._warned:
                self._warned.add(concern)
                warn(f"epoch {point['epoch']}: {concern}")
        shown = SHOWN if "dev_uas" in point else ("arc_loss", "seconds")
        values = [SHOWN[name].format(point[name]) for name in shown if name in point]
        say(f"epoch {point['epoch']:>2} {point['phase']:<10}  " + "  ".join(values))


class Callback(Observer):
    def __init__(self, function: Callable[[Point, Parser], object]) -> None:
        self.function = function

    def after_phase(self, point: Point) -> None:
        answer = self.function(dict(point), self.parser)
        # Only True asks to stop, since a lambda that writes to a file returns a count.
        if isinstance(answer, bool | np.bool_) and answer:
            self.wants_to_stop = True


class TensorBoardLog(Observer):
    """Each step's terms go under step/, and each evaluation's figures under epoch/. Both are in nats per word."""

    def __init__(self, folder: PathLike) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            raise ArcvaeError("a log is written by TensorBoard; install it with: pip install tensorboard") from None
        self._open: Any = SummaryWriter
        self.folder = as_path(folder, "log")
        self._waiting: list[tuple[str, Tensor, int, float]] = []  # reading each at once would make a GPU wait
        self._seen = 0  # how many of the method's logged terms belong to earlier steps

    @contextmanager
    def watching(self, parser: Parser, optimiser: Optimiser) -> Iterator[None]:
        self.optimiser = optimiser
        try:  # TensorBoard hides what an interrupted run logged after its last checkpoint
            self._writer = self._open(str(self.folder), purge_step=optimiser.steps + 1 if optimiser.steps else None)
        except OSError as error:
            raise error_at(self.folder, None, f"cannot be written: {error.strerror}") from None
        try:
            yield
        finally:
            self.after_phase({})  # the steps of a phase that was cut short are those that show a divergence
            self._writer.close()

    def after_step(self, loss: Tensor) -> None:
        logged = self.optimiser.method.logged
        terms = {"loss": loss} | means_per_word(logged[self._seen :])
        self._seen = len(logged)
        self._waiting += [(f"step/{name}", value, self.optimiser.steps, time.time()) for name, value in terms.items()]

    def after_phase(self, point: Point) -> None:
        for name, value, *when in self._waiting:
            self._writer.add_scalar(name, float(value), *when)
        for name, value in point.items():
            if name not in UNPLOTTED and not isinstance(value, str):
                self._writer.add_scalar(f"epoch/{name}", value, point["step"])
        self._waiting = []
        self._seen = 0
        self._writer.flush()
