"""Measurements in words. Each sentence is true whichever way the measurement fell."""

import math
from typing import Any

import pandas as pd

from arcvae.experiments.layout import in_languages


def span(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{low:z.2f} to {high:z.2f}".replace("-", "−")


def with_span(value: float, low: float, high: float) -> str:
    shown = f"{value:z.2f}".replace("-", "−")
    return f"{shown} ({span(low, high)})" if span(low, high) else shown


def finding(claims: pd.DataFrame, better: str, worse: str, unit: str = "UAS") -> str:
    """The last row of `Results.claim`, which is the mean if there is one, as a clause about those two systems."""
    if claims.empty:
        return f"{better} and {worse} have not been compared"
    row: Any = in_languages(claims).iloc[-1]
    where = (
        f"over {row.data.removeprefix('mean of ')} treebanks" if row.data.startswith("mean of ") else f"on {row.data}"
    )
    if row.verdict == "holds":
        return f"{better} beats {worse} by {with_span(row.ours, row.low, row.high)} {unit} {where}"
    if row.verdict == "contradicted":
        return f"{better} is {with_span(-row.ours, -row.high, -row.low)} {unit} behind {worse} {where}"
    return (
        f"{better} differs from {worse} by {with_span(row.ours, row.low, row.high)} {unit} {where}, which may be chance"
    )


def conclusion(claims: pd.DataFrame) -> list[str]:
    """Each claim's verdicts in a sentence."""
    sentences = []
    for claim, rows in in_languages(claims).groupby("claim", sort=False):
        found = [f"{verdict} on {', '.join(own['data'])}" for verdict, own in rows.groupby("verdict", sort=False)]
        sentences.append(f"“{claim}”: {'; '.join(found)}.")
    return sentences or ["No claim has the runs that it needs."]
