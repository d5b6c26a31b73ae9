"""Maps of words. All the points of one colour are one path, so that 20,000 draw at once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from arcvae.views.draw.markup import OUTLINE, Drawing, box, button, clipped, disc, label, line, tag, text_width

CATEGORY_TONES = ("blue", "orange", "green", "pink", "sky", "red", "yellow", "ink")
SCALE_TONES = ("sky", "blue", "green", "orange", "red")
MARGIN = 14


class Colouring(NamedTuple):
    names: dict[str, str]  # what each tone stands for
    tones: np.ndarray  # each point's


def by_category(categories: Sequence[str]) -> Colouring:
    """No more colours than can be told apart: the commonest get them."""
    common = [name for name, _ in Counter(categories).most_common()]
    tones = dict(zip(common, CATEGORY_TONES, strict=False))
    names = {tone: name for name, tone in tones.items()}
    if len(common) > len(tones):
        names["faint"] = "others"
    return Colouring(names, np.array([tones.get(name, "faint") for name in categories]))


def by_value(values: np.ndarray) -> Colouring:
    edges = np.quantile(values, np.linspace(0, 1, len(SCALE_TONES) + 1))
    names = {tone: f"{low:.3g} to {high:.3g}" for tone, (low, high) in zip(SCALE_TONES, pairwise(edges), strict=True)}
    return Colouring(names, np.take(SCALE_TONES, np.digitize(values, edges[1:-1])))


def fitted(points: np.ndarray, size: tuple[int, int], stretch: bool = False) -> np.ndarray:
    """[point, 2], filling the frame. Both axes have one scale, unless they may `stretch`."""
    low, high = points.min(0), points.max(0)
    scales = (np.array(size) - 2 * MARGIN) / np.maximum(high - low, 1e-9)
    return ((points - (low + high) / 2) * (scales if stretch else scales.min()) + np.array(size) / 2).round(1)


def draw_map(
    points: np.ndarray,
    colouring: Colouring,
    size: tuple[int, int],
    found: list[int],
    ends: Sequence[int] = (),
    along: float = 0,
) -> Drawing:
    """`points` are fitted already. `found` stand out; `ends` are ringed, with a mark `along` the line between two."""
    diameter = np.clip(size[0] / 2.4 / len(points) ** 0.5, 1.8, 7)
    parts = []
    for number, tone in reversed(list(enumerate(colouring.names))):  # the grey rest lies beneath the colours
        own = points[colouring.tones == tone]
        opacity = 0.13 if found else 0.8
        parts.append(_dots(own, diameter, tone=tone, opacity=opacity, data_keys=f"c{number}", class_="av-points"))
    if found:
        parts.append(_dots(points[found], 11, class_="av-found"))
        parts += [_dots(points[found][colouring.tones[found] == tone], 8.5, tone=tone) for tone in colouring.names]
    if len(ends) == 2:
        first, second = points[list(ends)]
        parts.append(line("M{:g} {:g}L{:g} {:g}".format(*first, *second), 1.5, class_="av-between"))
        parts.append(_dots(np.array([first + along * (second - first)]), 9))
    for name, (x, y) in zip("AB", points[list(ends)], strict=False):
        letter = label(name, x, y + 4.3, "middle", font_weight=700, color="white", class_="av-paper")
        parts.append(tag("g", disc(x, y, 9), letter, class_="av-end"))
    return _framed(size, parts, f"A map of {len(points):,} words.")


def draw_senses(points: np.ndarray, uses: Iterable[tuple[int, str, str, str]], size: tuple[int, int]) -> Drawing:
    """One word's uses on a map of their own. Each has a number, a tone, a tip, and a phrase where that has room."""
    places = fitted(points, size, stretch=True)
    # A phrase may cover neither a dot nor another phrase, or a click on it could open the other's sentence.
    taken = [(x - 5, x + 5, y) for x, y in places]

    def is_free(start: float, end: float, y: float) -> bool:
        is_apart = all(abs(y - other) > 13 or start > right or end < left for left, right, other in taken)
        return is_apart and start > 0 and end < size[0]

    parts: list[Markup] = []
    for (x, y), (number, tone, tip, phrase) in reversed(list(zip(places, uses, strict=True))):  # the top dots first
        phrase = clipped(phrase, 130)
        room = text_width(phrase)
        use = [disc(x, y, 4.5, tone=tone)]
        for start in (x + 8, x - 8 - room):
            if is_free(start, start + room, y):
                use.append(label(phrase, start, y + 4))
                taken.append((start - 20, start + room + 20, y))  # with its dot, and any that it hides
                break
        parts.insert(0, button(use, "point", number, tip, "av-sense"))
    return _framed(size, parts, "The uses of the word.")


def _dots(points: np.ndarray, diameter: float, **attributes: Any) -> Markup:
    path = "".join(f"M{x:g} {y:g}h0" for x, y in points.tolist())
    return line(path, diameter, stroke_linecap="round", **attributes)


def _framed(size: tuple[int, int], body: Any, description: str) -> Drawing:
    width, height = size
    return Drawing(
        width, height, [box(0.5, 0.5, width - 1, height - 1, rx=6, tone="faint", **OUTLINE), body], description
    )
