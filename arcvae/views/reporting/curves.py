"""Learning curves."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arcvae.experiments.claims import amount
from arcvae.experiments.layout import in_languages
from arcvae.experiments.profiles import as_list
from arcvae.runtime.errors import unknown
from arcvae.views.escaping import in_plot
from arcvae.views.reporting.figures import add_legend, house_style, new_figure, palette

_PANELS = {
    "dev_uas": "Development UAS",
    "reconstruction": "Reconstruction, nats per word",
    "kl_z": "KL of z, nats per word",
    "head_entropy": "Head entropy, nats per word",
}
_LABELS = _PANELS | {"arc_loss": "Training loss of arcs, nats per word"}
_COLUMNS = 4
_UAS_RANGE = 6  # points below the best; early epochs would flatten the differences that matter


@house_style()
def learning_curves(curves: pd.DataFrame, terms: Any = None) -> Figure:
    """From `Results.curves()`, or a table of one record's "curve". Lines are means over seeds, bands their range.

    Each treebank gets a panel for each of `terms`, which are columns such as those that a method logs.
    """
    curves = curves.assign(**{name: "" for name in ("treebank", "method") if name not in curves})
    places = in_languages(curves)["treebank"].astype(str)
    if "labelled" in curves:
        places += " " + curves["labelled"].map(amount)
    groups = curves.groupby(places, sort=False)
    measures = as_list(terms) or _usual_terms(curves, groups.ngroups)
    logged = list(curves.select_dtypes("number"))
    for measure in measures:
        if measure not in logged and not curves.empty:
            raise unknown("term", measure, logged)
    panels = [(str(place), rows, measure) for place, rows in groups for measure in measures]
    width = len(measures) if len(measures) > 1 else max(min(len(panels), _COLUMNS), 1)
    height = max(math.ceil(len(panels) / width), 1)
    colours = palette(curves["method"])
    figure = new_figure(1 + 2.6 * max(width, 2), 0.5 + 2.6 * height)
    for number, (place, rows, measure) in enumerate(panels, 1):
        label = _LABELS.get(measure, in_plot(measure))
        axes = figure.add_subplot(height, width, number, xlabel="Epoch", ylabel=label)
        if rows[measure].notna().any():
            _draw(axes, rows.dropna(subset=measure), measure, colours)
        if measure == measures[0]:
            axes.set_title(in_plot(place), weight="bold", loc="left")
    if any(colours):
        add_legend(figure, colours)
    return figure


def _usual_terms(curves: pd.DataFrame, places: int) -> list[str]:
    """A cross-validated run trains on all its trees. It has no development score, so its training loss is shown."""
    known = curves.dropna(axis="columns", how="all")
    terms = [name for name in _PANELS if name in known]
    if places > 2:
        terms = [name for name in terms if name == "dev_uas"]
    if "arc_loss" in known and ("dev_uas" not in known or known["dev_uas"].isna().any()):
        terms.append("arc_loss")
    return terms


def _draw(axes: Axes, rows: pd.DataFrame, measure: str, colours: dict) -> None:
    for method, points in rows.groupby("method", sort=False):
        epochs = points.groupby("epoch")[measure]
        axes.plot(epochs.mean(), color=colours[method], marker="o", markersize=3)
        axes.fill_between(list(epochs.groups), epochs.min(), epochs.max(), color=colours[method], alpha=0.15, lw=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if measure == "dev_uas":
        weakest = rows.groupby("method")[measure].max().min()
        collapse = rows.loc[rows["phase"] == "joint", measure].min() - 0.5  # must show, if there is one
        floor = np.nanmin([weakest - _UAS_RANGE, collapse])
        axes.set_ylim(max(axes.get_ylim()[0], floor), rows[measure].max() + 0.5)
    elif measure in ("kl_z", "head_entropy"):
        axes.set_ylim(0, 1.1 * rows[measure].max() or None)
    elif measure == "reconstruction" and "unigram" in rows:
        axes.axhline(rows["unigram"].mean(), color="0.35", linestyle="--", linewidth=1, label="unigram model")
        axes.legend(loc="best")
