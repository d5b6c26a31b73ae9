"""The lessons' style, and those of their figures whose drawing would bury the idea."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import seaborn as sns
import torch
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib_inline.backend_inline import set_matplotlib_formats
from torch import Tensor

from arcvae.views.escaping import in_plot

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe & Ito's
WIDTH = 8.2  # inches: what JupyterLab has room for on a laptop, beside its list of files
_AXIS_NAME = {"color": "0.4", "style": "italic"}  # or it reads as a word of the sentence


def use_lesson_style() -> None:
    set_matplotlib_formats("retina")
    plt.rcParams.update(
        {
            "figure.figsize": (6, 2.8),
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "font.size": 9.5,
            "axes.titlesize": 10.5,
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "lines.linewidth": 2,
        }
    )


def shares(percentages: Mapping[str, float], meaning: str) -> None:
    """A bar for each name, from the top down."""
    _, axes = plt.subplots(figsize=(6.4, 0.7 + 0.34 * len(percentages)))
    bars = axes.barh(list(percentages), list(percentages.values()))
    axes.bar_label(bars, fmt="%.0f", padding=3)
    axes.set(xlim=(0, 100), xlabel=in_plot(meaning))
    axes.invert_yaxis()


def arc_tables(words: Sequence[str], tables: Mapping[str, Tensor]) -> None:
    """Tables of [word, head], side by side under their titles. Larger is darker; blue is positive, red negative."""
    names = ["ROOT", *map(in_plot, words)]
    own_head = torch.eye(len(names), dtype=torch.bool)[1:]
    size = min(WIDTH, 0.8 + 0.56 * len(names) * len(tables)), 1.1 + 0.34 * len(words)
    _, panels = plt.subplots(1, len(tables), figsize=size, sharey=True, squeeze=False, gridspec_kw={"wspace": 0.08})
    for axes, (title, table) in zip(panels[0], tables.items(), strict=True):
        values = table.detach().masked_fill(own_head, 0)
        limit = max(1.0, values.abs().max().item())
        sns.heatmap(
            values,
            mask=own_head.numpy(),
            ax=axes,
            cmap="RdBu",
            vmin=-1.25 * limit,
            vmax=1.25 * limit,
            cbar=False,
            linewidths=1,
            annot=[[_short(value, limit) for value in row] for row in values.tolist()],
            fmt="",
            xticklabels=names,
            yticklabels=names[1:],
        )
        axes.set_title(title)
        axes.set_xlabel("head", **_AXIS_NAME)
        axes.tick_params(length=0)
        axes.tick_params("x", rotation=0 if max(map(len, words)) <= 6 else 40)
        axes.tick_params("y", rotation=0)
    panels[0, 0].set_ylabel("word", **_AXIS_NAME)


def _short(value: float, limit: float) -> str:
    text = f"{value:.1f}" if limit > 1.5 else f"{value:.2f}".replace("0.", ".").replace("1.00", "1")
    return text.replace("-", "−") if float(text) else ""


def swap_of_sums(words: Sequence[str], q: Tensor, r: Tensor) -> None:
    """−R as an area, cut first by assignment and then by arc. `q` and `r` are [word, head]."""
    names = ["ROOT", *map(in_plot, words)]
    q = q.detach()
    surprise = -r.detach()
    choices = [torch.tensor([h for h in range(len(names)) if h != m]) for m in range(1, len(names))]
    every_y = torch.cartesian_prod(*choices)
    chances = q[torch.arange(len(words)), every_y].prod(-1)
    figure, grid = plt.subplots(len(words), 2, figsize=(WIDTH, 1.5 + len(words)), sharex=True, sharey=True)
    for m, (left, right) in enumerate(grid):
        _blocks(left, chances, surprise[m], every_y[:, m])
        _blocks(right, q[m, choices[m]], surprise[m], choices[m])
        left.set_ylabel(names[m + 1], rotation=0, ha="right", va="center", size=12)
    grid[0, 0].set(title=f"{len(every_y)} columns, one for each assignment $y$", xlim=(0, 1), xticks=[0, 1])
    grid[0, 1].set(title=f"The same blocks, sorted within each row: {len(words) ** 2} arcs")
    grid[-1, 0].set_xlabel(r"width: $q(y \mid x)$       height: $-r_{m,y_m}$")
    grid[-1, 1].set_xlabel(r"width: $q(h \mid m)$       height: $-r_{m,h}$")
    keys = [Patch(color=colour, label=f"head: {name}") for name, colour in zip(names, COLOURS, strict=False)]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))


def _blocks(axes: Axes, widths: Tensor, heights: Tensor, heads: Tensor) -> None:
    colours = [COLOURS[head] for head in heads]
    axes.bar(widths.cumsum(0) - widths, heights[heads], widths, align="edge", color=colours, ec="white", lw=0.6)
    axes.text(1, 0.97, f"area {(widths * heights[heads]).sum():.2f}", ha="right", va="top", transform=axes.transAxes)
    axes.margins(y=0.3)
