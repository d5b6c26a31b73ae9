"""Two models on the same gold trees."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from math import ceil, inf
from typing import Any

from arcvae.data.coercion import as_sentences
from arcvae.data.tags import scored_part
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.changes import BREAKDOWNS, Change, changes
from arcvae.parsing.confidence import reliability
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import Arc, arc_name, as_wrong, draw_arcs, strip_for, tree_arcs
from arcvae.views.draw.charts import Series, line_chart, opposed_bars
from arcvae.views.draw.markup import PAGE, SAMPLE, Drawing, above, beside, clipped, legend, swatch, tag
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, within

RELATIONS = 6  # that have a bar of their own
OTHERS = "all others"
LISTED = 6  # sentences on a page
CONTROLS = {"relation": "relation", "arc length": "length", "word frequency": "frequency"}
BY = {
    "relation": ("Relation", "By the word’s gold relation."),
    "arc length": ("Arc length", "By the distance from a word to its gold head."),
    "word frequency": ("Word frequency", "By how often the first parser’s trees had the word."),
}


class Comparison(View):
    """Which heads `after` fixes and breaks among the trees `gold`, and how well each model knows when it is right."""

    def __init__(self, before: Model, after: Model, gold: Any, names: Sequence[str] | None = None) -> None:
        super().__init__()
        parsers = as_parser(before), as_parser(after)
        methods = [parser.record.get("method", "model") for parser in parsers]
        self._names = names or (methods if methods[0] != methods[1] else ["before", "after"])
        if len(set(self._names)) != 2:
            raise ArcvaeError(f"names must be two different names, not {names!r}")
        self._gold = [] if gold is None else as_sentences(gold)
        if not any(sentence.has_heads for sentence in self._gold):
            raise ArcvaeError(
                "which gold trees should these parsers be scored on? Give gold a CoNLL-U file's sentences"
            )
        self._before, self._after = (parser.parse(self._gold) for parser in parsers)
        self._changes = changes(self._gold, self._before, self._after, parsers[0].vocabulary.words)
        relations = Counter(change.groups["relation"] for change in self._changes)
        self._commonest = [name for name, _ in relations.most_common(RELATIONS)]
        self._calibration = self._calibration_chart()
        old, new = (evaluate(self._gold, parses) for parses in (self._before, self._after))
        fixed = sum(change.fixed for change in self._changes)
        self._summary = (
            f"From {self._names[0]} to {self._names[1]}: UAS {old.uas:.2f} to {new.uas:.2f}; "
            f"{fixed:,} heads fixed and {len(self._changes) - fixed:,} broken"
        )
        if "gold" in (old.tags, new.tags):
            self._summary += ". Tags are gold"
        self.set(by="relation", all=None)

    def _set_by(self, name: str) -> None:
        self._by = one_of("breakdown", name, BY)

    def _set_all(self, _: Any) -> None:
        self._choose(self._by, None)

    def _set_relation(self, name: str) -> None:
        scored = scored_part(self._gold)
        known = {scored(label) for sentence in self._gold for label in sentence.labels}
        self._choose("relation", one_of("relation", name, [*sorted(known), OTHERS]))

    def _set_length(self, name: str) -> None:
        self._choose("arc length", one_of("length", name, BREAKDOWNS["arc length"] or ()))

    def _set_frequency(self, name: str) -> None:
        self._choose("word frequency", one_of("frequency", name, BREAKDOWNS["word frequency"] or ()))

    def _set_sentence(self, index: Any) -> None:
        self._sentence = int(within("sentence", index, 0, len(self._gold) - 1))

    def _set_page(self, number: Any) -> None:
        self._listed_page = int(within("page", number, 0, len(self._gold)))

    def _choose(self, by: str, group: str | None) -> None:
        """List every sentence with a change in that group: one that got better, one worse, one even, and so on."""
        counted = defaultdict(list)
        for change in self._changes:
            if group in (None, change.groups[by], self._bar_of(change, by)):
                counted[change.sentence].append(change)

        def clearness(index: int) -> tuple[float, int]:
            """A large net change in a short sentence is the easiest to see."""
            length = len(self._gold[index])
            return abs(_net(counted[index])) / length**0.5, -length

        order = sorted(counted, key=clearness, reverse=True)
        self._better = [index for index in order if _net(counted[index]) > 0]
        self._worse = [index for index in order if _net(counted[index]) < 0]
        self._even = [index for index in order if _net(counted[index]) == 0]
        turns = zip_longest(self._better, self._worse, self._even)
        self._listed = [index for turn in turns for index in turn if index is not None]
        self._counted = dict(counted)
        self._by = by
        self._group = {by: group} if group else {}
        self._listed_page = 0
        self._sentence = self._listed[0] if self._listed else 0

    def _bar_of(self, change: Change, by: str) -> str:
        is_rare = by == "relation" and change.groups[by] not in self._commonest
        return OTHERS if is_rare else change.groups[by]

    def _breakdown(self, by: str) -> Drawing:
        """The bars add up to all the heads that changed."""
        chosen = self._group.get(by)
        names = list(BREAKDOWNS[by] or self._commonest)
        if chosen and chosen not in (OTHERS, *names):
            names.append(chosen)
        counts: Counter[tuple[str, bool]] = Counter()
        for change in self._changes:
            counts[change.groups[by] if change.groups[by] in names else OTHERS, change.fixed] += 1
        if counts[OTHERS, False] or counts[OTHERS, True]:
            names.append(OTHERS)
        rows = {name: (counts[name, False], counts[name, True]) for name in names}
        key = legend([("heads broken", swatch("red")), ("heads fixed", swatch("blue"))], PAGE)
        return above(key, opposed_bars(rows, CONTROLS[by], chosen))

    def _calibration_chart(self) -> Drawing:
        series = [Series([(0, 0, ""), (100, 100, "")], "muted", 0.6, "4 4")]
        key = []
        for name, parses, tone in zip(self._names, (self._before, self._after), ("orange", "green"), strict=False):
            bins = reliability(self._gold, parses)
            points = [
                (100 * sure, 100 * right, f"{name}\n{sure:.0%}\tconfidence\n{right:.0%}\tright\n{count:,}\twords")
                for sure, right, count in zip(*bins, strict=True)
            ]
            series.append(Series(points, tone))
            key.append((f"{clipped(name, 80)}: off by {100 * bins.error:.1f}", swatch(tone)))
        return above(line_chart("Right heads, %", series, "confidence, %", 100, (), (180, 104)), legend(key, 180))

    def _trees(self, width: float, height: float = inf) -> Drawing:
        """Both in one: the arcs that they share are faint, and the first parser's own are dashed."""
        gold = self._gold[self._sentence]
        before, after = self._names
        arcs = []
        for old, new in zip(
            tree_arcs(self._before[self._sentence]), tree_arcs(self._after[self._sentence]), strict=True
        ):
            is_shared = old.head == new.head
            owned = {"both": new} if is_shared else {after: new, before: replace(old, below=True)}
            for owner, arc in owned.items():
                if gold.heads[arc.word - 1] not in (None, arc.head):
                    arc = as_wrong(arc)
                if is_shared:
                    arc = replace(arc, tone="muted", probability=0)
                arcs.append(replace(arc, tip=f"{arc_name(gold.words, arc.word, arc.head)}\n{owner}\t{arc.text}"))
            right = gold.heads[new.word - 1]
            if right is not None and right not in (old.head, new.head):
                label = gold.labels[new.word - 1] or ""
                tip = f"{arc_name(gold.words, new.word, right)}\ngold\t{label}"
                arcs.append(Arc(new.word, right, label, tone="green", below=True, tip=tip))
        if strip_for(gold.words, arcs, (), width, height).angle:  # the arcs need the room more than the relations do
            arcs = [replace(arc, text="") for arc in arcs]
        samples = [
            Arc(0, 0, "both agree", 0, "muted"),
            Arc(0, 0, f"only {before}", tone="ink", below=True),
            Arc(0, 0, f"only {after}", tone="ink"),
            Arc(0, 0, "right"),
            Arc(0, 0, "wrong", tone="red"),
            Arc(0, 0, "gold, if both miss it", tone="green", below=True),
        ]
        entries = [(arc.text, arc.stroke(SAMPLE)) for arc in samples]
        key = legend([*entries, ("counted word", swatch("sky", 0.3))], width)
        counted = [change.word for change in self._counted.get(self._sentence, [])]
        return above(draw_arcs(strip_for(gold.words, arcs, (), width), arcs, marked=counted, height=height), key)

    def _picture(self) -> Picture:
        other = "arc length" if self._by == "relation" else "relation"
        charts = [self._breakdown(by).titled(f"By {by}") for by in (self._by, other)]
        return Picture(above(beside(*charts, self._calibration).titled(self._summary), self._trees(PAGE)))

    def _list(self) -> Any:
        page = slice(LISTED * self._listed_page, LISTED * (self._listed_page + 1))
        rows = {}
        for index in self._listed[page]:
            counts = Counter(change.fixed for change in self._counted[index])
            rows[index] = [" ".join(self._gold[index].words), str(counts[True]), str(counts[False])]
        title = f"{len(self._better):,} better, {len(self._worse):,} worse, {len(self._even):,} even"
        for group in self._group.values():
            title += f" ({group})"
        pages = ceil(len(self._listed) / LISTED)
        titles = [title, "Fixed", "Broken"]
        table = controls.table(titles, "sentence", rows, self._sentence, "Show this sentence’s two trees.")
        return controls.group(
            "aside", table, controls.row(controls.stepper("page", range(pages), self._listed_page, "sentences"))
        )

    def _page(self) -> Iterator[Any]:
        everything = controls.button("All changes", "all", "List every change again.", enabled=bool(self._group))
        meaning = "Of the arcs that get 80%, are 80% right? On the dashed line they are. “Off by” is in points."
        yield tag("h4", self._summary)
        yield controls.row(controls.choice("Count by", "by", BY, self._by), everything, controls.save_menu())
        yield self._hint("Click a bar to list only its sentences, and a sentence to see where the two trees differ.")
        yield controls.group(
            "flow tight",
            controls.panel(self._breakdown(self._by)),
            self._list(),
            controls.panel(self._calibration, meaning),
        )
        yield controls.panel(self._trees(self._width, 280))


def _net(counted: Sequence[Change]) -> int:
    """Heads fixed, less heads broken."""
    return sum(1 if change.fixed else -1 for change in counted)


comparison = Comparison
