"""Where the words of a sentence stand. They stay on one line, and lean when they would not fit on it."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from markupsafe import Markup

from arcvae.views.draw.markup import MARGIN, box, clipped, label, shortened, tag, text_width

ROOT = "ROOT"
SIZE, LARGE = 13, 15  # of upright words, and of those that have room to spare
PADDING = 6
SPREAD = 36  # upright words stand up to this much further apart than they must
LEAST_PITCH = 12.5  # a line of the smallest type. Sentences that need less are wider than the page
LONGEST = 84  # longer words and notes are cut when they lean


@dataclass(frozen=True)
class Strip:
    """Lists have the root at 0. A word may have a note, which is under it or, when it leans, after it."""

    names: list[str]
    xs: list[float]
    rooms: list[float]  # the width of each word's column
    width: float
    size: float = SIZE
    angle: float = 0  # in degrees
    length: float = 0  # of the longest leaning word
    note_length: float = 0

    def depth(self, has_notes: bool = False) -> float:
        if not self.angle:
            return 38 if has_notes else 22
        length = self.length + self.note_length if has_notes else self.length
        return length * math.sin(math.radians(self.angle)) + 12

    def word(
        self,
        index: int,
        y: float,
        note: str = "",
        tone: str = "muted",
        *,
        tip: str | None = None,
        action: str | None = None,
        marked: bool = False,
        rising: bool = False,
    ) -> Markup:
        """It hangs from `y` or, if it is `rising`, stands on it. A click sends its number to `action`."""
        name = self.names[index]
        ink: Any = {"tone": "ink" if index else "muted", "class_": "av-name"}
        shade: Any = {"rx": 4, "tone": "sky", "fill_opacity": 0.3 if marked else 0}
        if self.angle:
            side, anchor = (1, "start") if self.xs[0] < self.xs[1] else (-1, "end")
            up = -1 if rising else 1
            name = clipped(name, self.length - PADDING / 2)
            after = text_width(name) + PADDING
            note = shortened(note, max(LONGEST, self.length + self.note_length - after))
            place = f"translate({self.xs[index]:.1f} {y + 7 * up:.1f}) rotate({side * up * self.angle:g})"
            parts = [
                box(min(0, side * self.length), -6, self.length, 12, **shade),
                label(name, 0, 4, anchor, **ink),
                note and label(note, side * after, 4, anchor, tone=tone),
            ]
        else:
            room, depth = self.rooms[index], self.depth(bool(note))
            place = f"translate({self.xs[index]:.1f} {y - depth if rising else y:.1f})"
            parts = [
                box(-room / 2, 0, room, depth, **shade),
                label(name, 0, 16, "middle", self.size, **ink),
                note and label(note, 0, 32, "middle", tone=tone),
            ]
        live: dict[str, Any] = {"data_do": action, "data_value": index, "role": "button"} if action else {}
        if tip:
            live |= {"data_tip": tip, "data_light": f"d{index}"}
        if live:  # Tab stops at the first word, and the arrows go on from there
            live |= {"tabindex": 0 if index == 1 else -1, "aria_label": tip or name}
        return tag("g", parts, transform=place, class_="av-word", **live)


def upright(
    words: Sequence[str], width: float, notes: Sequence[str] = (), between: Iterable[tuple[int, int, str]] = ()
) -> Strip | None:
    """With room for the `notes` and for a text `between` pairs of words, if that fits."""
    names = [ROOT, *words]
    rooms = [max(text_width(name, SIZE), 12) + PADDING for name in names]
    for word, note in enumerate(notes, 1):
        rooms[word] = max(rooms[word], text_width(note) + PADDING)
    return spaced(names, rooms, width, between)


def spaced(
    names: list[str], rooms: list[float], width: float, between: Iterable[tuple[int, int, str]] = ()
) -> Strip | None:
    gaps = [(left + right) / 2 for left, right in pairwise(rooms)]
    for left, right, text in sorted(between, key=lambda span: span[1] - span[0]):
        lacking = max(text_width(text) + MARGIN - sum(gaps[left:right]), 0)
        gaps[left:right] = [gap + lacking / (right - left) for gap in gaps[left:right]]
    needed = sum(gaps) + (rooms[0] + rooms[-1]) / 2 + 2 * MARGIN
    if needed > width:
        return None
    spare = min((width - needed) / len(gaps), SPREAD)
    xs = accumulate((gap + spare for gap in gaps), initial=MARGIN + rooms[0] / 2)
    width = needed + spare * len(gaps)
    rooms = [room + spare / 2 for room in rooms]
    return Strip(names, _directed(names, xs, width), rooms, width, LARGE if spare > 14 else SIZE)


def leaning(words: Sequence[str], width: float, note_length: float = 0, longest: float = LONGEST) -> Strip:
    """At the lowest angle that keeps the words apart."""
    names = [ROOT, *words]
    length = min(max(map(text_width, names)), longest) + PADDING
    for angle in (45, 55, 65, 75, 90):
        extra = 2 * MARGIN + (length + note_length) * math.cos(math.radians(angle))
        pitch = min(max((width - extra) / len(names), LEAST_PITCH), 48)
        if pitch * math.sin(math.radians(angle)) >= 15:
            break
    width = extra + pitch * len(names)
    xs = [MARGIN + pitch * (index + 0.5) for index in range(len(names))]
    return Strip(names, _directed(names, xs, width), [pitch] * len(names), width, SIZE, angle, length, note_length)


def _directed(names: Sequence[str], xs: Iterable[float], width: float) -> list[float]:
    """Mirrored, if most of the letters are written from right to left."""
    directions = [unicodedata.bidirectional(character) for character in "".join(names[1:])]
    if directions.count("R") + directions.count("AL") > directions.count("L"):
        return [width - x for x in xs]
    return list(xs)
