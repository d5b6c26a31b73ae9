"""Arcs in groups: by their length, by where two parsers differ, and by the parser's confidence in them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part

BUCKETS = ("root", "1", "2", "3 to 7", "over 7")
TESTED_BUCKETS = ("root", "over 7")  # records keep each sentence's counts of these, for intervals; of the rest, totals
FREQUENCIES = {"unknown": 0, "1 to 2": 2, "3 to 9": 9, "10 to 99": 99, "100 or more": np.inf}  # at most so often
BREAKDOWNS = {"relation": None, "arc length": BUCKETS, "word frequency": tuple(FREQUENCIES)}


def bucket(word: int, head: int) -> int:
    """A place in BUCKETS."""
    if head == 0:
        return 0
    length = abs(head - word)
    return min(length, 3) if length <= 7 else 4


def count_by_length(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """[bucket, (gold arcs, predicted arcs, right arcs), sentence]. Every word with a gold head counts."""
    counts = np.zeros((len(BUCKETS), 3, len(gold)), dtype=int)
    for index, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
        for word, (head, guessed) in enumerate(zip(truth.heads, guess.heads, strict=True), 1):
            if head is not None and guessed is not None:
                counts[bucket(word, head), 0, index] += 1
                counts[bucket(word, guessed), 1:, index] += 1, head == guessed
    return counts


class Change(NamedTuple):
    """A word whose head one parser has right and the other wrong."""

    sentence: int
    word: int
    fixed: bool  # by the second parser; otherwise broken
    groups: dict[str, str]  # its group in each breakdown, by its gold arc


def changes(
    gold: Sequence[Sentence], before: Sequence[Sentence], after: Sequence[Sentence], counts: Mapping[str, int]
) -> list[Change]:
    """`counts` says how often the training trees have each word."""
    part = scored_part(gold)
    found = []
    for index, (truth, first, second) in enumerate(zip(gold, before, after, strict=True)):
        for word, (head, old, new) in enumerate(zip(truth.heads, first.heads, second.heads, strict=True), 1):
            if head is not None and (old == head) != (new == head):
                count = counts.get(truth.words[word - 1].lower(), 0)
                groups = (
                    part(truth.labels[word - 1]),
                    BUCKETS[bucket(word, head)],
                    next(name for name, most in FREQUENCIES.items() if count <= most),
                )
                found.append(Change(index, word, new == head, dict(zip(BREAKDOWNS, groups, strict=True))))
    return found


class Calibration(NamedTuple):
    """One value per bin of confidence that has any words."""

    confidence: np.ndarray
    accuracy: np.ndarray
    words: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error: how far accuracy is from confidence, for the average word."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.words))


def calibration(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> Calibration:
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    words = np.bincount(which)
    used = words > 0
    mean_confidence, accuracy = (np.bincount(which, values)[used] / words[used] for values in (confidence, right))
    return Calibration(mean_confidence, accuracy, words[used])
