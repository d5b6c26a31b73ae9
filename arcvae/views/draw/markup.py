"""HTML and SVG in which every string is text, unless it is Markup."""

import base64
import re
import unicodedata
from collections.abc import Iterable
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
BOLD = 14.3  # a title is as wide as plain type of this size
PAGE = 820  # the width of a notebook's output on a small laptop
SHEET = 600  # 16 cm, the width of the text on a sheet of paper
MARGIN = 8
ROW = 18  # from one line of small type to the next
SAMPLE = "M0 0h16"  # the piece of a line that a legend shows
OUTLINE: dict[str, Any] = {"fill": "none", "stroke": "currentColor"}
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
# Marks take little or no room of their own, and capitals and symbols more than other characters.
_SHARE_BY_CATEGORY = {"Mn": 0, "Me": 0, "Cf": 0, "Mc": 0.6, "Lu": 1.25, "So": 1.25}
_PICTURE = Markup(
    '<style>[data-jp-theme-light="false"] .av-picture img {{ filter: invert(0.933) hue-rotate(180deg) }}</style>'
    '<div class="av-picture"><img src="data:image/svg+xml;base64,{}" alt="{}" style="max-width: 100%"></div>'
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tag(element: str, /, *children: Any, tone: str | None = None, class_: str = "", **attributes: Any) -> Markup:
    """`data_key` becomes data-key. None and False are left out. `tone` sets currentColor."""
    if tone:
        attributes["color"] = TONES[tone]
        class_ = f"av-{tone} {class_}".strip()
    attributes["class"] = class_ or None
    shown = "".join(map(_attribute, attributes, attributes.values()))
    return Markup(f"<{element}{shown}>{join(children)}</{element}>")


def join(children: Iterable[Any]) -> Markup:
    """Lists may be nested, and what is empty is left out."""
    return Markup("".join([_text(child) if isinstance(child, str) else join(child) for child in children if child]))


@lru_cache(maxsize=4096, typed=True)  # most attributes repeat, and writing them was most of a redraw
def _attribute(name: str, value: Any) -> str:
    if value is None or value is False:
        return ""
    text = f"{value:.5g}" if isinstance(value, float) else _text(str(value))
    return f' {name.replace("_", "-")}="{text}"'


def _text(text: str) -> str:
    return text if isinstance(text, Markup) else escape(_NOT_XML.sub("\ufffd", text))


def label(text: Any, x: float, y: float, anchor: str = "start", size: float = SMALL, **attributes: Any) -> Markup:
    return tag("text", text, x=x, y=y, font_size=size, text_anchor=anchor, fill="currentColor", **attributes)


def haloed(text: str, x: float, y: float, anchor: str = "start", **attributes: Any) -> Markup:
    """A label that stays legible over lines."""
    return label(
        text, x, y, anchor, stroke="white", stroke_width=3, stroke_linejoin="round", paint_order="stroke", **attributes
    )


def line(path: str, width: float = 1, **attributes: Any) -> Markup:
    return tag("path", d=path, stroke_width=width, **OUTLINE, **attributes)


def shape(path: str, **attributes: Any) -> Markup:
    return tag("path", d=path, fill="currentColor", **attributes)


def box(x: float, y: float, width: float, height: float, fill: str = "currentColor", **attributes: Any) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, fill=fill, **attributes)


def disc(x: float, y: float, radius: float, fill: str = "currentColor", **attributes: Any) -> Markup:
    return tag("circle", cx=x, cy=y, r=radius, fill=fill, **attributes)


def moved(body: Any, x: float, y: float, **attributes: Any) -> Markup:
    return tag("g", body, transform=f"translate({x:.1f} {y:.1f})", **attributes)


def button(body: Any, action: str, value: Any, tip: str, class_: str) -> Markup:
    """A part of a picture that sends `value` to `action` when it is clicked."""
    return tag(
        "g",
        body,
        class_=class_,
        data_do=action,
        data_value=value,
        data_tip=tip,
        role="button",
        tabindex=0,
        aria_label=tip,
    )


@lru_cache(maxsize=4096)
def text_width(text: str, size: float = SMALL) -> float:
    """Close for Latin letters, and generous for other scripts, whose fonts we cannot know."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    category = unicodedata.category(character)
    script = unicodedata.name(character, "").partition(" ")[0]
    return _EMS_BY_SCRIPT.get(script, 1.02) * _SHARE_BY_CATEGORY.get(category, 1)


def clipped(text: str, width: float, size: float = SMALL) -> str:
    """As much of it as fits."""
    if text_width(text, size) <= width:
        return text
    kept = text[: int(width / 2)]
    while kept and text_width(kept + "…", size) > width:
        kept = kept[:-1]
    return kept + "…"


def shortened(text: str, width: float) -> str:
    """An arc's label, made to fit by cutting its longest word. So its probability and its marks stay whole."""
    longest = max(text.split(" "), key=text_width)
    room = width - text_width(text.replace(longest, "", 1))
    return text.replace(longest, clipped(longest, room), 1)


