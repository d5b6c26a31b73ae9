"""A sentence with its tree above the words, and the arcs that the tree did not take below them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from markupsafe import Markup

from arcvae.data.sentence import Sentence
from arcvae.views.draw.markup import (
    Drawing,
    box,
    is_right_to_left,
    isolated,
    join,
    label,
    line,
    percent,
    tag,
    text_width,
)

ROOT = "ROOT"
MAX_WORDS = 200  # marginals are cubic in the length, so longer sentences are drawn without them
FAINTEST = 0.05  # less likely arcs are left to the heat map
CANDIDATES = 5
WORD_SIZE, LABEL_SIZE, LEVEL, MARGIN = 15, 10.5, 21, 12

Relations = Mapping[tuple[int, int], tuple[str, float]]


@dataclass(frozen=True)
class Arc:
    word: int
    head: int
    text: str = ""
    probability: float = 1.0
    tone: str = "blue"
    below: bool = False
    dashed: bool = False
    tip: str = ""

    @property
    def span(self) -> tuple[int, int]:
        return min(self.word, self.head), max(self.word, self.head)


def draw_parse(parse: Any) -> Drawing:
    """`Parse` imports this file, and so cannot be named here."""
    if len(parse) > MAX_WORDS:
        return draw_tree(parse)
    relations = parse.encoding.likely_relations(candidates(parse.marginals, parse.heads))
    arcs = posterior_arcs(parse.words, parse.heads, parse.marginals, relations, parse.pinned)
    own = [arc if arc.below else replace(arc, text=_named(parse.labels[arc.word - 1], arc)) for arc in arcs]
    return draw_arcs(parse.words, own, parse.tags)


def draw_tree(sentence: Sentence, tones: Mapping[int, str] | None = None, **options: Any) -> Drawing:
    """Without probabilities. `tones` colours some words' arcs, and greys the rest."""
    rows = enumerate(zip(sentence.heads, sentence.labels, strict=True), 1)
    arcs = [
        Arc(word, head, relation or "", tone=tones.get(word, "muted") if tones is not None else "blue")
        for word, (head, relation) in rows
        if head is not None and 0 <= head <= len(sentence) and head != word
    ]
    return draw_arcs(sentence.words, arcs, sentence.tags, **options)


def candidates(probabilities: np.ndarray, heads: Sequence[Any]) -> np.ndarray:
    """[words, candidate]: each word's likeliest heads, and the one that it has."""
    return np.column_stack([np.argsort(-probabilities, axis=1, kind="stable")[:, :CANDIDATES], heads])


def posterior_arcs(
    words: Sequence[str],
    heads: Sequence[Any],
    probabilities: np.ndarray,
    relations: Relations,
    pinned: Collection[int] = (),
) -> list[Arc]:
    """`probabilities` is [words, words + 1]."""
    arcs = []
    for word, (own, row) in enumerate(zip(heads, probabilities.tolist(), strict=True), 1):
        for head, chance in enumerate(row):
            if head != word and (head == own or chance >= FAINTEST):
                tone = "orange" if head != own else "ink" if word in pinned else "blue"
                tip = arc_tip(words, word, head, chance, relations)
                arc = Arc(word, head, "", chance, tone, below=head != own, tip=tip)
                arcs.append(replace(arc, text=_named(relations.get((word, head), [""])[0], arc)))
    return arcs


def _named(relation: Any, arc: Arc) -> str:
    note = "(pinned)" if arc.tone == "ink" else percent(arc.probability) if arc.probability < 1 - FAINTEST else ""
    return f"{relation} {note}".strip()


def arc_tip(words: Sequence[str], word: int, head: int, chance: float, relations: Relations) -> str:
    relation, sureness = relations.get((word, head), ("", 0))
    names = [isolated(name) for name in ([ROOT, *words][head], words[word - 1])]
    return f"{names[0]} → {names[1]}\n{percent(chance)}" + f"\t{relation} ({percent(sureness)})" * bool(relation)


def word_tips(words: Sequence[str], probabilities: np.ndarray, relations: Relations) -> dict[int, str]:
    """Each word's candidate heads and their relations, as lines of tab-separated cells."""
    names, tips = [ROOT, *words], {}
    for word, row in enumerate(probabilities, 1):
        lines = [f"Heads of {isolated(names[word])}"]
        for head in np.argsort(-row, kind="stable")[:CANDIDATES].tolist():
            if row[head] >= 0.005:
                relation, sureness = relations.get((word, head), ("", 0))
                named = f"\t{relation} ({percent(sureness)})" * bool(relation)
                lines.append(f"{percent(row[head])}\t{isolated(names[head])}{named}")
        tips[word] = "\n".join(lines)
    return tips


