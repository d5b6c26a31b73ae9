"""Figures of gains, arc lengths and timings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from arcvae.experiments.layout import in_languages
from arcvae.views.reporting.text import in_plot

_VERDICTS = {"holds": ("#0072b2", "o"), "contradicted": ("#d55e00", "s"), "inconclusive": ("0.55", "o")}
_COLOUR_ORDER = (0, 1, 2, 4, 3, 9, 7, 5, 8, 6)  # keeps the two oranges apart
_ROW_INCHES = 0.24


@contextmanager
def house_style() -> Iterator[None]:
    with sns.axes_style("whitegrid", {"grid.color": "0.9"}), sns.plotting_context("paper", font_scale=1.1):
        yield


def palette(names: Iterable[str]) -> dict[str, tuple[float, float, float]]:
    colours = sns.color_palette("colorblind")
    return dict(zip(dict.fromkeys(names), cycle(colours[index] for index in _COLOUR_ORDER)))


def claims_figure(claims: pd.DataFrame, label: str = "Gain in test score, with its 95% interval") -> Figure:
    """A row for each row of `Results.claim`: our interval, and the published gain. Tables may be concatenated."""
    groups = in_languages(claims).groupby("claim", sort=False)
    headed = groups.ngroups < len(claims)
    with house_style():
        height = 1.2 + _ROW_INCHES * (len(claims) + 1.3 * headed * groups.ngroups)
        figure = Figure(figsize=(7.5, height), layout="constrained")
        axes, y, ticks = figure.subplots(), 0.0, {}
        for claim, rows in groups:
            if headed:
                y += 1.3
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                heading, frame = in_plot(str(claim)), axes.get_yaxis_transform()
                axes.text(0.01, y - 1, heading, transform=frame, weight="bold", va="center", bbox=backing)
            for row in rows.itertuples():
                colour, marker = _VERDICTS.get(row.verdict, _VERDICTS["inconclusive"])
                axes.plot([row.low, row.high], [y, y], color=colour, linewidth=1.6)
                axes.plot(row.ours, y, marker, color=colour, markersize=5)
                axes.plot(row.published, y, "D", color="black", fillstyle="none", markersize=5, markeredgewidth=0.9)
                ticks[y], y = in_plot(row.data if headed else str(claim)), y + 1
        axes.axvline(0, color="0.25", linewidth=0.9, zorder=1.5)
        axes.set(yticks=list(ticks), yticklabels=list(ticks.values()), ylim=(y - 0.3, -0.4 if headed else -0.7))
        axes.set_xlabel(label)
        axes.grid(axis="y", visible=False)
        keys = [Line2D([], [], color=colour, marker=mark, label=name) for name, (colour, mark) in _VERDICTS.items()]
        if claims["published"].notna().any():
            keys.append(Line2D([], [], color="black", marker="D", fillstyle="none", linestyle="", label="published"))
        figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False)
    return figure


def bars_figure(rows: pd.DataFrame, place: str, measure: str, kind: str, label: str = "{:.1f}") -> Figure:
    """The mean of one column, with a group of bars for each `place` and a colour for each `kind`."""
    rows = in_languages(rows)
    rows = rows.assign(**{name: rows[name].map(in_plot) for name in (place, kind)})
    with house_style():
        figure = Figure(figsize=(max(6, 1.1 * rows[place].nunique()), 3.2), layout="constrained")
        axes = figure.subplots()
        if len(rows):
            sns.barplot(rows, x=place, y=measure, hue=kind, palette=palette(rows[kind]), errorbar=None, ax=axes)
            columns = 2 if rows[kind].nunique() == 4 else 3
            sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=columns, title=None, frameon=False)
        for bars in axes.containers:
            axes.bar_label(bars, fmt=label, fontsize=8)
        axes.set(xlabel="", ylabel=measure)
        axes.margins(y=0.1)
    return figure


def sweep_figure(scores: pd.DataFrame, setting: str, measure: str) -> Figure:
    """From a row for each run, with its `line`, `place` along the setting and `score`. No place means a level line."""
    places = list(scores["place"].dropna().unique())
    with house_style():
        figure = Figure(figsize=(7.5, 3.6), layout="constrained")
        axes, colours = figure.subplots(), palette(scores["line"])
        for line, rows in scores.groupby("line", sort=False):
            style = {"color": colours[str(line)], "label": in_plot(str(line))}
            if rows["place"].isna().all():
                axes.axhline(rows["score"].mean(), linestyle="--", **style)
            else:
                at = rows.groupby(rows["place"].map(places.index))["score"]
                axes.errorbar(list(at.groups), at.mean(), at.std(), marker="o", markersize=4, capsize=3, **style)
        axes.set(
            xticks=range(len(places)), xticklabels=list(map(in_plot, places)), xlabel=in_plot(setting), ylabel=measure
        )
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def lengths_figure(by_length: pd.DataFrame, baseline: str) -> Figure:
    """From `Results.by_length`: each method's precision and recall minus the baseline's, a column per treebank."""
    by_length = in_languages(by_length)
    index = [name for name in ("treebank", "labelled", "arcs") if name in by_length]
    paired = by_length.merge(by_length[by_length["method"] == baseline], on=index, suffixes=("", " of baseline"))
    paired = paired[paired["method"] != baseline].assign(method=lambda rows: rows["method"].map(in_plot))
    treebanks, shown = paired.groupby("treebank", sort=False), set(paired["method"])
    # The baseline takes its colour too, so that each method has the same one as in its learning curve.
    colours = {name: colour for name, colour in palette(by_length["method"].map(in_plot)).items() if name in shown}
    with house_style():
        figure = Figure(figsize=(2 + 2.6 * max(treebanks.ngroups, 2), 4.6), layout="constrained")
        grid = figure.subplots(2, max(treebanks.ngroups, 1), squeeze=False, sharex=True, sharey=True)
        for column, (treebank, rows) in zip(grid.T, treebanks, strict=False):
            for axes, measure in zip(column, ("precision", "recall"), strict=True):
                gain = rows[measure] - rows[f"{measure} of baseline"]
                style = {"palette": colours, "errorbar": None, "saturation": 1, "legend": False}
                sns.barplot(rows, x="arcs", y=gain, hue="method", ax=axes, **style)
                axes.axhline(0, color="0.25", linewidth=0.9)
                axes.set(xlabel="Arc length", ylabel=f"Gain in {measure}")
            column[0].set_title(in_plot(str(treebank)), weight="bold")
        keys = [Line2D([], [], color=colour, linewidth=6, label=name) for name, colour in colours.items()]
        figure.legend(handles=keys, loc="outside upper center", ncols=3, frameon=False)
    return figure


def timing_figure(timings: pd.DataFrame) -> Figure:
    """From `Timings.by_length`: a panel per part of the model, on logarithmic axes."""
    parts = timings.groupby("part", sort=False)
    lengths = np.array([int(name.split()[0]) for name in timings.columns[2:]])
    with house_style():
        figure = Figure(figsize=(3.2 * parts.ngroups, 3.2), layout="constrained")
        grid = figure.subplots(1, parts.ngroups, sharey=True, squeeze=False)[0]
        for axes, (part, rows) in zip(grid, parts, strict=True):
            for (_, name, *times), colour in zip(rows.values, palette(rows["kind"]).values(), strict=True):
                axes.loglog(lengths, times, marker="o", color=colour, label=name)
            axes.minorticks_off()
            axes.set(title=str(part), xlabel="Words in a sentence", xticks=lengths, xticklabels=lengths)
            axes.legend()
        grid[0].set_ylabel("Milliseconds per sentence")
        grid[0].yaxis.set_major_formatter("{x:g}")
    return figure
