"""Eisner's chart of core/trees.py, compiled for the CPU. Memory is quadratic in the length, where autograd's is cubic.

A sentence's items lie in one flat array of four square planes. Each candidate of an item is the sum of two others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from arcvae.core.trees import FORBIDDEN

# Scores are [dependent, head], arcs [head, dependent], complete spans [head, far end], and what lies
# under an arc [left, right].
SCORE, ARC, COMPLETE, UNDER = range(4)
VALUE, LOG_SUM, MASS = range(3)  # what is known of each item
NEGLIGIBLE = 1e-16


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:  # numba has nowhere to write, as in a read-only container, so each process compiles anew
        return njit(nogil=True)(function)


@compiled
def _rules(size: int, stride: int, single_root: bool) -> list[tuple[int, int, int, int, int]]:
    """Narrowest first: (item, a, b, step, count), whose candidate i is items a + i and b + i × step."""

    def at(plane: int, row: int, column: int) -> int:
        return (plane * stride + row) * stride + column

    rules = []
    for width in range(1, size):
        for left in range(size - width):
            right, splits = left + width, 1 if single_root and left == 0 else width
            under = at(UNDER, left, right)
            rules.append((under, at(COMPLETE, left, left), at(COMPLETE, right, left + 1), 1, splits))
            for head, end, first in ((left, right, left + 1), (right, left, left)):
                if end:  # the root is nobody's descendant
                    rules.append((at(ARC, head, end), under, at(SCORE, end, head), 0, 1))
                    rules.append(
                        (at(COMPLETE, head, end), at(ARC, head, first), at(COMPLETE, first, end), stride, width)
                    )
    return rules


@compiled
def fill(scores: np.ndarray, lengths: np.ndarray, single_root: bool, relaxed: bool) -> np.ndarray:
    """[batch, what is known, plane, row, column]. An item's value is the logsumexp of its candidates or, if
    `relaxed`, their mean under their softmax. Its mass is its share of the whole sentence's 1."""
    stride = scores.shape[1]
    charts = np.zeros((len(scores), 3, 4, stride, stride))
    for sentence, length in enumerate(lengths):
        charts[sentence, VALUE, SCORE] = np.maximum(scores[sentence], FORBIDDEN)
        charts[sentence, MASS, COMPLETE, 0, length] = 1
        value, log_sum, mass = charts[sentence].reshape(3, -1)
        rules = _rules(length + 1, stride, single_root)
        for item, a, b, step, count in rules:
            top, total, lead = value[a] + value[b], 0.0, 0.0
            for i in range(1, count):
                top = max(top, value[a + i] + value[b + i * step])
            for i in range(count):
                gap = value[a + i] + value[b + i * step] - top
                weight = np.exp(gap)
                total, lead = total + weight, lead + weight * gap
            log_sum[item] = top + np.log(total)
            value[item] = top + lead / total if relaxed else log_sum[item]
        for item, a, b, step, count in rules[::-1]:
            for i in range(0 if mass[item] < NEGLIGIBLE else count):
                share = mass[item] * np.exp(value[a + i] + value[b + i * step] - log_sum[item])
                mass[a + i] += share
                mass[b + i * step] += share
    return charts


@compiled
def relaxed_gradient(charts: np.ndarray, lengths: np.ndarray, single_root: bool, of_masses: np.ndarray) -> np.ndarray:
    """A loss's gradient by the scores, from that by their masses: `fill`'s two passes, last first."""
    stride, gradient = of_masses.shape[1], np.zeros(of_masses.shape)
    for sentence, length in enumerate(lengths):
        value, log_sum, mass = charts[sentence].reshape(3, -1)
        by_mass, by_value = np.zeros(len(value)), np.zeros(len(value))
        by_mass[: stride**2] = of_masses[sentence].ravel()
        rules = _rules(length + 1, stride, single_root)
        for item, a, b, step, count in rules:
            for i in range(count):
                weight = np.exp(value[a + i] + value[b + i * step] - log_sum[item])
                by_mass[item] += weight * (by_mass[a + i] + by_mass[b + i * step])
        for item, a, b, step, count in rules[::-1]:
            for i in range(0 if mass[item] < NEGLIGIBLE else count):
                candidate = value[a + i] + value[b + i * step]
                through_mass = mass[item] * (by_mass[a + i] + by_mass[b + i * step] - by_mass[item])
                through_value = by_value[item] * (1 + candidate - value[item])
                change = np.exp(candidate - log_sum[item]) * (through_mass + through_value)
                by_value[a + i] += change
                by_value[b + i * step] += change
        gradient[sentence] = by_value[: stride**2].reshape(stride, stride)
    return gradient