def draw_arcs(
    words: Sequence[str],
    arcs: Sequence[Arc],
    tags: Sequence[str | None] = (),
    *,
    tips: Mapping[int, str] | None = None,
    marked: Collection[int] = (),
    clickable: bool = False,
    min_levels: tuple[int, int] = (0, 0),
    min_gap: float = 0,
) -> Drawing:
    """`min_levels`, above and below, and `min_gap` keep room, so that the words stand still while the arcs change."""
    names, subscripts = [ROOT, *words], ["", *(name or "" for name in tags or [""] * len(words))]
    widths = [max(text_width(w, WORD_SIZE), text_width(t, 9), 16) + 8 for w, t in zip(names, subscripts, strict=True)]
    centres = _centres(widths, arcs, min_gap)
    width = centres[-1] + widths[-1] / 2 + MARGIN
    if is_right_to_left(words):
        centres = [width - x for x in centres]

    sides = [[arc for arc in arcs if arc.below == below] for below in (False, True)]
    levels = [_levels(side) for side in sides]
    up, down = (max([least, *found]) for least, found in zip(min_levels, levels, strict=True))
    top = 20 + LEVEL * up
    bottom = top + (40 if any(subscripts) else 28)
    parts = []
    for side, heights, y, sign in zip(sides, levels, (top, bottom), (-1, 1), strict=True):
        for arc, level, (start, end) in zip(side, heights, _ends(side, heights, centres), strict=True):
            parts.append(_arc(arc, start, end, y, sign * LEVEL * level, clickable))
    parts = [tag("g", parts)]  # one child however many arcs, so that a focused word keeps its place in a redraw
    for index, (name, subscript, x, room) in enumerate(zip(names, subscripts, centres, widths, strict=True)):
        tip = (tips or {}).get(index)
        shade = 0.22 * (index in marked)
        frame = box(x - room / 2, top + 2, room, bottom - top - 4, rx=5, fill_opacity=shade, tone="sky")
        text = label(name, x, top + 19, WORD_SIZE if index else 11, tone="ink" if index else "muted")
        below = label(subscript, x, top + 33, 9, tone="muted") if subscript else None
        keys = {"tabindex": 0 if index == 1 else -1, "aria_label": tip or name} if tips else {}
        action = {"data_do": "word", "data_value": index, "role": "button"} if clickable else {}
        hover = {"data_light": f"d{index}", "data_tip": tip} if tip else {}
        parts.append(tag("g", frame, text, below, class_="av-word", **hover | keys | action))
    height = bottom + (LEVEL * down + 20 if down else 4)
    return Drawing(width, height, join(parts), f"Dependency arcs of: {' '.join(words)}")


def _centres(widths: Sequence[float], arcs: Sequence[Arc], min_gap: float) -> list[float]:
    """Words stand as close as they and the arcs' labels allow."""
    gaps = [max((widths[i] + widths[i + 1]) / 2 + 6, min_gap) for i in range(len(widths) - 1)]
    for arc in sorted(arcs, key=lambda arc: arc.span[1] - arc.span[0]):
        left, right = arc.span
        lacking = text_width(arc.text, LABEL_SIZE) + 24 - sum(gaps[left:right])
        for index in range(left, right):
            gaps[index] += max(lacking, 0) / (right - left)
    return list(accumulate(gaps, initial=MARGIN + widths[0] / 2))


def _levels(arcs: Sequence[Arc]) -> list[int]:
    """An arc runs just outside every shorter one that it overlaps."""
    levels, reached = [0] * len(arcs), defaultdict(int)  # type: ignore[var-annotated]
    for index in sorted(range(len(arcs)), key=lambda i: arcs[i].span[1] - arcs[i].span[0]):
        gaps = range(*arcs[index].span)
        levels[index] = 1 + max(reached[gap] for gap in gaps)
        reached.update(dict.fromkeys(gaps, levels[index]))
    return levels


def _ends(arcs: Sequence[Arc], levels: Sequence[int], centres: Sequence[float]) -> list[tuple[float, float]]:
    """The arcs at a word fan out, the outermost nearest to its middle, so that nested ones do not cross."""
    meeting = defaultdict(list)
    for index, arc in enumerate(arcs):
        for word, other in ((arc.head, arc.word), (arc.word, arc.head)):
            side = 1 if centres[other] > centres[word] else -1
            meeting[word].append((side, -side * levels[index], index))
    xs = {
        (index, word): centres[word] + min(5, 22 / len(found)) * (rank - (len(found) - 1) / 2)
        for word, found in meeting.items()
        for rank, (_, _, index) in enumerate(sorted(found))
    }
    return [(xs[index, arc.head], xs[index, arc.word]) for index, arc in enumerate(arcs)]


def _arc(arc: Arc, start: float, end: float, y: float, rise: float, clickable: bool) -> Markup:
    bend, away = min(14 + abs(rise) / 4, abs(end - start) / 2) * np.sign(end - start), np.sign(rise)
    peak, tip = y + rise, y + 5 * away
    path = f"M{start:.1f} {y}Q{start:.1f} {peak} {start + bend:.1f} {peak}"
    path += f"H{end - bend:.1f}Q{end:.1f} {peak} {end:.1f} {tip}"
    stroke = line(path, 0.8 + 1.3 * arc.probability, stroke_dasharray="4 3" if arc.dashed else None)
    arrow = tag("path", d=f"M{end:.1f} {y}l-3.5 {7 * away}h7z", fill="currentColor")
    return tag(
        "g",
        tag("g", stroke, arrow, opacity=0.35 + 0.65 * arc.probability),
        label(arc.text, (start + end) / 2, peak + (12 if arc.below else -4), LABEL_SIZE) if arc.text else None,
        line(path, 9, stroke_opacity=0) if arc.tip else None,  # easier to point at
        tone=arc.tone,
        class_="av-arc",
        data_keys=f"d{arc.word} a{arc.word}-{arc.head}",
        data_light=f"a{arc.word}-{arc.head}" if arc.tip else None,
        data_tip=arc.tip or None,
        **{"data_do": "arc", "data_value": f"{arc.word} {arc.head}"} if clickable else {},
    )
