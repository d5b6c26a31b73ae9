"""Scoring a parser that has learnt from all its trees, through briefer trials that each lack a fifth of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from arcvae.core.batch import RESERVED
from arcvae.data.overlap import without
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.methods import Method
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser
from arcvae.pipeline.finish import complete
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.prepare import FOLDS, Data, learn_tokeniser, without_twins
from arcvae.runtime.devices import seeded
from arcvae.training.build import WordVectors, build
from arcvae.training.checkpoints import RunFolder
from arcvae.training.progress import Progress
from arcvae.training.related import learn_from_related
from arcvae.training.running import Outputs, run

MAX_RAW_SENTENCES = 10_000  # a trial has no time to read more


class Brevity(NamedTuple):
    steps: float  # a trial's share of the run's steps
    shortfall: float  # how far the log-odds of its LAS then fall behind the run's, as found on development trees


WITH_TEXT = Brevity(steps=0.2, shortfall=0.2)
WITHOUT_TEXT = Brevity(steps=0.4, shortfall=0.1)


class _Silent(Progress):
    """The run itself has given every warning that a trial would give."""

    def warn(self, message: str) -> None:
        pass


def cross_validate(parser: Parser, kind: type[Method], data: Data, init: Parser | None, report: Progress) -> HeldOut:
    """`parser` has finished its run. The trials take its settings and word vectors, and none of what it has learnt."""
    report.say(f"scoring by cross-validation: {FOLDS} brief trials, each without a fifth of {len(data.judged):,} trees")
    brevity = WITH_TEXT if kind.uses_unlabelled else WITHOUT_TEXT
    settings = parser.settings.changed({"epoch_steps": math.ceil(brevity.steps * parser.settings.epoch_steps)})
    parts = []
    for fold in report.bar(range(FOLDS), "cross-validation"):
        trees = data.judged[fold::FOLDS]
        parts.append((_trial(parser, kind, settings, _without(data, trees, init), init), trees))
    return HeldOut(parts, brevity.shortfall)


def _without(data: Data, fold: Sequence[Sentence], init: Parser | None) -> Data:
    trees = without_twins(data.trees, fold)
    raw = list(without(evenly_spaced(data.raw, MAX_RAW_SENTENCES), fold))
    # The trees are scored one to a line, so this tokeniser need not learn from the raw text where sentences end.
    tokeniser = data.tokeniser and learn_tokeniser(trees, [], [], init.tokeniser if init else None)
    return Data(trees, raw, [], tokeniser, list(without(data.related, fold)))


def _trial(parser: Parser, kind: type[Method], settings: Settings, data: Data, init: Parser | None) -> Parser:
    vectors = WordVectors(parser.vocabulary.pretrained, parser.method.network.inputs.vectors[RESERVED:].cpu())
    seed = parser.record["seed"]
    silent = _Silent(False)
    with seeded(seed, parser.device):
        trial = build(kind, settings, data, init, None if init else vectors, parser.device)
        learn_from_related(trial, data.related, seed, silent)
    trial.record = dict(parser.record)
    trial, _ = run(trial, data, seed, Outputs(silent, RunFolder(None, False)))
    complete(trial, data, init, silent)
    return trial
