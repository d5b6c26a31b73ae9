"""Eisner's chart as a pyramid over the words. A span's cell stands where the diagonals from its two ends meet."""

from collections.abc import Mapping, Sequence
from math import atan2, degrees
from typing import Any

from markupsafe import Markup

from arcvae.trees.relaxed import Items
from arcvae.views.draw.arcs import Arc
from arcvae.views.draw.markup import PAGE, Drawing, isolated, join, label, line, percent, shortened, tag
from arcvae.views.draw.strip import lay_out

TALLEST = 270


def draw_chart(
    words: Sequence[str],
    items: Sequence[Items],
    filled: int,
    flowed: int,
    *,
    arcs: Sequence[Arc] = (),
    split: tuple[int, int, int] | None = None,
    tips: Mapping[int, str] | None = None,
    width: float = PAGE,
) -> Drawing:
    """The spans under one arc. Widths up to `filled` show how sure their best split is, and the `flowed` widest their
    mass. `arcs` peak at their cells. `split` is a span's start, the end of its first part, and its end.
    """
    count, strip = len(words), lay_out(words, width, least=min(100, (width - 100) / len(words)), even=True)
    half = (strip.xs[1] - strip.xs[0]) / 2
    rise = min(abs(half), TALLEST / (count + 1))
    base = 4 + rise * (count + 1)

    def point(start: int, end: int) -> tuple[float, float]:
        return strip.xs[0] + half * (start + end), base - rise * (end - start)

    def tent(start: int, end: int) -> str:
        return "M{:.1f} {:.1f}L{:.1f} {:.1f}L{:.1f} {:.1f}".format(
            *point(start, start), *point(start, end), *point(end, end)
        )

    def cell(start: int, end: int, **attributes: Any) -> Markup:
        x, y = point(start, end)
        diamond = f"M{x:.1f} {y - rise:.1f}l{half:.2f} {rise:.2f}l{-half:.2f} {rise:.2f}l{-half:.2f} {-rise:.2f}z"
        return tag("path", d=diamond, **attributes)

    cells, names = [], [isolated(shortened(name, 16)) for name in strip.names]
    for size, row in enumerate(items[::3], 1):
        for start, (sureness, mass) in enumerate(zip(row.sureness[0].tolist(), row.mass[0].tolist(), strict=True)):
            state, tone, shade, tip = "empty", "faint", 0.0, "not filled yet"
            if size > count - flowed:
                state, tone, shade, tip = (
                    "flowed",
                    "blue",
                    0.55 * max(mass, 0) ** 0.6,
                    f"{percent(mass)}\tweight of this arc",
                )
            elif size <= filled:
                state, tone, shade, tip = (
                    "filled",
                    "orange",
                    0.3 * sureness**2,
                    f"{percent(sureness)}\tto its best split",
                )
            look = {
                "fill": "currentColor",
                "fill_opacity": round(shade, 2),
                "tone": tone,
                "class_": f"av-cell av-{state}",
            }
            click = {"data_do": "span", "data_value": f"{start} {start + size}"}
            cells.append(
                cell(start, start + size, **look | click, data_tip=f"{names[start]} … {names[start + size]}\n{tip}")
            )

    rules = "".join(
        f"M{x:.1f} {base:.1f}l{side * half * steps:.1f} {-rise * steps:.1f}"
        for gap in range(count)
        for x in [strip.xs[gap] + half]
        for side, steps in ((1, count - gap), (-1, gap + 1))
    )
    left, right = strip.xs[0], strip.xs[-1]
    rules += f"M{left:.1f} {base - rise:.1f}L{(left + right) / 2:.1f} 4L{right:.1f} {base - rise:.1f}"
    over = [line(rules, 0.9, tone="faint")]
    for arc in arcs:
        x, sure = strip.xs[arc.word], {"opacity": 0.25 + 0.75 * arc.probability, "class_": "av-arc", "tone": "ink"}
        arrow = (
            f"translate({x:.1f} {base:.1f}) rotate({degrees(atan2(rise, half if arc.word > arc.head else -half)):.0f})"
        )
        shape = [
            line(tent(*arc.span), 0.4 + 1.4 * arc.probability),
            tag("path", d="M0 0l-10 -3.5v7z", fill="currentColor", transform=arrow),
        ]
        over.append(tag("g", shape, **sure, data_keys=f"d{arc.word} a{arc.word}-{arc.head}"))
    for arc in arcs if rise >= 24 else ():
        x, y = point(*arc.span)
        over.append(label(percent(arc.probability), x, y + 19))
    if split:
        start, middle, end = split
        over.append(line(tent(start, end), 2, tone="purple", stroke_dasharray="5 3"))
        over.append(cell(start, end, fill="none", stroke="currentColor", stroke_width=2.5, tone="purple"))
        for first, last in ((start, middle), (middle + 1, end)):
            outer = strip.xs[first] - 0.6 * half, strip.xs[last] + 0.6 * half
            part = f"M{outer[0]:.1f} {base:.1f}L{point(first, last)[0]:.1f} {point(first, last)[1] - 0.6 * rise:.1f}"
            over.append(
                tag(
                    "path", d=f"{part}L{outer[1]:.1f} {base:.1f}z", fill="currentColor", fill_opacity=0.3, tone="purple"
                )
            )
    parts = [tag("g", cells), tag("g", over, pointer_events="none")]
    for index in range(count + 1):
        tip = (tips or {}).get(index, "")
        hover = {"data_light": f"d{index}", "data_tip": tip, "tabindex": 0 if index == 1 else -1} if tip else {}
        frame = strip.frame(index, base + 2, strip.length if strip.angle else 22, fill_opacity=0, tone="sky")
        parts.append(tag("g", frame, strip.word(index, base + 2), class_="av-word", **hover))
    return Drawing(strip.width, base + strip.depth() + 4, join(parts), "Eisner's chart.")
