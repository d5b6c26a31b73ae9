"""One distribution over trees, which answers every question about them."""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from arcvae.core.trees import FORBIDDEN
from arcvae.trees import inference


@dataclass(frozen=True, eq=False)
class TreeDistribution:
    """P(y) = exp Σ_m scores[m, y_m] / Z for each sentence of a batch. Trees are heads, as [batch, position]."""

    scores: Tensor
    lengths: Tensor
    projective: bool
    single_root: bool = True

    @cached_property
    def best(self) -> Tensor:
        return inference.best_tree(self.scores, self.lengths, **self._kind)

    @cached_property
    def log_partition(self) -> Tensor:
        return inference.log_partition(self.scores, self.lengths, **self._kind)

    @cached_property
    def marginals(self) -> Tensor:
        return inference.marginals(self.scores, self.lengths, **self._kind)

    @cached_property
    def safest(self) -> Tensor:
        """The tree with the most right arcs in expectation."""
        return replace(self, scores=self.marginals).only(self.scores > FORBIDDEN / 2).best

    def only(self, allowed: Tensor) -> "TreeDistribution":
        """Given that a tree uses no other arcs. `allowed` broadcasts to [batch, dependent, head]."""
        return replace(self, scores=torch.where(allowed, self.scores, FORBIDDEN))

    def score(self, heads: Tensor) -> Tensor:
        """s(y), or −inf for a tree with a forbidden arc."""
        arcs = self.scores.gather(-1, heads[..., None])[:, 1:, 0]
        is_word = torch.arange(arcs.shape[1], device=arcs.device) < self.lengths[:, None]
        return arcs.masked_fill(arcs <= FORBIDDEN / 2, -torch.inf).masked_fill(~is_word, 0).sum(-1)

    def probability(self, heads: Tensor) -> Tensor:
        return (self.score(heads) - self.log_partition).exp().clamp(max=1)

    def k_best(self, k: int, sentence: int = 0) -> Tensor:
        """One sentence's k best trees as [tree, position], best first; fewer if there are no more.

        Lawler's (1972) partition: any other tree first differs from a found one at some word. So the next best
        is the best of n searches, each of which keeps the earlier words' heads and forbids one word's.
        """
        parts = self._alone(sentence)
        positions = torch.arange(size := parts.scores.shape[1])
        words, first_change = positions[:, None], positions[1:, None, None]
        found: list[list[int]] = []
        queue: list[tuple[float, list[int], Tensor]] = []
        while len(found) < k:
            searches = zip(parts.score(parts.best).tolist(), parts.best.tolist(), parts.scores, strict=True)
            queue += [(-score, heads, part) for score, heads, part in searches if score > -torch.inf]
            if not queue:
                break
            (_, heads, part), *rest = heapq.nsmallest(k - len(found), queue)
            found.append(heads)
            queue = [(cost, tree, kept.clone()) for cost, tree, kept in rest]
            is_arc = torch.tensor(heads)[:, None] == positions
            is_ruled_out = ((words < first_change) & ~is_arc) | ((words == first_change) & is_arc)
            parts = self._of_one_length(part.masked_fill(is_ruled_out, FORBIDDEN))
        return torch.tensor(found, dtype=torch.long).view(-1, size)

    def sample(self, count: int, generator: torch.Generator | None = None, sentence: int = 0) -> Tensor:
        """Exact samples of one sentence, as [tree, position]: each head from its marginal, given those before it."""
        scores = self._alone(sentence).scores
        positions = torch.arange(scores.shape[1])
        heads = torch.zeros(count, len(positions), dtype=torch.long)
        for word in range(1, len(positions) if count else 0):
            # Samples that agree so far share their marginals, and most do.
            starts, which = heads.unique(dim=0, return_inverse=True)
            is_ruled_out = (positions < word)[:, None] & (starts[..., None] != positions)
            chances = self._of_one_length(scores.masked_fill(is_ruled_out, FORBIDDEN)).marginals[which, word]
            heads[:, word] = chances.multinomial(1, generator=generator)[:, 0]
        return heads

    @property
    def _kind(self) -> dict[str, bool]:
        return {"projective": self.projective, "single_root": self.single_root}

    def _alone(self, sentence: int) -> "TreeDistribution":
        size = int(self.lengths[sentence]) + 1
        return self._of_one_length(self.scores[sentence, None, :size, :size].detach().cpu().double())

    def _of_one_length(self, scores: Tensor) -> "TreeDistribution":
        return replace(self, scores=scores, lengths=torch.full([len(scores)], scores.shape[1] - 1))
