"""The arc posterior of one sentence."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from arcvae.data.checks import tree_fault
from arcvae.parsing.parse import Parse, require_arc, trees_of
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw import arcs as drawn
from arcvae.views.draw.heat_map import draw_heat_map
from arcvae.views.draw.markup import Drawing, above, isolated, paragraph, percent, precise_percent, shortened
from arcvae.views.draw.strip import ROOT
from arcvae.views.draw.tree_figure import TreeFigure, arc_key
from arcvae.views.pictures import FORMATS, TREE_FORMATS, Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import Model, one_of, within

POSTERIORS = {
    "encoder": ("Word alone", "q, as in training: each word chooses its head alone, so the arcs need not make a tree."),
    "tree": ("Whole tree", "Each arc’s probability over all trees, calibrated on development data."),
    "evidence": ("With decoder", "Over all trees, with each arc also weighed by how well its head generates its word."),
}
TREES = {
    "best": ("Likeliest", "Step through the trees, from the likeliest down."),
    "samples": ("Random", "Step through trees drawn at random, each as often as it is likely."),
}
TOOLS = {
    "pin": ("Pin", "A clicked arc must be in the tree, and the rest of the tree adapts."),
    "forbid": ("Forbid", "A clicked arc may not be in the tree, and the parser finds the next best."),
}
SHOWS = {"arcs": ("Arcs", "The tree and its likeliest rivals."), "table": ("Table", "The probability of every arc.")}
STEPS = 20  # trees to step through
TALLEST = 390


def arc_posterior(model: Model = "english", sentences: Any = None) -> "ArcPosterior":
    """Arcs by probability and a heat map, for a typed sentence or one of `sentences`. Clicks pin and forbid arcs."""
    return ArcPosterior(model, sentences)


class ArcPosterior(SentenceView):
    """`parse` obeys the pins. `shown` is the tree that is drawn."""

    def __init__(self, model: Model, sentences: Any) -> None:
        self._posterior, self._tool, self._overlay, self._show_mode = "tree", "pin", True, "arcs"
        super().__init__(model, sentences)
        self._has_decoder = self.parse.encoding.evidence is not None
        self._redraw()

    @property
    def shown(self) -> Parse:
        if self._posterior != "tree":
            return self._with_heads(self._distribution()[1])
        if self._trees:
            return self._trees[self._rank]
        return self.parse.k_best(1)[0] if self._parser.settings.minimum_risk else self.parse

    def _with_heads(self, heads: list[Any]) -> Parse:
        relations = self.parse.encoding.likely_relations(np.array(heads)[:, None])
        return replace(self.parse, heads=heads, labels=[relations[arc][0] for arc in enumerate(heads, 1)])

    def _sentence_changed(self) -> None:
        self._free = self.parse
        self._constrain({}, frozenset())
        self._has_gold = self._given.has_heads and not tree_fault(self._given)
        # The words are placed once, for these arcs, and then stand still.
        self._first_arcs = self._arcs(self.parse, self.parse.marginals, self._has_gold)[0]

    def _constrain(self, pinned: Mapping[int, int], forbidden: frozenset[tuple[int, int]]) -> None:
        self.parse = self._free.pin(pinned, forbid=forbidden) if pinned or forbidden else self._free
        self._selected: int | None = None
        self._rewind("best")

    def _rewind(self, kind: str) -> None:
        self._kind, self._rank, self._count = kind, 0, STEPS
        self._trees: list[Parse] = []  # found as they are asked for

    def _set_posterior(self, name: str) -> None:
        if name == "evidence" and not self._has_decoder:
            raise ArcvaeError("this model has no decoder that generates each word from its head")
        self._posterior = one_of("posterior", name, POSTERIORS)
        self._rewind("best")

    def _set_trees(self, kind: str) -> None:
        self._rewind(one_of("trees", kind, TREES))
        self._set_rank(0)

    def _set_rank(self, rank: Any) -> None:
        """From 0."""
        wanted, self._posterior = int(within("rank", rank, 0, STEPS - 1)) + 1, "tree"
        if wanted > len(self._trees) and self._kind == "samples":
            self._trees += self.parse.sample(wanted - len(self._trees))
        elif wanted > len(self._trees):
            self._trees = self.parse.k_best(wanted)
        self._count = len(self._trees) if wanted > len(self._trees) else self._count
        self._rank = min(wanted, len(self._trees)) - 1

    def _set_gold(self, shown: Any) -> None:
        self._overlay = shown in (True, "True")

    def _set_tool(self, name: str) -> None:
        self._tool = one_of("tool", name, TOOLS)

    def _set_show(self, name: str) -> None:
        self._show_mode = one_of("show", name, SHOWS)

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

    def _arcs(self, tree: Parse, chances: np.ndarray, with_gold: bool) -> tuple[list[drawn.Arc], drawn.Relations]:
        relations = tree.encoding.likely_relations(drawn.candidates(chances, tree.heads))
        arcs = drawn.posterior_arcs(tree.words, tree.heads, chances, relations, tree.pinned)
        return drawn.against_gold(arcs, tree, self._given) if with_gold else arcs, relations

    def _current(self) -> tuple[Parse, np.ndarray, list[drawn.Arc], drawn.Relations]:
        chances, heads = self._distribution()
        tree = self._with_heads(heads)
        return tree, chances, *self._arcs(tree, chances, self._overlay and self._has_gold)

    def _status(self, arcs: list[drawn.Arc]) -> str:
        status = POSTERIORS[self._posterior][1]
        if self._posterior == "tree":
            ranked = f"Tree {self._rank + 1}" if self._rank else "This tree"
            name = f"Sample {self._rank + 1}" if self._kind == "samples" else ranked
            status = f"{name} has probability {precise_percent(self.shown.probability)}."
        if self._overlay and self._has_gold:
            tones = [arc.tone for arc in arcs]
            status += f" Wrong heads: {tones.count('red')}. Wrong relations: {tones.count('purple')}."
        return status + f" Forbidden arcs: {len(self.parse.forbidden)}." * bool(self.parse.forbidden)

    def _table(self, tree: Parse, chances: np.ndarray, relations: drawn.Relations, size: Any) -> Drawing:
        gold = self._given.heads if self._overlay and self._has_gold else []
        marks: Any = {"heads": tree.heads, "gold": gold, "forbidden": tree.forbidden, "size": size}
        return draw_heat_map(tree.words, chances, relations, clickable=True, **marks)

    def _picture(self, arcs: list[drawn.Arc], tips: Mapping[int, str]) -> Drawing:
        words, tags, first = self.parse.words, self.parse.tags, self._first_arcs
        strip = drawn.strip_for(words, first, tags, self._width, min(96, (self._width - 90) / len(words)), TALLEST - 30)
        up, down = (max(drawn.arc_levels([a for a in first if a.below == side]), default=0) for side in (False, True))
        levels = max(up + 2, 5), max(down + 1, 3)
        height = TALLEST if strip.angle else min(TALLEST, (drawn.LEVEL + 4) * sum(levels) + 76)
        options: Any = {"tips": tips, "marked": [self._selected], "min_levels": levels, "height": height}
        kinds = ["blue", "ink", *(["red", "purple", "green"] if self._overlay and self._has_gold else ["muted"])]
        key = arc_key(
            [drawn.Arc(0, 0, "", 0.5, tone, dashed=tone in ("muted", "green")) for tone in kinds], self._width
        )
        return above(drawn.draw_arcs(words, arcs, tags, clickable=True, strip=strip, **options), key, gap=2)

    def _figure(self, width: float) -> Drawing:
        tree, chances, arcs, relations = self._current()
        if self._show_mode == "table":
            return self._table(tree, chances, relations, (width, width))
        picture = TreeFigure(tree.words, arcs, tree.tags).for_page(width)
        return above(picture, paragraph(self._status(arcs), width, tone="muted"), gap=2)

    def _formats(self) -> Mapping[str, str]:
        return FORMATS if self._show_mode == "table" else TREE_FORMATS

    def _content(self, kind: str) -> bytes:
        if self._show_mode == "table":
            return super()._content(kind)
        figure = TreeFigure(self.parse.words, self._current()[2], self.parse.tags)
        return Picture(figure.for_page(), figure)._content(kind)

    def _candidates(self, word: int, chances: np.ndarray, relations: drawn.Relations) -> Iterator[Any]:
        names = [ROOT, *self.parse.words]
        for head in [head for head in np.argsort(-chances[word - 1], kind="stable").tolist() if head != word][:4]:
            text = (
                f"{isolated(shortened(names[head], 12))}: {relations[word, head][0]} {percent(chances[word - 1, head])}"
            )
            yield controls.button(text, "arc", f"{word} {head}", hint=TOOLS[self._tool][1])

    def _page(self) -> Iterator[Any]:
        (tree, chances, arcs, relations), lacking = self._current(), [] if self._has_decoder else ["evidence"]
        state: Any = {"aria_pressed": str(self._overlay).lower(), "hint": "Mark what differs from the gold tree."}
        gold = self._has_gold and controls.button("Gold", "gold", not self._overlay, **state)
        is_constrained = bool(tree.pinned or tree.forbidden)
        yield self._sentence_controls(gold, controls.choice("", "show", SHOWS, self._show_mode))
        yield controls.row(
            controls.choice("Judge by", "posterior", POSTERIORS, self._posterior, lacking),
            controls.choice("Trees", "trees", TREES, self._posterior == "tree" and self._kind),
            controls.stepper("rank", self._rank, self._count, "tree", controls.count(self._rank + 1)),
            controls.choice("", "tool", TOOLS, self._tool),
            controls.button("Reset", "clear", enabled=is_constrained, hint="Free all pinned and forbidden arcs."),
        )
        if self._show_mode == "table":
            yield self._hint(f"Click a cell to {self._tool} that arc, and again to free it. Framed cells are the tree.")
            yield controls.panel(self._table(tree, chances, relations, (self._width, TALLEST + 30)))
        else:
            advice = f"To {self._tool} an arc, click it, or click a word and then its head. Click it again to free it."
            chosen = self._selected and isolated(tree.words[self._selected - 1])
            yield self._hint(f"Now click the head to {self._tool} for “{chosen}”." if chosen else advice)
            yield controls.panel(self._picture(arcs, drawn.word_tips(tree.words, chances, relations)))
        likely = self._selected and list(self._candidates(self._selected, chances, relations))
        yield controls.footer(["Likely heads", likely] if likely else self._status(arcs))
