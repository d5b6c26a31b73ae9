"""Precision and recall by the length of an arc."""

from collections.abc import Sequence

import numpy as np

from arcvae.data.sentence import Sentence

BUCKETS = ("root", "1", "2", "3 to 7", "over 7")
TESTED_BUCKETS = ("root", "over 7")  # records keep each sentence's counts of these, for intervals; of the rest, totals


def bucket(word: int, head: int) -> int:
    length = abs(head - word)
    return 0 if head == 0 else min(length, 3) if length <= 7 else 4


def count_by_length(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """[bucket, (gold arcs, predicted arcs, right arcs), sentence]. Every word with a gold head counts."""
    counts = np.zeros((len(BUCKETS), 3, len(gold)), dtype=int)
    for index, (truth, guess) in enumerate(zip(gold, predicted, strict=True)):
        for word, (head, guessed) in enumerate(zip(truth.heads, guess.heads, strict=True), 1):
            if head is not None and guessed is not None:
                counts[bucket(word, head), 0, index] += 1
                counts[bucket(word, guessed), 1:, index] += 1, head == guessed
    return counts
