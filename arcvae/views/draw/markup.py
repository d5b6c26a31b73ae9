"""HTML and SVG in which every string is text, unless it is Markup."""

import base64
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape
from typing import Any

from markupsafe import Markup

# Colours after Okabe & Ito. They are attributes, so a saved SVG needs no style sheet; a dark theme overrides them.
TONES = {
    "ink": "#1f2328",
    "muted": "#5d6778",
    "faint": "#d5d9e0",
    "blue": "#0072b2",
    "orange": "#c77c00",
    "green": "#007d5b",
    "pink": "#cc79a7",
    "sky": "#56b4e9",
    "red": "#c8371a",
    "yellow": "#d9c800",
    "purple": "#7b3fb3",
}
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"  # all three have the widths below
SMALL = 12  # no type is smaller
PAGE = 820  # the width of a notebook's output on a small laptop
_EMS_BY_GROUP = {
    0.23: "'`ijl",
    0.28: " !,./:;I[\\]ft|",
    0.34: "()-r{}",
    0.5: '"*^Jcksvxyz',
    0.56: "#$0123456789?L_abdeghnopqu",
    0.67: "+<=>~FTZ&ABEKPSVXY",
    0.78: "CDHNRUwGOQ",
    0.89: "Mm%",
    1.02: "W@",
}
_EMS = {character: ems for ems, group in _EMS_BY_GROUP.items() for character in group}
_EMS_BY_SCRIPT = {"ARABIC": 0.56, "HEBREW": 0.6, "CYRILLIC": 0.64, "GREEK": 0.62, "LATIN": 0.62, "DEVANAGARI": 0.7}
_DARK_PICTURES = Markup(
    '<style>[data-jp-theme-light="false"] .av-picture img { filter: invert(0.933) hue-rotate(180deg) }</style>'
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tag(element: str, /, *children: Any, **attributes: Any) -> Markup:
    """`data_key` becomes data-key and `class_` class. None and False are left out. `tone` sets currentColor."""
    if tone := attributes.pop("tone", None):
        attributes |= {"color": TONES[tone], "class_": f"av-{tone} {attributes.get('class_') or ''}".strip()}
    shown = "".join(map(_attribute, attributes, attributes.values()))
    return Markup(f"<{element}{shown}>{_flat(children) if children else ''}</{element}>")


def join(children: Iterable[Any]) -> Markup:
    return Markup(_flat(children))


def _flat(children: Iterable[Any]) -> str:
    return "".join([_text(child) if isinstance(child, str) else _flat(child) for child in children if child])


@lru_cache(maxsize=4096, typed=True)  # most attributes repeat, and writing them was most of a redraw
def _attribute(name: str, value: Any) -> str:
    if value is None or value is False:
        return ""
    text = f"{value:.5g}" if isinstance(value, float) else "" if value is True else _text(str(value))
    return f' {name.rstrip("_").replace("_", "-")}="{text}"'


def _text(text: str) -> str:
    return text if isinstance(text, Markup) else escape(_NOT_XML.sub("\ufffd", text))


def label(text: str, x: float, y: float, size: float = SMALL, anchor: str = "middle", **attributes: Any) -> Markup:
    return tag("text", text, x=x, y=y, font_size=size, text_anchor=anchor, fill="currentColor", **attributes)


def haloed(text: str, x: float, y: float, size: float = SMALL, anchor: str = "middle", **attributes: Any) -> Markup:
    """A label that stays legible over lines."""
    halo = {"stroke": "white", "stroke_width": 3, "stroke_linejoin": "round", "paint_order": "stroke"}
    return label(text, x, y, size, anchor, **halo | attributes)


def line(path: str, width: float = 1, **attributes: Any) -> Markup:
    return tag("path", d=path, fill="none", stroke="currentColor", stroke_width=width, **attributes)


def box(x: float, y: float, width: float, height: float, fill: str = "currentColor", **attributes: Any) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, fill=fill, **attributes)


def disc(x: float, y: float, radius: float, fill: str = "currentColor", **attributes: Any) -> Markup:
    return tag("circle", cx=x, cy=y, r=radius, fill=fill, **attributes)


def button(body: Any, action: str, value: Any, tip: str, class_: str) -> Markup:
    """A part of a picture that sends `value` to `action` when it is clicked."""
    keys = {"role": "button", "tabindex": 0, "aria_label": tip}
    return tag("g", body, class_=class_, data_do=action, data_value=value, data_tip=tip, **keys)


