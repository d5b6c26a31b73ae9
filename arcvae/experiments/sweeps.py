"""Every combination of some settings, with the best chosen on development data."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from arcvae.experiments.claims import Systems
from arcvae.experiments.grid import run_grid
from arcvae.experiments.profiles import as_list
from arcvae.experiments.records import system_of
from arcvae.experiments.results import Results
from arcvae.experiments.variants import Variant, as_variant
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.reporting.figures import sweep_figure
from arcvae.views.reporting.tables import table


def sweep(
    method: Any, values: Mapping[str, Any], profile: str = "laptop", *, baseline: Any = "supervised", **grid: Any
) -> "Sweep":
    """Train `method` with each combination of `values`, such as {"alpha": [0.2, 0.8]}. `grid` goes to `run_grid`.

    The `baseline`, unless it is None, is swept too over those settings that it reads, so that both are tuned alike.
    """
    lists = {name: list(dict.fromkeys(as_list(given))) for name, given in values.items()}
    if not lists or not all(lists.values()):
        raise ArcvaeError('a sweep needs settings, each with its values, as in {"alpha": [0.2, 0.8]}')
    ours = as_variant(method)
    trials = {ours.name: _combinations(ours, lists)}
    if baseline is not None:
        rival = as_variant(baseline)
        read = rival.read("fast")
        trials.setdefault(rival.name, _combinations(rival, {name: lists[name] for name in lists if name in read}))
    results = run_grid(profile, methods=[variant for own in trials.values() for variant in own], **grid)
    lacking = len(results.untrained) + len(results.failures)
    if lacking:
        raise ArcvaeError(f"a sweep chooses among all its runs, and {lacking} of them failed or are not on record")
    return Sweep(results, trials, lists)


def _combinations(base: Variant, lists: Mapping[str, list[Any]]) -> list[Variant]:
    variants = [base]
    for name, values in lists.items():
        variants = [old.changed(f"{old.name} {name}={value}", {name: value}) for old in variants for value in values]
    return variants


class Sweep:
    """`best` is the variant with the highest mean development UAS. `chosen` has the runs of it and its baseline."""

    def __init__(self, results: Results, trials: Mapping[str, list[Variant]], lists: Mapping[str, list[Any]]) -> None:
        self._results = results
        self._lists = lists
        Systems(results.records).warn_of_twins()
        means = results.runs().groupby("method")["dev UAS"].mean()
        winners = [max(own, key=lambda variant: means[variant.name]) for own in trials.values()]
        self._names = [variant.name for variant in winners]
        self.best = winners[0]
        self.chosen = Results([record for record in results.records if system_of(record) in self._names])
        self.chosen.kept = results.kept

    def __repr__(self) -> str:
        return f"<Sweep of {len(self._results.records)} runs: {self.best.name} is best on development data>"

    def _repr_html_(self) -> str:
        return f"<p>Development UAS</p>{table(self.table()).to_html()}"

    def table(self) -> pd.DataFrame:
        """Development UAS as mean ± standard deviation over seeds, with each column's best in bold."""
        return self._results.table("dev UAS")

    def figure(self) -> Figure:
        """Development UAS along the first setting, with a line for each combination of the others."""
        setting, values = next(iter(self._lists.items()))
        rows = []
        for (name, _), runs in self._results.runs().groupby(["method", "seed"], sort=False):
            padded = f"{name} "
            # A baseline that does not read the setting has its one score at every value.
            for value in [value for value in values if f" {setting}={value} " in padded] or values:
                line = padded.replace(f" {setting}={value} ", " ").strip()
                rows.append((line, str(value), runs["dev UAS"].mean()))
        return sweep_figure(pd.DataFrame(rows, columns=["line", "place", "score"]), setting, "Development UAS")

    def claim(self, metric: str = "UAS") -> pd.DataFrame:
        """The chosen variant against the chosen baseline on test data. No other variant's test score is shown."""
        if len(self._names) == 1:
            return self.chosen.level(self.best.name, metric)
        return self.chosen.claim(self.best.name, self._names[1], metric=metric)
