"""A run with its data, as it travels to the process that trains it."""

import inspect
import json
import sys
import threading
import time
import traceback
import warnings
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from arcvae.data.reading import write
from arcvae.data.treebanks import Treebank
from arcvae.experiments.runs import TRAINING_VERSION, Run
from arcvae.experiments.scoring import add_test_scores, data_of, split_of
from arcvae.methods import method_class
from arcvae.methods.identity import is_built_in, users_members
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.runtime.devices import choose_device, one_thread
from arcvae.runtime.errors import ArcvaeError, ArcvaeWarning, reporting
from arcvae.runtime.lookup import from_pipeline
from arcvae.training.plan import Plan
from arcvae.training.train import train_parser

PREDICTIONS = "test.conllu"  # among the files that a run keeps
_ONE_AT_A_TIME = threading.Lock()  # runs in one process would share its random numbers and its GPU


@dataclass(frozen=True)
class Outcome:
    """A record, or why there is none."""

    record: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)  # to keep; a worker may not share our disk


KILLED = Outcome(failure="each worker that tried it died; did it run out of memory?")
Packed = tuple[bytes, bytes]  # a job, and its treebank


@dataclass(frozen=True)
class Job:
    run: Run
    treebank: Treebank = field(repr=False)
    vectors: Path | None
    device: str
    keep: bool
    training_version: int = TRAINING_VERSION  # of the process that made the job

    def execute(self, progress: bool = False) -> Outcome:
        """On one thread, so that a run's key decides its result however many cores there are."""
        with _ONE_AT_A_TIME, one_thread(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ArcvaeWarning)
            try:
                with reporting(progress):
                    outcome = self._train()
            except Exception as error:  # a user's method may raise anything
                return Outcome(failure=_describe(error))
        outcome.record["warnings"] = [str(warning.message) for warning in caught if warning.category is ArcvaeWarning]
        return outcome

    def _train(self) -> Outcome:
        if self.training_version != TRAINING_VERSION:
            raise ArcvaeError("the worker has another version of arcvae's training code; install the same on both")
        run = self.run
        started = time.process_time()
        parser, parses = self._through_pipeline() if run.needs_pipeline else self._on_words()
        parser.record["class"] = run.class_key
        record: dict[str, Any] = parser.record | {"file": run.file_name, "training_version": TRAINING_VERSION}
        record["core_seconds"] = time.process_time() - started  # unlike "seconds", whatever else the machine did
        record["treebank"]["key"] = asdict(run.data)
        if self.vectors:
            record["treebank"]["vectors"] = self.vectors.name
        files = {}
        if self.keep:
            record["kept"] = True
            with TemporaryDirectory() as folder:
                parser.save(folder)
                write(parses, Path(folder, PREDICTIONS))
                files = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        # A method may have logged numpy's numbers, which a record cannot hold.
        return Outcome(json.loads(json.dumps(record, default=float)), files=files)

    def _on_words(self) -> tuple[Parser, list[Parse]]:
        run = self.run
        split = split_of(self.treebank, run.labelled, run.raw_tags, run.seed, run.trees)
        device = choose_device(self.device)
        plan = Plan(method_class(run.method), run.preset, run.settings, run.seed, device, None, self.vectors, run.asked)
        parser = train_parser(data_of(self.treebank, split), plan)
        return parser, add_test_scores(parser, self.treebank, split, run.by_length)

    def _through_pipeline(self) -> tuple[Parser, list[Parse]]:
        run = self.run
        return from_pipeline("on_treebank").train_and_test(
            self.treebank,
            run.labelled,
            run.raw_tags,
            seed=run.seed,
            by_length=run.by_length,
            trees=run.trees,
            method=run.method,
            preset=run.preset,
            settings=run.settings.model_dump(include=set(run.asked)),
            words_only=not run.as_train,
            vectors=self.vectors,
            device=self.device,
        )


def pack(jobs: Sequence[Job]) -> list[Packed]:
    """Each job and its treebank, so that a worker needs neither our disk nor the module of a user's class."""
    banks = {job.run.data: job.treebank for job in jobs}
    packed = {key: zlib.compress(cloudpickle.dumps(bank), 1) for key, bank in banks.items()}
    classes = {kind for job in jobs for kind in getattr(job.run.method, "__mro__", ())}
    classes |= {part for kind in classes for _, part in users_members(kind) if inspect.isclass(part)}  # such as priors
    names = {kind.__module__ for kind in classes if not is_built_in(kind)} - {"builtins"}
    with ExitStack() as stack:
        for module in filter(None, map(sys.modules.get, names)):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        empty: Any = None
        return [(cloudpickle.dumps(replace(job, treebank=empty)), packed[job.run.data]) for job in jobs]


def execute_packed(packed_job: bytes, packed_treebank: bytes, copies: Mapping[Any, Path]) -> Outcome:
    """`copies` says where this worker has its own copy of a vector file."""
    try:
        job = replace(cloudpickle.loads(packed_job), treebank=cloudpickle.loads(zlib.decompress(packed_treebank)))
    except Exception as error:  # such as a module that a user's class needs, and the worker lacks
        return Outcome(failure=f"the worker could not read it ({_describe(error)})")
    return replace(job, vectors=copies.get(job.vectors, job.vectors)).execute()


def without_sources(bank: Treebank) -> Treebank:
    """The files' lines are most of a treebank's size, and only the pipeline reads them."""
    parts: Any = {part: [replace(s, source=None) for s in getattr(bank, part)] for part in ("train", "dev", "test")}
    return replace(bank, **parts)


def _describe(error: Exception) -> str:
    if isinstance(error, ArcvaeError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    # The innermost frame that is not a library's is most likely the user's own.
    frame = next((f for f in reversed(frames) if "site-packages" not in f.filename), frames[-1])
    return f"{type(error).__name__}: {error} (in {frame.name}, {Path(frame.filename).name}, line {frame.lineno})"
