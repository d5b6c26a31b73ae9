"""A sentence with its tree above the words, and the arcs that the tree did not take below them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from markupsafe import Markup

from arcvae.data.sentence import Sentence, universal
from arcvae.views.draw.markup import (
    PAGE,
    SMALL,
    Drawing,
    clipped,
    haloed,
    isolated,
    join,
    label,
    line,
    percent,
    tag,
    text_width,
)
from arcvae.views.draw.strip import LONGEST_LEANING, ROOT, Strip, lay_out

MAX_WORDS = 200  # marginals are cubic in the length, so longer sentences are drawn without them
FAINTEST, RIVALS = 0.05, 6  # less likely arcs, and more rivals than these, are left to the heat map
CANDIDATES = 5
LEVEL, LEANING_LEVEL, NOTE = 20, 13, 90
DASHES = {"green": "1.5 3.5"}  # gold arcs are dotted and rivals dashed, so that they differ in grey too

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
    return draw_arcs(sentence.words, tree_arcs(sentence, tones), sentence.tags, **options)


def tree_arcs(sentence: Sentence, tones: Mapping[int, str] | None = None) -> list[Arc]:
    return [
        Arc(word, head, relation or "", tone=tones.get(word, "muted") if tones is not None else "blue")
        for word, (head, relation) in enumerate(zip(sentence.heads, sentence.labels, strict=True), 1)
        if head is not None and 0 <= head <= len(sentence) and head != word
    ]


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
    """The tree's arcs, and their likeliest rivals. `probabilities` is [words, words + 1]."""
    own = [(word, head) for word, head in enumerate(heads, 1) if head != word]
    likely = [(row + 1, head) for row, head in np.argwhere(probabilities >= FAINTEST).tolist() if head != heads[row]]
    rivals = sorted((arc for arc in likely if arc[0] != arc[1]), key=lambda arc: -probabilities[arc[0] - 1, arc[1]])
    arcs = []
    for word, head in own + rivals[:RIVALS]:
        chance, is_rival = float(probabilities[word - 1, head]), head != heads[word - 1]
        tone = "muted" if is_rival else "ink" if word in pinned else "blue"
        arc = Arc(word, head, "", chance, tone, is_rival, is_rival, arc_tip(words, word, head, chance, relations))
        arcs.append(replace(arc, text=_named(relations.get((word, head), [""])[0], arc)))
    return arcs


def against_gold(arcs: Sequence[Arc], tree: Sentence, gold: Sentence) -> list[Arc]:
    """Wrong heads and wrong relations are marked, and the gold arcs that were missed take the rivals' place."""
    marked = []
    for arc in (arc for arc in arcs if not arc.below):
        head, relation, own = gold.heads[arc.word - 1], gold.labels[arc.word - 1], tree.labels[arc.word - 1]
        if head is not None and head != arc.head:
            marked.append(replace(arc, tone="red", text=f"✗ {arc.text}".strip()))
            if 0 <= head <= len(gold) and head != arc.word:
                tip = f"{arc_name(gold.words, arc.word, head)}\ngold\t{relation or ''}"
                marked.append(Arc(arc.word, head, relation or "", tone="green", below=True, dashed=True, tip=tip))
        elif own and relation and universal(own) != universal(relation):
            text = f"{own.partition(':')[0]} ≠ {relation.partition(':')[0]}"
            marked.append(replace(arc, tone="purple", text=text, tip=arc.tip and f"{arc.tip}\ngold\t{relation}"))
        else:
            marked.append(arc)
    return marked


def _named(relation: Any, arc: Arc) -> str:
    note = "•" if arc.tone == "ink" else percent(arc.probability) if arc.probability < 1 - FAINTEST else ""
    return f"{relation} {note}".strip()


def arc_name(words: Sequence[str], word: int, head: int) -> str:
    return f"{isolated(words[head - 1] if head else ROOT)} → {isolated(words[word - 1])}"


def arc_tip(words: Sequence[str], word: int, head: int, chance: float, relations: Relations) -> str:
    relation, sureness = relations.get((word, head), ("", 0))
    return f"{arc_name(words, word, head)}\n{percent(chance)}" + f"\t{relation} ({percent(sureness)})" * bool(relation)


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


