"""Maps of words. All the points of one colour are one path, so that 20,000 draw at once."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from arcvae.views.draw.markup import SMALL, Drawing, box, button, disc, join, label, line, shortened, tag, text_width

CATEGORY_TONES = ("blue", "orange", "green", "pink", "sky", "red", "yellow", "ink")
SCALE_TONES = ("sky", "blue", "green", "orange", "red")
OTHERS = "others"


class Colouring(NamedTuple):
    tones: dict[str, str]  # by each group's name
    groups: np.ndarray  # each point's group, by its number


def by_category(names: Sequence[str]) -> Colouring:
    """No more colours than can be told apart: the commonest get them."""
    common = [name for name, _ in Counter(names).most_common(len(CATEGORY_TONES))]
    numbers = {name: number for number, name in enumerate(common)}
    groups = np.array([numbers.get(name, len(common)) for name in names])
    rest = {OTHERS + " " * (OTHERS in common): "faint"} if groups.max() == len(common) else {}
    return Colouring(dict(zip(common, CATEGORY_TONES, strict=False)) | rest, groups)


def by_value(values: np.ndarray) -> Colouring:
    edges = np.quantile(values, np.linspace(0, 1, len(SCALE_TONES) + 1))
    names = [f"{edges[i]:.3g} to {edges[i + 1]:.3g}" + "\u200b" * i for i in range(len(SCALE_TONES))]  # kept distinct
    return Colouring(dict(zip(names, SCALE_TONES, strict=True)), np.digitize(values, edges[1:-1]))


def fitted(points: np.ndarray, width: float, height: float, margin: float = 14) -> np.ndarray:
    """[point, 2], scaled alike on both axes to fill the frame."""
    low, high = points.min(0), points.max(0)
    scale = ((np.array([width, height]) - 2 * margin) / np.maximum(high - low, 1e-9)).min()
    return ((points - (low + high) / 2) * scale + [width / 2, height / 2]).round(1)


def dots(points: np.ndarray, diameter: float, **attributes: Any) -> Markup:
    path = "".join(f"M{x:g} {y:g}h0" for x, y in points.tolist())
    return line(path, diameter, stroke_linecap="round", **attributes)


def draw_map(
    points: np.ndarray,
    colouring: Colouring,
    size: tuple[int, int],
    found: Sequence[int] = (),
    ends: Sequence[int] = (),
    along: float = 0,
) -> Drawing:
    """`points` are fitted already. `found` stand out; `ends` are ringed, with a mark `along` the line between two."""
    diameter = float(np.clip(size[0] / 2.4 / len(points) ** 0.5, 1.8, 7))
    groups = list(enumerate(colouring.tones.values()))[::-1]  # the grey rest first, beneath the colours
    style: dict[str, Any] = {"opacity": 0.13 if len(found) else 0.8, "class_": "av-points"}
    parts = [dots(points[colouring.groups == n], diameter, tone=tone, data_keys=f"c{n}", **style) for n, tone in groups]
    if len(found):
        own = colouring.groups[found]
        parts.append(dots(points[found], 11, tone="ink", class_="av-found"))
        parts += [dots(points[found][own == n], 8.5, tone=tone) for n, tone in groups if (own == n).any()]
    if len(ends) == 2:
        first, second = points[list(ends)]
        parts.append(line("M{:g} {:g}L{:g} {:g}".format(*first, *second), 1.5, tone="ink", class_="av-between"))
        parts.append(dots((first + along * (second - first))[None], 9, tone="ink"))
    for name, (x, y) in zip("AB", points[list(ends)].tolist(), strict=False):
        badge = [disc(x, y, 9, tone="ink"), label(name, x, y + 4.3, font_weight=700, color="white", class_="av-paper")]
        parts.append(tag("g", badge, class_="av-end"))
    frame = box(0.5, 0.5, size[0] - 1, size[1] - 1, "none", rx=6, stroke="currentColor", tone="faint")
    return Drawing(*size, join([frame, parts]), f"A map of {len(points):,} words.")


def draw_senses(
    points: np.ndarray,
    indices: Sequence[int],
    phrases: Sequence[str],
    tones: Sequence[str],
    tips: Sequence[str],
    size: tuple[int, int] = (300, 230),
) -> Drawing:
    """One word's occurrences on a map of their own, each with its phrase where that has room."""
    width, height = size
    parts = [box(0.5, 0.5, width - 1, height - 1, "none", rx=6, stroke="currentColor", tone="faint")]
    taken: list[tuple[float, float, float]] = []
    spread = points / np.maximum(np.ptp(points, axis=0), 1e-9) * [width - 28, height - 28]  # room for the phrases
    places = fitted(spread, width, height).tolist()
    for (x, y), index, phrase, tone, tip in zip(places, indices, phrases, tones, tips, strict=True):
        room = text_width(phrase := shortened(phrase, 22), SMALL)
        start = min(max(x + 8 if x < width / 2 else x - 8 - room, 2), width - room - 2)
        free = all(abs(y - other) > 13 or start > end or start + room < begin for begin, end, other in taken)
        edge, anchor = (start, "start") if x < width / 2 else (start + room, "end")
        text = label(phrase, edge, y + 4, SMALL, anchor, tone="ink") if free else None
        taken += [(start, start + room, y)] * free
        parts.append(button([disc(x, y, 4.5, tone=tone), text], "point", index, tip, "av-sense"))
    return Drawing(width, height, join(parts), "The occurrences of the word.")
