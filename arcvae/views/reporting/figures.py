"""Figures of gains, arc lengths and timings."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from arcvae.experiments.layout import in_languages
from arcvae.views.escaping import in_plot
from arcvae.views.reporting.sentences import overall

_VERDICTS = {"holds": ("#0072b2", "o"), "contradicted": ("#d55e00", "s"), "inconclusive": ("0.55", "o")}
_PUBLISHED = {"color": "black", "marker": "D", "fillstyle": "none", "linestyle": "", "markersize": 5}
_ZERO_LINE = {"color": "0.25", "linewidth": 0.9, "zorder": 1.5}
_COLOUR_ORDER = (0, 1, 2, 4, 3, 9, 7, 5, 8, 6)  # keeps the two oranges apart
_ROW_INCHES = 0.24


@contextmanager
def house_style() -> Iterator[None]:
    with sns.axes_style("whitegrid", {"grid.color": "0.9"}), sns.plotting_context("paper", font_scale=1.1):
        yield


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def palette(names: Iterable[str]) -> dict[str, Any]:
    colours = sns.color_palette("colorblind")
    return dict(zip(dict.fromkeys(names), cycle(colours[index] for index in _COLOUR_ORDER)))


def add_legend(figure: Figure, colours: Mapping[str, Any]) -> None:
    keys = [Line2D([], [], color=colour, linewidth=4, label=in_plot(name)) for name, colour in colours.items()]
    inches = 0.8 + 0.08 * max(map(len, colours), default=0)  # about what the widest key takes
    columns = max(1, int(figure.get_figwidth() / inches))
    figure.legend(handles=keys, loc="outside upper center", ncols=columns, frameon=False)


@house_style()
def claims_figure(claims: pd.DataFrame, label: str = "Gain in test score, with its 95% interval") -> Figure:
    """A row for each row of `Results.claim`: our interval, and the published gain. Tables may be concatenated."""
    groups = in_languages(claims).groupby("claim", sort=False)
    has_headings = groups.ngroups < len(claims)
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    names: list[str] = []  # one for each line of the figure, from the top
    for claim, rows in groups:
        if has_headings:
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            frame = axes.get_yaxis_transform()
            axes.text(0.01, len(names), in_plot(str(claim)), transform=frame, weight="bold", va="center", bbox=backing)
            names.append("")
        for row in rows.itertuples():
            y = len(names)
            colour, marker = _VERDICTS.get(row.verdict, _VERDICTS["inconclusive"])
            axes.plot([row.low, row.high], [y, y], color=colour, linewidth=1.6)
            axes.plot(row.ours, y, marker, color=colour, markersize=5)
            axes.plot(row.published, y, **_PUBLISHED)
            names.append(in_plot(row.data if has_headings else str(claim)))
    axes.axvline(0, **_ZERO_LINE)
    axes.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.3, -0.7), xlabel=label)
    axes.grid(axis="y", visible=False)
    figure.set_size_inches(7.5, 1.2 + _ROW_INCHES * len(names))
    keys = [Line2D([], [], color=colour, marker=marker, label=name) for name, (colour, marker) in _VERDICTS.items()]
    if claims["published"].notna().any():
        keys.append(Line2D([], [], label="published", **_PUBLISHED))
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False)
    return figure


def means_figure(claims: Mapping[str, pd.DataFrame], label: str = "Gain in test UAS, with its 95% interval") -> Figure:
    """One row for each named table of `Results.claim`: its mean over treebanks, beside the published mean."""
    rows = [overall(table).assign(claim=name) for name, table in claims.items()]
    return claims_figure(pd.concat(rows), label)


@house_style()
def bars_figure(rows: pd.DataFrame, place: str, measure: str, kind: str, label: str = "{:.1f}") -> Figure:
    """The mean of one column, with a group of bars for each `place` and a colour for each `kind`."""
    rows = in_languages(rows)
    colours = palette(rows[kind])
    figure = new_figure(max(6, 1.1 * rows[place].nunique()), 3.2)
    axes = figure.subplots()
    _bars(axes, rows[place].map(in_plot), rows[measure], rows[kind], colours)
    for bars in axes.containers:
        axes.bar_label(bars, fmt=label, fontsize=8)
    axes.set(xlabel="")
    axes.margins(y=0.1)
    add_legend(figure, colours)
    return figure


@house_style()
def sweep_figure(scores: pd.DataFrame, setting: str, measure: str) -> Figure:
    """From a row for each run, with its `line`, its `place` along the setting and its `score`."""
    colours = palette(scores["line"])
    figure = new_figure(7.5, 4)
    axes = figure.subplots()
    if not scores.empty:
        style = {"palette": colours, "errorbar": "sd", "linewidth": 1.3, "capsize": 0.05, "legend": False}
        sns.pointplot(scores, x=scores["place"].map(in_plot), y="score", hue="line", ax=axes, **style)
    axes.set(xlabel=in_plot(setting), ylabel=measure)
    add_legend(figure, colours)
    return figure


@house_style()
def lengths_figure(by_length: pd.DataFrame, baseline: str) -> Figure:
    """From `Results.by_length`: each method's precision and recall minus the baseline's, a column per treebank."""
    by_length = in_languages(by_length)
    index = [name for name in ("treebank", "labelled", "arcs") if name in by_length]
    is_baseline = by_length["method"] == baseline
    paired = by_length[~is_baseline].merge(by_length[is_baseline], on=index, suffixes=("", " of baseline"))
    treebanks = paired.groupby("treebank", sort=False)
    # The baseline takes its colour too, so that each method has the same one as in its learning curve.
    colours = {name: colour for name, colour in palette(by_length["method"]).items() if name != baseline}
    figure = new_figure(2 + 2.6 * max(treebanks.ngroups, 2), 4.6)
    grid = figure.subplots(2, max(treebanks.ngroups, 1), squeeze=False, sharex=True, sharey=True)
    for column, (treebank, rows) in zip(grid.T, treebanks, strict=False):
        for axes, measure in zip(column, ("precision", "recall"), strict=True):
            _bars(axes, rows["arcs"], rows[measure] - rows[f"{measure} of baseline"], rows["method"], colours)
            axes.axhline(0, **_ZERO_LINE)
            axes.set(xlabel="Arc length", ylabel=f"Gain in {measure}")
        column[0].set_title(in_plot(str(treebank)), weight="bold")
    add_legend(figure, colours)
    return figure


@house_style()
def timing_figure(timings: pd.DataFrame) -> Figure:
    """From `Timings.by_length`: a panel per part of the model, on logarithmic axes."""
    parts = timings.groupby("part", sort=False)
    lengths = [int(name.split()[0]) for name in timings.columns[2:]]
    colours = palette(timings["kind"])
    figure = new_figure(3.4 * parts.ngroups, 3.2)
    grid = figure.subplots(1, parts.ngroups, sharey=True, squeeze=False)[0]
    for axes, (part, rows) in zip(grid, parts, strict=True):
        for _, kind, *times in rows.values:
            axes.loglog(lengths, times, marker="o", color=colours[kind])
        axes.minorticks_off()
        axes.set(title=str(part), xlabel="Words in a sentence", xticks=lengths, xticklabels=lengths)
    grid[0].set_ylabel("Milliseconds per sentence")
    grid[0].yaxis.set_major_formatter("{x:g}")
    add_legend(figure, colours)
    return figure


def _bars(axes: Any, places: pd.Series, heights: pd.Series, kinds: pd.Series, colours: dict[str, Any]) -> None:
    if len(heights):
        sns.barplot(x=places, y=heights, hue=kinds, palette=colours, errorbar=None, saturation=1, legend=False, ax=axes)