def strip_for(
    words: Sequence[str],
    arcs: Sequence[Arc],
    tags: Sequence[str | None],
    width: float,
    least: float = 0,
    height: float = inf,
) -> Strip:
    """The words also lean if the arcs' labels would be too crowded in that `height`."""
    levels = sum(max(arc_levels([arc for arc in arcs if arc.below == side]), default=0) for side in (False, True))
    labels, note = [(*arc.span, arc.text) for arc in arcs], NOTE * any(arc.text for arc in arcs)
    under, fits = [name or "" for name in tags], 15 * levels + 82 <= height
    return lay_out(words, width, under=under, between=labels, least=least, note_length=note, upright=fits)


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
    strip: Strip | None = None,
    height: float | None = None,
) -> Drawing:
    """Given a `strip` and a `height`, the words stand still whatever the arcs. `min_levels` are above and below.

    Where the words lean, all arcs are above them, and a tree's labels follow its words.
    """
    strip = strip or strip_for(words, arcs, tags, PAGE, min_gap)
    notes = {arc.word: arc for arc in arcs if arc.text and not arc.below} if strip.angle else {}
    has_tags, note_length = any(tags) and not strip.angle, NOTE * bool(notes)
    depth = strip.depth(note_length) + 16 * has_tags
    sides = [[arc for arc in arcs if (arc.below and not strip.angle) == below] for below in (False, True)]
    levels, level = [arc_levels(side) for side in sides], LEANING_LEVEL if strip.angle else LEVEL
    counts = [max([least, *found]) for least, found in zip(min_levels, levels, strict=True)]
    clearance = 6 if strip.angle else 18  # for the outermost label
    rooms: list[float] = [
        level * counts[0] + clearance + 4,
        level * counts[1] + clearance if counts[1] and not strip.angle else 2,
    ]
    if height:
        share = 0 if strip.angle or not min_levels[1] else (min_levels[1] + 1) / (sum(min_levels) + 2)
        rooms = [(1 - share) * (height - depth), share * (height - depth)]

    parts, top = [], rooms[0]
    for side, heights, room, y, sign in zip(sides, levels, rooms, (top, top + depth), (-1, 1), strict=True):
        step = min(LEVEL + 4, (room - clearance - 4) / max(heights, default=1))
        is_labelled = not strip.angle and step >= SMALL  # or the labels would overlap
        placed = zip(side, heights, arc_ends(side, heights, strip.xs), strict=True)
        for arc, own, (start, end) in sorted(placed, key=lambda one: -one[1]):  # inner labels lie over outer lines
            rise = sign * (step * own + 4)
            text = arc.text and is_labelled and haloed(arc.text, (start + end) / 2, y + rise + 4 + 9 * sign)
            parts.append(arc_shape(arc, start, end, y, rise, text, clickable))
    parts = [tag("g", parts)]  # one child however many arcs, so that a focused word keeps its place in a redraw
    for index, name in enumerate(strip.names):
        extent, tip = strip.length + note_length if strip.angle else depth - 2, (tips or {}).get(index)
        cell = [strip.frame(index, top + 1, extent, fill_opacity=0.3 * (index in marked), tone="sky")]
        cell.append(strip.word(index, top))
        if index in notes:
            after = min(text_width(name, SMALL), LONGEST_LEANING) + 6
            cell.append(strip.leaning(clipped(notes[index].text, NOTE), index, top, after, tone=notes[index].tone))
        if has_tags and index:
            cell.append(label(tags[index - 1] or "", strip.xs[index], top + 32, tone="muted"))
        keys = {"tabindex": 0 if index == 1 else -1, "aria_label": tip or name} if tips else {}
        action = {"data_do": "word", "data_value": index, "role": "button"} if clickable else {}
        hover = {"data_light": f"d{index}", "data_tip": tip} if tip else {}
        parts.append(tag("g", cell, class_="av-word", **hover | keys | action))
    return Drawing(strip.width, top + depth + rooms[1], join(parts), f"Dependency arcs of: {' '.join(words)}")


def arc_levels(arcs: Sequence[Arc]) -> list[int]:
    """An arc runs just outside every shorter one that it overlaps."""
    levels, reached = [0] * len(arcs), defaultdict(int)  # type: ignore[var-annotated]
    for index in sorted(range(len(arcs)), key=lambda i: arcs[i].span[1] - arcs[i].span[0]):
        gaps = range(*arcs[index].span)
        levels[index] = 1 + max(reached[gap] for gap in gaps)
        reached.update(dict.fromkeys(gaps, levels[index]))
    return levels


def arc_ends(arcs: Sequence[Arc], levels: Sequence[int], centres: Sequence[float]) -> list[tuple[float, float]]:
    """The arcs at a word fan out, the outermost nearest to its middle, so that nested ones do not cross."""
    meeting, spread = defaultdict(list), min(22, 0.6 * abs(centres[1] - centres[0]))
    for index, arc in enumerate(arcs):
        for word, other in ((arc.head, arc.word), (arc.word, arc.head)):
            side = 1 if centres[other] > centres[word] else -1
            meeting[word].append((side, -side * levels[index], index))
    xs = {
        (index, word): centres[word] + min(5, spread / len(found)) * (rank - (len(found) - 1) / 2)
        for word, found in meeting.items()
        for rank, (_, _, index) in enumerate(sorted(found))
    }
    return [(xs[index, arc.head], xs[index, arc.word]) for index, arc in enumerate(arcs)]


def arc_stroke(arc: Arc, path: str) -> Markup:
    dashes = DASHES.get(arc.tone, "5 3") if arc.dashed else None
    width = 0.7 + 1.2 * arc.probability + (arc.tone == "ink")
    return line(path, width, stroke_dasharray=dashes, opacity=0.55 + 0.45 * arc.probability)


def arc_shape(arc: Arc, start: float, end: float, y: float, rise: float, text: Any, clickable: bool) -> Markup:
    away, onward = 1 if rise > 0 else -1, 1 if end > start else -1
    bend, peak = onward * min(10 + abs(rise) / 4, abs(end - start) / 2), y + rise
    path = f"M{start:.1f} {y:.1f}Q{start:.1f} {peak:.1f} {start + bend:.1f} {peak:.1f}"
    path += f"H{end - bend:.1f}Q{end:.1f} {peak:.1f} {end:.1f} {y + 5 * away:.1f}"
    return tag(
        "g",
        arc_stroke(arc, path),
        tag("path", d=f"M{end:.1f} {y:.1f}l-3 {6 * away}h6z", fill="currentColor"),
        text,
        line(path, 9, stroke_opacity=0) if arc.tip else None,  # easier to point at
        tone=arc.tone,
        class_="av-arc",
        data_keys=f"d{arc.word} a{arc.word}-{arc.head}",
        data_light=f"a{arc.word}-{arc.head}" if arc.tip else None,
        data_tip=arc.tip or None,
        **{"data_do": "arc", "data_value": f"{arc.word} {arc.head}"} if clickable else {},
    )
