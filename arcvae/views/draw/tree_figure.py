"""A tree with its key, for a notebook's page, a paper's column or LaTeX."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from arcvae.views.draw.arcs import Arc, arc_levels, arc_name, arc_shapes, draw_arcs, level_counts, sides, strip_for
from arcvae.views.draw.markup import (
    PAGE,
    ROW,
    SAMPLE,
    SMALL,
    Drawing,
    above,
    clipped,
    label,
    legend,
    paragraph,
    shortened,
    tag,
    text_width,
)
from arcvae.views.draw.strip import ROOT
from arcvae.views.escaping import FIT_TO_LINE, in_latex

COLUMN = 380  # pixels: at 8 cm, the smallest type is then 7 points
MEANINGS = {
    "blue": "the tree",
    "ink": "pinned (•)",
    "muted": "rival (dashed)",
    "red": "wrong head (✗)",
    "purple": "wrong relation (ours ≠ gold)",
    "green": "gold arc (dotted)",
}
_TIKZ_STYLES = {"muted": "dashed", "green": "dotted, thick", "ink": "very thick"}


@dataclass(frozen=True)
class TreeFigure:
    words: Sequence[str]
    arcs: Sequence[Arc]
    tags: Sequence[str | None]
    title: str = ""

    def for_page(self) -> Drawing:
        return self._framed(draw_arcs(strip_for(self.words, self.arcs, self.tags), self.arcs, self.tags), PAGE)

    def for_column(self) -> Drawing:
        """A sentence that is too long for the column runs down it, a word to a line."""
        strip = strip_for(self.words, self.arcs, self.tags, COLUMN)
        return self._framed(self._downward() if strip.angle else draw_arcs(strip, self.arcs, self.tags), COLUMN)

    def tikz(self) -> str:
        """LaTeX shrinks a tree that is wider than the line."""
        lines = [r"% \usepackage{tikz-dependency}", rf"\noindent{FIT_TO_LINE}{{%", r"\begin{dependency}"]
        lines.append(r"  \begin{deptext}[column sep=0.6em]")
        for row in filter(any, (self.words, self.tags)):
            cells = [f"{{{_tex(cell or '')}}}" for cell in row]
            spaced = [cell + gap for cell, gap in zip(cells, self._tikz_gaps(), strict=True)]
            lines.append("    " + "".join(spaced))
        lines.append(r"  \end{deptext}")
        for side in sides(self.arcs):
            edges = [arc for arc in side if arc.head]
            heights = arc_levels(edges)
            lines += map(_tikz_arc, edges, heights)
            lines += [_tikz_arc(arc, max(heights, default=0) + 1.5) for arc in side if not arc.head]
        lines.append(r"\end{dependency}}")
        key = "; ".join(MEANINGS[tone] for tone in MEANINGS if tone != "blue" and tone in self._tones())
        lines += [rf"\par\noindent{{\footnotesize {_tex(text)}}}" for text in (self.title, key) if text]
        return "\n".join([*lines, r"\par"]) + "\n"

    def _tikz_gaps(self) -> list[str]:
        """What follows each word. Neighbours stand far enough apart for the label of an arc between them."""
        gaps = []
        for left, pair in enumerate(pairwise(self.words), 1):
            labels = [text_width(arc.text) for arc in self.arcs if arc.span == (left, left + 1)]
            lacking = (0.7 * max(labels, default=0) - sum(map(text_width, pair)) / 2) / SMALL + 1.2
            gaps.append(rf" \&[{lacking:.1f}em] " if lacking > 0 else r" \& ")
        return [*gaps, r" \\"]

    def _tones(self) -> set[str]:
        return {arc.tone for arc in self.arcs}

    def _framed(self, drawing: Drawing, width: float) -> Drawing:
        """With its title, and a key unless it is a plain tree."""
        title = paragraph(self.title, width, "ink") if self.title else None
        has_doubt = any(arc.probability < 0.95 for arc in self.arcs)
        key = arc_key(self._tones(), width, has_doubt) if has_doubt or self._tones() - {"blue"} else None
        return above(title, drawing, key)

    def _downward(self) -> Drawing:
        """The arcs are on the left and the relations on the right. Rivals and gold arcs are also listed."""
        names = [ROOT, *self.words]
        ys = [ROW * (index + 0.7) for index in range(len(names))]
        reach = min(11 * sum(level_counts(self.arcs)), 120)
        left = reach + 19
        parts = [tag("g", arc_shapes(self.arcs, ys, left - 5, -reach), transform="rotate(90) scale(1 -1)")]
        note_room = min(max(text_width(arc.text) for arc in self.arcs or [Arc(0, 0)]), 130)
        word_room = min(max(text_width(name, 13) for name in names), COLUMN - left - note_room - 19)
        for name, y in zip(names, ys, strict=True):
            parts.append(label(clipped(name, word_room, 13), left, y + 4, size=13))
        listed = []
        for arc in self.arcs:
            if arc.below:
                kind = "Gold" if arc.tone == "green" else "Rival"
                listed.append(paragraph(f"{kind}: {arc_name(self.words, arc.word, arc.head)}, {arc.text}", COLUMN))
            else:
                parts.append(label(shortened(arc.text, 130), left + word_room + 10, ys[arc.word] + 4, tone=arc.tone))
        description = f"Dependency arcs of: {' '.join(self.words)}"
        return above(Drawing(left + word_room + note_room + 19, ROW * len(names) + 8, parts, description), *listed)


def arc_key(tones: Collection[str], width: float, has_doubt: bool = True) -> Drawing:
    """What the arcs of those tones mean and, if some are in doubt, what their thickness means."""
    samples = [
        Arc(0, 0, text, tone=tone, below=tone in ("muted", "green")) for tone, text in MEANINGS.items() if tone in tones
    ]
    if has_doubt:
        samples += [Arc(0, 0, "10% likely", 0.1), Arc(0, 0, "over 95%")]
    return legend([(arc.text, arc.stroke(SAMPLE)) for arc in samples], width)


def _tikz_arc(arc: Arc, level: float) -> str:
    """Left to itself, tikz-dependency makes an arc as high as it is long, and the root's four units high."""
    options = [f"edge height={3 * level:g}ex" if arc.head else f"edge unit distance={3 * level / 4:g}ex"]
    if arc.below:
        options.append("edge below")
    if arc.tone in _TIKZ_STYLES:
        options.append(f"edge style={{{_TIKZ_STYLES[arc.tone]}}}")
    if not arc.text:
        options.append("hide label")
    style = f"[{', '.join(options)}]"
    command = rf"\depedge{style}{{{arc.head}}}" if arc.head else rf"\deproot{style}"
    return f"  {command}{{{arc.word}}}{{{_tex(arc.text)}}}"


def _tex(text: str) -> str:
    escaped = in_latex(re.sub(r"[\s\x00-\x1f]", " ", text))
    return escaped.replace(r"\&", r"\symbol{38}")  # tikz-dependency takes \& for its separator
