"""A parsed sentence, and the distribution over trees behind it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.data.sentence import Sentence
from arcvae.parsing.encoding import Encoding
from arcvae.runtime.errors import ArcvaeError
from arcvae.trees.distribution import TreeDistribution


@dataclass
class Parse(Sentence):
    """A sentence with its predicted tree. Words count from 1. Probabilities are computed when first asked for."""

    tag_source: str = field(kw_only=True, repr=False, compare=False)  # "given", "predicted" or "unused"
    pinned: Mapping[int, int] = field(default_factory=dict, kw_only=True, repr=False, compare=False)
    forbidden: frozenset[tuple[int, int]] = field(default=frozenset(), kw_only=True, repr=False, compare=False)
    encoding: Encoding = field(kw_only=True, repr=False, compare=False)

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
    def z(self) -> np.ndarray | None:
        """[words, size]: the latent means, or None if the method has none."""
        return None if self.encoding.z is None else self.encoding.z[1:]

    def pin(self, heads: Mapping[int, int] | None = None, *, forbid: Iterable[tuple[int, int]] = ()) -> "Parse":
        """The parse in which each word of `heads` has that head, and no (word, head) of `forbid` is an arc.

        Earlier pins stay. If no projective tree obeys them all, arcs may cross, whatever the parser's setting.
        """
        pins, bans = dict(heads or {}), list(forbid.items() if isinstance(forbid, Mapping) else forbid)
        for arc in [*pins.items(), *bans]:
            require_arc(arc, len(self))
        forbidden = self.forbidden | {(word, head) for word, head in bans}
        pinned = replace(self, pinned={**self.pinned, **pins}, forbidden=forbidden)
        trees = trees_of(pinned, self.encoding.decoding_scores)  # calibration moves no tree
        return pinned._with_trees(self.encoding.decoding.choose(trees))[0]

    def k_best(self, k: int) -> list["Parse"]:
        """The k likeliest trees, likeliest first; fewer if there are no more."""
        return self._with_trees(self._trees.k_best(_count(k)), self._trees)

    def sample(self, count: int, seed: int | None = None) -> list["Parse"]:
        """Independent draws from the distribution over trees."""
        generator = None if seed is None else torch.Generator().manual_seed(int(seed))
        return self._with_trees(self._trees.sample(_count(count), generator), self._trees)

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

    def _with_trees(self, heads: Tensor, among: TreeDistribution | None = None) -> list["Parse"]:
        """The same sentence and pins under other trees, given as [tree, position]."""
        labels, names, parses = self.encoding.relations[0], self.encoding.label_names, []
        for _, *tree in heads.tolist():
            relations = [names[labels[arc]] for arc in enumerate(tree, 1)]
            parses.append(replace(self, words=list(self.words), tags=list(self.tags), heads=tree, labels=relations))
            vars(parses[-1]).update({"_trees": among} if among else {})
        return parses


def trees_of(parse: Parse, scores: Tensor | np.ndarray) -> TreeDistribution:
    """Under any scores for its arcs: the parser's kind of tree that obey its pins, unless those need crossing arcs."""
    trees = parse.encoding.decoding.trees(torch.as_tensor(scores)[None].double(), torch.tensor([len(parse)]))
    if not (parse.pinned or parse.forbidden):
        return trees
    allowed = np.ones(scores.shape, bool)
    for word, head in parse.pinned.items():
        allowed[word], allowed[word, head] = False, True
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
