"""Is a gain real? Intervals for runs that are paired by seed and scored on the same sentences."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from arcvae.data.coercion import as_sentences
from arcvae.evaluation.attachment import evaluate
from arcvae.runtime.errors import unknown

LEVEL = 0.95


class Interval(NamedTuple):
    """A mean, and the ends of its 95% interval. They are NaN where there is only one seed."""

    mean: float
    low: float
    high: float

    def verdict(self, null: float = 0.0) -> str:
        """On the claim that the true value is above `null`."""
        return "holds" if self.low > null else "contradicted" if self.high < null else "inconclusive"


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's interval."""
    count, mean = len(values), statistics.fmean(values)
    margin = _t(count - 1) * statistics.stdev(values) / math.sqrt(count) if count > 1 else math.nan
    return Interval(mean, mean - margin, mean + margin)


def sentence_values(right: np.ndarray, total: np.ndarray) -> np.ndarray:
    """A value per sentence whose mean is the score Σ right / Σ total, in percent, and whose spread is its error's."""
    if not total.any():
        return np.full(len(total), math.nan)
    score = right.sum() / total.sum()
    return 100 * (score + (right - score * total) / total.mean())


def share_interval(right: np.ndarray, total: np.ndarray) -> Interval:
    """Wilson's interval for Σ right / Σ total, in percent. Unlike Student's, it has a width even at 0 or 100.

    The words of a sentence are right or wrong together, so they count as only so many words as would spread as much.
    """
    share = right.sum() / total.sum()
    count = len(total)
    variance = np.var(sentence_values(right, total) / 100, ddof=1) / count if count > 1 else 0
    size = min(share * (1 - share) / variance, total.sum()) if variance > 1e-12 else count
    t = _t(max(count - 1, 1))
    middle = (share * size + t**2 / 2) / (size + t**2)
    margin = t * math.sqrt(share * (1 - share) * size + t**2 / 4) / (size + t**2)
    return Interval(100 * share, 100 * (middle - margin), 100 * (middle + margin))


def gain(gold: Iterable[Any], before: Iterable[Any], after: Iterable[Any], metric: str = "UAS") -> Interval:
    """How much better the parses `after` score than those `before`. The interval covers the sentences, but no seeds."""
    if metric not in ("UAS", "LAS"):
        raise unknown("metric", metric, ["UAS", "LAS"])
    gold = as_sentences(gold)
    old, new = (np.array(evaluate(gold, parses).counts) for parses in (before, after))
    right = (new - old)[:, 1 if metric == "UAS" else 2]
    return mean_interval(sentence_values(right, old[:, 0]).tolist())


def crossed_interval(gains: Sequence[np.ndarray]) -> Interval:
    """The mean gain over treebanks, each given as [seed, sentence], had seeds and sentences both been drawn anew.

    The seeds' means vary with the seed and with each run's luck on each sentence. The sentences' means vary with
    the sentence and with the same luck, which is taken off so as to count once. Each part has its own Student
    factor: with three seeds, one shared factor covers only about 92%. A few seeds may agree by chance, so the
    interval is never narrower than that over the sentences alone.
    """
    mean = statistics.fmean(table.mean() for table in gains)
    if any(min(table.shape) < 2 for table in gains):
        return Interval(mean, math.nan, math.nan)
    seed_parts = []
    sentence_margin_squared = 0.0
    least_squared = 0.0
    for table in gains:
        seeds, sentences = table.shape
        luck = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
        luck_variance = np.square(luck).sum() / ((seeds - 1) * (sentences - 1))
        seed_parts.append((table.mean(1).var(ddof=1) / seeds, seeds - 1))
        sentence_variance = max(table.mean(0).var(ddof=1) - luck_variance / seeds, 0) / sentences
        sentence_margin_squared += _t(sentences - 1) ** 2 * sentence_variance
        least_squared += _t(sentences - 1) ** 2 * table.mean(0).var(ddof=1) / sentences
    seed_variance = sum(variance for variance, _ in seed_parts)
    # Welch's degrees of freedom, since each treebank's seeds are runs of their own.
    freedom = seed_variance**2 / sum(v**2 / df for v, df in seed_parts) if seed_variance else 1
    margin = math.sqrt(max(_t(freedom) ** 2 * seed_variance + sentence_margin_squared, least_squared)) / len(gains)
    return Interval(mean, mean - margin, mean + margin)


def _t(freedom: float) -> float:
    return float(stdtrit(freedom, (1 + LEVEL) / 2))
