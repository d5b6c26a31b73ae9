"""A sentence with its tree above the words, and the arcs that the tree did not take below them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from markupsafe import Markup

from arcvae.data.sentence import Sentence
from arcvae.views.draw.markup import PAGE, SMALL, Drawing, haloed, isolated, line, percent, shape, tag
from arcvae.views.draw.strip import LONGEST, ROOT, Strip, leaning, upright

MAX_WORDS = 200  # marginals are cubic in the length, so longer sentences are drawn without them
FAINTEST = 0.05  # less likely rivals are left to the heat map
RIVALS = 6
CANDIDATES = 5
LEVEL = 22  # from one arc to the next
CLEARANCE = 22  # beyond the outermost arc, for its label


@dataclass(frozen=True)
class Arc:
    word: int
    head: int
    text: str = ""
    probability: float = 1.0
    tone: str = "blue"
    below: bool = False
    tip: str | None = None

    @property
    def span(self) -> tuple[int, int]:
        return min(self.word, self.head), max(self.word, self.head)

    def stroke(self, path: str) -> Markup:
        """Gold arcs are dotted, rivals dashed and pins heavy, so that they differ in grey too."""
        dashes = "1.5 3.5" if self.tone == "green" else "5 3"
        least = 1.7 if self.tone == "ink" else 0.7
        return line(
            path,
            least + 1.2 * self.probability,
            tone=self.tone,
            stroke_dasharray=self.below and dashes,
            opacity=0.55 + 0.45 * self.probability,
        )


class Posterior:
    """A tree among the `chances` of all arcs, which are [words, words + 1].

    The tree is a `Parse`. Without one, each word takes its likeliest head, and no arc has a relation.
    """

    def __init__(self, words: Sequence[str], chances: np.ndarray, tree: Any = None) -> None:
        self.words = words
        self.chances = chances
        self.candidates = np.argsort(-chances, kind="stable")[:, :CANDIDATES]
        self.heads = tree.heads if tree else self.candidates[:, 0].tolist()
        self.pinned = tree.pinned if tree else {}
        self.relations = tree.encoding.likely_relations(self.candidates) if tree else {}
        self.labels = tree.labels if tree else [""] * len(words)

    def arcs(self) -> list[Arc]:
        """The tree's arcs, and their likeliest rivals."""
        arcs, rivals = [], []
        for word, head in enumerate(self.heads, 1):
            arcs.append(self._arc(word, head, self.labels[word - 1], "ink" if word in self.pinned else "blue"))
            for other in self.candidates[word - 1].tolist():
                if other != head and self.chances[word - 1, other] >= FAINTEST:
                    rivals.append(self._arc(word, other, self.relations.get((word, other), [""])[0], "muted"))
        return arcs + sorted(rivals, key=lambda arc: -arc.probability)[:RIVALS]

    def arc_tip(self, word: int, head: int) -> str:
        chance = percent(self.chances[word - 1, head])
        return f"{arc_name(self.words, word, head)}\n{chance}\t{self._relation(word, head)}"

    def word_tips(self) -> dict[int, str]:
        """Each word's candidate heads and their relations, as lines of tab-separated cells."""
        names = [isolated(name) for name in (ROOT, *self.words)]
        tips = {}
        for word, chances in enumerate(self.chances, 1):
            tips[word] = f"Heads of {names[word]}"
            for head in self.candidates[word - 1].tolist():
                if chances[head] >= 0.005:
                    tips[word] += f"\n{percent(chances[head])}\t{names[head]}\t{self._relation(word, head)}"
        return tips

    def _relation(self, word: int, head: int) -> str:
        relation, sureness = self.relations.get((word, head), ("", 0))
        return relation and f"{relation} ({percent(sureness)})"

    def _arc(self, word: int, head: int, text: str, tone: str) -> Arc:
        chance = float(self.chances[word - 1, head])
        if tone == "ink":
            text += " •"
        elif chance < 1 - FAINTEST:
            text += f" {percent(chance)}"
        return Arc(word, head, text.strip(), chance, tone, tone == "muted", self.arc_tip(word, head))


