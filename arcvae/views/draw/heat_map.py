"""The probability of every arc: a row for each word, a column for each head."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from arcvae.views.draw.arcs import ROOT, Relations, arc_tip
from arcvae.views.draw.markup import Drawing, box, disc, join, label, line, shortened, tag, text_width

SIZE = 11


def draw_heat_map(
    words: Sequence[str],
    probabilities: np.ndarray,
    relations: Relations | None = None,
    *,
    heads: Sequence[Any] = (),
    gold: Sequence[Any] = (),
    forbidden: Collection[tuple[int, int]] = (),
    clickable: bool = False,
) -> Drawing:
    """`probabilities` is [words, words + 1]. `heads` get a frame, `gold` heads a ring and `forbidden` arcs a cross."""
    count, names = len(words), [shortened(name, 14) for name in (ROOT, *words)]
    cell, longest = 22 if count <= 14 else 16, max(text_width(name, SIZE) for name in names)
    left, top = longest + 32, 0.87 * longest + 32
    right, bottom = left + (wide := cell * (count + 1)), top + cell * count

    def corner(word: int, head: int) -> tuple[float, float]:
        return left + cell * head, top + cell * (word - 1)

    grid = "".join(f"M{left + cell * i:.1f} {top:.1f}V{bottom:.1f}" for i in range(count + 2))
    grid += "".join(f"M{left:.1f} {top + cell * i:.1f}H{right:.1f}" for i in range(count + 1))
    parts = [
        line(grid, 0.5, tone="faint"),
        label("head", (left + right) / 2, 13, tone="muted"),
        label("dependent", 0, 0, tone="muted", transform=f"translate(13 {(top + bottom) / 2:.1f}) rotate(-90)"),
    ]
    for index, name in enumerate(names):
        x, y = corner(index, index)
        slant = f"translate({x + cell / 2 + 2:.1f} {top - 5:.1f}) rotate(-60)"
        parts.append(label(name, 0, 0, SIZE, "start", transform=slant))
        if index:
            parts.append(label(name, left - 6, y + cell / 2 + 4, SIZE, "end"))
            parts.append(box(x, y, cell, cell, fill_opacity=0.45, tone="faint"))
            parts.append(box(left, y, wide, cell, fill_opacity=0, class_="av-row", data_keys=f"d{index}", tone="sky"))
    if clickable:  # one element for all the empty cells, which would otherwise be most of a redraw
        parts.append(box(left, top, wide, bottom - top, fill_opacity=0, data_do="arc", data_cell=cell))
    for word, row in enumerate(probabilities.tolist(), 1):
        for head, chance in enumerate(row):
            x, y = corner(word, head)
            if chance >= 0.005:
                key, action = f"a{word}-{head}", {"data_do": "arc", "data_value": f"{word} {head}"} if clickable else {}
                shade = {"fill_opacity": chance**0.6, "tone": "blue", "class_": "av-cell"}  # so that 5% can be seen
                hover = {"data_light": key, "data_tip": arc_tip(words, word, head, chance, relations or {})}
                parts.append(box(x, y, cell, cell, **shade | action | hover, data_keys=f"d{word} {key}"))

    outline: dict[str, Any] = {"fill": "none", "stroke": "currentColor"}
    marks = [box(*corner(word, head), cell, cell, tone="ink", **outline) for word, head in enumerate(heads, 1)]
    for word, head in enumerate(gold, 1):
        if head is not None and head != heads[word - 1]:
            x, y = corner(word, head)
            marks.append(disc(x + cell / 2, y + cell / 2, cell / 3.2, stroke_width=2, tone="green", **outline))
    arm = cell - 8
    for x, y in (corner(*arc) for arc in sorted(forbidden)):
        cross = f"M{x + 4:.1f} {y + 4:.1f}l{arm} {arm}m0 {-arm}l{-arm} {arm}"
        marks.append(line(cross, 1.6, tone="red", class_="av-ban"))
    parts.append(tag("g", marks, pointer_events="none"))
    size = right + longest / 2 + 8, max(bottom, top + 45) + 8
    return Drawing(*size, join(parts), "Probability of each head of each word.")
