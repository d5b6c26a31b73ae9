"""The probability of every arc: a row for each word, a column for each head."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from arcvae.views.draw.arcs import Relations, arc_tip
from arcvae.views.draw.markup import PAGE, SMALL, Drawing, box, clipped, disc, join, label, line, tag, text_width
from arcvae.views.draw.strip import LEAST_PITCH, ROOT

CELL, LONGEST = 26, 66
SCALE = (0.05, 0.25, 0.5, 1)


def draw_heat_map(
    words: Sequence[str],
    probabilities: np.ndarray,
    relations: Relations | None = None,
    *,
    heads: Sequence[Any] = (),
    gold: Sequence[Any] = (),
    forbidden: Collection[tuple[int, int]] = (),
    clickable: bool = False,
    size: tuple[float, float] = (PAGE, PAGE),
) -> Drawing:
    """`probabilities` is [words, words + 1]. `heads` get a frame, `gold` heads a ring and `forbidden` arcs a cross.

    Rows too thin for type within `size` are named only now and then.
    """
    count, names = len(words), [clipped(name, LONGEST) for name in (ROOT, *words)]
    longest = max(text_width(name, SMALL) for name in names)
    is_dense = (size[0] - longest - 60) / (count + 1) < 16
    left, top = longest + 10, longest + 26
    overhang = 2 if is_dense else longest / 2
    wide = max(min(CELL, (size[0] - left - overhang) / (count + 1)), LEAST_PITCH - 0.5)
    high = min(CELL, (size[1] - top - 4) / count)
    right, bottom = left + wide * (count + 1), top + high * count

    def corner(word: int, head: int) -> tuple[float, float]:
        return left + wide * head, top + high * (word - 1)

    grid = "".join(f"M{left + wide * i:.1f} {top:.1f}V{bottom:.1f}" for i in range(count + 2))
    grid += "".join(f"M{left:.1f} {top + high * i:.1f}H{right:.1f}" for i in range(count + 1))
    parts = [line(grid, 0.5, tone="faint"), label("word ↓, its head →", 8, 13, anchor="start", tone="muted")]
    for number, chance in enumerate(SCALE):
        parts.append(box(128 + 50 * number, 3, 12, 12, fill_opacity=_shade(chance), tone="blue"))
        parts.append(label(f"{chance:.0%}", 143 + 50 * number, 13, anchor="start", tone="muted"))
    for index, name in enumerate(names):
        x, y = corner(index, index)
        slant = f"translate({x + wide / 2 + 4:.1f} {top - 4:.1f}) rotate({-90 if is_dense else -60})"
        parts.append(label(name, 0, 0, anchor="start", transform=slant))
        if index:
            is_named = (index - 1) % math.ceil(12 / high) == 0
            parts += [label(name, left - 5, y + high / 2 + 4, anchor="end")] * is_named
            parts.append(box(x, y, wide, high, fill_opacity=0.45, tone="faint"))
    if clickable:  # one element for all the empty cells, which would otherwise be most of a redraw
        parts.append(
            box(left, top, right - left, bottom - top, fill_opacity=0, data_do="arc", data_cell=f"{wide} {high}")
        )
    for row, head in np.argwhere(probabilities >= 0.005).tolist():
        word, chance = row + 1, float(probabilities[row, head])
        action: Any = {"data_do": "arc", "data_value": f"{word} {head}"} if clickable else {}
        shade = {"fill_opacity": _shade(chance), "tone": "blue", "class_": "av-cell"}
        tip = arc_tip(words, word, head, chance, relations or {})
        parts.append(box(*corner(word, head), wide, high, **shade | action, data_tip=tip))

    outline: dict[str, Any] = {"fill": "none", "stroke": "currentColor"}
    marks = [box(*corner(word, head), wide, high, tone="ink", **outline) for word, head in enumerate(heads, 1)]
    for word, head in enumerate(gold, 1):
        if head is not None and head != heads[word - 1]:
            x, y = corner(word, head)
            marks.append(disc(x + wide / 2, y + high / 2, min(wide, high) / 3, stroke_width=2, tone="green", **outline))
    for x, y in (corner(*arc) for arc in sorted(forbidden)):
        cross = f"M{x:.1f} {y:.1f}l{wide:.1f} {high:.1f}m0 {-high:.1f}l{-wide:.1f} {high:.1f}"
        marks.append(line(cross, 1.6, tone="red", class_="av-ban"))
    parts.append(tag("g", marks, pointer_events="none"))
    return Drawing(max(right + overhang, 330), bottom + 4, join(parts), "Probability of each head of each word.")


def _shade(chance: float) -> float:
    return chance**0.6  # so that 5% can be seen
