"""A training run on a thread of its own, which leaves a snapshot at each evaluation."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.model.weights import copy_parameters
from arcvae.parsing.model import Model
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import RECORD_FORMAT
from arcvae.training.progress import Progress
from arcvae.views.draw.arcs import Relations, candidates

T = TypeVar("T")


class Snapshot(NamedTuple):
    point: Mapping[str, Any]  # of the learning curve
    heads: list[Any]  # of the watched sentence
    marginals: np.ndarray
    relations: Relations


class _Stopped(Exception):
    pass


class WatchedRun(Progress):
    """`parser` is the finished run's or, until then and after a stop, the best so far."""

    in_background = True

    def __init__(self, train: Callable[..., Parser], sentence: Sentence, changed: Callable[[], None]) -> None:
        super().__init__(enabled=False)
        self.sentence, self.running, self.ending = sentence, True, ""
        self.snapshots: list[Snapshot] = []
        self.warnings: list[str] = []
        self.parser: Parser | None = None
        self.error: Exception | None = None
        self._changed, self._stop, self._under_way = changed, threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, args=[train], daemon=True)

    def start(self) -> None:
        """Returns once the model is built, which takes torch's global generator."""
        self.thread.start()
        self._under_way.wait()

    def stop(self) -> None:
        self._stop.set()

    def _run(self, train: Callable[..., Parser]) -> None:
        try:
            self.parser = train(progress=self)
            self.ending = f"Finished. It keeps the weights of step {self.parser.record['best']['step']}."
        except _Stopped:
            self.ending = "Stopped."
        except Exception as error:  # on this thread, nobody else would hear of it
            kind = "" if isinstance(error, ArcvaeError) else f"{type(error).__name__}: "
            self.error, self.ending = error, f"Failed: {kind}{error}"
        self.running = False
        self._under_way.set()
        self._changed()

    def warn(self, message: str) -> None:
        if "collapsed" not in message:  # the monitor judges that afresh at each snapshot
            self.warnings.append(f"Warning: {message}.")

    def bar(self, items: Sequence[T], title: str) -> Iterator[T]:
        self._under_way.set()
        for item in items:
            if self._stop.is_set():
                raise _Stopped
            yield item

    def evaluation(self, point: Mapping[str, Any], parser: Parser) -> None:
        [parse] = parser.parse([self.sentence])
        relations = parse.encoding.likely_relations(candidates(parse.marginals, parse.heads))
        if all(point["dev_uas"] >= earlier.point["dev_uas"] for earlier in self.snapshots):
            record = {"format": RECORD_FORMAT, "method": parser.record["method"], "best": point}
            self.parser = Parser(Model(copy_parameters(parser.model.method), parser.model.vocabulary, record))
        self.snapshots.append(Snapshot(point, parse.heads, parse.marginals, relations))
        self._changed()
