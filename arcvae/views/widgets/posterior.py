"""The arc posterior of one sentence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from arcvae.data.checks import tree_fault
from arcvae.data.tags import scored_part
from arcvae.parsing.parse import Parse, require_arc, trees_of
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import Arc, Posterior, against_gold, draw_arcs, level_counts, strip_for, tree_arcs
from arcvae.views.draw.heat_map import draw_heat_map, side_for
from arcvae.views.draw.markup import SHEET, Drawing, above, isolated, paragraph, precise_percent, tag
from arcvae.views.draw.tree_figure import TreeFigure, arc_key
from arcvae.views.pictures import FORMATS, TREE_FORMATS, Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import one_of, within

POSTERIORS = {
    "encoder": ("Word alone", "q, as in training: each word chooses its head alone, so the arcs need not make a tree."),
    "tree": ("Whole tree", "Each arc’s probability over all the trees that the parser could give."),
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
SEARCHED_AT_ONCE = 32  # sentences
TALLEST = 390


class ArcPosterior(SentenceView):
    """Arcs by probability and a heat map, for a typed sentence or one of `sentences`. Clicks pin and forbid arcs.

    `parse` obeys the pins. `shown` is the tree that is drawn.
    """

    _posterior = "tree"
    _tool = "pin"
    _show = "arcs"
    _wants_gold = True

    @property
    def shown(self) -> Parse:
        return self._distribution()[1]

    @cached_property
    def _scored(self) -> Callable[[str], str]:
        """As for the scorer, all the gold trees together decide what counts of a relation."""
        return scored_part(self._sentences)

    def _sentence_changed(self) -> None:
        self._free = self.parse
        self._constrain({}, frozenset())
        self._has_gold = self._given.has_heads and not tree_fault(self._given)
        # The words are placed once, for these arcs, and then stand still.
        self._first_arcs = Posterior(self.parse.words, self.parse.marginals, self.parse).arcs()
        if self._has_gold:
            self._first_arcs = against_gold(self._first_arcs, self.parse, self._given, self._scored)

    def _constrain(self, pinned: Mapping[int, int], forbidden: frozenset[tuple[int, int]]) -> None:
        self.parse = self._free.pin(pinned, forbid=forbidden) if pinned or forbidden else self._free
        self._selected = 0  # the word that waits for a head, if any
        self._rewind("best")

    def _rewind(self, kind: str) -> None:
        self._kind = kind
        self._trees: list[Parse] = []  # found as they are asked for
        if kind == "best" and not self._parser.settings.minimum_risk:
            self._trees.append(self.parse)
        self._count = STEPS
        self._go_to(0)

    def _go_to(self, rank: int) -> None:
        if rank >= len(self._trees) and self._kind == "samples":
            self._trees += self.parse.sample(rank + 1 - len(self._trees))
        elif rank >= len(self._trees):
            self._trees = self.parse.k_best(rank + 1)
        if rank >= len(self._trees):  # a short sentence has no more
            self._count = len(self._trees)
        self._rank = min(rank, self._count - 1)

    def _set_posterior(self, name: str) -> None:
        if name == "evidence" and self.parse.encoding.evidence is None:
            raise ArcvaeError("this model has no decoder that generates each word from its head")
        self._posterior = one_of("posterior", name, POSTERIORS)
        self._rewind("best")

    def _set_trees(self, kind: str) -> None:
        self._rewind(one_of("trees", kind, TREES))
        self._posterior = "tree"

    def _set_rank(self, rank: Any) -> None:
        """From 0."""
        self._go_to(int(within("rank", rank, 0, STEPS - 1)))
        self._posterior = "tree"

    def _set_gold(self, shown: Any) -> None:
        self._wants_gold = shown in (True, "True")

    def _set_next_error(self, _: Any) -> None:
        """Goes on to the next sentence in which the parser has a wrong head or relation."""
        later = [index for index in self._fitting if index > self._index and self._sentences[index].has_heads]
        for start in range(0, len(later), SEARCHED_AT_ONCE):
            numbers = later[start : start + SEARCHED_AT_ONCE]
            trees = [self._sentences[number] for number in numbers]
            for number, gold, parse in zip(numbers, trees, self._parser.parse(trees), strict=True):
                if any(arc.tone != "blue" for arc in against_gold(tree_arcs(parse), parse, gold, self._scored)):
                    self._set_sentence(number)
                    self._wants_gold = True
                    return
        raise ArcvaeError("no later sentence has an error")

    def _set_tool(self, name: str) -> None:
        self._tool = one_of("tool", name, TOOLS)

    def _set_show(self, name: str) -> None:
        self._show = one_of("show", name, SHOWS)

    def _set_word(self, value: Any) -> None:
        """A first word is the dependent, and a second its head."""
        word = int(within("word", value, 0, len(self.parse)))
        first = self._selected
        self._selected = 0 if first else word
        if first and first != word:
            self._set_arc((first, word))

    def _set_arc(self, arc: Any) -> None:
        """Pins or forbids (word, head), or frees it if it is either."""
        require_arc(arc, len(self.parse))
        word, head = map(int, arc)
        pinned = dict(self.parse.pinned)
        forbidden = self.parse.forbidden
        if pinned.get(word) == head:
            del pinned[word]
        elif (word, head) in forbidden or self._tool == "forbid":
            forbidden ^= {(word, head)}
        else:
            pinned[word] = head
        self._constrain(pinned, forbidden)

    def _set_clear(self, _: Any) -> None:
        self._constrain({}, frozenset())

    def _distribution(self) -> tuple[np.ndarray, Parse]:
        """The probabilities to draw, and the tree that goes above the words."""
        parse, encoding = self.parse, self.parse.encoding
        if self._posterior == "tree":
            tree = self._trees[self._rank]
            return parse.marginals, parse if tree.heads == parse.heads else tree
        if self._posterior == "evidence" and encoding.evidence is not None:
            weighed = trees_of(parse, encoding.scores + encoding.evidence)
            chances = weighed.marginals[0, 1:].numpy()
            heads = weighed.safest[0, 1:].tolist()
        else:
            chances = trees_of(parse, encoding.scores).scores[0, 1:].softmax(-1).numpy()
            heads = chances.argmax(1).tolist()
        relations = encoding.likely_relations(np.array(heads)[:, None])
        return chances, replace(parse, heads=heads, labels=[relation for relation, _ in relations.values()])

    @property
    def _shows_gold(self) -> bool:
        return self._wants_gold and self._has_gold

    def _current(self) -> tuple[Posterior, list[Arc], str]:
        """What to draw, and what to say of it."""
        chances, tree = self._distribution()
        posterior = Posterior(tree.words, chances, tree)
        arcs = posterior.arcs()
        is_constrained = self.parse is not self._free
        if self._posterior == "tree":
            name = "Sample" if self._kind == "samples" else "Tree"
            among = "whole trees that obey the pins" if is_constrained else "whole trees"
            status = f"{name} {self._rank + 1} has probability {precise_percent(tree.probability)} among {among}."
        else:
            name, meaning = POSTERIORS[self._posterior]
            status = f"{name}, obeying the pins. {meaning}" if is_constrained else f"{name}. {meaning}"
        if self._shows_gold:
            arcs = against_gold(arcs, tree, self._given, self._scored)
            tones = [arc.tone for arc in arcs]
            status += f" Wrong heads: {tones.count('red')}. Wrong relations: {tones.count('purple')}."
        if tree.forbidden:
            status += f" Forbidden arcs: {len(tree.forbidden)}."
        return posterior, arcs, status

    def _table(self, posterior: Posterior, width: float, height: float) -> Drawing:
        gold = self._given.heads if self._shows_gold else []
        return draw_heat_map(posterior, posterior.heads, gold, self.parse.forbidden, width, height)

    def _tree(self, posterior: Posterior, arcs: list[Arc]) -> Drawing:
        up, down = level_counts(self._first_arcs)
        tree = draw_arcs(
            strip_for(self.parse.words, self._first_arcs, self.parse.tags, self._width, TALLEST - 30),
            arcs,
            self.parse.tags,
            tips=posterior.word_tips(),
            marked=[self._selected] if self._selected else [],
            clickable=("word", "arc"),
            levels=(up + 2, down + 2),
            height=TALLEST,
        )
        others = ["red", "purple", "green"] if self._shows_gold else ["muted"]
        return above(tree, arc_key(["blue", "ink", *others], self._width))

    def _file_stem(self) -> str:
        return f"{self._show}-{POSTERIORS[self._posterior][0].lower().replace(' ', '-')}"

    def _picture(self) -> Picture:
        posterior, arcs, status = self._current()
        if self._show == "table":
            side = max(SHEET, side_for(len(self.parse)))
            return Picture(above(paragraph(status, side, "ink"), self._table(posterior, side, side)))
        figure = TreeFigure(self.parse.words, arcs, self.parse.tags, status)
        return Picture(figure.for_page(), figure)

    def _page(self) -> Iterator[Any]:
        posterior, arcs, status = self._current()
        gold = controls.button(
            "Gold", "gold", "Mark what differs from the gold tree.", not self._wants_gold, down=self._wants_gold
        )
        next_error = controls.button("Next error", "next_error", "Go to the next sentence with a wrong arc.")
        yield self._sentence_controls(
            self._has_gold and gold,
            self._has_gold and len(self._sentences) > 1 and next_error,
            controls.choice("", "show", SHOWS, self._show),
            controls.save_menu(FORMATS if self._show == "table" else TREE_FORMATS),
        )
        lacking = ["evidence"] if self.parse.encoding.evidence is None else []
        yield controls.row(
            controls.choice("Judge by", "posterior", POSTERIORS, self._posterior, lacking),
            controls.choice("Trees", "trees", TREES, self._posterior == "tree" and self._kind),
            controls.stepper("rank", range(self._count), self._rank, "tree", tag("output", str(self._rank + 1))),
            controls.choice("", "tool", TOOLS, self._tool),
            controls.button(
                "Reset", "clear", "Free all pinned and forbidden arcs.", enabled=self.parse is not self._free
            ),
        )
        if self._show == "table":
            advice = f"Click a cell to {self._tool} that arc, and again to free it."
            drawing = self._table(posterior, self._width, TALLEST + 30)
        else:
            advice = f"To {self._tool} an arc, click it, or click a word and then its head. Click it again to free it."
            drawing = self._tree(posterior, arcs)
            if self._selected:
                advice = f"Now click the head to {self._tool} for “{isolated(self.parse.words[self._selected - 1])}”."
        yield self._hint(advice), controls.panel(drawing), controls.group("footer", status)


arc_posterior = ArcPosterior
