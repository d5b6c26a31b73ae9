"""Every combination of some settings, with the best chosen on development data."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from arcvae.experiments import claims
from arcvae.experiments.grid import run_grid
from arcvae.experiments.profiles import as_list
from arcvae.experiments.records import system_of
from arcvae.experiments.results import Results
from arcvae.experiments.variants import Variant, as_variant
from arcvae.methods import method_class
from arcvae.methods.presets import ignored, preset_settings, settings_class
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
    ours, trials = as_variant(method), {}
    trials[ours.name] = _combinations(ours, lists)
    if baseline is not None and (rival := as_variant(baseline)).name != ours.name:
        kind = method_class(rival.method)
        known = [name for name in lists if name in settings_class(kind).model_fields]
        unread = ignored(kind, preset_settings("fast", rival.settings, kind), known)
        trials[rival.name] = _combinations(rival, {name: lists[name] for name in known if name not in unread})
    return Sweep(run_grid(profile, methods=[one for own in trials.values() for one in own], **grid), trials, lists)


def _combinations(base: Variant, lists: Mapping[str, list[Any]]) -> list[Variant]:
    combinations = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
    return [
        Variant(" ".join([base.name, *(f"{k}={v}" for k, v in own.items())]), base.method, {**base.settings, **own})
        for own in combinations
    ]


class Sweep:
    """`best` is the variant with the highest mean development UAS. `chosen` has the runs of it and its baseline."""

    def __init__(self, results: Results, trials: Mapping[str, list[Variant]], lists: Mapping[str, list[Any]]) -> None:
        if results.untrained or results.failures:
            count = len(results.untrained) + len(results.failures)
            raise ArcvaeError(f"a sweep chooses among all its runs, and {count} of them failed or are not on record")
        self._records, self._trials, self._settings = results.records, trials, list(lists)
        claims.warn_of_twins(results.records)
        means = results.runs().groupby("method")["dev UAS"].mean()
        self._winners = [max(own, key=lambda variant: means[variant.name]) for own in trials.values()]
        self.best = self._winners[0]
        names = [variant.name for variant in self._winners]
        self.chosen = Results([record for record in results.records if system_of(record) in names])

    def __repr__(self) -> str:
        return f"<Sweep of {len(self._records)} runs: {self.best.name} is best on development data>"

    def _repr_html_(self) -> str:
        return f"<p>Development UAS</p>{table(self.table()).to_html()}"

    def table(self) -> pd.DataFrame:
        """Development UAS as mean ± standard deviation over seeds, with each column's best in bold."""
        return Results(self._records).table("dev UAS")

    def figure(self) -> Figure:
        """Development UAS along the first setting, with a line for each combination of the others."""
        (first, *others), rows = self._settings, []
        scores = Results(self._records).runs().groupby(["method", "seed"])["dev UAS"].mean()
        for name, variants in self._trials.items():
            swept = [key for key in self._settings if f" {key}=" in variants[0].name.removeprefix(name)]
            for variant in variants:
                line = " ".join([name, *(f"{key}={variant.settings[key]}" for key in others if key in swept)])
                place = str(variant.settings[first]) if first in swept else None
                rows += [(line, place, score) for score in scores[variant.name]]
        return sweep_figure(pd.DataFrame(rows, columns=["line", "place", "score"]), first, "Development UAS")

    def claim(self, metric: str = "UAS") -> pd.DataFrame:
        """The chosen variant against the chosen baseline on test data. No other variant's test score is shown."""
        if len(self._winners) == 1:
            return self.chosen.level(self.best.name, metric)
        return self.chosen.claim(self.best.name, self._winners[1].name, metric=metric)
