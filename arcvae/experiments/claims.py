"""From a claim that one method beats another to its interval and verdict."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from arcvae.evaluation.lengths import TESTED_BUCKETS
from arcvae.evaluation.paired import Interval, crossed_interval, mean_interval, sentence_values
from arcvae.experiments.profiles import language_of
from arcvae.experiments.records import Record, system_of
from arcvae.runtime.errors import unknown, warn

Place = tuple[str, float | str]  # a treebank, and the share of it that is labelled or, say, "200 trees"
CLAIM_COLUMNS = ["claim", "data", "source", "published", "ours", "low", "high", "verdict"]
IDENTICAL = "identical"
_BY_LENGTH = {
    f"{arcs} {measure}{suffix}": (decoding, arcs, row)
    for arcs in TESTED_BUCKETS
    for measure, row in (("recall", 0), ("precision", 1))
    for suffix, decoding in (("", "single_root"), (", multi-root", "multi_root"))
}


def place_of(record: Record) -> Place:
    bank = record["treebank"]
    return bank["name"], f"{bank['trees']} trees" if "trees" in bank else bank["labelled"]


def place_name(records: Sequence[Record], treebank: str, share: float | str) -> str:
    return f"{treebank} {amount(share)}" if len({place_of(record)[1] for record in records}) > 1 else treebank


def gains(records: Sequence[Record], baseline: str, metric: str) -> pd.DataFrame:
    rows = []
    for place, method in dict.fromkeys((place_of(record), system_of(record)) for record in records):
        table = _paired(records, {(place, method): 1, (place, baseline): -1}, metric) if method != baseline else None
        if table is not None:
            interval, by_seed = crossed_interval([table]), ", ".join(f"{gain:+.2f}" for gain in table.mean(1))
            verdict = IDENTICAL if _are_twins(records, place, method, baseline) else interval.verdict()
            rows.append((*place, method, by_seed, *interval, verdict))
    return pd.DataFrame(rows, columns=["treebank", "labelled", "method", "by seed", "gain", "low", "high", "verdict"])


def beats(
    records: Sequence[Record], better: str, worse: str, published: pd.DataFrame | None, metric: str, one_seed: bool
) -> pd.DataFrame:
    claim = f"{better} beats {worse}" + ("" if metric == "UAS" else f" in {metric}")
    rows, tables = [], {}
    for place in dict.fromkeys(map(place_of, records)):
        if (table := _paired(records, {(place, better): 1, (place, worse): -1}, metric)) is not None:
            tables[place], theirs = table, _published_gain(published, better, worse, place)
            rows.append(claim_row(claim, place_name(records, *place), published, theirs, _interval(table, one_seed)))
            rows[-1] |= {"verdict": IDENTICAL} if _are_twins(records, place, better, worse) else {}
    # Shares of one treebank have the same test sentences, so they do not pool.
    if len({treebank for treebank, _ in tables}) == len(tables) > 1:
        theirs = float(np.mean([row["published"] for row in rows]))
        are_all_twins = all(row["verdict"] == IDENTICAL for row in rows)
        rows.append(claim_row(claim, f"mean of {len(rows)}", published, theirs, _pooled([*tables.values()])))
        rows[-1] |= {"verdict": IDENTICAL} if are_all_twins else {}
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def shrinks(
    records: Sequence[Record],
    better: str,
    worse: str,
    shares: tuple[float, float],
    published: pd.DataFrame | None,
    one_seed: bool,
) -> pd.DataFrame:
    claim, rows = f"{better} gains more with {amount(shares[0])} labelled than with {amount(shares[1])}", []
    for treebank in dict.fromkeys(place_of(record)[0] for record in records if shares[0] != shares[1]):
        few, many = ((treebank, share) for share in shares)
        weights: dict[tuple[Place, str], int] = {
            (few, better): 1,
            (few, worse): -1,
            (many, better): -1,
            (many, worse): 1,
        }
        if (table := _paired(records, weights, "UAS")) is not None:
            theirs = _published_gain(published, better, worse, few) - _published_gain(published, better, worse, many)
            rows.append(claim_row(claim, treebank, published, theirs, _interval(table, one_seed)))
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def levels(records: Sequence[Record], method: str, metric: str, mean: bool) -> pd.DataFrame:
    rows, tables = [], {}
    for place in dict.fromkeys(map(place_of, records)):
        if (table := _paired(records, {(place, method): 1}, metric)) is not None:
            tables[place] = table
            rows.append((place_name(records, *place), *_interval(table, one_seed=True)))
    if mean and len({treebank for treebank, _ in tables}) == len(tables) > 1:
        rows.append((f"mean of {len(rows)}", *_pooled([*tables.values()])))
    return pd.DataFrame(rows, columns=["data", "ours", "low", "high"])


def warn_of_twins(records: Sequence[Record]) -> None:
    systems = dict.fromkeys((place_of(record), system_of(record)) for record in records)
    for (place, one), (others_place, other) in combinations(systems, 2):
        if place == others_place:
            _are_twins(records, place, one, other)


def claim_row(
    claim: str, data: str, published: pd.DataFrame | None, theirs: float, ours: Interval, null: float = 0.0
) -> dict[str, Any]:
    source = "" if published is None or math.isnan(theirs) else published.attrs.get("source", "published")
    return dict(zip(CLAIM_COLUMNS, (claim, data, source, theirs, *ours, ours.verdict(null)), strict=True))


def _interval(table: np.ndarray, one_seed: bool) -> Interval:
    return mean_interval(table[0].tolist()) if one_seed and len(table) == 1 else crossed_interval([table])


def _pooled(tables: Sequence[np.ndarray]) -> Interval:
    """Where a treebank has one seed, the treebanks' own spread stands for all the luck.

    A few treebanks may agree by chance, so that interval is never narrower than the one over sentences alone.
    """
    if all(len(table) > 1 for table in tables):
        return crossed_interval(tables)
    spread = mean_interval([table.mean() for table in tables])
    each = [mean_interval(table.mean(0).tolist()) for table in tables]
    margin = max(spread.high - spread.mean, math.hypot(*(own.high - own.mean for own in each)) / len(tables))
    return Interval(spread.mean, spread.mean - margin, spread.mean + margin)


def _are_twins(records: Sequence[Record], place: Place, *names: str) -> bool:
    """Whether two systems score alike on every sentence with every seed. It warns if they do."""
    one, other = ({r["seed"]: r["test"] for r in records if (place_of(r), system_of(r)) == (place, n)} for n in names)
    seeds = one.keys() & other.keys()
    if are_twins := bool(seeds) and all(one[seed]["counts"] == other[seed]["counts"] for seed in seeds):
        warn(
            f"{' and '.join(names)} have identical results on {place[0]}: what sets them apart has no effect there, "
            "or both kept an epoch of the warm-up"
        )
    return are_twins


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
    table, language, share = published.set_index("published"), language_of(place[0]), amount(place[1])
    column = share if language == "English" and share in table else language if share == "10%" else ""
    known = column in table and {better, worse} <= set(table.index)
    return round(table.at[better, column] - table.at[worse, column], 2) if known else math.nan


def amount(share: float | str) -> str:
    return share if isinstance(share, str) else f"{100 * share:g}%"
