"""`arcvae.doubts`: looking for errors in trees, with brief parsers that need no raw text."""

from collections.abc import Iterable, Mapping
from typing import Any

from arcvae.pipeline.annotation.doubts import Doubt, ranked_doubts
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.prepare import FOLDS
from arcvae.training.brief import brief_parser, folds, steps_for
from arcvae.training.progress import Progress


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
    chosen = {"tagger": False} | dict(settings or {})  # the trees bring their own tags
    parts = []
    for number, (others, judged) in enumerate(folds(trees, "looking for errors"), 1):
        Progress(progress).say(f"training parser {number} of {FOLDS}")
        parser = brief_parser(others, steps_for([*others, *judged]), chosen, seed, device)
        parts.append((parser, judged))
    held_out = HeldOut(parts)
    return ranked_doubts(held_out.trees, held_out.parses())
