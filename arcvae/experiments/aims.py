"""Measurements beside what was aimed at."""

import math

import pandas as pd

from arcvae.evaluation.paired import mean_interval

COLUMNS = ["measure", "data", "aim", "ours", "low", "high", "outcome"]
Row = tuple[str, str, str, float, float, float, str]


def aim(measure: str, table: pd.DataFrame, *, least: float | None = None, most: float | None = None) -> Row:
    """For the last row of a table with `data`, `ours`, `low` and `high`; in one of claims, that is the mean."""
    if table.empty:
        return measure, "", _worded(least, most), math.nan, math.nan, math.nan, "not measured"
    data, ours, low, high = table.iloc[-1][["data", "ours", "low", "high"]]
    shortfall = least - ours if least is not None else ours - most if most is not None else math.nan
    outcome = "" if math.isnan(shortfall) else "met" if shortfall <= 0 else f"missed by {shortfall:.2f}"
    return measure, data, _worded(least, most), ours, low, high, outcome


def aims(*rows: Row) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=COLUMNS)


def over_runs(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    """The mean of a column of `Results.runs`, with Student's interval, as `aim` takes it."""
    values = runs[column].dropna().tolist()
    rows = [(f"mean of {len(values)} runs", *mean_interval(values))] if values else []
    return pd.DataFrame(rows, columns=["data", "ours", "low", "high"])


def _worded(least: float | None, most: float | None) -> str:
    return f"at least {least:g}" if least is not None else f"at most {most:g}" if most is not None else ""
