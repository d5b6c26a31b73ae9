"""Is a gain real? Statistics for runs that are paired by seed."""

import math
import statistics
from collections.abc import Sequence

from scipy.stats import t


def mean_interval(differences: Sequence[float], level: float = 0.95) -> tuple[float, float, float]:
    """The mean, and the ends of Student's interval for it. One difference gives no interval: NaN."""
    count, mean = len(differences), statistics.fmean(differences)
    if count < 2:
        return mean, math.nan, math.nan
    margin = float(t.ppf((1 + level) / 2, count - 1)) * statistics.stdev(differences) / math.sqrt(count)
    return mean, mean - margin, mean + margin
