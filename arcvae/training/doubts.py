"""`arcvae.doubts`: looking for errors in trees, with brief parsers that need no raw text."""

from collections.abc import Iterable, Mapping
from typing import Any

from arcvae.data.checks import require_trees
from arcvae.data.coercion import as_sentences
from arcvae.parsing.doubts import Doubt, ranked_doubts
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.held_out import HeldOut
from arcvae.training.prepare import FOLDS
from arcvae.training.progress import Progress
from arcvae.training.train import train

# The trees bring their own words and tags, so these parsers need nothing for text.
BRIEF = {"tagger": False, "tokeniser": False, "morphology": False, "valid_trees": False, "clean_dev": False}
FEWEST_STEPS = 100
MOST_STEPS = 1500
WORDS_PER_STEP = 40  # so that each word is read over ten times


def doubts(
    trees: Iterable[Any],
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    device: str = "auto",
    progress: bool = True,
) -> list[Doubt]:
    """Every head or relation that a parser disagrees with, the likeliest error first.

    The trees are dealt into five parts, and each part is judged by a parser that has learnt from the other four.
    """
    annotated = [tree for tree in as_sentences(trees) if tree.has_heads]
    if len(annotated) < FOLDS:
        raise ArcvaeError(f"looking for errors takes at least {FOLDS} trees, and there are {len(annotated)}")
    require_trees(annotated, "training data")
    steps = min(max(sum(map(len, annotated)) // WORDS_PER_STEP, FEWEST_STEPS), MOST_STEPS)
    chosen = BRIEF | {"epochs": 1, "epoch_steps": steps} | dict(settings or {})

    parts = []
    for fold in range(FOLDS):
        Progress(progress).say(f"training parser {fold + 1} of {FOLDS}")
        others = [tree for number, tree in enumerate(annotated) if number % FOLDS != fold]
        parser = train(others, dev=[], settings=chosen, seed=seed, device=device, progress=False)
        parts.append((parser, annotated[fold::FOLDS]))
    held_out = HeldOut(parts)
    return ranked_doubts(held_out.trees, held_out.parses())
