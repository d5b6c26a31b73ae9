"""From a claim that one method beats another to its interval and verdict."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from arcvae.evaluation.lengths import TESTED_BUCKETS
from arcvae.evaluation.paired import Interval, crossed_interval, mean_interval, sentence_values
from arcvae.experiments.profiles import language_of
from arcvae.experiments.records import Record, system_of
from arcvae.runtime.errors import unknown

Place = tuple[str, float]  # a treebank, and the share of it that is labelled
CLAIM_COLUMNS = ["claim", "data", "source", "published", "ours", "low", "high", "verdict"]
_BY_LENGTH = {
    f"{arcs} {measure}{suffix}": (decoding, arcs, row)
    for arcs in TESTED_BUCKETS
    for measure, row in (("recall", 0), ("precision", 1))
    for suffix, decoding in (("", "single_root"), (", multi-root", "multi_root"))
}


def place_of(record: Record) -> Place:
    return record["treebank"]["name"], record["treebank"]["labelled"]


def place_name(records: Sequence[Record], treebank: str, share: float) -> str:
    return f"{treebank} {_percent(share)}" if len({place_of(record)[1] for record in records}) > 1 else treebank


def gains(records: Sequence[Record], baseline: str, metric: str) -> pd.DataFrame:
    rows = []
    for place, method in dict.fromkeys((place_of(record), system_of(record)) for record in records):
        table = _paired(records, {(place, method): 1, (place, baseline): -1}, metric) if method != baseline else None
        if table is not None:
            interval, by_seed = crossed_interval([table]), ", ".join(f"{gain:+.2f}" for gain in table.mean(1))
            rows.append((*place, method, by_seed, *interval, interval.verdict()))
    return pd.DataFrame(rows, columns=["treebank", "labelled", "method", "by seed", "gain", "low", "high", "verdict"])


def beats(
    records: Sequence[Record], better: str, worse: str, published: pd.DataFrame | None, metric: str
) -> pd.DataFrame:
    claim = f"{better} beats {worse}" + ("" if metric == "UAS" else f" in {metric}")
    rows, tables = [], {}
    for place in dict.fromkeys(map(place_of, records)):
        if (table := _paired(records, {(place, better): 1, (place, worse): -1}, metric)) is not None:
            tables[place], theirs = table, _published_gain(published, better, worse, place)
            rows.append(claim_row(claim, place_name(records, *place), published, theirs, crossed_interval([table])))
    # Shares of one treebank have the same test sentences, so they do not pool.
    if len({treebank for treebank, _ in tables}) == len(tables) > 1:
        theirs = float(np.mean([row["published"] for row in rows]))
        rows.append(claim_row(claim, f"mean of {len(rows)}", published, theirs, crossed_interval([*tables.values()])))
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def shrinks(
    records: Sequence[Record], better: str, worse: str, shares: tuple[float, float], published: pd.DataFrame | None
) -> pd.DataFrame:
    claim, rows = f"{better} gains more with {_percent(shares[0])} labelled than with {_percent(shares[1])}", []
    for treebank in dict.fromkeys(place_of(record)[0] for record in records if shares[0] != shares[1]):
        few, many = ((treebank, share) for share in shares)
        weights = {(few, better): 1, (few, worse): -1, (many, better): -1, (many, worse): 1}
        if (table := _paired(records, weights, "UAS")) is not None:
            theirs = _published_gain(published, better, worse, few) - _published_gain(published, better, worse, many)
            rows.append(claim_row(claim, treebank, published, theirs, crossed_interval([table])))
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def levels(records: Sequence[Record], method: str, metric: str) -> pd.DataFrame:
    rows = []
    for place in dict.fromkeys(map(place_of, records)):
        if (table := _paired(records, {(place, method): 1}, metric)) is not None:
            interval = crossed_interval([table]) if len(table) > 1 else mean_interval(table[0].tolist())
            rows.append((place_name(records, *place), *interval))
    return pd.DataFrame(rows, columns=["data", "ours", "low", "high"])


def claim_row(
    claim: str, data: str, published: pd.DataFrame | None, theirs: float, ours: Interval, null: float = 0.0
) -> dict[str, Any]:
    source = "" if published is None or math.isnan(theirs) else published.attrs.get("source", "published")
    return dict(zip(CLAIM_COLUMNS, (claim, data, source, theirs, *ours, ours.verdict(null)), strict=True))


def _paired(records: Sequence[Record], weights: Mapping[tuple[Place, str], int], metric: str) -> np.ndarray | None:
    """A weighted sum of systems' scores as [seed, sentence], over the seeds that they all have."""
    runs = [{r["seed"]: r for r in records if (place_of(r), system_of(r)) == system} for system in weights]
    seeds = sorted(set.intersection(*map(set, runs)))
    terms = [
        weight * np.array([_sentence_scores(own[seed], metric) for seed in seeds])
        for own, weight in zip(runs, weights.values(), strict=True)
    ]
    return np.sum(terms, 0) if seeds else None


def _sentence_scores(record: Record, metric: str) -> np.ndarray:
    if metric in ("UAS", "LAS"):
        words, heads, arcs = np.array(record["test"]["counts"]).T
        return sentence_values(heads if metric == "UAS" else arcs, words)
    if metric not in _BY_LENGTH or "test_by_length" not in record:
        raise unknown("metric", metric, ["UAS", "LAS", *(_BY_LENGTH if "test_by_length" in record else [])])
    decoding, bucket, row = _BY_LENGTH[metric]
    counts = np.array(record["test_by_length"][decoding][bucket])
    return sentence_values(counts[2], counts[row])


def _published_gain(published: pd.DataFrame | None, better: str, worse: str, place: Place) -> float:
    """A published table's columns are languages with 10% labelled, or shares of English."""
    if published is None:
        return math.nan
    table, language, share = published.set_index("published"), language_of(place[0]), _percent(place[1])
    column = share if language == "English" and share in table else language if share == "10%" else ""
    known = column in table and {better, worse} <= set(table.index)
    return round(table.at[better, column] - table.at[worse, column], 2) if known else math.nan


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
