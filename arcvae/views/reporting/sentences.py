"""Measurements in words. Each sentence is true whichever way the measurement fell."""

import math
from typing import Any

import pandas as pd

from arcvae.experiments.layout import in_languages


def with_span(value: float, low: float, high: float) -> str:
    if math.isnan(low):
        return _number(value)
    return f"{_number(value)} ({_number(low)} to {_number(high)})"


def overall(claims: pd.DataFrame) -> pd.DataFrame:
    """The last row of `Results.claim`, which is the mean if there is one.

    If the paper has only some of our languages, its figure is the mean of those.
    """
    row = claims.tail(1)
    theirs = claims.dropna(subset="published")
    if theirs.empty or row["published"].notna().all():
        return row
    return row.assign(published=theirs["published"].mean(), source=theirs["source"].iloc[0])


def finding(claims: pd.DataFrame, better: str, worse: str, unit: str = "UAS") -> str:
    """A table from `Results.claim` as a clause: which of the two systems is ahead, and by how much."""
    if claims.empty:
        return f"{better} and {worse} have not been compared"
    row: Any = in_languages(claims).iloc[-1]
    where = f"on {row.data}"
    if row.data.startswith("mean of "):
        where = f"over {row.data.removeprefix('mean of ')} treebanks"

    side, size, low, high = "ahead of", row.ours, row.low, row.high
    if row.ours < 0:
        side, size, low, high = "behind", -row.ours, -row.high, -row.low
    clause = f"{better} is {size:.2f} {unit} {side} {worse} {where}"
    if math.isnan(low):
        return f"{clause}, with too few seeds for an interval"
    if low > 0:
        return f"{clause} (95% interval {low:.2f} to {high:.2f})"
    return f"{clause}, which may be chance (95% interval: from {abs(row.low):.2f} behind to {abs(row.high):.2f} ahead)"


def outcome(verdict: str, high: float, published: float) -> str:
    """A gain is not reproduced if our whole interval is below zero, or below the published figure."""
    if verdict == "contradicted" or high < published:
        return "not reproduced"
    return "reproduced" if verdict == "holds" else "cannot tell"


def reproduction(claims: pd.DataFrame, better: str, worse: str, unit: str = "UAS") -> str:
    """Whether a paper's claim was reproduced, with our figure and then the paper's."""
    if claims.empty:
        return f"Cannot tell: {finding(claims, better, worse)}."
    row: Any = overall(claims).iloc[0]
    judged = outcome(row.verdict, row.high, row.published).capitalize()
    theirs = "The paper has no figure for this data."
    if pd.notna(row.published):
        theirs = f"The paper has it {abs(row.published):.2f} {'behind' if row.published < 0 else 'ahead'}."
    return f"{judged}: {finding(claims, better, worse, unit)}. {theirs}"


def _number(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")