def draw_parse(parse: Any) -> Drawing:
    """`Parse` imports this file, and so cannot be named here."""
    arcs = tree_arcs(parse) if len(parse) > MAX_WORDS else Posterior(parse.words, parse.marginals, parse).arcs()
    return draw_arcs(strip_for(parse.words, arcs, parse.tags), arcs, parse.tags)


def tree_arcs(sentence: Sentence) -> list[Arc]:
    """Without probabilities."""
    return [
        Arc(word, head, sentence.labels[word - 1] or "")
        for word, head in enumerate(sentence.heads, 1)
        if head is not None and 0 <= head <= len(sentence) and head != word
    ]


def against_gold(arcs: Sequence[Arc], tree: Sentence, gold: Sentence, scored: Callable[[str], str]) -> list[Arc]:
    """Wrong heads and wrong relations are marked, and the gold arcs that were missed take the rivals' place.

    `scored` gives the part of a relation that LAS compares.
    """
    gold_arcs = {arc.word: arc for arc in tree_arcs(gold)}
    marked = []
    for arc in arcs:
        if arc.below:
            continue
        right = gold_arcs.get(arc.word, replace(arc, text=""))
        ours = tree.labels[arc.word - 1]
        if right.head != arc.head:
            tip = f"{arc_name(gold.words, right.word, right.head)}\ngold\t{right.text}"
            marked += [as_wrong(arc), replace(right, tone="green", below=True, tip=tip)]
        elif ours and right.text and scored(ours) != scored(right.text):
            marked.append(replace(arc, tone="purple", text=f"{scored(ours)} ≠ {scored(right.text)}"))
        else:
            marked.append(arc)
    return marked


def as_wrong(arc: Arc) -> Arc:
    return replace(arc, tone="red", text=f"✗ {arc.text}".strip())


def arc_name(words: Sequence[str], word: int, head: int) -> str:
    return f"{isolated(words[head - 1] if head else ROOT)} → {isolated(words[word - 1])}"


def strip_for(
    words: Sequence[str], arcs: Sequence[Arc], tags: Sequence[str | None] = (), width: float = PAGE, height: float = inf
) -> Strip:
    """The words also lean if the arcs' labels would be too crowded in that `height`."""
    strip = upright(words, width, [name or "" for name in tags], [(*arc.span, arc.text) for arc in arcs])
    if strip and 15 * sum(level_counts(arcs)) + 2 * CLEARANCE + strip.depth(True) <= height:
        return strip
    return leaning(words, width, LONGEST if any(arc.text for arc in arcs) else 0)


def draw_arcs(
    strip: Strip,
    arcs: Sequence[Arc],
    tags: Sequence[str | None] = (),
    *,
    tips: Mapping[int, str] | None = None,
    marked: Collection[int] = (),
    clickable: Collection[str] = (),
    levels: Sequence[int] = (),
    height: float = inf,
) -> Drawing:
    """It has room for so many `levels` of arcs above and below, within `height`. Given those, the words stand still
    whatever the arcs. `clickable` may hold "word" and "arc".

    Where the words lean, all arcs are above them, and a tree's labels follow its words.
    """
    rooms = [LEVEL * count + CLEARANCE if count else 2.0 for count in levels or level_counts(arcs)]
    if strip.angle:
        groups = [arcs]
        rooms = [0.6 * sum(rooms), 2]
        notes = {arc.word: (arc.text, arc.tone) for arc in arcs if not arc.below}
    else:
        groups = sides(arcs)
        notes = {word: (name, "muted") for word, name in enumerate(tags, 1) if name}
    depth = strip.depth(bool(notes))
    squeeze = min((height - depth) / sum(rooms), 1)
    top, bottom = (room * squeeze for room in rooms)

    shapes = []
    for side, y, room, away in zip(groups, (top, top + depth), (top, bottom), (-1, 1), strict=False):
        room -= 10 if strip.angle else CLEARANCE
        shapes += arc_shapes(side, strip.xs, y, away * room, not strip.angle, "arc" in clickable)
    words = [
        strip.word(
            index,
            top,
            *notes.get(index, ()),
            tip=(tips or {}).get(index),
            action="word" if "word" in clickable else None,
            marked=index in marked,
        )
        for index in range(len(strip.names))
    ]
    # The arcs are one child however many they are, so that a focused word keeps its place in a redraw.
    body = [tag("g", shapes), words]
    return Drawing(strip.width, top + depth + bottom, body, f"Dependency arcs of: {' '.join(strip.names[1:])}")


