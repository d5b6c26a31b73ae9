"""The probability of every arc: a row for each word, a column for each head."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from arcvae.views.draw.arcs import Posterior
from arcvae.views.draw.markup import (
    OUTLINE,
    PAGE,
    Drawing,
    above,
    beside,
    box,
    clipped,
    disc,
    label,
    legend,
    line,
    moved,
    paragraph,
    swatch,
    tag,
    text_width,
)
from arcvae.views.draw.strip import ROOT

CELL, NARROWEST_CELL = 26, 12
LONGEST = 66  # longer words are cut
GAMMA = 0.6  # a cell's opacity is this power of its probability, so that 5% can be seen


def draw_heat_map(
    posterior: Posterior,
    heads: Sequence[Any] = (),
    gold: Sequence[Any] = (),
    forbidden: Collection[tuple[int, int]] = (),
    width: float = PAGE,
    height: float = PAGE,
) -> Drawing:
    """`heads` get a frame, pins a dot, `gold` heads that were missed a ring, and `forbidden` arcs a cross.

    Rows that are too thin for type are named only now and then.
    """
    count = len(posterior.words)
    names = [clipped(name, LONGEST) for name in (ROOT, *posterior.words)]
    margin = max(map(text_width, names)) + 10
    angle, overhang = (60, margin / 2) if (width - margin - 50) / len(names) >= 16 else (90, 2)
    wide = np.clip((width - margin - overhang) / len(names), NARROWEST_CELL, CELL)
    high = min((height - margin - 22) / count, CELL)
    right, bottom = wide * len(names), high * count

    def cell(word: int, head: int) -> tuple[float, float, float, float]:
        return wide * head, high * (word - 1), wide, high

    grid = "".join(f"M{wide * i:.1f} 0V{bottom:.1f}" for i in range(count + 2))
    grid += "".join(f"M0 {high * i:.1f}H{right:.1f}" for i in range(count + 1))
    parts = [line(grid, 0.5, tone="faint")]
    for head, name in enumerate(names):
        parts.append(label(name, 0, 0, transform=f"translate({wide * (head + 0.5) + 4:.1f} -4) rotate({-angle})"))
    for word in range(1, count + 1, math.ceil(12 / high)):
        parts.append(label(names[word], -5, high * (word - 0.5) + 4, "end"))
    parts += [box(*cell(word, word), fill_opacity=0.45, tone="faint") for word in range(1, count + 1)]
    # One element takes the clicks on all the empty cells, which would otherwise be most of a redraw.
    parts.append(box(0, 0, right, bottom, fill_opacity=0, data_do="arc", data_cell=f"{wide} {high}"))
    for row, head in np.argwhere(posterior.chances >= 0.005).tolist():
        shade = float(posterior.chances[row, head]) ** GAMMA
        live: Any = {"data_do": "arc", "data_value": f"{row + 1} {head}", "data_tip": posterior.arc_tip(row + 1, head)}
        parts.append(box(*cell(row + 1, head), fill_opacity=shade, tone="blue", class_="av-cell", **live))

    missed = [(word, head) for word, head in enumerate(gold, 1) if head != heads[word - 1]]
    kinds = [
        ("the tree", _frame, list(enumerate(heads, 1))),
        ("pinned", _dot, list(posterior.pinned.items())),
        ("gold head", _ring, missed),
        ("forbidden", _cross, sorted(forbidden)),
    ]
    marks = []
    key = [(f"{chance:.0%}", swatch("blue", chance**GAMMA)) for chance in (0.05, 0.25, 0.5, 1)]
    for meaning, mark, arcs in kinds:
        marks += [mark(*cell(*arc)) for arc in arcs]
        if arcs:
            key.append((meaning, mark(2, -6, 12, 12)))
    body = moved([parts, tag("g", marks, pointer_events="none", class_="av-marks")], margin, margin)
    axes = paragraph("word ↓, its head →", width)
    return above(
        beside(axes, legend(key, width - axes.width)),
        Drawing(margin + right + overhang, margin + bottom + 4, body, "Probability of each head of each word."),
    )


def side_for(words: int) -> float:
    """The width and the height in which every row and every column has its name."""
    return NARROWEST_CELL * (words + 1) + LONGEST + 30


def _frame(x: float, y: float, wide: float, high: float) -> Markup:
    return box(x, y, wide, high, **OUTLINE)


def _dot(x: float, y: float, wide: float, high: float) -> Markup:
    return disc(x + wide / 2, y + high / 2, min(wide, high) / 4)


def _ring(x: float, y: float, wide: float, high: float) -> Markup:
    return disc(x + wide / 2, y + high / 2, min(wide, high) / 3, stroke_width=2, tone="green", **OUTLINE)


def _cross(x: float, y: float, wide: float, high: float) -> Markup:
    return line(f"M{x:.1f} {y:.1f}l{wide:.1f} {high:.1f}m0 {-high:.1f}l{-wide:.1f} {high:.1f}", 1.6, tone="red")
