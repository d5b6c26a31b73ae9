"""Where the words of a sentence stand. They stay on one line, and lean when they would not fit on it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from markupsafe import Markup

from arcvae.views.draw.markup import SMALL, box, clipped, is_right_to_left, label, text_width

ROOT = "ROOT"
MARGIN = 8
LEAST_PITCH = 12.5  # a line of the smallest type. Sentences that need less are wider than the page
LONGEST_LEANING = 84  # longer words are cut


@dataclass(frozen=True)
class Strip:
    """Lists have the root at 0."""

    names: list[str]
    xs: list[float]
    rooms: list[float]  # the width of each word's column
    width: float
    size: float
    angle: float = 0  # in degrees
    mirrored: bool = False  # for right-to-left scripts
    length: float = 0  # of the longest word, when they lean

    def depth(self, note_length: float = 0) -> float:
        """The height of the words, with notes after them."""
        return (self.length + note_length) * math.sin(math.radians(self.angle)) + 12 if self.angle else 22

    def word(self, index: int, y: float, rising: bool = False, **attributes: Any) -> Markup:
        """It hangs from `y`, or else stands on it."""
        attributes = {"tone": "ink" if index else "muted", "class_": "av-name"} | attributes
        if self.angle:
            return self.leaning(clipped(self.names[index], LONGEST_LEANING), index, y, 0, rising, **attributes)
        baseline = y - 6 if rising else y + 16
        return label(self.names[index], self.xs[index], baseline, self.size if index else SMALL, **attributes)

    def leaning(self, text: str, index: int, y: float, offset: float, rising: bool = False, **style: Any) -> Markup:
        side = -1 if self.mirrored else 1
        anchor, turn = "end" if self.mirrored else "start", self._turn(index, y, rising)
        return label(text, side * offset, 4, SMALL, anchor, transform=turn, **style)

    def frame(self, index: int, y: float, extent: float, rising: bool = False, **attributes: Any) -> Markup:
        """The area to click for a word. `extent` is its height or, when it leans, its length."""
        room = self.rooms[index]
        if not self.angle:
            return box(self.xs[index] - room / 2, y - extent * rising, room, extent, rx=5, **attributes)
        thickness, start = room * math.sin(math.radians(self.angle)), 3 - extent if self.mirrored else -3
        return box(start, -thickness / 2, extent, thickness, rx=3, transform=self._turn(index, y, rising), **attributes)

    def _turn(self, index: int, y: float, rising: bool) -> str:
        angle = self.angle if rising == self.mirrored else -self.angle
        return f"translate({self.xs[index]:.1f} {y + (-7 if rising else 7):.1f}) rotate({angle:g})"


def lay_out(
    words: Sequence[str],
    width: float,
    *,
    under: Sequence[str] = (),
    between: Iterable[tuple[int, int, str]] = (),
    least: float = 0,
    note_length: float = 0,
    even: bool = False,
    upright: bool = True,
) -> Strip:
    """Upright words leave room for the text `under` each and `between` pairs, and stand `least` apart if they can.

    Leaning words leave room for a note after each.
    """
    names, spans = [ROOT, *words], sorted(between, key=lambda span: span[1] - span[0])
    below = [0, *(text_width(text, SMALL) for text in under or [""] * len(words))]
    for size, padding, gap in ((15, 14, least), (14, 10, least / 2), (13, 6, 0)) if upright else ():
        sizes = [SMALL, *[size] * len(words)]
        rooms = [max(text_width(*own[:2]), own[2], 12) + padding for own in zip(names, sizes, below, strict=True)]
        rooms = [max(rooms)] * len(rooms) if even else rooms
        gaps = [max((rooms[i] + rooms[i + 1]) / 2, gap) for i in range(len(words))]
        for left, right, text in spans:
            lacking = text_width(text, SMALL) + padding + 2 - sum(gaps[left:right])
            gaps[left:right] = [own + max(lacking, 0) / (right - left) for own in gaps[left:right]]
        xs = list(accumulate(gaps, initial=MARGIN + rooms[0] / 2))
        if (needed := xs[-1] + rooms[-1] / 2 + MARGIN) <= width:
            return _directed(names, xs, rooms, needed, size, 0)

    for angle in (45, 55, 65, 75, 90):
        overhang = (_longest(names) + note_length) * math.cos(math.radians(angle)) + 2
        pitch = min((width - 2 * MARGIN - overhang) / len(names), 48)
        if pitch * math.sin(math.radians(angle)) >= 15:
            break
    pitch = max(pitch, LEAST_PITCH)
    xs = [MARGIN + pitch * (index + 0.5) for index in range(len(names))]
    return _directed(names, xs, [pitch] * len(names), 2 * MARGIN + overhang + pitch * len(names), SMALL, angle)


def _longest(names: Sequence[str]) -> float:
    return min(max(text_width(name, SMALL) for name in names), LONGEST_LEANING) + 6


def _directed(names: list[str], xs: list[float], rooms: list[float], width: float, size: float, angle: float) -> Strip:
    mirrored = is_right_to_left(names[1:])
    return Strip(
        names, [width - x for x in xs] if mirrored else xs, rooms, width, size, angle, mirrored, _longest(names)
    )
