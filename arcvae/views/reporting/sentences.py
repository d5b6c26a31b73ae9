"""Measurements in words. Each sentence is true whichever way the measurement fell."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from arcvae.experiments.layout import in_languages

_VERDICTS = {"holds": "holds", "contradicted": "is contradicted"}
_SIZES = {"smaller": "is smaller than", "larger": "is larger than", "may be equal": "may equal"}


def with_span(value: float, low: float, high: float) -> str:
    if math.isnan(low):
        return _number(value)
    return f"{_number(value)} ({_number(low)} to {_number(high)})"


def overall(claims: pd.DataFrame) -> pd.DataFrame:
    """The row of `Results.claim` that answers the paper: the last with a published figure, or else the last of all."""
    theirs = claims.dropna(subset="published")
    return (claims if theirs.empty else theirs).tail(1)


def finding(claims: pd.DataFrame, better: str, worse: str, unit: str = "UAS") -> str:
    """A table from `Results.claim` as a clause: which of the two systems is ahead, and by how much."""
    if claims.empty:
        return f"{better} and {worse} have not been compared"
    row: Any = in_languages(claims).iloc[-1]
    where = f"on {row.data}"
    if row.data.startswith("mean of "):
        group = row.data.removeprefix("mean of ")
        where = f"over {group} treebanks" if group.isdigit() else f"over {group}"

    if round(row.ours, 2) == 0:
        return f"{better} is level with {worse} {where}: the gain is {with_span(row.ours, row.low, row.high)}"
    clause = f"{better} is {abs(row.ours):.2f} {unit} {'behind' if row.ours < 0 else 'ahead of'} {worse} {where}"
    if math.isnan(row.low):
        return f"{clause}, with too few seeds for an interval"
    if row.low > 0 or row.high < 0:
        low, high = sorted([abs(row.low), abs(row.high)])
        return f"{clause} (95% interval {low:.2f} to {high:.2f})"
    return f"{clause}, which may be chance (95% interval {_number(row.low)} to {_number(row.high)})"


def size_of(low: float, high: float, published: float) -> str:
    """A claim has two questions. Its verdict says whether there is a gain, and this whether it is the published one."""
    if math.isnan(published) or math.isnan(low):
        return "–"
    if high < published:
        return "smaller"
    return "larger" if low > published else "may be equal"


def reproduction(claims: pd.DataFrame, better: str, worse: str, unit: str = "UAS") -> str:
    """The finding, and then both answers. Without a published figure for this data, the paper is not judged."""
    found = finding(overall(claims), better, worse, unit)
    opening = f"{found[0].upper()}{found[1:]}."
    if claims["published"].isna().all():
        return opening if claims.empty else f"{opening} The paper has no figure for this data."
    row: Any = overall(claims).iloc[0]
    size = _SIZES.get(size_of(row.low, row.high, row.published), "cannot yet be compared with")
    verdict = _VERDICTS.get(row.verdict, "is inconclusive")
    return f"{opening} The claim of a gain {verdict}, and this figure {size} the published {_number(row.published)}."


def further_findings(results: Any, told: Iterable[str], baseline: str = "supervised") -> list[str]:
    """A sentence for each row that a user has added to those of which a page has `told`."""
    added = [name for name in results.runs()["method"].unique() if name not in {baseline, *told}]
    return [f"The added row {finding(results.claim(name, baseline), name, baseline)}." for name in added]


def _number(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")
