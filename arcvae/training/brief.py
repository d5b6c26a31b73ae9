"""Parsers that train in seconds on some of a user's trees, so that the other trees can be examined with them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from arcvae.data.checks import require_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import Sentence
from arcvae.parsing.parser import Parser
from arcvae.pipeline.prepare import FOLDS
from arcvae.pipeline.train import train
from arcvae.runtime.errors import ArcvaeError

# The trees bring their own words, so these parsers need nothing for text.
NO_TEXT = {"tokeniser": False, "morphology": False, "valid_trees": False, "clean_dev": False}
FEWEST_STEPS = 100
MOST_STEPS = 1500
WORDS_PER_STEP = 40  # so that each word is read over ten times


def folds(sentences: Iterable[Any], purpose: str, fewest: int = FOLDS) -> list[tuple[list[Sentence], list[Sentence]]]:
    """The trees are dealt into five parts. Each part comes after the trees that may teach its parser."""
    trees = [tree for tree in as_sentences(sentences) if tree.has_heads]
    if len(trees) < fewest:
        raise ArcvaeError(f"{purpose} takes at least {fewest} trees, and there are {len(trees)}")
    require_trees(trees, "training data")
    found = []
    for fold in range(FOLDS):
        others = [tree for number, tree in enumerate(trees) if number % FOLDS != fold]
        found.append((others, trees[fold::FOLDS]))
    return found


def steps_for(trees: Sequence[Sentence]) -> int:
    return min(max(sum(map(len, trees)) // WORDS_PER_STEP, FEWEST_STEPS), MOST_STEPS)


def brief_parser(trees: Sequence[Sentence], steps: int, settings: Mapping[str, Any], seed: int, device: str) -> Parser:
    chosen = NO_TEXT | {"epochs": 1, "epoch_steps": steps} | dict(settings)
    return train(trees, dev=[], settings=chosen, seed=seed, device=device, progress=False)
