"""A parsed sentence, and the distribution over trees behind it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arcvae import trees
from arcvae.data.batches import Batch
from arcvae.data.sentence import Sentence
from arcvae.errors import ArcvaeError
from arcvae.trees import alternatives

if TYPE_CHECKING:
    from arcvae.parser import Parser


class Encoded(NamedTuple):
    """What the network makes of one sentence, as a batch of one."""

    batch: Batch
    states: Tensor
    encoder_scores: Tensor  # calibrated
    decoding_scores: Tensor  # calibrated
    raw_scores: Tensor  # from which the parse was decoded


@dataclass
class Parse(Sentence):
    """A sentence with its predicted tree. Words count from 1. Probabilities are computed when first asked for."""

    tag_source: str = field(kw_only=True, repr=False, compare=False)  # "given", "predicted" or "unused"
    pinned: Mapping[int, int] = field(default_factory=dict, kw_only=True, repr=False, compare=False)
    forbidden: frozenset[tuple[int, int]] = field(default=frozenset(), kw_only=True, repr=False, compare=False)
    _parser: "Parser" = field(kw_only=True, repr=False, compare=False)

    @cached_property
    def marginals(self) -> np.ndarray:
        """[words, words + 1]: the probability of each head of each word, over all trees that obey the pins."""
        return self._marginals_of(self._encoded.decoding_scores)

    @property
    def confidence(self) -> list[float]:
        """The marginal probability of each word's arc."""
        return [float(row[head]) for row, head in zip(self.marginals, self.heads, strict=True)]

    @property
    def probability(self) -> float:
        """Of this whole tree, among those that obey the pins."""
        score = alternatives.tree_score(self._scores, torch.tensor([0, *self.heads]))
        return min(float((score - self._log_partition).exp()), 1.0)

    @cached_property
    @torch.no_grad()
    def z(self) -> np.ndarray | None:
        """[words, size]: the latent means, or None if the method has none."""
        method = self._parser._method
        means = method.latent_means(method.latent_context(self._encoded.batch, self._encoded.states))
        return None if means is None else means[0, 1:].cpu().numpy()

    def pin(self, heads: Mapping[int, int] | None = None, *, forbid: Iterable[tuple[int, int]] = ()) -> "Parse":
        """The parse in which each word of `heads` has that head, and no (word, head) of `forbid` is an arc.

        Earlier pins stay. If no projective tree obeys them all, arcs may cross, whatever the parser's setting.
        """
        pins, bans = dict(heads or {}), list(forbid.items() if isinstance(forbid, Mapping) else forbid)
        for arc in [*pins.items(), *bans]:
            self._require_arc(arc)
        pinned = self._sharing(
            "_encoded", pinned={**self.pinned, **pins}, forbidden=self.forbidden | {*map(tuple, bans)}
        )
        scores = pinned._constrained(self._encoded.raw_scores)  # calibration moves no tree
        best = self._parser._decode(scores[None], torch.tensor([len(self)]), **pinned._kind_of_tree)
        return pinned._with_trees(best)[0]

    def k_best(self, k: int) -> list["Parse"]:
        """The k likeliest trees, likeliest first; fewer if there are no more."""
        return self._with_trees(alternatives.k_best(self._scores, _count(k), **self._kind_of_tree))

    def sample(self, count: int, seed: int | None = None) -> list["Parse"]:
        """Independent draws from the distribution over trees."""
        generator = None if seed is None else torch.Generator().manual_seed(int(seed))
        if not _count(count):
            return []
        return self._with_trees(alternatives.sample(self._scores, count, generator=generator, **self._kind_of_tree))

    def to_svg(self) -> str:
        """The tree, with the other likely arcs below the words."""
        return self._drawing().svg()

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_html_(self) -> str:
        return self._drawing().html()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parse":
        """The copy has lists of its own, but the same parser."""
        return self._sharing(heads=list(self.heads), labels=list(self.labels))

    def _drawing(self) -> Any:
        from arcvae.views.draw.arcs import draw_parse  # the one import that points up

        return draw_parse(self)

    @cached_property
    def _encoded(self) -> Encoded:
        return self._parser._encode_alone(self)

    @cached_property
    def _scores(self) -> Tensor:
        return self._constrained(self._encoded.decoding_scores)

    @cached_property
    def _log_partition(self) -> Tensor:
        return trees.log_partition(self._scores[None], torch.tensor([len(self)]), **self._kind_of_tree)[0]

    @cached_property
    def _kind_of_tree(self) -> dict[str, bool]:
        """The parser's, unless the pins need crossing arcs."""
        kind = self._parser._kind_of_tree
        if not (self.pinned or self.forbidden):
            return kind
        for candidate in (kind, kind | {"projective": False}):
            if len(alternatives.k_best(self._scores, 1, **candidate)):
                return candidate
        raise ArcvaeError("no tree obeys these pins: they make a cycle or a second root, or leave a word no head")

    def _constrained(self, scores: Tensor) -> Tensor:
        return alternatives.constrain(scores[0].cpu().double(), self.pinned, self.forbidden)

    def _marginals_of(self, scores: Tensor) -> np.ndarray:
        marginals = trees.marginals(self._constrained(scores)[None], torch.tensor([len(self)]), **self._kind_of_tree)
        return marginals[0, 1:].float().numpy()

    @torch.no_grad()
    def _with_trees(self, heads: Tensor) -> list["Parse"]:
        """The same sentence and pins under other trees, given as [tree, position]."""
        states, names = self._encoded.states, self._parser._vocabulary.labels
        distinct, which = heads.unique(dim=0, return_inverse=True)
        labels = self._parser._method.network.labels.best(
            states.expand(len(distinct), -1, -1), distinct.to(states.device)
        )
        shared = ("_encoded", "_scores", "_kind_of_tree")
        return [
            self._sharing(*shared, heads=tree[1:], labels=[names[label] for label in relations[1:]])
            for tree, relations in zip(heads.tolist(), labels.cpu()[which].tolist(), strict=True)
        ]

    def _sharing(self, *cached: str, **changes: Any) -> "Parse":
        other = replace(self, words=list(self.words), tags=list(self.tags), **changes)
        vars(other).update({name: getattr(self, name) for name in cached})
        return other

    def _require_arc(self, arc: Any) -> None:
        is_pair = isinstance(arc, tuple | list) and len(arc) == 2 and all(isinstance(end, Integral) for end in arc)
        if not (is_pair and 1 <= arc[0] <= len(self) and 0 <= arc[1] <= len(self) and arc[0] != arc[1]):
            raise ArcvaeError(
                f"{arc!r} is no arc here: give a word from 1 to {len(self)}, and another or 0 as its head"
            )


def _count(number: Any) -> int:
    if not isinstance(number, Integral) or int(number) < 0:
        raise ArcvaeError(f"the number of trees must be a whole number from 0 up, not {number!r}")
    return int(number)
