"""Small line and bar charts. Matplotlib's would follow no theme, take no hover, and draw too slowly for a slider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from arcvae.views.draw.markup import (
    SMALL,
    Drawing,
    box,
    button,
    clipped,
    disc,
    join,
    label,
    line,
    shortened,
    tag,
    text_width,
)

ROW = 18


@dataclass(frozen=True)
class Series:
    name: str
    xs: Sequence[float]
    ys: Sequence[float]
    tone: str
    tips: Sequence[str] = ()  # with them, each point is a dot
    dashed: bool = False
    weight: float = 1  # a heavier line still shows under another


def legend(tones: Mapping[str, str], width: float, lights: bool = False, most: int = 40) -> Drawing:
    """Names with their colours, wrapped to `width`. With `lights`, pointing at the nth lights the key cn."""
    parts, x, y, widest = [], 8.0, 13, 0.0
    for number, (name, tone) in enumerate(tones.items()):
        room = text_width(name := shortened(name, most), SMALL) + 24
        if x > 8 and x + room > width:
            x, y = 8.0, y + ROW
        key = [box(x, y - 9, 10, 10, rx=3, tone=tone), label(name, x + 14, y, anchor="start")]
        parts.append(tag("g", key, data_light=f"c{number}" if lights else None, tabindex=0 if lights else None))
        x, widest = x + room, max(widest, x + room)
    return Drawing(max(width, widest), y + 7, join(parts))


def line_chart(
    series: Sequence[Series],
    x_name: str,
    x_range: tuple[float, float],
    *,
    y_range: tuple[float, float] | None = None,
    cursor: float | None = None,
    size: tuple[int, int] = (270, 170),
) -> Drawing:
    values = [y for one in series for y in one.ys] or [0, 1]
    y_ticks = _ticks(*y_range or (min(values), max(values)))
    left, right, top, bottom = 42, size[0] - 14, 8, size[1] - 34

    def place(x: float, y: float) -> tuple[float, float]:
        return float(np.interp(x, x_range, (left, right))), float(np.interp(y, y_ticks[[0, -1]], (bottom, top)))

    parts = [label(x_name, (left + right) / 2, size[1] - 4, tone="muted")]
    parts += [_grid_line(_number(tick) if series else "", left, right, place(0, tick)[1]) for tick in y_ticks]
    x_ticks = [tick for tick in _ticks(*x_range) if x_range[0] <= tick <= x_range[1]]
    parts += [label(_number(tick), place(tick, 0)[0], bottom + 15, tone="muted") for tick in x_ticks]
    if cursor is not None:
        parts.append(line(f"M{place(cursor, 0)[0]:.1f} {top}V{bottom}", 1, tone="muted", class_="av-cursor"))
    for one in (one for one in series if len(one.xs)):
        points = [place(x, y) for x, y in zip(one.xs, one.ys, strict=True)]
        path = "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points) + "h0"
        style = {"stroke_linecap": "round", "stroke_linejoin": "round", "stroke_dasharray": one.dashed and "4 4"}
        parts.append(line(path, (1 if one.dashed else 1.8) * one.weight, tone=one.tone, class_="av-series", **style))
        for (x, y), tip in zip(points, one.tips, strict=False):
            parts.append(disc(x, y, 1.4 + one.weight, tone=one.tone, data_tip=tip, class_="av-dot"))
    return Drawing(*size, join(parts), f"Chart of {', '.join(one.name for one in series)} by {x_name}.")


def probability_bars(rows: Sequence[tuple[str, float]], most: float, tone: str = "blue", width: float = 150) -> Drawing:
    """Words, each on a bar as long as its share of `most`."""
    parts = []
    for index, (name, chance) in enumerate(rows):
        y = ROW * index
        parts.append(box(8, y + 1, (width - 48) * chance / most, ROW - 2, rx=2, fill_opacity=0.25, tone=tone))
        parts.append(label(clipped(name, width - 52), 12, y + 13, 12, "start", class_="av-generated"))
        parts.append(label(f"{chance:.1%}", width, y + 13, anchor="end", tone="muted"))
    return Drawing(width + 4, ROW * len(rows) + 4, join(parts), ", ".join(name for name, _ in rows))


def column_chart(values: Sequence[float], most: float, x_name: str, tips: Sequence[str], width: int = 270) -> Drawing:
    ticks, left, top, bottom = _ticks(0, most), 42, 8, 92
    step = (width - left - 6) / len(values)
    parts = [label(x_name, (left + width) / 2, bottom + 15, tone="muted")]
    parts += [_grid_line(_number(tick), left, width - 6, bottom - (bottom - top) * tick / ticks[-1]) for tick in ticks]
    for index, (value, tip) in enumerate(zip(values, tips, strict=True)):
        x, height = left + step * index, max(float((bottom - top) * value / ticks[-1]), 0.8)
        parts.append(box(x, bottom - height, 0.8 * step, height, tone="blue", class_="av-column", data_tip=tip))
    return Drawing(width, bottom + 22, join(parts), f"Columns by {x_name}.")


def opposed_bars(rows: Mapping[str, tuple[int, int]], action: str, chosen: str | None) -> Drawing:
    """Each name's losses to the left and gains to the right. A click sends the name to `action`."""
    most, arm = max([1, *(count for counts in rows.values() for count in counts)]), 52
    middle = 14 + max([40, *(text_width(shortened(name, 14), SMALL) for name in rows)]) + 28 + arm
    width, parts = middle + arm + 32, []
    for index, (name, (lost, gained)) in enumerate(rows.items()):
        y, (to_left, to_right) = ROW * index, (arm * count / most for count in (lost, gained))
        row = [
            box(2, y, width - 4, ROW, rx=3, fill_opacity=0.22 * (name == chosen), tone="sky"),
            label(shortened(name, 14), 8, y + 13, anchor="start"),
            box(middle - to_left, y + 3, to_left, ROW - 6, tone="red"),
            box(middle, y + 3, to_right, ROW - 6, tone="blue"),
            label(str(lost), middle - to_left - 4, y + 13, anchor="end", tone="muted"),
            label(str(gained), middle + to_right + 4, y + 13, anchor="start", tone="muted"),
        ]
        parts.append(button(row, action, name, f"{name}\n{gained}\tfixed\n{lost}\tbroken", "av-bar"))
    return Drawing(width, ROW * len(rows) + 4, join(parts))


def _grid_line(text: str, left: float, right: float, y: float) -> Markup:
    rule = line(f"M{left} {y:.1f}H{right}", 0.6, tone="faint")
    return join([rule, label(text, left - 5, y + 4, anchor="end", tone="muted")])


def _ticks(low: float, high: float) -> np.ndarray:
    return np.asarray(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]).tick_values(low, max(high, low + 0.01)))


def _number(value: float) -> str:
    return f"{round(value, 6) + 0:g}".replace("-", "−")
