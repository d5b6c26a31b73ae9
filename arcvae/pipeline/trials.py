"""Trials: parsers that train briefly on some of a user's trees, so that the other trees can be examined with them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from arcvae.core.batch import RESERVED
from arcvae.data.checks import is_uncorrected, require_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.overlap import without
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.parsing.parser import Parser
from arcvae.pipeline.folds import FOLDS, alike_groups, all_but, deal
from arcvae.pipeline.prepare import learn_tokeniser
from arcvae.pipeline.steps import learn_steps
from arcvae.pipeline.suggest import Request, suggest
from arcvae.runtime.devices import choose_device
from arcvae.runtime.errors import ArcvaeError, reporting
from arcvae.training.plan import Data, Plan, WordVectors
from arcvae.training.train import train_parser

# A trial's share of its run's steps.
STEPS_WITH_TEXT = 0.2
STEPS_WITHOUT_TEXT = 0.4
MAX_RAW_SENTENCES = 10_000  # a trial has no time to read more
# Where no run sets the number of steps, the trees do.
FEWEST_STEPS = 100
MOST_STEPS = 1500
WORDS_PER_STEP = 40  # so that each word is read over ten times


def trial(data: Data, plan: Plan) -> Parser:
    """It is silent, since its warnings would be about data that the user never gave."""
    with reporting(progress=False, on_warning=lambda message: None):
        return train_parser(data, plan, learn_steps=partial(learn_steps, data=data, plan=plan))


def trial_without(fold: Sequence[Sentence], parser: Parser, data: Data, plan: Plan) -> Parser:
    """`parser` has finished its run. The trial takes its settings and word vectors, and none of what it has learnt."""
    trees = all_but(fold, data.trees)
    raw = list(without(evenly_spaced(data.raw, MAX_RAW_SENTENCES), fold))
    # The trees are scored one to a line, so this tokeniser need not learn from the raw text where sentences end.
    tokeniser = data.tokeniser and learn_tokeniser(trees, [], [], plan.init.tokeniser if plan.init else None)
    rest = Data(trees, raw, [], tokeniser, related=list(without(data.related, fold)))

    share = STEPS_WITH_TEXT if plan.kind.uses_unlabelled else STEPS_WITHOUT_TEXT
    steps = math.ceil(share * parser.settings.epoch_steps)
    settings = parser.settings.changed({"epoch_steps": steps, "morphology": False})  # lemmas change no LAS
    vectors = WordVectors(parser.vocabulary.pretrained, parser.method.network.inputs.vectors[RESERVED:].cpu())
    uses_vectors = parser.vocabulary.pretrained and not plan.init
    return trial(rest, replace(plan, settings=settings, vectors=vectors if uses_vectors else None))


def trial_on(trees: Sequence[Sentence], settings: Mapping[str, Any], seed: int, device: str) -> Parser:
    """On those trees alone, and on their own words."""
    steps = min(max(sum(map(len, trees)) // WORDS_PER_STEP, FEWEST_STEPS), MOST_STEPS)
    changes = {"epochs": 1, "epoch_steps": steps, "morphology": False, "valid_trees": False, **settings}
    data = Data(trees)
    plan = suggest(Request(None, "fast", changes), data)
    return trial(data, replace(plan, seed=seed, device=choose_device(device)))


def each_fold(
    sentences: Iterable[Any], purpose: str, fewest: int = FOLDS
) -> Iterator[tuple[list[Sentence], list[Sentence]]]:
    """Each fold of the gold trees, after the trees that may teach its parser."""
    trees = [tree for tree in as_sentences(sentences) if tree.has_heads and not is_uncorrected(tree)]
    folds = deal(alike_groups(trees))
    if len(trees) < fewest or not folds:
        raise ArcvaeError(f"{purpose} takes at least {fewest} trees that differ, and that a person made or corrected")
    require_trees(trees, "training data")
    return ((all_but(fold, trees), fold) for fold in folds)
