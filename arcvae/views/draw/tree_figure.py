"""A tree with its key, for a notebook's page, a paper's column or LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from arcvae.views.draw.arcs import Arc, arc_ends, arc_levels, arc_name, arc_shape, arc_stroke, draw_arcs, strip_for
from arcvae.views.draw.markup import PAGE, SMALL, Drawing, above, clipped, join, label, paragraph, tag, text_width
from arcvae.views.draw.strip import MARGIN, ROOT, Strip

COLUMN = 380  # pixels: at 8 cm, the smallest type is then 7 points
ROW = 17
MEANINGS = {
    "blue": "the tree",
    "ink": "pinned (•)",
    "muted": "rival",
    "red": "wrong head (✗)",
    "purple": "wrong relation (ours ≠ gold)",
    "green": "gold arc",
}
_TIKZ_STYLES = {"muted": "dashed", "green": "dotted, thick", "ink": "very thick"}
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_TEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "✗": r"$\times$", "≠": r"$\neq$", "•": r"$\bullet$"}


@dataclass(frozen=True)
class TreeFigure:
    words: Sequence[str]
    arcs: Sequence[Arc]
    tags: Sequence[str | None] = ()
    title: str = ""

    def for_page(self, width: float = PAGE) -> Drawing:
        return self._framed(draw_arcs(self.words, self.arcs, self.tags, strip=self._strip(width)), width)

    def for_column(self) -> Drawing:
        """A sentence that is too long for the column runs down it, a word to a line."""
        return self._framed(self._downward(), COLUMN) if self._strip(COLUMN).angle else self.for_page(COLUMN)

    def tikz(self) -> str:
        rows = [row for row in (self.words, self.tags) if any(row)]
        lines = [r"% \usepackage{tikz-dependency}", r"\begin{dependency}", r"  \begin{deptext}[column sep=0.6em]"]
        lines += ["    " + r" \& ".join(f"{{{_tex(cell or '')}}}" for cell in row) + r" \\" for row in rows]
        lines.append(r"  \end{deptext}")
        for arc in self.arcs:
            style = f"edge style={{{_TIKZ_STYLES[arc.tone]}}}" if arc.tone in _TIKZ_STYLES else ""
            options = ", ".join(filter(None, ["edge below" * arc.below, style, "hide label" * (not arc.text)]))
            command, ends = ("depedge", f"{{{arc.head}}}{{{arc.word}}}") if arc.head else ("deproot", f"{{{arc.word}}}")
            lines.append(f"  \\{command}{f'[{options}]' if options else ''}{ends}{{{_tex(arc.text)}}}")
        return "\n".join([*lines, r"\end{dependency}", ""])

    def _strip(self, width: float) -> Strip:
        return strip_for(self.words, self.arcs, self.tags, width)

    def _framed(self, drawing: Drawing, width: float) -> Drawing:
        title = paragraph(self.title, width / 1.1, font_weight=600) if self.title else None
        title = title and replace(title, width=title.width * 1.1)
        return above(title, drawing, arc_key(self.arcs, min(max(drawing.width, 300), width)), gap=4)

    def _downward(self) -> Drawing:
        names, levels = [ROOT, *self.words], arc_levels(self.arcs)
        ys = [ROW * (index + 0.7) for index in range(len(names))]
        step = min(11, 120 / max(levels, default=1))
        left, ends = MARGIN + step * max(levels, default=0) + 6, arc_ends(self.arcs, levels, ys)
        shapes = [
            arc_shape(replace(arc, tip=""), start, end, left, -step * level - 5, None, False)
            for arc, level, (start, end) in zip(self.arcs, levels, ends, strict=True)
        ]
        notes = {arc.word: arc for arc in self.arcs if not arc.below}
        note_room = min(max([0, *(text_width(arc.text, SMALL) for arc in notes.values())]), 130)
        word_room = min(max(text_width(name, 13) for name in names), COLUMN - left - note_room - 24)
        parts = [tag("g", shapes, transform="rotate(90) scale(1 -1)")]
        for index, (name, y) in enumerate(zip(names, ys, strict=True)):
            parts.append(
                label(clipped(name, word_room, 13), left + 5, y + 4, 13, "start", tone="ink" if index else "muted")
            )
            if arc := notes.get(index):
                parts.append(label(clipped(arc.text, 130), left + word_room + 15, y + 4, anchor="start", tone=arc.tone))
        width = left + word_room + note_room + 24
        drawing = Drawing(width, ROW * len(names) + 8, join(parts), f"Dependency arcs of: {' '.join(self.words)}")
        rivals = [arc for arc in self.arcs if arc.below and arc.tone == "muted"]
        lines = [f"Rival: {arc_name(self.words, arc.word, arc.head)}, {arc.text}" for arc in rivals]
        return above(drawing, *(paragraph(own, COLUMN, tone="muted") for own in lines), gap=-2)


def arc_key(arcs: Sequence[Arc], width: float) -> Drawing | None:
    """The kinds of arc among these, and what their thickness means. A plain tree needs none."""
    kinds = {arc.tone: arc.dashed for arc in arcs}
    samples = [Arc(0, 0, MEANINGS[tone], 1, tone, dashed=kinds[tone]) for tone in MEANINGS if tone in kinds]
    if any(arc.probability < 0.95 for arc in arcs):
        samples += [Arc(0, 0, "10% likely", 0.1), Arc(0, 0, "over 95%")]
    if [sample.tone for sample in samples] in ([], ["blue"]):
        return None
    return draw_key(samples, width)


def draw_key(samples: Sequence[Arc], width: float) -> Drawing:
    """Each one's text beside a piece of its line."""
    parts, x, y, widest = [], float(MARGIN), 13, 0.0
    for sample in samples:
        room = 26 + text_width(sample.text, SMALL) + 12
        if x > MARGIN and x + room > width:
            x, y = MARGIN, y + ROW
        stroke = tag("g", arc_stroke(sample, f"M{x:.1f} {y - 4}h21"), tone=sample.tone)
        parts += [stroke, label(sample.text, x + 26, y, anchor="start", tone="muted")]
        x, widest = x + room, max(widest, x + room)
    return Drawing(widest, y + 6, join(parts))


def _tex(text: str) -> str:
    """The ampersand is spelt out, since tikz-dependency takes \\& for its separator."""
    spelt = _TEX | {"&": r"\symbol{38}"} | {special: "\\" + special for special in "#$%_{}"}
    return "".join(spelt.get(character, character) for character in re.sub(r"[\s\x00-\x1f]", " ", text))
