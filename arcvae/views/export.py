"""Drawings and matplotlib's figures as PDF and PNG."""

import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import matplotlib
from fontTools.pens.recordingPen import RecordingPen
from fontTools.svgLib.path import parse_path
from matplotlib import font_manager
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike, atomically
from arcvae.views.draw.markup import Drawing

_SHAPES_TEXT = matplotlib.__version_info__ >= (3, 11)
POINTS = 0.75  # in a pixel
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_SETTINGS: Any = {"svg.hashsalt": "arcvae", "svg.fonttype": "none", "pdf.fonttype": 42}
_ISOLATES = "[\u2068\u2069]"  # they keep a word's direction to itself, but few fonts have them
_SEGMENTS = {"moveTo": Outline.MOVETO, "lineTo": Outline.LINETO, "qCurveTo": Outline.CURVE3, "curveTo": Outline.CURVE4}


def save_figure(figure: Figure, path: PathLike) -> None:
    """As PDF or PNG if the name ends so, or else as SVG. The same figure gives the same file."""
    kind = Path(path).suffix.lower()[1:]
    with atomically(path) as scratch:
        scratch.write_bytes(_encoded(figure, kind if kind in _UNDATED else "svg"))


def encoded(drawing: Drawing, kind: str) -> bytes:
    """Matplotlib redraws our few kinds of shape, so PDF and PNG need no system library."""
    figure = Figure(figsize=(drawing.width / 96, drawing.height / 96))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    axes.set_axis_off()
    for order, artist in enumerate(_artists(ElementTree.fromstring(drawing.svg()), Affine2D(), {})):
        axes.add_artist(artist).set_zorder(order)
    return _encoded(figure, kind)


def _encoded(figure: Figure, kind: str) -> bytes:
    with io.BytesIO() as file, matplotlib.rc_context(_SETTINGS):
        figure.savefig(file, format=kind, dpi=300 if kind == "png" else "figure", metadata=_UNDATED[kind])
        return file.getvalue()


def _artists(node: ElementTree.Element, outer: Any, inherited: Mapping[str, str]) -> Iterator[Any]:
    kind = node.tag.rpartition("}")[2]
    own = {**inherited, **node.attrib}
    place = _transform(node.get("transform", "")) + outer
    if kind in ("svg", "g"):
        for child in node:
            yield from _artists(child, place, own)
    elif kind == "text":
        yield _text("".join(node.itertext()).replace("\u200b", ""), own, place)
    else:
        width = float(own.get("stroke-width", 1))
        dashes = [float(length) / width for length in own.get("stroke-dasharray", "").split()]
        yield PathPatch(
            _outline(kind, own).transformed(place),
            facecolor=_paint("fill", own),
            edgecolor=_paint("stroke", own),
            linewidth=width * _points(place),
            linestyle=(0, dashes) if dashes else "-",
            capstyle=own.get("stroke-linecap", "butt"),
            joinstyle="round",
            snap=False,
        )


def _points(place: Any) -> float:
    """How many points a pixel measures, in a part of the drawing that may have been scaled."""
    return POINTS * math.hypot(*place.get_matrix()[:2, 0])


def _paint(part: str, own: Mapping[str, str]) -> tuple[float, ...]:
    colour = own.get(part, "none").replace("currentColor", own["color"])
    return to_rgba(colour, float(own.get("opacity", 1)) * float(own.get(f"{part}-opacity", 1)))


def _transform(text: str) -> Affine2D:
    result = Affine2D()
    steps = {"translate": result.translate, "rotate": result.rotate_deg, "scale": result.scale}
    for name, arguments in reversed(re.findall(r"(\w+)\(([^)]*)\)", text)):
        steps[name](*map(float, arguments.split()))
    return result


def _outline(kind: str, own: Mapping[str, str]) -> Outline:
    if kind == "circle":
        return Outline.circle((float(own["cx"]), float(own["cy"])), float(own["r"]))
    data = own["d"] if kind == "path" else "M{x} {y}h{width}v{height}H{x}z".format(**own)
    pen = RecordingPen()
    parse_path(re.sub("h0(?=M|$)", "h0.1", data), pen)  # a dot needs a length
    steps: list[Any] = [((0, 0), Outline.MOVETO)]  # a path may be empty
    for segment, points in pen.value:
        if segment == "closePath":
            steps.append(((0, 0), Outline.CLOSEPOLY))
        steps += [(point, _SEGMENTS[segment]) for point in points]
    return Outline(*zip(*steps, strict=True))


def _text(text: str, own: Mapping[str, str], place: Any) -> Text:
    matrix = place.get_matrix()
    is_right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)
    text = re.sub(_ISOLATES, "\u200e" if is_right_to_left else "", text)
    return Text(
        *place.transform((float(own["x"]), float(own["y"]))),
        text,
        color=_paint("fill", own),
        ha={"start": "left", "middle": "center", "end": "right"}[own["text-anchor"]],
        rotation=-math.degrees(math.atan2(matrix[1, 0], matrix[0, 0])),
        rotation_mode="anchor",
        family=list(dict.fromkeys(map(_family, "a" + text))),
        size=float(own["font-size"]) * _points(place),
        weight="bold" if "font-weight" in own else "normal",
        bbox={"fc": "white", "ec": "none", "pad": 0} if "paint-order" in own else None,
        path_effects=[Normal()] if "\u200e" in text else [],  # as outlines, or that mark displaces letters in a PDF
        parse_math=False,
        usetex=False,
    )


@cache
def _family(character: str) -> str:
    """The first font on this machine that has it."""
    if not character.isascii() and unicodedata.bidirectional(character) in ("R", "AL", "NSM") and not _SHAPES_TEXT:
        raise ArcvaeError("this script needs matplotlib 3.11 or later for PDF and PNG; upgrade it, or save as SVG")
    for name, file in _fonts():
        if font_manager.get_font(file).get_char_index(ord(character)):
            return name
    return "DejaVu Sans"  # matplotlib warns of the missing glyph


@cache
def _fonts() -> list[tuple[str, str]]:
    ranks = {"Liberation Sans": 0, "Arial": 1, "Helvetica": 2, "DejaVu Sans": 3}
    plain = [font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    usable = {(font.name, font.fname) for font in plain if not re.search("Last ?Resort|Emoji", font.name)}
    return sorted(usable, key=lambda font: (ranks.get(font[0], 4), "Sans" not in font[0], font))
