"""The arc posterior of one sentence."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from arcvae.data.checks import tree_fault
from arcvae.parsing.parse import Parse, require_arc, trees_of
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw import arcs as drawn
from arcvae.views.draw.charts import legend
from arcvae.views.draw.heat_map import draw_heat_map
from arcvae.views.draw.markup import Drawing, above, isolated, percent
from arcvae.views.widgets import plain_controls as controls
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import Model, one_of, within

POSTERIORS = {"encoder": "Encoder", "tree": "Tree", "evidence": "With decoder"}
EXPLANATIONS = {
    "encoder": "q, as in training: each word chooses its head alone, so the arcs need not make a tree.",
    "tree": "Each arc's probability over all trees, calibrated on development data.",
    "evidence": "Over all trees, with each arc also weighed by how well its head generates its word.",
}
TREES = {"best": "Likeliest", "samples": "Samples"}
TOOLS = {"pin": "Pins", "forbid": "Forbids"}
STEPS = 20  # trees to step through


def arc_posterior(model: Model = "english", sentences: Any = None) -> "ArcPosterior":
    """Arcs by probability and a heat map, for a typed sentence or one of `sentences`. Clicks pin and forbid arcs."""
    return ArcPosterior(model, sentences)


class ArcPosterior(SentenceView):
    """`parse` obeys the pins. `shown` is the tree that has been stepped to."""

    def __init__(self, model: Model, sentences: Any) -> None:
        self._posterior, self._tool, self._overlay = "tree", "pin", True
        super().__init__(model, sentences)
        self._has_decoder = self.parse.encoding.evidence is not None
        self._redraw()

    @property
    def shown(self) -> Parse:
        if self._trees:
            return self._trees[self._rank]
        return self.parse.k_best(1)[0] if self._parser.settings.minimum_risk else self.parse

    def _sentence_changed(self) -> None:
        self._free = self.parse
        self._constrain({}, frozenset())

    def _constrain(self, pinned: Mapping[int, int], forbidden: frozenset[tuple[int, int]]) -> None:
        self.parse = self._free.pin(pinned, forbid=forbidden) if pinned or forbidden else self._free
        self._kind, self._rank = "best", 0
        self._trees: list[Parse] = []  # found when first asked for
        self._selected: int | None = None

    def _set_posterior(self, name: str) -> None:
        if name == "evidence" and not self._has_decoder:
            raise ArcvaeError("this model has no decoder that generates each word from its head")
        self._posterior, self._kind, self._rank, self._trees = one_of("posterior", name, POSTERIORS), "best", 0, []

    def _set_trees(self, kind: str) -> None:
        self._posterior, self._kind, self._rank = "tree", one_of("trees", kind, TREES), 0
        self._trees = self.parse.k_best(STEPS) if kind == "best" else self.parse.sample(STEPS)

    def _set_rank(self, rank: Any) -> None:
        """From 0."""
        if not self._trees:
            self._set_trees(self._kind)
        self._rank = min(int(within("rank", rank, 0, STEPS - 1)), len(self._trees) - 1)

    def _set_gold(self, shown: Any) -> None:
        self._overlay = shown in (True, "True")

    def _set_tool(self, name: str) -> None:
        self._tool = one_of("tool", name, TOOLS)

    def _set_word(self, value: Any) -> None:
        """A first word is the dependent, and a second its head."""
        first, word = self._selected, int(within("word", value, 0, len(self.parse)))
        self._selected = word if first is None and word else None
        if first is not None and first != word:
            self._set_arc((first, word))

    def _set_arc(self, value: Any) -> None:
        """Pins or forbids (word, head), or frees it if it is either."""
        arc = [int(end) if end.isdigit() else end for end in value.split()] if isinstance(value, str) else value
        require_arc(arc, len(self.parse))
        word, head = map(int, arc)
        pinned, forbidden = dict(self.parse.pinned), self.parse.forbidden
        if pinned.get(word) == head:
            del pinned[word]
        elif (word, head) in forbidden or self._tool == "forbid":
            forbidden ^= {(word, head)}
        else:
            pinned[word] = head
        self._constrain(pinned, forbidden)

    def _set_clear(self, _: Any) -> None:
        self._constrain({}, frozenset())

    def _distribution(self) -> tuple[np.ndarray, list[Any]]:
        """The probabilities to draw, and the heads that go above the words."""
        encoding = self.parse.encoding
        if self._posterior == "encoder":
            q = trees_of(self.parse, encoding.scores).scores[0, 1:].softmax(-1).numpy()
            return q, q.argmax(1).tolist()
        if self._posterior == "tree" or encoding.evidence is None:
            return self.parse.marginals, self.shown.heads
        weighed = trees_of(self.parse, encoding.scores + encoding.evidence)
        return weighed.marginals[0, 1:].numpy(), weighed.safest[0, 1:].tolist()

    @property
    def _has_gold(self) -> bool:
        return self._given.has_heads and not tree_fault(self._given)

    def _drawings(self) -> tuple[Drawing, Drawing, Drawing, str]:
        """The arcs, their legend, the heat map and a line of status."""
        parse, (probabilities, heads) = self.parse, self._distribution()
        relations = parse.encoding.likely_relations(drawn.candidates(probabilities, heads))
        arcs = drawn.posterior_arcs(parse.words, heads, probabilities, relations, parse.pinned)
        key, status = {"chosen arc": "blue", "other likely arc": "orange"}, EXPLANATIONS[self._posterior]
        if self._posterior == "tree":
            ranked = f"Tree {self._rank + 1}" if self._rank else "This tree"
            name = f"Sample {self._rank + 1}" if self._kind == "samples" else ranked
            status += f" {name} has probability {_precisely(self.shown.probability)}."
        gold = self._given.heads if self._overlay and self._has_gold else []
        if gold:
            wrong = {word: head for word, head in enumerate(gold, 1) if head not in (None, heads[word - 1])}
            arcs = self._against_gold(arcs, wrong, probabilities)
            key |= {"wrong head, marked ✗": "red", "gold arc that it missed": "green"}
            status += f" Wrong heads: {len(wrong)} of {sum(head is not None for head in gold)}."
        tips, marked = drawn.word_tips(parse.words, probabilities, relations), [self._selected or -1]
        picture = drawn.draw_arcs(parse.words, arcs, parse.tags, tips=tips, marked=marked, clickable=True)
        marks: Any = {"heads": heads, "gold": gold, "forbidden": parse.forbidden}
        heat_map = draw_heat_map(parse.words, probabilities, relations, clickable=True, **marks)
        return picture, legend(key, 300), heat_map, status

    def _against_gold(self, arcs: list[drawn.Arc], wrong: Mapping[int, Any], chances: np.ndarray) -> list[drawn.Arc]:
        kept = [
            replace(arc, tone="red", text=f"✗ {arc.text}") if arc.word in wrong and not arc.below else arc
            for arc in arcs
            if wrong.get(arc.word) != arc.head
        ]
        for word, head in wrong.items():
            text = f"{self._given.labels[word - 1] or ''} {percent(chances[word - 1, head])}"
            tip = drawn.arc_tip(self.parse.words, word, head, chances[word - 1, head], {}) + "\tgold"
            kept.append(drawn.Arc(word, head, text, tone="green", below=True, dashed=True, tip=tip))
        return kept

    def _figure(self, width: float) -> Drawing:
        return above(*self._drawings()[:3])

    def _page(self) -> Iterator[Any]:
        parse, (arcs, key, heat_map, status) = self.parse, self._drawings()
        last, lacking = (len(self._trees) or STEPS) - 1, [] if self._has_decoder else ["evidence"]
        yield [
            self._sentence_controls(),
            controls.row(
                controls.choice("Posterior", "posterior", POSTERIORS, self._posterior, lacking),
                controls.choice("Trees", "trees", TREES, self._posterior == "tree" and self._kind),
                controls.slider("Step", "rank", self._rank, (0, last, 1), f"{self._rank + 1} of {last + 1}"),
            ),
            controls.row(
                controls.choice("A click", "tool", TOOLS, self._tool),
                controls.button("Free all arcs", "clear", enabled=bool(parse.pinned or parse.forbidden)),
                self._has_gold
                and controls.button("Gold tree", "gold", not self._overlay, aria_pressed=str(self._overlay).lower()),
            ),
        ]
        yield controls.panel(arcs)
        advice = f"To {self._tool} an arc, click it, its cell, or a word and then its head. Click it again to free it."
        if self._selected:
            advice = f"Now choose the head to {self._tool} for {isolated(parse.words[self._selected - 1])}."
        yield controls.flow(
            controls.panel(heat_map), controls.aside(controls.panel(key), controls.note(status), controls.note(advice))
        )


def _precisely(probability: float) -> str:
    return f"{probability:.1%}" if probability >= 0.001 else f"{probability:.1e}"
