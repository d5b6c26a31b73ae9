"""Deterministic splits of a list of sentences."""

import hashlib
from collections.abc import Sequence
from fractions import Fraction
from math import ceil
from typing import TypeVar

from arcvae.data.sentence import Sentence
from arcvae.runtime.errors import ArcvaeError, unknown

Item = TypeVar("Item")
Split = tuple[list[Sentence], list[Sentence]]
HELD_OUT_EVERY = 10
RAW_TAGS = ("gold", "none")


def labelled_split(
    sentences: Sequence[Sentence], share: float | Fraction, offset: int = 0, raw_tags: str = "gold"
) -> Split:
    """Evenly spaced sentences keep their trees; the others lose them.

    At 0.1 and offset 0 this is Wang & Tu's split: every tenth sentence, from the first.
    """
    if not 0 <= share <= 1:
        raise ArcvaeError(f"the labelled share must be from 0 to 1, not {share}; 10% is 0.1")
    if raw_tags not in RAW_TAGS:
        raise unknown("kind of raw tags", raw_tags, RAW_TAGS)
    exact = Fraction(str(share))  # in floats, 30 × 0.1 is above 3
    labelled = []
    unlabelled = []
    for index, sentence in enumerate(sentences, offset):
        if ceil((index + 1) * exact) > ceil(index * exact):
            labelled.append(sentence)
        else:
            unlabelled.append(sentence.unlabelled(keep_tags=raw_tags == "gold"))
    return labelled, unlabelled


def hold_out(sentences: Sequence[Sentence], every: int = HELD_OUT_EVERY) -> Split:
    """The rest, and every tenth sentence (the last, if there are fewer than ten)."""
    every = min(every, len(sentences))
    return [s for i, s in enumerate(sentences, 1) if i % every], list(sentences[every - 1 :: every])


def evenly_spaced(sentences: Sequence[Item], at_most: int) -> Sequence[Item]:
    return sentences[:: ceil(len(sentences) / at_most) or 1]


def fingerprint(sentences: Sequence[Sentence]) -> str:
    """A hash of all that training or scoring can see."""
    digest = hashlib.sha256()
    for sentence in sentences:
        digest.update(ascii((sentence.words, sentence.tags, sentence.heads, sentence.labels)).encode())
    return digest.hexdigest()[:16]
