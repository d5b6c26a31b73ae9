"""A run with its data, as it travels to the process that trains it."""

import json
import threading
import time
import traceback
import warnings
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from arcvae.data.treebanks import Treebank
from arcvae.errors import ArcvaeError, ArcvaeWarning
from arcvae.experiments.runs import TRAINING_VERSION, Run

_ONE_AT_A_TIME = threading.Lock()  # runs in one process would share its random numbers and its GPU


@dataclass(frozen=True)
class Outcome:
    """A record, or why there is none."""

    record: dict[str, Any] | None = None
    failure: str = ""


@dataclass(frozen=True)
class Job:
    run: Run
    treebank: Treebank = field(repr=False)
    vectors: Path | None
    device: str
    training_version: int = TRAINING_VERSION  # of the process that made the job

    def execute(self, progress: bool = False) -> Outcome:
        """On one thread, so that a run's key decides its result however many cores there are."""
        from arcvae.cores import one_thread  # loads torch

        with _ONE_AT_A_TIME, one_thread(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ArcvaeWarning)
            try:
                record = json.loads(
                    json.dumps(self._train(progress), default=float)
                )  # a method may log arrays' numbers
            except Exception as error:  # a user's method may raise anything
                return Outcome(failure=_describe(error))
        return Outcome(record | {"warnings": [str(w.message) for w in caught if w.category is ArcvaeWarning]})

    def _train(self, progress: bool) -> dict[str, Any]:
        from arcvae.experiments.scoring import train_on_treebank

        if self.training_version != TRAINING_VERSION:
            raise ArcvaeError("the worker has another version of arcvae's training code; install the same on both")
        run, started = self.run, time.process_time()
        record = train_on_treebank(
            self.treebank,
            run.labelled,
            run.raw_tags,
            seed=run.seed,
            by_length=run.by_length,
            trees=run.trees,
            method=run.method,
            preset=run.preset,
            settings=run.settings.model_dump(),
            vectors=self.vectors,
            device=self.device,
            progress=progress,
        ).record
        record["treebank"]["key"] = asdict(run.data)
        record["treebank"] |= {"vectors": self.vectors.name} if self.vectors else {}
        record["core_seconds"] = time.process_time() - started  # unlike "seconds", whatever else the machine did
        return record | {"file": run.file_name, "training_version": TRAINING_VERSION}


def without_sources(bank: Treebank) -> Treebank:
    """The files' lines are most of a treebank's size, and training needs none of them."""
    parts: Any = {part: [replace(s, source=None) for s in getattr(bank, part)] for part in ("train", "dev", "test")}
    return replace(bank, **parts)


def _describe(error: Exception) -> str:
    if isinstance(error, ArcvaeError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    # The innermost frame that is not a library's is most likely the user's own.
    frame = next((f for f in reversed(frames) if "site-packages" not in f.filename), frames[-1])
    return f"{type(error).__name__}: {error} (in {frame.name}, {Path(frame.filename).name}, line {frame.lineno})"
