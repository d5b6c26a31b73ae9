"""Tables as a paper prints them."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from arcvae.data.registry import RELEASES

PLACE_COLUMNS = ("treebank", "data")


def with_deviations(runs: pd.DataFrame, metric: str, lower_is_better: bool = False) -> pd.DataFrame:
    """From rows of method, place and seed. `attrs["bold"]` has the row and column of each column's best."""
    by_seed = runs.pivot_table(metric, ["method", "seed"], "place", sort=False)
    if by_seed.shape[1] > 1:
        by_seed["mean"] = by_seed.mean(axis="columns", skipna=False)
    groups = by_seed.groupby("method", sort=False)
    means = groups.mean().dropna(axis="columns", how="all")
    spread = groups.std()[means.columns].map(lambda value: "" if pd.isna(value) else f" ± {value:.2f}")
    table = (means.map("{:.2f}".format) + spread).where(means.notna(), "–").rename_axis(columns=None).reset_index()
    table.attrs["bold"] = _best_cells(-means if lower_is_better else means)
    return table


def with_gains(scores: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
    """A table of methods by treebanks, with a column of means and, given a baseline, a row for each method's gain.

    Each column's best score is marked for bold type.
    """
    table = scores.set_index(scores.columns[0])
    if table.shape[1] > 1:
        table["mean"] = table.mean(axis="columns", skipna=False)
    best = _best_cells(table)
    if baseline in table.index:
        table = pd.concat([table, (table.drop(baseline) - table.loc[baseline]).rename(index="gain of {}".format)])
    table = table.reset_index()
    table.attrs["bold"] = best
    return table


def _best_cells(scores: pd.DataFrame) -> list[tuple[int, str]]:
    """The row number and the column of each column's highest score. Scores that print alike are tied."""
    if len(scores) < 2:
        return []
    shown = scores.round(2).reset_index(drop=True)
    is_best = (shown == shown.max()).stack()
    return list(is_best[is_best].index)


def languages(places: Iterable[object]) -> dict[str, str]:
    """The language of each treebank that we know, unless two of them share it. A place may go on, as "en_ewt 10%"."""
    known = {str(place).partition(" ")[0] for place in places} & RELEASES.keys()
    found = {name: RELEASES[name].language for name in known}
    counts = Counter(found.values())
    return {name: language for name, language in found.items() if counts[language] == 1}


def in_languages(table: pd.DataFrame) -> pd.DataFrame:
    """The same table with languages for the codes of treebanks."""
    columns = [name for name in PLACE_COLUMNS if name in table]
    names = languages([*table.columns, *(place for name in columns for place in table[name].unique())])

    def named(place: object) -> object:
        code, space, rest = str(place).partition(" ")
        return names[code] + space + rest if code in names else place

    renamed = table.assign(**{name: table[name].map(named) for name in columns}).rename(columns=named)
    if "bold" in table.attrs:
        renamed.attrs["bold"] = [(row, named(column)) for row, column in table.attrs["bold"]]
    return renamed
