"""Trees that need no training, to compare a parser without trees against."""

from collections.abc import Sequence
from dataclasses import replace

from arcvae.data.sentence import Sentence


def branching_trees(sentences: Sequence[Sentence]) -> dict[str, list[Sentence]]:
    """In a left-branching chain each word depends on the next; in a right-branching one, on the one before."""
    return {
        "left-branching": [replace(s, heads=[*range(2, len(s) + 1), 0]) for s in sentences],
        "right-branching": [replace(s, heads=[*range(len(s))]) for s in sentences],
    }