def isolated(text: str) -> str:
    """Text that keeps its own direction within a line."""
    return f"\u2068{text}\u2069"


def percent(probability: float) -> str:
    return "<1%" if 0 < probability < 0.005 else f"{probability:.0%}"


def precise_percent(probability: float) -> str:
    """For words and whole trees, which are seldom likely."""
    for least, decimals in ((0.095, 0), (0.00095, 1), (0.00005, 2)):
        if probability >= least:
            return f"{probability:.{decimals}%}"
    return "<0.01%"


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    body: Any  # markup, or lists of it
    description: str = ""  # for a screen reader

    def inline(self, role: str = "group", **attributes: Any) -> Markup:
        """For a page that has its own background."""
        width, height = round(self.width), round(self.height)
        frame: Any = {
            "width": width,
            "height": height,
            "viewBox": f"0 0 {width} {height}",
            "aria_label": self.description,
        }
        return tag("svg", self.body, role=role, font_family=FONT, direction="ltr", tone="ink", **frame | attributes)

    def svg(self) -> str:
        """A whole file, on white."""
        page = replace(self, body=[box(0, 0, self.width, self.height, "white"), self.body])
        return str(page.inline("img", xmlns="http://www.w3.org/2000/svg"))

    def html(self) -> str:
        """For a notebook, even one that is not trusted. A dark theme turns it over."""
        return str(_PICTURE.format(base64.b64encode(self.svg().encode()).decode(), join([self.description])))

    def no_wider_than(self, width: float) -> "Drawing":
        if self.width <= width:
            return self
        scale = width / self.width
        body = tag("g", self.body, transform=f"scale({scale:.4f})")
        return Drawing(width, self.height * scale, body, self.description)

    def titled(self, title: str) -> "Drawing":
        heading = label(title, MARGIN, 17, size=13, font_weight=600)
        return above(Drawing(text_width(title, BOLD) + 2 * MARGIN, 24, heading), self)


def above(*drawings: Drawing | None) -> Drawing:
    whole = Drawing(0, 0, [])
    for drawing in filter(None, drawings):
        whole = _with(whole, drawing, 0, whole.height)
    return whole


def beside(*drawings: Drawing | None, gap: float = 0) -> Drawing:
    whole = Drawing(0, 0, [])
    for drawing in filter(None, drawings):
        whole = _with(whole, drawing, whole.width + gap if whole.body else 0, 0)
    return whole


def _with(whole: Drawing, part: Drawing, x: float, y: float) -> Drawing:
    return Drawing(
        max(whole.width, x + part.width),
        max(whole.height, y + part.height),
        [*whole.body, moved(part.body, x, y)],
        f"{whole.description} {part.description}".strip(),
    )


def paragraph(text: str, width: float, tone: str = "muted") -> Drawing:
    room = width - 2 * MARGIN
    lines = [""]
    for word in text.split():
        if lines[-1] and text_width(f"{lines[-1]} {word}") > room:
            lines.append("")
        lines[-1] = f"{lines[-1]} {clipped(word, room)}".strip()
    return above(*(Drawing(text_width(own) + 2 * MARGIN, ROW, label(own, MARGIN, 13, tone=tone)) for own in lines))


def swatch(tone: str, opacity: float = 1) -> Markup:
    return line(SAMPLE, 9, tone=tone, opacity=opacity)


def legend(entries: Iterable[tuple[str, Markup]], width: float, lights: bool = False) -> Drawing:
    """Each text after its sample, wrapped to `width`. With `lights`, pointing at the nth lights the key cn."""
    rows = [beside()]
    for number, (text, sample) in enumerate(entries):
        text = clipped(text, width - 30)
        hover: Any = {"data_light": f"c{number}", "tabindex": 0} if lights else {}
        entry = Drawing(text_width(text) + 30, ROW, moved([sample, label(text, 20, 4)], MARGIN, 9, **hover))
        if rows[-1].width + entry.width > width:
            rows.append(entry)
        else:
            rows[-1] = beside(rows[-1], entry)
    return above(*rows)
