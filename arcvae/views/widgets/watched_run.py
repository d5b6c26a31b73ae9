"""A training run on a thread of its own, which leaves a snapshot at each evaluation, and what a snapshot shows."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from arcvae.core.fit import Point, copy_parameters
from arcvae.core.schedule import Phase
from arcvae.data.sentence import Sentence
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError, reporting
from arcvae.training.observers import Observer
from arcvae.training.plan import Data, Plan
from arcvae.training.train import train_parser
from arcvae.views.draw.arcs import Posterior

LEAST_KL, LEAST_GAIN = 0.01, 0.02  # nats per word
UNIFORM, FLAT = 0.1, 0.25  # shares of the most that the KL of heads can be


class Snapshot(NamedTuple):
    point: Mapping[str, Any]  # of the learning curve
    posterior: Posterior  # of the watched sentence


class _Stopped(Exception):
    pass


class WatchedRun(Observer):
    """`best` is the finished parser or, until then and after a stop, the best so far. `ending` says how it ended."""

    best: Parser | None = None
    error: Exception | None = None
    ending = ""
    latest: ClassVar["WatchedRun | None"] = None  # of all monitors

    def __init__(self, name: str, tone: str, settings: Any, sentence: Sentence, changed: Callable[[], None]) -> None:
        self.name = name
        self.tone = tone
        self._settings = settings
        self.snapshots: list[Snapshot] = []
        self.warnings: list[str] = []
        self._sentence = sentence
        self._changed = changed
        self._stop = threading.Event()
        self._under_way = threading.Event()

    def start(self, data: Data, plan: Plan) -> None:
        """Returns once the model is built, which takes torch's global generator.

        Any other run stops. Its cell may have been run again, which leaves it no button to stop it with.
        """
        if WatchedRun.latest:
            WatchedRun.latest.stop()
        WatchedRun.latest = self
        self.thread = threading.Thread(target=self._run, args=[data, plan], daemon=True)
        self.thread.start()
        self._under_way.wait()

    def stop(self) -> None:
        self._stop.set()

    def verdicts(self, snapshot: Snapshot) -> list["Verdict"]:
        return list(account(snapshot.point, self._settings.context != "none", self._settings.prior == "uniform"))

    def _run(self, data: Data, plan: Plan) -> None:
        try:
            with reporting(progress=False, on_warning=self._note):
                self.best = train_parser(data, plan, observers=[self], in_background=True)
            if plan.init:
                self.best.steps = plan.init.steps
            self.ending = f"Finished. It keeps the weights of step {self.best.record['best']['step']}."
        except _Stopped:
            self.ending = "Stopped."
        except Exception as error:  # on this thread, nobody else would hear of it
            self.error = error
            self.ending = f"Failed: {error if isinstance(error, ArcvaeError) else repr(error)}."
        self._under_way.set()
        self._changed()

    def _note(self, message: str) -> None:
        if "collapsed" not in message:  # the monitor judges that afresh at each snapshot
            self.warnings.append(f"Note: {message}.")

    def before_phase(self, phase: Phase, epoch: int) -> None:
        self._under_way.set()

    def after_step(self, loss: Tensor) -> None:
        if self._stop.is_set():
            raise _Stopped

    def after_phase(self, point: Point) -> None:
        parser = self.parser
        if all(point["dev_uas"] >= earlier.point["dev_uas"] for earlier in self.snapshots):
            record = parser.record | {"best": point}
            self.best = replace(parser, method=copy_parameters(parser.method), record=record)
        [parse] = parser.parse([self._sentence])
        values = {"loss": point.get("arc_loss", point.get("labelled_loss"))}
        if "reconstruction" in point and "unigram" in point:
            values["gain"] = point["reconstruction"] - point["unigram"]
        self.snapshots.append(Snapshot({**point, **values}, Posterior(parse.words, parse.marginals, parse)))
        self._changed()


class Verdict(NamedTuple):
    heading: str
    grounds: str
    is_collapse: bool = False


def account(point: Mapping[str, Any], has_z: bool, has_uniform_prior: bool = True) -> Iterator[Verdict]:
    """One for z and one for the heads. It judges each posterior by what it still does.

    The point's "gain" is how much better the decoder guesses a word than its frequency does.
    """
    if "gain" not in point or "active_units" not in point:
        return
    if has_z:
        gain = f"{point['gain']:+.2f}".replace("-", "−")
        grounds = f"Its KL is {point['kl_z']:.2f}, and the decoder gains {gain} over word frequencies."
        if point["kl_z"] < LEAST_KL or not point["active_units"]:
            yield Verdict("Posterior collapse: z says nothing.", f"{grounds} Lower β z.", is_collapse=True)
        elif point["gain"] < LEAST_GAIN:
            yield Verdict("z is not used.", grounds)
        else:
            yield Verdict("z is in use.", grounds)
    if not has_uniform_prior:  # a small KL then says only that q and the prior agree
        return
    most = point["kl_y"] + point["head_entropy"]
    doubt = f"A word wavers among {math.exp(point['head_entropy']):.1f} of {math.exp(most):.1f} heads"
    order = f"though their order still gets {point['dev_uas']:.0f}% right"
    if point["kl_y"] < UNIFORM * most:
        yield Verdict("Posterior collapse: q over heads is nearly uniform.", f"{doubt}, {order}. Lower β y.", True)
    elif point["kl_y"] < FLAT * most:
        yield Verdict("q over heads is flat.", f"{doubt}, {order}.")
    else:
        yield Verdict("q over heads is decided.", f"{doubt}.")
