"""The sums of sums.py, compiled for the CPU. Memory is quadratic in the length, where autograd's is cubic.

Each function sums forwards, then hands the sentence's mass of 1 back through the same steps.
"""

import numpy as np
from numba import njit

from arcvae.trees.chart import FORBIDDEN

NEGLIGIBLE = 1e-16


@njit(cache=True, nogil=True)
def totals_and_marginals(
    batch: np.ndarray, lengths: np.ndarray, projective: bool, single_root: bool
) -> tuple[np.ndarray, np.ndarray]:
    totals, marginals = np.zeros(len(batch)), np.zeros(batch.shape)
    for sentence in range(len(batch)):
        size = lengths[sentence] + 1
        scores = np.maximum(batch[sentence, :size, :size], FORBIDDEN)
        total, found = _projective(scores, single_root) if projective else _spanning(scores, single_root)
        totals[sentence], marginals[sentence, :size, :size] = total, found
    return totals, marginals


@njit(cache=True, nogil=True)
def _log_sum(terms: np.ndarray, count: int) -> float:
    top, total = terms[0], 0.0
    for i in range(1, count):
        top = max(top, terms[i])
    for i in range(count):
        total += np.exp(terms[i] - top)
    return top + np.log(total)


@njit(cache=True, nogil=True)
def _projective(scores: np.ndarray, single_root: bool) -> tuple[float, np.ndarray]:
    """Inside and outside over Eisner's chart. Charts are [head, far end], as in decoding.py."""
    size = len(scores)
    complete, arc, between = np.zeros((size, size)), np.zeros((size, size)), np.zeros((size, size))
    terms = np.empty(size)
    for width in range(1, size):
        for left in range(size - width):
            right, splits = left + width, 1 if single_root and left == 0 else width
            for i in range(splits):
                terms[i] = complete[left, left + i] + complete[right, left + i + 1]
            between[left, right] = inner = _log_sum(terms, splits)
            arc[left, right], arc[right, left] = inner + scores[right, left], inner + scores[left, right]
            for head, end, first in ((left, right, left + 1), (right, left, left)):
                if end:  # the root is nobody's descendant
                    for i in range(width):
                        terms[i] = arc[head, first + i] + complete[first + i, end]
                    complete[head, end] = _log_sum(terms, width)

    span_mass, marginals = np.zeros((size, size)), np.zeros((size, size))
    span_mass[0, size - 1] = 1
    for width in range(size - 1, 0, -1):
        for left in range(size - width):
            right = left + width
            for head, end, first in ((left, right, left + 1), (right, left, left)):
                if span_mass[head, end] > NEGLIGIBLE:
                    for split in range(first, first + width):
                        share = np.exp(arc[head, split] + complete[split, end] - complete[head, end])
                        marginals[split, head] += span_mass[head, end] * share
                        span_mass[split, end] += span_mass[head, end] * share
            mass = marginals[left, right] + marginals[right, left]
            if mass > NEGLIGIBLE:
                for split in range(left, 1 if single_root and left == 0 else right):
                    share = np.exp(complete[left, split] + complete[right, split + 1] - between[left, right])
                    span_mass[left, split] += mass * share
                    span_mass[right, split + 1] += mass * share
    return complete[0, size - 1], marginals


@njit(cache=True, nogil=True)
def _spanning(scores: np.ndarray, single_root: bool) -> tuple[float, np.ndarray]:
    """`merged[m, h]` gathers m's arc to h and its paths there through eliminated words."""
    size, first = len(scores), int(single_root)
    merged, pivots = scores.copy(), np.zeros(size)
    for word in range(size - 1, 1, -1):
        pivots[word] = _log_sum(merged[word, first:], word - first)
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