@lru_cache(maxsize=4096)
def text_width(text: str, size: float) -> float:
    """Close for Latin letters, and generous for other scripts, whose fonts we cannot know."""

    def ems(character: str) -> float:
        if character in _EMS:
            return _EMS[character]
        if (category := unicodedata.category(character)) in ("Mn", "Me", "Cf"):
            return 0
        if unicodedata.east_asian_width(character) in "WF":
            return 1.25 if category == "So" else 1.02
        ems = _EMS_BY_SCRIPT.get(unicodedata.name(character, "").partition(" ")[0], 1.0)
        return ems * (0.6 if category == "Mc" else 1.25 if category == "Lu" else 1)

    return size * sum(map(ems, text))


def clipped(text: str, width: float, size: float = SMALL) -> str:
    """As much of it as fits."""
    if text_width(text, size) <= width:
        return text
    kept = text[: int(width / 2)]
    while kept and text_width(kept + "…", size) > width:
        kept = kept[:-1]
    return kept + "…"


def paragraph(text: str, width: float, **attributes: Any) -> "Drawing":
    lines = [""]
    for word in text.split():
        if lines[-1] and text_width(f"{lines[-1]} {word}", SMALL) > width - 16:
            lines.append("")
        lines[-1] = f"{lines[-1]} {clipped(word, width - 16)}".strip()
    parts = [label(own, 8, 13 + 16 * row, anchor="start", **attributes) for row, own in enumerate(lines)]
    return Drawing(16 + max(text_width(own, SMALL) for own in lines), 16 * len(lines) + 2, join(parts))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def isolated(text: str) -> str:
    """Text that keeps its own direction within a line."""
    return f"\u2068{text}\u2069"


def is_right_to_left(words: Sequence[str]) -> bool:
    directions = [unicodedata.bidirectional(character) for word in words for character in word]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def percent(probability: float) -> str:
    return f"{probability:.0%}" if probability >= 0.005 or not probability else "<1%"


def precise_percent(probability: float) -> str:
    """For words and whole trees, which are seldom likely."""
    if probability >= 0.095:
        return percent(probability)
    return f"{probability:.{1 if probability >= 0.00095 else 2}%}" if probability >= 0.00005 else "<0.01%"


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    body: Markup
    description: str = ""  # for a screen reader

    def inline(self, **attributes: Any) -> Markup:
        """For a page that has its own background."""
        size = {"width": round(self.width), "height": round(self.height)}
        frame = {"viewBox": "0 0 {width} {height}".format(**size), "role": "group", "aria_label": self.description}
        return tag("svg", self.body, **size | frame | attributes, font_family=FONT, direction="ltr", tone="ink")

    def svg(self) -> str:
        """A whole file, on white."""
        page = replace(self, body=join([box(0, 0, self.width, self.height, "white"), self.body]))
        return str(page.inline(xmlns="http://www.w3.org/2000/svg", role="img"))

    def html(self) -> str:
        """For a notebook, even one that is not trusted. A dark theme turns it over."""
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.svg().encode()).decode()}"
        picture = tag("img", src=source, alt=self.description, style="max-width: 100%").removesuffix("</img>")
        return str(join([_DARK_PICTURES, tag("div", Markup(picture), class_="av-picture")]))

    def titled(self, title: str) -> "Drawing":
        heading = label(title, 8, 17, 13, "start", font_weight=600)
        return above(Drawing(1.1 * text_width(title, 13) + 16, 24, heading), self, gap=0)


def above(*drawings: Drawing | None, gap: float = 10) -> Drawing:
    return _arranged([drawing for drawing in drawings if drawing], gap, across=False)


def beside(*drawings: Drawing | None, gap: float = 16) -> Drawing:
    return _arranged([drawing for drawing in drawings if drawing], gap, across=True)


def _arranged(drawings: Sequence[Drawing], gap: float, across: bool) -> Drawing:
    parts, offset = [], 0.0
    for drawing in drawings:
        parts.append(tag("g", drawing.body, transform=f"translate({offset * across:g} {offset * (not across):g})"))
        offset += gap + (drawing.width if across else drawing.height)
    width = offset - gap if across else max(drawing.width for drawing in drawings)
    height = max(drawing.height for drawing in drawings) if across else offset - gap
    return Drawing(width, height, join(parts), " ".join(filter(None, (drawing.description for drawing in drawings))))
