"""Where two parsers differ, and whether their confidence can be believed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part
from arcvae.data.vocabulary import normalise
from arcvae.evaluation.lengths import BUCKETS, bucket

FREQUENCIES = {"unknown": 0, "1 to 2": 2, "3 to 9": 9, "10 to 99": 99, "100 or more": np.inf}  # at most so often
BREAKDOWNS = {"relation": None, "arc length": BUCKETS, "word frequency": tuple(FREQUENCIES)}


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
                count = counts.get(normalise(truth.words[word - 1]), 0)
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
