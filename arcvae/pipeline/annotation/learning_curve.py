"""`arcvae.learning_curve`: how the score has grown with the trees."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.parse import Parse
from arcvae.pipeline.trials import each_fold, trial_on
from arcvae.runtime.errors import say

STRIDES = (4, 2, 1)  # a parser learns from every fourth tree, every second tree, or all
FEWEST_TREES = 10
ENOUGH_WORDS = 1500  # once so many are scored, the remaining folds are skipped


@dataclass(frozen=True)
class LearningCurve:
    """The LAS after each number of `trees`."""

    trees: list[int]
    las: list[float]


def learning_curve(
    trees: Iterable[Any],
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    device: str = "auto",
    progress: bool = True,
) -> LearningCurve:
    """Of brief parsers without raw text, by cross-validation. They are given the words, and predict the tags."""
    scored: list[Sentence] = []
    sizes: dict[int, int] = {}
    parses: dict[int, list[Parse]] = defaultdict(list)
    for others, held_out in each_fold(trees, "a learning curve", FEWEST_TREES):
        for stride in STRIDES:
            learnt = others[::stride]
            if progress:
                say(f"training a parser on {len(learnt):,} trees")
            parser = trial_on(learnt, settings or {}, seed, device)
            parses[stride] += parser.parse([tree.words for tree in held_out])
            sizes[stride] = len(learnt)
        scored += held_out
        if sum(map(len, scored)) >= ENOUGH_WORDS:
            break
    return LearningCurve(list(sizes.values()), [evaluate(scored, parses[stride]).las for stride in STRIDES])
