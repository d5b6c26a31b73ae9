"""Small line and bar charts. Matplotlib's would follow no theme, take no hover, and draw too slowly for a slider."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from arcvae.views.draw.markup import MARGIN, ROW, Drawing, above, box, button, clipped, disc, label, line

NAME = 84  # the room for a name beside two opposed bars
ARM = 52  # and for each bar


class Series(NamedTuple):
    points: Sequence[tuple[float, float, str]]  # x, y and a tip, with which the point is a dot
    tone: str
    weight: float = 1  # a heavier line still shows under another
    dashes: str | None = None


def line_chart(
    title: str,
    series: Sequence[Series],
    x_name: str,
    last_x: float,
    least_range: Sequence[float],
    size: tuple[float, float],
    cursor: float | None = None,
) -> Drawing:
    """x starts at 0, and y spans `least_range` or more. A `cursor` is a line at that x."""
    width, height = size
    left, right, top, bottom = 42, width - 14, MARGIN, height - 34
    values = [*least_range, *(y for one in series for _, y, _ in one.points)] or [0, 100]
    y_ticks = _ticks(min(values), max(values))

    def across(x: float) -> float:
        return np.interp(x, (0, last_x), (left, right))

    def down(y: float) -> float:
        return np.interp(y, y_ticks[[0, -1]], (bottom, top))

    parts = [label(x_name, (left + right) / 2, height - 4, "middle", tone="muted")]
    for y in y_ticks:
        parts.append(line(f"M{left} {down(y):.1f}H{right}", 0.6, tone="faint"))
        parts.append(label(f"{y:g}".replace("-", "−"), left - 5, down(y) + 4, "end", tone="muted"))
    parts += [label(f"{x:g}", across(x), bottom + 15, "middle", tone="muted") for x in _ticks(0, last_x) if x <= last_x]
    if cursor is not None:
        parts.append(line(f"M{across(cursor):.1f} {top}V{bottom}", tone="muted", class_="av-cursor"))
    for points, tone, weight, dashes in series:
        if points:
            path = "M" + "L".join(f"{across(x):.1f} {down(y):.1f}" for x, y, _ in points)
            parts.append(line(path, 1.8 * weight, tone=tone, class_="av-series", stroke_dasharray=dashes))
        for x, y, tip in points:
            if tip:
                parts.append(disc(across(x), down(y), 1.4 + weight, tone=tone, data_tip=tip, class_="av-dot"))
    return Drawing(width, height, parts, f"Chart of {title} by {x_name}.").titled(title)


def probability_bars(rows: Sequence[tuple[str, float]], most: float, tone: str, width: float = 150) -> Drawing:
    """Words, each on a bar as long as its share of `most`."""
    bars = []
    for name, chance in rows:
        parts = [
            box(MARGIN, 1, (width - 52) * chance / most, ROW - 2, rx=2, fill_opacity=0.25, tone=tone),
            label(clipped(name, width - 56), 12, 13, class_="av-generated"),
            label(f"{chance:.1%}", width - 4, 13, "end", tone="muted"),
        ]
        bars.append(Drawing(width, ROW, parts, name))
    return above(*bars)


def opposed_bars(rows: Mapping[str, tuple[int, int]], action: str, chosen: str | None) -> Drawing:
    """Each name's losses to the left and gains to the right. A click sends the name to `action`."""
    scale = ARM / max([1, *map(max, rows.values())])
    middle = NAME + 32 + ARM
    width = middle + ARM + 32
    bars = []
    for name, (lost, gained) in rows.items():
        parts = [
            box(2, 0, width - 4, ROW, rx=3, fill_opacity=0.22 if name == chosen else 0, tone="sky"),
            label(clipped(name, NAME), MARGIN, 13),
            box(middle - scale * lost, 3, scale * lost, ROW - 6, tone="red"),
            box(middle, 3, scale * gained, ROW - 6, tone="blue"),
            label(str(lost), middle - scale * lost - 4, 13, "end", tone="muted"),
            label(str(gained), middle + scale * gained + 4, 13, tone="muted"),
        ]
        bars.append(
            Drawing(width, ROW, button(parts, action, name, f"{name}\n{gained}\tfixed\n{lost}\tbroken", "av-bar"))
        )
    return above(*bars)


def _ticks(low: float, high: float) -> np.ndarray:
    """Adding zero turns −0 into 0."""
    return MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]).tick_values(low, max(high, low + 0.01)).round(6) + 0
