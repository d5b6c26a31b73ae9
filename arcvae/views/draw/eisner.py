"""Eisner's chart as three pyramids. A cell stands over the middle of its span, as high as the span is wide."""

from collections.abc import Sequence

from arcvae.trees.relaxed import Items
from arcvae.views.draw.arcs import ROOT
from arcvae.views.draw.markup import Drawing, isolated, join, label, percent, shortened, tag, text_width

KINDS = ("Under one arc", "Head first", "Head last")


def draw_chart(words: Sequence[str], items: Sequence[Items], filled: int, flowed: int) -> list[Drawing]:
    """Widths up to `filled` show how sure their best split is; the `flowed` widest show their mass."""
    return [_pyramid([ROOT, *words], items[kind::3], filled, flowed).titled(title) for kind, title in enumerate(KINDS)]


def _pyramid(names: Sequence[str], rows: Sequence[Items], filled: int, flowed: int) -> Drawing:
    step, shown = 18 if len(names) <= 12 else 15, [shortened(name, 10) for name in names]
    longest, half = max(text_width(name, 10) for name in shown), step / 2
    left = 10 + max(text_width(name, 10) / 2 - step * i for i, name in enumerate(shown))  # labels lean to the left
    base = 4 + half * (len(rows) + 1)
    parts = [
        label(name, 0, 0, 10, "end", transform=f"translate({left + step * i + 3:.1f} {base + 8}) rotate(-60)")
        for i, name in enumerate(shown)
    ]
    for width, row in enumerate(rows, 1):
        for start, (sureness, mass) in enumerate(zip(row.sureness[0].tolist(), row.mass[0].tolist(), strict=True)):
            span = isolated(shortened(" ".join(names[start : start + width + 1]), 60))
            state, tone, shade, tip = "empty", "faint", 0, "not filled yet"
            if width > len(rows) - flowed:
                state, tone, shade = "flowed", "blue", max(mass, 0) ** 0.6
                tip = f"{percent(mass)}\tof the soft tree uses it"
            elif width <= filled:
                state, tone, shade = "filled", "orange", 0.4 * sureness**2
                tip = f"{percent(sureness)}\tgoes to its best split"
            corner = f"M{left + step * start + half * width:.1f} {base - half * (width + 1):.1f}"
            diamond = f"{corner}l{half} {half}l{-half} {half}l{-half} {-half}z"
            shading = {"fill": "currentColor", "fill_opacity": float(shade), "tone": tone, "class_": f"av-{state}"}
            parts.append(
                tag("path", d=diamond, stroke="#888888", stroke_width=0.3, **shading, data_tip=f"{span}\n{tip}")
            )
    return Drawing(left + step * len(rows) + 10, base + 0.87 * longest + 16, join(parts), "Eisner's chart.")
