"""`train_parser`: from sentences and settings to a parser. It builds, fits, calibrates and scores."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch

from arcvae.core.batch import Corpus
from arcvae.core.fit import DivergedError, History, Optimiser, Point, fit
from arcvae.core.schedule import Phase, TrainingData
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.confidence import as_input, calibrate
from arcvae.parsing.parser import Parser, open_stored
from arcvae.parsing.steps import Step
from arcvae.parts.reading import remembering
from arcvae.runtime.devices import own_generator, seeded
from arcvae.runtime.errors import ArcvaeError, is_out_of_memory, reporting, say, warn
from arcvae.training.advice import concerns
from arcvae.training.build import build
from arcvae.training.checkpoints import RunFolder
from arcvae.training.observers import Observer, Progress
from arcvae.training.plan import Data, Plan, settled, usable
from arcvae.training.record import start_record
from arcvae.training.related import learn_from_related
from arcvae.training.sharing import optimiser_for

# A method diagnoses itself on at most so many development sentences or, without any, raw ones.
DIAGNOSED_DEV = 500
DIAGNOSED_RAW = 50


def train_parser(
    data: Data,
    plan: Plan,
    *,
    progress: bool = True,
    observers: Sequence[Observer] = (),
    folder: RunFolder | None = None,
    learn_steps: Callable[[Parser], dict[str, Step]] | None = None,
    in_background: bool = False,
) -> Parser:
    """A parser with the averaged weights that scored best on `data.dev`, or else with the last.

    `folder` gets a checkpoint after each epoch, and may hold this run already, finished or not.
    `learn_steps` gives the fitted parser its steps, before it is calibrated and scored.
    A run `in_background` leaves torch's random numbers to the other threads once the model is built.
    """
    folder = folder or RunFolder()
    with reporting(progress=progress), remembering():
        plan = settled(plan, data)
        data = usable(data, plan)
        for concern in concerns(plan, data):
            warn(concern)
        record = start_record(plan, data)
        folder.require_same_run(record)
        if folder.begun and folder.was_finished:
            return open_stored(folder.begun, plan.device, plan.kind)

        try:
            parser = _start(data, plan, folder)
            parser.record |= record
            parser = _fit(parser, data, plan, folder, observers, in_background)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            remedy = "lower the settings batch_size and unlabelled_batch_size"
            raise ArcvaeError(f"training ran out of memory on {plan.device}; {remedy}") from None

        if learn_steps:
            parser.steps = learn_steps(parser)
        if data.dev:
            say("calibrating confidence, and scoring")
            calibrate(parser, data.dev)
            parser.record["dev"] = evaluate(data.dev, parser.parse(as_input(parser, data.dev))).summary()
        return parser


def _start(data: Data, plan: Plan, folder: RunFolder) -> Parser:
    started = time.perf_counter()
    if folder.begun:
        parser = open_stored(folder.begun, plan.device, plan.kind)
    else:
        with seeded(plan.seed, plan.device):
            parser = build(data, plan)
            learn_from_related(parser, data.related, plan.seed)
    parser.record = {"seconds": time.perf_counter() - started}
    return parser


def start_optimiser(parser: Parser, data: Data, seed: int) -> Optimiser:
    labelled = Corpus(data.trees or data.drafts, parser.indexer, with_trees=True)
    unlabelled = Corpus(data.raw, parser.indexer)
    return optimiser_for(parser.method, TrainingData(labelled, unlabelled, parser.settings, seed))


def _fit(
    parser: Parser, data: Data, plan: Plan, folder: RunFolder, observers: Sequence[Observer], in_background: bool
) -> Parser:
    optimiser = start_optimiser(parser, data, plan.seed)
    averaged = replace(parser, method=optimiser.averaged)
    observers = [Progress(), *observers, folder]
    diagnosed = evenly_spaced(data.dev, DIAGNOSED_DEV) or evenly_spaced(data.raw, DIAGNOSED_RAW)
    score = partial(_score, averaged, data.dev, Corpus(diagnosed, parser.indexer))
    for caution in parser.method.cautions():
        warn(caution)
    sizes = f"{len(data.trees):,} trees and {len(data.raw):,} raw sentences"
    scoring = f"; {len(data.dev):,} other trees score each epoch" if data.dev else ""
    say(f"training {parser.record['method']} on {plan.device}, with {sizes}{scoring}")

    with ExitStack() as stack:
        # The seed itself drew the starting weights.
        stack.enter_context(own_generator(plan.seed + 1) if in_background else seeded(plan.seed + 1, plan.device))
        history = folder.restore(optimiser, parser.record["machine"])
        if history.epochs:
            say(f"resuming after epoch {history.epochs}")
        for observer in observers:
            stack.enter_context(observer.watching(averaged, optimiser))
        try:
            # A run without trees must not learn from the development trees, even by choosing an epoch.
            fit(optimiser, score, observers, history, keep_last=not data.trees)
        except DivergedError as error:
            remedy = "lower learning_rate, or the weight of that term"
            if folder.has_checkpoint:
                remedy += f". {folder.path} keeps the best epoch so far, to parse with or to give to --init"
            raise ArcvaeError(f"{error}; {remedy}") from None
    _record_history(averaged, history)
    return averaged


@torch.no_grad()
def _score(parser: Parser, dev: Sequence[Sentence], diagnosed: Corpus, phase: Phase) -> Point:
    point: Point = {}
    if dev:
        scores = evaluate(dev, parser.parse(dev))
        point = {"dev_uas": scores.uas, "dev_las": scores.las, "dev_words": scores.words, "tags": scores.tags}
    if phase.reads_raw_text:
        # Raw sentences only stand in for the diagnosis, so its draws of z must not change what the run learns.
        with torch.random.fork_rng(devices=[], enabled=not dev):
            point |= parser.method.diagnose(diagnosed.batches(parser.settings.batch_size, parser.device))
    return point


def _record_history(parser: Parser, history: History) -> None:
    settings = parser.settings
    best = history.best
    parser.record["seconds"] += history.seconds
    parser.record |= {"best": best, "curve": history.curve}
    if "dev_uas" in best:
        say(f"kept epoch {best['epoch']}")
    if parser.method.uses_unlabelled and settings.schedule == "mixed" and best["epoch"] <= settings.warmup_epochs:
        warn("the best epoch came before any unlabelled text was used, so this parser is a supervised one")
