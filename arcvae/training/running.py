"""Training's fourth stage: the core's loop, with development scores, progress, a log and checkpoints around it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from arcvae.core.batch import Corpus
from arcvae.core.fit import DivergedError, History, Optimiser, Point, Watcher, fit
from arcvae.core.schedule import Phase, Step, TrainingData
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.parser import Parser
from arcvae.parts.pretrained import pretrained_encoder
from arcvae.pipeline.prepare import Data
from arcvae.runtime.devices import own_generator, seeded
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike
from arcvae.training.checkpoints import RunFolder
from arcvae.training.events import Events
from arcvae.training.progress import Progress
from arcvae.training.sharing import optimiser_for

DIAGNOSIS_SENTENCES = 500
Callback = Callable[[Point, Parser], object]


@dataclass(frozen=True)
class Outputs:
    """Who hears of a run."""

    report: Progress
    folder: RunFolder
    callback: Callback | None = None
    log: PathLike | None = None


def start_optimiser(parser: Parser, data: Data, seed: int) -> Optimiser:
    labelled = Corpus(data.trees or data.drafts, parser.indexer, with_trees=True)
    unlabelled = Corpus(data.raw, parser.indexer)
    return optimiser_for(parser.method, TrainingData(labelled, unlabelled, parser.settings, seed))


def run(parser: Parser, data: Data, seed: int, outputs: Outputs) -> tuple[Parser, History]:
    """A parser with the averaged weights that scored best, and how the run got there."""
    folder = outputs.folder
    report = outputs.report
    optimiser = start_optimiser(parser, data, seed)
    averaged = replace(parser, method=optimiser.averaged)
    watcher = _Watcher(averaged, optimiser, data.dev, outputs)
    for caution in parser.method.cautions():
        report.warn(caution)
    report.say(
        f"training {parser.record['method']} on {parser.device}: {len(data.trees):,} labelled, {len(data.raw):,} "
        f"unlabelled and {len(data.dev):,} development sentences; {parser.settings.tree} decoding"
    )

    with ExitStack() as stack:
        # The seed itself drew the starting weights. A run in the background leaves torch's generator to its caller.
        stack.enter_context(own_generator(seed + 1) if report.in_background else seeded(seed + 1, parser.device))
        history = folder.restore(optimiser, parser.record["machine"])
        if history.epochs:
            report.say(f"resuming after epoch {history.epochs}")
        if outputs.log is not None:
            watcher.events = stack.enter_context(closing(Events(outputs.log, optimiser.steps)))
        if encoder := pretrained_encoder(parser.method.network):
            stack.enter_context(encoder.remembering())
        try:
            # A run without trees must not learn from the development trees, even by choosing an epoch.
            return averaged, fit(optimiser, watcher.score, watcher, history, keep_last=not data.trees)
        except DivergedError as error:
            remedy = "lower learning_rate, or the weight of that term"
            if folder.has_checkpoint:
                remedy += f". {folder.path} keeps the best epoch so far, to parse with or to give to --init"
            raise ArcvaeError(f"{error}; {remedy}") from None


class _Watcher(Watcher):
    """`parser` has the averaged weights."""

    def __init__(self, parser: Parser, optimiser: Optimiser, dev: Sequence[Sentence], outputs: Outputs) -> None:
        self.parser = parser
        self.optimiser = optimiser
        self.dev = dev
        self.outputs = outputs
        self.events: Events | None = None
        self.sample = Corpus(evenly_spaced(dev, DIAGNOSIS_SENTENCES), parser.indexer)
        self.is_diagnosed = False  # only a phase that read raw text is
        self.warned: set[str] = set()

    @torch.no_grad()
    def score(self, phase: Phase) -> Point:
        if not self.dev:
            return {}
        scores = evaluate(self.dev, self.parser.parse(self.dev))
        point = {"dev_uas": scores.uas, "dev_las": scores.las, "dev_words": scores.words, "tags": scores.tags}
        self.is_diagnosed = any(unlabelled for _, unlabelled in phase.steps)
        if self.is_diagnosed:
            point |= self.parser.method.diagnose(
                self.sample.batches(self.parser.settings.batch_size, self.parser.device)
            )
        return point

    def steps(self, phase: Phase, epoch: int) -> Iterable[Step]:
        return self.outputs.report.bar(phase.steps, f"epoch {epoch}/{self.parser.settings.epochs}")

    def after_step(self, loss: Tensor) -> None:
        if self.events:
            self.events.step(self.optimiser.steps, loss, self.optimiser.method)

    def after_phase(self, point: Point) -> None:
        report = self.outputs.report
        for concern in self.parser.method.concerns(point) if self.is_diagnosed else ():
            if concern not in self.warned:
                self.warned.add(concern)
                report.warn(f"epoch {point['epoch']}: {concern}")
        report.evaluation(point, self.parser)
        if self.events:
            self.events.evaluation(point)
        if self.outputs.callback:
            answer = self.outputs.callback(dict(point), self.parser)
            # Only True asks to stop, since a lambda that writes to a file returns a count.
            self.wants_to_stop |= isinstance(answer, bool | np.bool_) and bool(answer)

    def after_epoch(self, history: History) -> None:
        self.outputs.folder.save(self.parser, self.optimiser, history)
