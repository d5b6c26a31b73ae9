"""A parsed sentence, and the distribution over trees behind it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.data.sentence import Sentence
from arcvae.parsing.completion import with_own_tree
from arcvae.parsing.encoding import Encoding
from arcvae.runtime.errors import ArcvaeError
from arcvae.trees.distribution import TreeDistribution

Columns = Mapping[str, Sequence[str]]  # by a column's name, each word's cell
Finish = Callable[[Sequence["Parse"]], None]


@dataclass
class Parse(Sentence):
    """A sentence with its predicted tree. Words count from 1. Probabilities are computed when first asked for."""

    tag_source: str = field(kw_only=True, repr=False, compare=False)  # "given", "predicted" or "unused"
    pinned: Mapping[int, int] = field(default_factory=dict, kw_only=True, repr=False, compare=False)
    forbidden: frozenset[tuple[int, int]] = field(default=frozenset(), kw_only=True, repr=False, compare=False)
    encoding: Encoding = field(kw_only=True, repr=False, compare=False)
    # The input, with the tags to keep. Each tree's CoNLL-U lines are made anew from its lines and from `columns`.
    given: Sentence = field(kw_only=True, repr=False, compare=False)
    columns: Columns = field(default_factory=dict, kw_only=True, repr=False, compare=False)
    kept_labels: Mapping[int, str] = field(default_factory=dict, kw_only=True, repr=False, compare=False)
    # What the parser does to each new tree of this sentence, and whether that may change this tree's heads.
    finish: Finish = field(kw_only=True, repr=False, compare=False)
    may_move: bool = field(default=True, kw_only=True, repr=False, compare=False)

    @cached_property
    def marginals(self) -> np.ndarray:
        """[words, words + 1]: the probability of each head of each word, over all trees that obey the pins."""
        return self._trees.marginals[0, 1:].float().numpy()

    @property
    def confidence(self) -> list[float]:
        """The marginal probability of each word's arc."""
        return [float(row[head]) for row, head in zip(self.marginals, self.heads, strict=True)]

    @property
    def probability(self) -> float:
        """Of this whole tree, among those that obey the pins."""
        return self._trees.probability(torch.tensor([[0, *self.heads]])).item()

    @property
    def q(self) -> np.ndarray:
        """[words, words + 1]: the network's softmax over each word's heads. No tree, pin or calibration shapes it."""
        return torch.from_numpy(self.encoding.scores[1:]).softmax(-1).numpy()

    @property
    def decoder_probabilities(self) -> np.ndarray | None:
        """[words, words + 1]: the probability that each head generates each word, or None without such a decoder."""
        return None if self.encoding.evidence is None else np.exp(self.encoding.evidence[1:])

    @property
    def label_probabilities(self) -> list[float]:
        """Of each word's relation, given its head. They are not calibrated."""
        found = self.encoding.likely_relations(np.array(self.heads)[:, None])
        return [chance for _, chance in found.values()]

    @property
    def z(self) -> np.ndarray | None:
        """[words, size]: the latent means, or None if the method has none."""
        return None if self.encoding.z is None else self.encoding.z[1:]

    def pin(self, heads: Mapping[int, int] | None = None, *, forbid: Iterable[tuple[int, int]] = ()) -> "Parse":
        """The parse in which each word of `heads` has that head, and no (word, head) of `forbid` is an arc.

        Earlier pins stay. If no projective tree obeys them all, arcs may cross, whatever the parser's setting.
        """
        pins = dict(heads or {})
        bans = list(forbid.items() if isinstance(forbid, Mapping) else forbid)
        for arc in [*pins.items(), *bans]:
            require_arc(arc, len(self))
        # A relation that was kept together with its head says nothing of another head.
        moved = {word for word, head in pins.items() if self.pinned.get(word, head) != head}
        pinned = replace(
            self,
            pinned={**self.pinned, **pins},
            forbidden=self.forbidden | {(word, head) for word, head in bans},
            kept_labels={word: label for word, label in self.kept_labels.items() if word not in moved},
        )
        parse = best_parse(pinned)
        self.finish([parse])
        return parse

    def k_best(self, k: int) -> list["Parse"]:
        """The k likeliest trees, likeliest first; fewer if there are no more. The rules move no head in them."""
        return self._with_trees(self._trees.k_best(_count(k)))

    def sample(self, count: int, seed: int | None = None) -> list["Parse"]:
        """Independent draws from the distribution over trees. The rules move no head in them."""
        generator = None if seed is None else torch.Generator().manual_seed(int(seed))
        return self._with_trees(self._trees.sample(_count(count), generator))

    def to_svg(self) -> str:
        """The tree, with the other likely arcs below the words."""
        return self._drawing().svg()

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_html_(self) -> str:
        return self._drawing().html()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_trees"}

    def _drawing(self) -> Any:
        from arcvae.views.draw.arcs import draw_parse  # the one import that points up

        return draw_parse(self)

    @cached_property
    def _trees(self) -> TreeDistribution:
        scores = torch.from_numpy(self.encoding.decoding_scores).double()
        return trees_of(self, self.encoding.decoding.calibrated(scores, self.tag_source))

    def _with_trees(self, trees: Tensor) -> list["Parse"]:
        """The same sentence and pins under other trees, given as [tree, position]."""
        parses = [_with_heads(self, heads, may_move=False) for heads in trees[:, 1:].tolist()]
        for parse in parses:
            self.finish([parse])
            parse._trees = self._trees
        return parses