def arc_shapes(
    arcs: Sequence[Arc], xs: Sequence[float], y: float, reach: float, labelled: bool = False, clickable: bool = False
) -> list[Markup]:
    """Arcs from the line `y`, as far as `reach` below it or, if that is negative, above."""
    levels = arc_levels(arcs)
    away = 1 if reach > 0 else -1
    step = min(LEVEL, abs(reach) / max(levels, default=1))
    ends = _ends(arcs, levels, xs)
    shapes = []
    for index in np.argsort(levels)[::-1]:  # the inner labels lie over the outer lines
        arc = arcs[index]
        start, end = ends[index, arc.head], ends[index, arc.word]
        rise = step * levels[index] + 4
        peak = y + away * rise
        bend = np.sign(end - start) * min(10 + rise / 4, abs(end - start) / 2)
        path = f"M{start:.1f} {y:.1f}Q{start:.1f} {peak:.1f} {start + bend:.1f} {peak:.1f}"
        path += f"H{end - bend:.1f}Q{end:.1f} {peak:.1f} {end:.1f} {y + 5 * away:.1f}"
        parts = [arc.stroke(path), shape(f"M{end:.1f} {y:.1f}l-3 {6 * away}h6z")]
        if arc.text and labelled and step >= SMALL:  # closer labels would overlap
            parts.append(haloed(arc.text, (start + end) / 2, peak + 4 + 9 * away, "middle"))
        key = f"a{arc.word}-{arc.head}"
        live: Any = {"data_do": "arc", "data_value": f"{arc.word} {arc.head}"} if clickable else {}
        if arc.tip:
            parts.append(line(path, 9, stroke_opacity=0))  # easier to point at
            live |= {"data_tip": arc.tip, "data_light": key}
        shapes.append(tag("g", parts, tone=arc.tone, class_="av-arc", data_keys=f"d{arc.word} {key}", **live))
    return shapes


def level_counts(arcs: Sequence[Arc]) -> list[int]:
    """How many arcs run over one another, above the words and below them."""
    return [max(arc_levels(side), default=0) for side in sides(arcs)]


def sides(arcs: Sequence[Arc]) -> list[Sequence[Arc]]:
    """Those above the words, and those below."""
    return [[arc for arc in arcs if arc.below == below] for below in (False, True)]


def arc_levels(arcs: Sequence[Arc]) -> list[int]:
    """An arc runs just outside every shorter one that it overlaps."""
    levels = [0] * len(arcs)
    reached: dict[int, int] = {}
    for index in np.argsort([abs(arc.word - arc.head) for arc in arcs], kind="stable"):
        gaps = range(*arcs[index].span)
        levels[index] = 1 + max(reached.get(gap, 0) for gap in gaps)
        reached |= dict.fromkeys(gaps, levels[index])
    return levels


def _ends(arcs: Sequence[Arc], levels: Sequence[int], xs: Sequence[float]) -> dict[Any, float]:
    """Where each (arc, word) meet. Arcs fan out, the outermost nearest to the middle, so nested ones do not cross."""
    meeting = defaultdict(list)
    for index, arc in enumerate(arcs):
        for word, other in ((arc.head, arc.word), (arc.word, arc.head)):
            side = 1 if xs[other] > xs[word] else -1
            meeting[word].append((side, -side * levels[index], index))
    spread = min(22, 0.6 * abs(xs[1] - xs[0]))
    return {
        (index, word): xs[word] + min(5, spread / len(found)) * (rank - (len(found) - 1) / 2)
        for word, found in meeting.items()
        for rank, (_, _, index) in enumerate(sorted(found))
    }
