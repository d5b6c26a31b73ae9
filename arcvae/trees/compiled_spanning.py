"""`inference.matrix_tree`, compiled for the CPU, with its marginals from the same steps in reverse."""

import numpy as np

from arcvae.core.trees import FORBIDDEN
from arcvae.trees.compiled_chart import NEGLIGIBLE, compiled


@compiled
def totals_and_marginals(batch: np.ndarray, lengths: np.ndarray, single_root: bool) -> tuple[np.ndarray, np.ndarray]:
    totals, marginals = np.zeros(len(batch)), np.zeros(batch.shape)
    for sentence, size in enumerate(lengths + 1):
        total, found = _spanning(np.maximum(batch[sentence, :size, :size], FORBIDDEN), single_root)
        totals[sentence], marginals[sentence, :size, :size] = total, found
    return totals, marginals


@compiled
def _spanning(scores: np.ndarray, single_root: bool) -> tuple[float, np.ndarray]:
    """`merged[m, h]` gathers m's arc to h and its paths there through eliminated words."""
    size, first = len(scores), int(single_root)
    merged, pivots = scores.copy(), np.zeros(size)
    for word in range(size - 1, 1, -1):
        top = merged[word, first:word].max()
        pivots[word] = top + np.log(np.exp(merged[word, first:word] - top).sum())
        for dependent in range(1, word):
            through = merged[dependent, word] - pivots[word]
            for head in range(word):
                merged[dependent, head] = np.logaddexp(merged[dependent, head], through + merged[word, head])

    mass = np.zeros((size, size))
    mass[1, 0] = 1
    for word in range(2, size):
        passing = 0.0  # the mass of paths through this word, each of which was divided by its pivot
        for dependent in range(1, word):
            through = merged[dependent, word] - pivots[word]
            for head in range(word):
                if abs(mass[dependent, head]) > NEGLIGIBLE:
                    flow = mass[dependent, head] * np.exp(through + merged[word, head] - merged[dependent, head])
                    mass[dependent, word] += flow
                    mass[word, head] += flow
                    passing += flow
        for head in range(first, word):
            mass[word, head] += (1 - passing) * np.exp(merged[word, head] - pivots[word])
    for dependent in range(1, size):
        for head in range(size):
            if mass[dependent, head]:
                mass[dependent, head] *= np.exp(scores[dependent, head] - merged[dependent, head])
    return pivots.sum() + merged[1, 0], mass
