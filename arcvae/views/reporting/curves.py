"""Learning curves."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from arcvae.experiments.claims import amount
from arcvae.experiments.layout import in_languages
from arcvae.views.reporting.figures import house_style, palette
from arcvae.views.reporting.text import in_plot

_PANELS = {
    "dev_uas": "Development UAS",
    "reconstruction": "Reconstruction, nats per word",
    "kl_z": "KL of z, nats per word",
    "head_entropy": "Head entropy, nats per word",
}
_COLUMNS = 4
_UAS_RANGE = 6  # points below the best; early epochs would flatten the differences that matter


def learning_curves(curves: pd.DataFrame) -> Figure:
    """From `Results.curves()`. Lines are means over seeds, bands their range.

    One or two treebanks get a row of panels each; more get only their development UAS.
    """
    places = in_languages(curves)["treebank"].astype(str)
    if "labelled" in curves:
        places += curves["labelled"].map(lambda share: f" {amount(share)}")
    groups, colours = curves.groupby(places, sort=False), palette(curves["method"])
    measures = [name for name in _PANELS if name in curves] if groups.ngroups <= 2 else ["dev_uas"]
    panels = [(str(place), rows, measure) for place, rows in groups for measure in measures]
    width = len(measures) if len(measures) > 1 else max(min(len(panels), _COLUMNS), 1)
    height = max(math.ceil(len(panels) / width), 1)
    with house_style():
        figure = Figure(figsize=(1 + 2.6 * max(width, 2), 0.5 + 2.6 * height), layout="constrained")
        for number, (place, rows, measure) in enumerate(panels, 1):
            axes = figure.add_subplot(height, width, number)
            _draw(axes, rows.dropna(subset=measure), measure, colours)
            axes.set(xlabel="Epoch", ylabel=_PANELS[measure])
            if measure == "dev_uas":
                axes.set_title(in_plot(place), weight="bold", loc="left")
        keys = [Line2D([], [], color=colour, linewidth=2, label=in_plot(name)) for name, colour in colours.items()]
        figure.legend(handles=keys, loc="outside upper center", ncols=5, frameon=False)
    return figure


def collapse_figure(curves: pd.DataFrame) -> Figure:
    """From `Results.curves()` under the paper's schedule: the parser after each pass, and both KL terms."""
    panels = [
        ("supervised", "dev_uas", "UAS after the supervised pass"),
        ("joint", "dev_uas", "UAS after the joint pass"),
        ("joint", "kl_y", "KL of heads; 0 is uniform"),
        ("joint", "kl_z", "KL of z; 0 is unused"),
    ]
    colours = palette(curves["method"])
    with house_style():
        figure = Figure(figsize=(11, 3.4), layout="constrained")
        for axes, (phase, measure, title) in zip(figure.subplots(1, 4, sharex=True), panels, strict=True):
            for method, rows in curves[curves["phase"] == phase].groupby("method", sort=False):
                if measure in rows:
                    axes.plot(rows.groupby("epoch")[measure].mean(), color=colours[str(method)], linewidth=1.3)
            axes.set(title=title, xlabel="Epoch", xscale="log")
            axes.set(**{"ylim": (0, 100)} if measure == "dev_uas" else {"ylabel": "Nats per word"})
            axes.xaxis.set_major_formatter("{x:g}")
        keys = [Line2D([], [], color=colour, linewidth=2, label=in_plot(name)) for name, colour in colours.items()]
        figure.legend(handles=keys, loc="outside upper center", ncols=6, frameon=False)
    return figure


def _draw(axes: Axes, rows: pd.DataFrame, measure: str, colours: dict) -> None:
    if rows.empty:
        return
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
    elif measure == "reconstruction" and "unigram" in rows:
        axes.axhline(rows["unigram"].mean(), color="0.35", linestyle="--", linewidth=1, label="unigram model")
        axes.legend(loc="best")
    elif measure != "reconstruction":
        axes.set_ylim(0, 1.1 * rows[measure].max() or None)
