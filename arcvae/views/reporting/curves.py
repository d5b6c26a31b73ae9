"""Learning curves."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arcvae.experiments.claims import amount
from arcvae.experiments.layout import in_languages
from arcvae.views.escaping import in_plot
from arcvae.views.reporting.figures import add_legend, house_style, new_figure, palette

_PANELS = {
    "dev_uas": "Development UAS",
    "reconstruction": "Reconstruction, nats per word",
    "kl_z": "KL of z, nats per word",
    "head_entropy": "Head entropy, nats per word",
}
_COLUMNS = 4
_UAS_RANGE = 6  # points below the best; early epochs would flatten the differences that matter


@house_style()
def learning_curves(curves: pd.DataFrame) -> Figure:
    """From `Results.curves()`. Lines are means over seeds, bands their range.

    One or two treebanks get a row of panels each; more get only their development UAS.
    """
    places = in_languages(curves)["treebank"].astype(str)
    if "labelled" in curves:
        places += " " + curves["labelled"].map(amount)
    groups = curves.groupby(places, sort=False)
    measures = [name for name in _PANELS if name in curves] if groups.ngroups <= 2 else ["dev_uas"]
    panels = [(str(place), rows, measure) for place, rows in groups for measure in measures]
    width = len(measures) if len(measures) > 1 else max(min(len(panels), _COLUMNS), 1)
    height = max(math.ceil(len(panels) / width), 1)
    colours = palette(curves["method"])
    figure = new_figure(1 + 2.6 * max(width, 2), 0.5 + 2.6 * height)
    for number, (place, rows, measure) in enumerate(panels, 1):
        axes = figure.add_subplot(height, width, number, xlabel="Epoch", ylabel=_PANELS[measure])
        if rows[measure].notna().any():
            _draw(axes, rows.dropna(subset=measure), measure, colours)
        if measure == "dev_uas":
            axes.set_title(in_plot(place), weight="bold", loc="left")
    add_legend(figure, colours)
    return figure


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
    elif measure != "reconstruction":
        axes.set_ylim(0, 1.1 * rows[measure].max() or None)
    elif "unigram" in rows:
        axes.axhline(rows["unigram"].mean(), color="0.35", linestyle="--", linewidth=1, label="unigram model")
        axes.legend(loc="best")