def as_decoded(encoding: Encoding, given: Sentence, finish: Finish) -> Parse:
    decoded = encoding.sentence
    if not (encoding.method.settings.tags and any(decoded.tags)):
        tag_source = "unused"
    elif decoded.tags == encoding.given_tags:
        tag_source = "given"
    else:
        tag_source = "predicted"
    return Parse(
        list(decoded.words),
        list(decoded.tags),
        list(decoded.heads),
        list(decoded.labels),
        source=given.source,
        tag_source=tag_source,
        encoding=encoding,
        given=given,
        finish=finish,
    )


def best_parse(parse: Parse) -> Parse:
    """The best tree under the parse's pins, before any step has changed it."""
    trees = trees_of(parse, parse.encoding.decoding_scores)  # calibration moves no tree
    return _with_heads(parse, parse.encoding.decoding.choose(trees)[0, 1:].tolist(), may_move=True)


def _with_heads(parse: Parse, heads: list[Any], may_move: bool) -> Parse:
    encoding = parse.encoding
    labels: list[str | None] = []
    for word, head in enumerate(heads, 1):
        labels.append(parse.kept_labels.get(word) or encoding.best_label(word, head))
    return replace(
        parse,
        words=list(parse.words),
        tags=list(encoding.sentence.tags),
        heads=heads,
        labels=labels,
        source=parse.given.source,
        may_move=may_move,
        encoding=encoding.changed(chosen=Sentence(parse.words, [], list(heads), list(labels))),
    )


def finish(parses: Sequence[Parse], steps: Iterable[Finish]) -> None:
    """What follows the choice of each tree."""
    for step in steps:
        step(parses)
    for parse in parses:
        parse.source = with_own_tree(parse, parse.given, is_draft=len(parse.pinned) < len(parse))
        # Tags that the model could not use come back only now, so no step judges them.
        if parse.tags != parse.given.tags:
            parse.tags = [own or guess for own, guess in zip(parse.given.tags, parse.tags, strict=True)]


def trees_of(parse: Parse, scores: Tensor | np.ndarray) -> TreeDistribution:
    """Under any scores for its arcs: the parser's kind of tree that obey its pins, unless those need crossing arcs."""
    trees = parse.encoding.decoding.trees(torch.as_tensor(scores)[None].double(), torch.tensor([len(parse)]))
    if not (parse.pinned or parse.forbidden):
        return trees
    allowed = np.ones(scores.shape, bool)
    for word, head in parse.pinned.items():
        allowed[word] = False
        allowed[word, head] = True
    for arc in parse.forbidden:
        allowed[arc] = False
    trees = trees.only(torch.from_numpy(allowed))
    for candidate in (trees, replace(trees, projective=False)):
        if candidate.score(candidate.best).isfinite():
            return candidate
    raise ArcvaeError("no tree obeys these pins: they make a cycle or a second root, or leave a word no head")


def require_arc(arc: Any, words: int) -> None:
    is_pair = isinstance(arc, tuple | list) and len(arc) == 2 and all(isinstance(end, Integral) for end in arc)
    if not (is_pair and 1 <= arc[0] <= words and 0 <= arc[1] <= words and arc[0] != arc[1]):
        raise ArcvaeError(f"{arc!r} is no arc here: give a word from 1 to {words}, and another or 0 as its head")


def _count(number: Any) -> int:
    if not isinstance(number, Integral) or int(number) < 0:
        raise ArcvaeError(f"the number of trees must be a whole number from 0 up, not {number!r}")
    return int(number)
