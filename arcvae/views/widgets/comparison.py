"""Two models on the same gold trees."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import universal
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.changes import BREAKDOWNS, changes
from arcvae.parsing.confidence import reliability
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import Arc, arc_levels, arc_name, draw_arcs, strip_for
from arcvae.views.draw.charts import Series, legend, line_chart, opposed_bars
from arcvae.views.draw.markup import Drawing, above, beside, shortened, tag
from arcvae.views.draw.tree_figure import draw_key
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, within

RELATIONS, LISTED = 7, 6
CONTROLS = dict(zip(BREAKDOWNS, ("relation", "length", "frequency"), strict=True))
BY = {
    "relation": ("Relation", "The relations in which most heads changed."),
    "arc length": ("Arc length", "By the distance from a word to its gold head."),
    "word frequency": ("Word frequency", "By how often the first parser’s trees had the word."),
}


def comparison(before: Model, after: Model, gold: Any, names: Sequence[str] | None = None) -> "Comparison":
    """Which heads `after` fixes and breaks among the trees `gold`, and how well each model knows when it is right."""
    return Comparison([as_parser(before), as_parser(after)], gold, names)


class Comparison(View):
    def __init__(self, parsers: Sequence[Parser], gold: Any, names: Sequence[str] | None) -> None:
        super().__init__()
        methods = [parser.record.get("method", "model") for parser in parsers]
        self._names = list(names or (methods if methods[0] != methods[1] else ["before", "after"]))
        if len(set(self._names)) != 2:
            raise ArcvaeError(f"names must be two different names, not {names!r}")
        self._gold, self._by = [] if gold is None else as_sentences(gold), "relation"
        if not any(sentence.has_heads for sentence in self._gold):
            raise ArcvaeError(
                "which gold trees should these parsers be scored on? Give gold a CoNLL-U file's sentences"
            )
        self._parses = [parser.parse(self._gold) for parser in parsers]
        self._scores = [evaluate(self._gold, parses) for parses in self._parses]
        self._calibrations = [reliability(self._gold, parses) for parses in self._parses]
        self._changes = changes(self._gold, self._parses[0], self._parses[1], parsers[0].model.vocabulary.words)
        self.set(all=None)

    def _set_all(self, _: Any) -> None:
        self._choose(None)

    def _set_relation(self, name: str) -> None:
        known = {universal(label) for sentence in self._gold for label in sentence.labels}
        self._choose(("relation", one_of("relation", name, sorted(known))))

    def _set_by(self, name: str) -> None:
        self._by = one_of("breakdown", name, BY)

    def _set_length(self, name: str) -> None:
        self._choose(("arc length", one_of("length", name, BREAKDOWNS["arc length"] or ())))

    def _set_frequency(self, name: str) -> None:
        self._choose(("word frequency", one_of("frequency", name, BREAKDOWNS["word frequency"] or ())))

    def _set_sentence(self, index: Any) -> None:
        self._sentence = int(within("sentence", index, 0, len(self._gold) - 1))

    def _set_page(self, number: Any) -> None:
        self._listed_page = int(within("page", number, 0, len(self._gold)))

    def _choose(self, group: tuple[str, str] | None) -> None:
        """Rank the sentences by the net change in that group's heads, the short ones first among equals."""
        net: Counter[int] = Counter()
        for change in self._changes:
            if group is None or change.groups[group[0]] == group[1]:
                net[change.sentence] += 1 if change.fixed else -1
        order = sorted(net, key=lambda index: (-abs(net[index]) / len(self._gold[index]) ** 0.5, index))
        self._ranked = [[(index, net[index]) for index in order if sign * net[index] > 0] for sign in (1, -1)]
        self._group, self._listed_page, self._by = group, 0, group[0] if group else self._by
        self._sentence = next((listed[0][0] for listed in self._ranked if listed), 0)

    def _breakdown(self, by: str) -> Drawing:
        counts = Counter((change.groups[by], change.fixed) for change in self._changes)
        chosen = self._group[1] if self._group and self._group[0] == by else None
        busiest = [name for name, _ in Counter(change.groups[by] for change in self._changes).most_common(RELATIONS)]
        names = BREAKDOWNS[by] or (busiest if chosen in (None, *busiest) else [*busiest[: RELATIONS - 1], chosen])
        rows = {str(name): (counts[str(name), False], counts[str(name), True]) for name in names}
        key = legend({"heads broken": "red", "heads fixed": "blue"}, 240)
        return above(key, opposed_bars(rows, CONTROLS[by], chosen), gap=2)

    def _calibration_chart(self) -> Drawing:
        series = [Series("perfect calibration", (0, 100), (0, 100), "muted", dashed=True)]
        key: dict[str, str] = {}
        for name, bins, tone in zip(self._names, self._calibrations, ("orange", "green"), strict=True):
            tips = [f"{name}\n{c:.0%}\tconfidence\n{a:.0%}\tright\n{n:,}\twords" for c, a, n in zip(*bins, strict=True)]
            series.append(Series(name, [*100 * bins.confidence], [*100 * bins.accuracy], tone, tips))
            key[f"{shortened(name, 14)}: off by {100 * bins.error:.1f}" + "\u200b" * len(key)] = tone
        chart = line_chart(series, "confidence, %", (0, 100), y_range=(0, 100), size=(180, 104))
        return above(chart, legend(key, 180), gap=0).titled("Right heads, %")

    def _trees(self, width: float, height: float | None = None) -> Drawing:
        """Both in one: the arcs that they share are faint, and the first parser's own are dashed."""
        gold, (first, second) = self._gold[self._sentence], (parses[self._sentence] for parses in self._parses)
        arcs = []
        for word, (truth, old, new) in enumerate(zip(gold.heads, first.heads, second.heads, strict=True), 1):
            for name, parse, head in [(self._names[1], second, new), (self._names[0], first, old)][: 1 + (old != new)]:
                is_wrong, is_first = truth not in (None, head), parse is first
                tone = "muted" if old == new else "red" if is_wrong else "blue"
                text = f"{'✗ ' * is_wrong}{parse.labels[word - 1]}"
                tip = f"{arc_name(gold.words, word, head or 0)}\n{'both' if old == new else name}\t{text}"
                arcs.append(Arc(word, head or 0, text, 0 if old == new else 1, tone, is_first, is_first, tip))
        strip = strip_for(gold.words, arcs, (), width, min(90, (width - 90) / len(gold)), height or inf)
        if strip.angle:  # the arcs need the room more than the relations do
            arcs = [replace(arc, text="") for arc in arcs]
            strip = strip_for(gold.words, arcs, (), width)
        up, down = (max(arc_levels([arc for arc in arcs if arc.below == side]), default=1) for side in (False, True))
        before, after = (shortened(name, 20) for name in self._names)
        samples = [Arc(0, 0, "both agree", 0, "muted"), Arc(0, 0, f"only {before}", tone="ink", dashed=True)]
        samples += [Arc(0, 0, f"only {after}", tone="ink"), Arc(0, 0, "right"), Arc(0, 0, "wrong", tone="red")]
        picture = draw_arcs(gold.words, arcs, strip=strip, height=height, min_levels=(up, down) if height else (0, 0))
        return above(picture, draw_key(samples, width), gap=0)

    def _summary(self) -> str:
        fixed = sum(change.fixed for change in self._changes)
        (first, second), (old, new) = self._names, (scores.uas for scores in self._scores)
        broken = len(self._changes) - fixed
        return f"From {first} to {second}: UAS {old:.2f} to {new:.2f}; {fixed:,} heads fixed and {broken:,} broken"

    def _figure(self, width: float) -> Drawing:
        charts = [
            self._breakdown(by).titled(f"By {by}")
            for by in (self._by, "arc length" if self._by == "relation" else "relation")
        ]
        return above(beside(*charts, self._calibration_chart()).titled(self._summary()), self._trees(width))

    def _list(self) -> Any:
        """Half of it for the sentences that gained most, and half for those that lost most."""
        each = LISTED // 2
        rows = {
            index: [shortened(" ".join(self._gold[index].words), 90), f"{net:+}".replace("-", "−")]
            for ranked in self._ranked
            for index, net in ranked[each * self._listed_page :][:each]
        }
        where = f" ({self._group[1]})" if self._group else ""
        title = f"{len(self._ranked[0]):,} sentences better, {len(self._ranked[1]):,} worse{where}"
        pages = -(-max(map(len, self._ranked)) // each)
        table = controls.table([title, "Heads"], "sentence", rows, self._sentence, "Show this sentence’s two trees.")
        return table, controls.row(controls.stepper("page", self._listed_page, pages, "sentences"))

    def _page(self) -> Iterator[Any]:
        everything = controls.button("All changes", "all", enabled=bool(self._group), hint="List every change again.")
        yield tag("h4", self._summary())
        yield controls.row(
            controls.choice("Count by", "by", BY, self._by), everything, controls.save_menu(self._formats())
        )
        yield self._hint("Click a bar to list only its sentences, and a sentence to see where the two trees differ.")
        calibration = "Of the arcs that get 80%, are 80% right? On the dashed line they are. “Off by” is in points."
        charts = controls.panel(self._breakdown(self._by)), controls.panel(self._calibration_chart(), calibration)
        yield controls.flow(charts[0], controls.aside(self._list()), charts[1], tight=True)
        yield controls.panel(self._trees(self._width, 280))
