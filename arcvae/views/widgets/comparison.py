"""Two models on the same gold trees."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from arcvae.data.coercion import as_sentences
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.changes import BREAKDOWNS, changes
from arcvae.parsing.confidence import reliability
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import Arc, draw_arcs
from arcvae.views.draw.charts import Series, legend, line_chart, opposed_bars
from arcvae.views.draw.markup import Drawing, above, beside, shortened, tag
from arcvae.views.widgets import plain_controls as controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, within

RELATIONS, LISTED = 10, 6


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
        self._gold = as_sentences(gold)
        self._parses = [parser.parse(self._gold) for parser in parsers]
        self._scores = [evaluate(self._gold, parses) for parses in self._parses]
        self._calibrations = [reliability(self._gold, parses) for parses in self._parses]
        self._changes = changes(self._gold, self._parses[0], self._parses[1], parsers[0].model.vocabulary.words)
        self.set(all=None)

    def _set_all(self, _: Any) -> None:
        self._choose(None)

    def _set_relation(self, name: str) -> None:
        self._choose(("relation", name))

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
        self._group, self._listed_page = group, 0
        self._sentence = next((listed[0][0] for listed in self._ranked if listed), 0)

    def _breakdowns(self) -> Iterator[Drawing]:
        for (breakdown, groups), action in zip(BREAKDOWNS.items(), ("relation", "length", "frequency"), strict=True):
            counts = Counter((change.groups[breakdown], change.fixed) for change in self._changes)
            busiest = Counter(change.groups[breakdown] for change in self._changes).most_common(RELATIONS)
            rows = {name: (counts[name, False], counts[name, True]) for name in groups or dict(busiest)}
            chosen = self._group[1] if self._group and self._group[0] == breakdown else None
            yield opposed_bars(rows, action, chosen).titled(f"By {breakdown}")

    def _calibration_chart(self) -> Drawing:
        series, key = [Series("perfect calibration", (0, 100), (0, 100), "muted", dashed=True)], {}
        for name, bins, tone in zip(self._names, self._calibrations, ("orange", "green"), strict=True):
            tips = [f"{name}\n{c:.0%}\tconfidence\n{a:.0%}\tright\n{n:,}\twords" for c, a, n in zip(*bins, strict=True)]
            series.append(Series(name, [*100 * bins.confidence], [*100 * bins.accuracy], tone, tips))
            key[f"{shortened(name, 20)}: off by {100 * bins.error:.1f}"] = tone
        chart = line_chart(series, "confidence, %", (0, 100), y_range=(0, 100), size=(240, 180))
        return above(chart, legend(key, 240), gap=0).titled("Right heads, %")

    def _trees(self) -> Iterator[Drawing]:
        gold, pair = self._gold[self._sentence], [parses[self._sentence] for parses in self._parses]
        for name, parse, other in zip(self._names, pair, pair[::-1], strict=True):
            arcs = []
            for word, (head, truth) in enumerate(zip(parse.heads, gold.heads, strict=True), 1):
                wrong, differs = truth not in (None, head), head != other.heads[word - 1]
                tone = "muted" if not differs else "red" if wrong else "blue"
                text = f"{'✗ ' * wrong}{parse.labels[word - 1]}"
                arcs.append(Arc(word, head or 0, text, 1 if differs else 0.4, tone))
            yield draw_arcs(gold.words, arcs).titled(shortened(name, 40))

    def _summary(self) -> str:
        fixed = sum(change.fixed for change in self._changes)
        (first, second), (old, new) = self._names, (scores.uas for scores in self._scores)
        broken = len(self._changes) - fixed
        return f"From {first} to {second}: UAS {old:.2f} to {new:.2f}; {fixed:,} heads fixed and {broken:,} broken"

    def _overview(self) -> list[Drawing]:
        relation, length, frequency = self._breakdowns()
        return [
            above(relation, legend({"broken": "red", "fixed": "blue"}, 200), gap=0),
            above(length, frequency, gap=0),
            self._calibration_chart(),
        ]

    def _figure(self, width: float) -> Drawing:
        return above(beside(*self._overview()).titled(self._summary()), *self._trees())

    def _list(self, title: str, ranked: Sequence[tuple[int, int]]) -> Any:
        buttons = [
            controls.button(
                [tag("b", f"{net:+}".replace("-", "−")), tag("bdi", shortened(" ".join(self._gold[index].words), 90))],
                "sentence",
                index,
                aria_pressed=str(index == self._sentence).lower(),
            )
            for index, net in ranked[LISTED * self._listed_page :][:LISTED]
        ]
        return tag("div", tag("h4", f"{title}: {len(ranked):,}"), buttons, class_="av-list")

    def _page(self) -> Iterator[Any]:
        page, where = self._listed_page, " ({}: {})".format(*self._group) if self._group else ""
        yield tag("h4", self._summary())
        yield controls.flow(*map(controls.panel, self._overview()))
        titles = f"Sentences improved{where}", f"Sentences made worse{where}"
        yield controls.flow(*map(self._list, titles, self._ranked))
        has_more = LISTED * (page + 1) < max(map(len, self._ranked))
        advice = "Click a bar to list only its changes. Colour marks where the trees differ, and ✗ a wrong head."
        yield controls.row(
            controls.button("‹", "page", page - 1, enabled=page > 0, aria_label="Earlier sentences"),
            controls.button("›", "page", page + 1, enabled=has_more, aria_label="Later sentences"),
            controls.button("All changes", "all", enabled=bool(self._group)),
            controls.note(advice),
        )
        yield controls.flow(*map(controls.panel, self._trees()))
