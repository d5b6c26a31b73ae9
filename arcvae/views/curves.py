"""Learning curves."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_PANELS = {
    "dev_uas": "Development UAS",
    "reconstruction": "Reconstruction, nats per word",
    "kl_z": "KL of z, nats per word",
    "head_entropy": "Head entropy, nats per word",
}
_UAS_RANGE = 6  # points below the best; early epochs would flatten the differences that matter


def learning_curves(curves: pd.DataFrame) -> Figure:
    """A row of panels per treebank, from `Results.curves()`. Lines are means over seeds, bands their range."""
    panels = {column: title for column, title in _PANELS.items() if column in curves}
    curves = curves.assign(method=curves["method"].map(_literal))
    treebanks = curves.groupby("treebank", sort=False)
    methods = list(curves["method"].unique())
    palette = dict(zip(methods, sns.color_palette("colorblind", len(methods)), strict=True))
    with sns.axes_style("whitegrid"), sns.plotting_context("paper", font_scale=1.1):
        figure = Figure(figsize=(1 + 2.7 * len(panels), 2.8 * len(treebanks)), layout="constrained")
        grid = figure.subplots(len(treebanks), len(panels), squeeze=False)
        for row, (treebank, rows) in zip(grid, treebanks, strict=True):
            for axes, (column, title) in zip(row, panels.items(), strict=True):
                _draw(axes, rows.dropna(subset=column), column, palette)
                axes.set(title=title, ylabel="")
            row[0].set_ylabel(_literal(str(treebank)), fontweight="bold")
    return figure


def _draw(axes: Axes, rows: pd.DataFrame, column: str, palette: dict) -> None:
    if rows.empty:
        return
    is_score = column == "dev_uas"
    sns.lineplot(
        rows,
        x="epoch",
        y=column,
        hue="method",
        palette=palette,
        errorbar=("pi", 100),
        marker="o",
        markersize=4,
        legend=is_score,
        ax=axes,
    )
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if is_score:
        sns.move_legend(axes, "lower right", title=None)
        weakest = rows.groupby("method")[column].max().min()
        axes.set_ylim(max(axes.get_ylim()[0], weakest - _UAS_RANGE), rows[column].max() + 0.5)
    elif column == "reconstruction":
        axes.axhline(rows["unigram"].mean(), color="0.35", linestyle="--", linewidth=1, label="unigram model")
        axes.legend(loc="center right")
    else:
        axes.set_ylim(0, 1.1 * rows[column].max() or None)


def _literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
