"""Eisner's chart as a pyramid over the words. A span's cell stands where the diagonals from its two ends meet."""

from collections.abc import Mapping, Sequence
from math import atan2, degrees

import numpy as np

from arcvae.views.draw.arcs import Posterior
from arcvae.views.draw.markup import Drawing, isolated, label, line, percent, shape, tag, text_width
from arcvae.views.draw.strip import PADDING, ROOT, SIZE, leaning, spaced

TALLEST = 270

Span = tuple[int, int]


def draw_chart(
    soft: Posterior,
    shares: Mapping[Span, np.ndarray],
    weights: np.ndarray,
    step: int,
    split: Sequence[int] | None,
    width: float,
) -> Drawing:
    """The spans under one arc, after so many steps up the chart and back down.

    On the way up a cell shows the highest of its splits' `shares`, and on the way down its own of `weights`.
    `split` may be a span's start, the end of its first part, and its end.
    """
    names = [ROOT, *soft.words]
    room = max(text_width(name, SIZE) for name in names) + PADDING
    strip = spaced(names, [room] * len(names), width) or leaning(soft.words, width)
    half = (strip.xs[1] - strip.xs[0]) / 2
    rise = min(abs(half), TALLEST / len(names))
    base = 4 + rise * len(names)
    shortest_down = 2 * len(soft.words) + 1 - step  # the weight has come down to arcs of this length

    def point(start: float, end: float) -> tuple[float, float]:
        return strip.xs[0] + half * (start + end), base - rise * (end - start)

    def tent(start: float, end: float) -> str:
        corners = point(start, start), point(start, end), point(end, end)
        return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in corners)

    def diamond(start: int, end: int) -> str:
        x, y = point(start, end)
        return f"M{x:.1f} {y - rise:.1f}l{half:.2f} {rise:.2f}l{-half:.2f} {rise:.2f}l{-half:.2f} {-rise:.2f}z"

    cells = []
    for (start, end), splits in shares.items():
        if end - start >= shortest_down:
            look = {"tone": "blue", "fill_opacity": f"{0.55 * weights[start, end] ** 0.6:.2f}"}
            tip = f"{percent(weights[start, end])}\tweight of this arc"
        elif end - start <= step:
            look = {"tone": "orange", "fill_opacity": f"{0.3 * splits.max() ** 2:.2f}"}
            tip = f"{percent(splits.max())}\tto its best split"
        else:
            look = {"fill_opacity": "0"}
            tip = "not filled yet"
        tip = f"{isolated(names[start])} … {isolated(names[end])}\n{tip}"
        cells.append(
            shape(
                diamond(start, end), class_="av-cell", data_do="span", data_value=f"{start} {end}", data_tip=tip, **look
            )
        )

    over = []
    arcs = [arc for arc in soft.arcs() if abs(arc.word - arc.head) >= shortest_down]
    for arc in arcs:
        angle = degrees(atan2(rise, half if arc.word > arc.head else -half))
        tip_of_arrow = f"translate({strip.xs[arc.word]:.1f} {base:.1f}) rotate({angle:.0f})"
        arrow = line(tent(*arc.span), 0.4 + 1.4 * arc.probability), shape("M0 0l-10 -3.5v7z", transform=tip_of_arrow)
        keys = f"d{arc.word} a{arc.word}-{arc.head}"
        over.append(tag("g", arrow, tone="ink", opacity=0.25 + 0.75 * arc.probability, class_="av-arc", data_keys=keys))
    if rise >= 24:  # smaller cells have no room for a number
        for span in sorted({arc.span for arc in arcs}):
            x, y = point(*span)
            over.append(label(percent(weights[span]), x, y + 19, "middle"))
    if split:
        start, middle, end = split
        outlined = [line(tent(start, end), 2, stroke_dasharray="5 3"), line(diamond(start, end), 2.5)]
        halves = shape(tent(start - 0.3, middle + 0.3) + tent(middle + 0.7, end + 0.3), fill_opacity=0.3)
        over.append(tag("g", outlined, halves, tone="purple"))
    tips = soft.word_tips()
    body = [
        tag("g", cells, stroke="#8a94a3", stroke_opacity=0.35, stroke_width=0.7),
        tag("g", over, pointer_events="none"),
        [strip.word(index, base + 2, tip=tips.get(index)) for index in range(len(names))],
    ]
    return Drawing(strip.width, base + strip.depth() + 4, body, "Eisner's chart.")
