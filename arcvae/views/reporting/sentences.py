"""Measurements in words. Each sentence is true whichever way the measurement fell."""

import math
from typing import Any

import pandas as pd

from arcvae.experiments.layout import in_languages


def with_span(value: float, low: float, high: float) -> str:
    shown = f"{value:z.2f}" if math.isnan(low) else f"{value:z.2f} ({low:z.2f} to {high:z.2f})"
    return shown.replace("-", "−")


def finding(claims: pd.DataFrame, better: str, worse: str, unit: str = "UAS") -> str:
    """The last row of `Results.claim`, which is the mean if there is one, as a clause about those two systems."""
    if claims.empty:
        return f"{better} and {worse} have not been compared"
    row: Any = in_languages(claims).iloc[-1]
    where = f"on {row.data}"
    if row.data.startswith("mean of "):
        where = f"over {row.data.removeprefix('mean of ')} treebanks"
    gain = with_span(row.ours, row.low, row.high)
    if row.verdict == "holds":
        return f"{better} beats {worse} by {gain} {unit} {where}"
    if row.verdict == "contradicted":
        return f"{better} is {with_span(-row.ours, -row.high, -row.low)} {unit} behind {worse} {where}"
    return f"{better} differs from {worse} by {gain} {unit} {where}, which may be chance"
