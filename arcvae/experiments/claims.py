"""From a claim that one method beats another to its interval and verdict."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from arcvae.evaluation.changes import TESTED_BUCKETS
from arcvae.evaluation.paired import Interval, crossed_interval, mean_interval, sentence_values
from arcvae.experiments.profiles import language_of
from arcvae.experiments.records import Record, are_mismatched, arithmetic_of, system_of
from arcvae.runtime.errors import unknown, warn

Place = tuple[str, float | str]  # a treebank, and the share of it that is labelled or, say, "200 trees"
BySeed = dict[int, np.ndarray]  # a value for each test sentence
CLAIM_COLUMNS = ["claim", "data", "source", "published", "ours", "low", "high", "verdict"]
IDENTICAL = "identical"
_BY_LENGTH = {
    f"{arcs} {measure}{suffix}": (decoding, arcs, row)
    for arcs in TESTED_BUCKETS
    for row, measure in enumerate(["recall", "precision"])
    for suffix, decoding in (("", "single_root"), (", multi-root", "multi_root"))
}


class Systems:
    """Records by place, system and seed. Two systems are compared on the seeds that both have."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.places: dict[Place, dict[str, dict[int, Record]]] = defaultdict(dict)
        for record in records:
            self.places[place_of(record)].setdefault(system_of(record), {})[record["seed"]] = record
        self.shares_vary = len({share for _, share in self.places}) > 1

    def name(self, place: Place) -> str:
        return f"{place[0]} {amount(place[1])}" if self.shares_vary else place[0]

    def scores(self, place: Place, system: str, metric: str) -> BySeed:
        runs = self.places.get(place, {}).get(system, {})
        return {seed: _sentence_scores(runs[seed], metric) for seed in sorted(runs)}

    def gain(self, place: Place, better: str, worse: str, metric: str) -> BySeed:
        self._warn_of_mismatch(place, better, worse)
        return minus(self.scores(place, better, metric), self.scores(place, worse, metric))

    def _warn_of_mismatch(self, place: Place, better: str, worse: str) -> None:
        """Of pairs with a run of the user's. The reports say which of the shipped pairs are mixed."""
        systems = self.places.get(place, {})
        for seed, one in systems.get(better, {}).items():
            other = systems.get(worse, {}).get(seed)
            if other and are_mismatched(one, other) and not (one.get("is_shipped") and other.get("is_shipped")):
                warn(
                    f"{better} was trained in {arithmetic_of(one)} and {worse} in {arithmetic_of(other)}, which alone "
                    "can move a score by 0.4 UAS; train both on one machine, with retrain=true"
                )

    def groups(self, places: Collection[Place], in_paper: Collection[Place] = ()) -> dict[str, list[Place]]:
        """A table's rows: each place, then their means. Shares of one treebank have the same sentences, so no mean."""
        found = {self.name(place): [place] for place in places}
        if len({treebank for treebank, _ in places}) == len(places) > 1:
            found[f"mean of {len(places)}"] = list(places)
            if 1 < len(in_paper) < len(places):
                found[f"mean of the paper's {len(in_paper)} languages"] = list(in_paper)
        return found

    def are_twins(self, place: Place, one: str, other: str) -> bool:
        """Whether two systems score alike on every sentence with every seed. It warns if they do."""
        first = self.places[place][one]
        second = self.places[place][other]
        seeds = first.keys() & second.keys()
        if not seeds or any(first[seed]["test"]["counts"] != second[seed]["test"]["counts"] for seed in seeds):
            return False
        warn(
            f"{one} and {other} have identical results on {place[0]}: what sets them apart has no effect there, "
            "or both kept an epoch of the warm-up"
        )
        return True

    def warn_of_twins(self) -> None:
        for place, systems in self.places.items():
            for one, other in combinations(systems, 2):
                self.are_twins(place, one, other)


def place_of(record: Record) -> Place:
    bank = record["treebank"]
    return bank["name"], f"{bank['trees']} trees" if "trees" in bank else bank["labelled"]


def amount(share: float | str) -> str:
    return share if isinstance(share, str) else f"{100 * share:g}%"


def minus(one: BySeed, other: BySeed) -> BySeed:
    return {seed: one[seed] - other[seed] for seed in one if seed in other}


def interval(values: BySeed, one_seed: bool = False) -> Interval:
    """A single seed gives no interval, unless `one_seed` accepts one that covers only the sentences."""
    table = np.array(list(values.values()))
    return mean_interval(table[0].tolist()) if one_seed and len(table) == 1 else crossed_interval([table])


def claim_row(
    claim: str, data: str, published: pd.DataFrame | None, theirs: float, ours: Interval, verdict: str
) -> tuple[object, ...]:
    source = "" if published is None or math.isnan(theirs) else published.attrs.get("source", "published")
    return claim, data, source, theirs, *ours, verdict


def published_gain(published: pd.DataFrame | None, better: str, worse: str, place: Place) -> float:
    """A published table's columns are languages with 10% labelled, or shares of English."""
    if published is None:
        return math.nan
    scores = published.set_index("published").reindex([better, worse])
    language = language_of(place[0])
    share = amount(place[1])
    if language == "English" and share in scores:
        column = scores[share]
    elif share == "10%" and language in scores:
        column = scores[language]
    else:
        return math.nan
    return round(column.iloc[0] - column.iloc[1], 2)


def pooled(claims: pd.DataFrame) -> pd.DataFrame:
    """For a claim that the paper tested on English alone: its figure stands beside the mean of the treebanks too.

    One treebank is too noisy to decide such a claim. Without English among them, the mean gets no published figure.
    """
    english = claims.dropna(subset="published")
    if english.empty:
        return claims
    mean = claims.tail(1).assign(source=english["source"].iloc[0], published=english["published"].iloc[0])
    return pd.concat([claims.iloc[:-1], mean])


def mean_over(values: Sequence[BySeed], one_seed: bool) -> Interval:
    """Over treebanks. Where one of several has one seed, the treebanks' own spread stands for all the luck.

    A few treebanks may agree by chance, so that interval is never narrower than the one over sentences alone.
    """
    if len(values) == 1:
        return interval(values[0], one_seed)
    tables = [np.array(list(own.values())) for own in values]
    if all(len(table) > 1 for table in tables):
        return crossed_interval(tables)
    spread = mean_interval([table.mean() for table in tables])
    each = [mean_interval(table.mean(0).tolist()) for table in tables]
    margin = max(spread.high - spread.mean, math.hypot(*(own.high - own.mean for own in each)) / len(tables))
    return Interval(spread.mean, spread.mean - margin, spread.mean + margin)


def _sentence_scores(record: Record, metric: str) -> np.ndarray:
    if metric in ("UAS", "LAS"):
        words, heads, arcs = np.array(record["test"]["counts"]).T
        return sentence_values(heads if metric == "UAS" else arcs, words)
    known = _BY_LENGTH if "test_by_length" in record else {}
    if metric not in known:
        raise unknown("metric", metric, ["UAS", "LAS", *known])
    decoding, bucket, row = known[metric]
    counts = np.array(record["test_by_length"][decoding][bucket])
    return sentence_values(counts[2], counts[row])
