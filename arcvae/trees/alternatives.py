"""Trees besides the best one, for a single sentence: `scores` is [dependent, head], without padding."""

import heapq
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from arcvae.trees.chart import FORBIDDEN
from arcvae.trees.decoding import best_tree
from arcvae.trees.sums import marginals


def constrain(scores: Tensor, pinned: Mapping[int, int], forbidden: Iterable[tuple[int, int]] = ()) -> Tensor:
    """Scores under which each pinned word has only its given head, and no forbidden (word, head) is an arc."""
    allowed = torch.ones_like(scores, dtype=torch.bool)
    for word, head in pinned.items():
        allowed[word], allowed[word, head] = False, True
    for word, head in forbidden:
        allowed[word, head] = False
    return scores.masked_fill(~allowed, FORBIDDEN)


def tree_score(scores: Tensor, heads: Tensor) -> Tensor:
    """s(y), or −inf for a tree with a forbidden arc. Both arguments may have batch axes in front."""
    arcs = scores.double().expand(*heads.shape, -1).gather(-1, heads[..., None])[..., 1:, 0]
    return arcs.masked_fill(arcs <= FORBIDDEN / 2, -torch.inf).sum(-1)


def k_best(scores: Tensor, k: int, *, projective: bool, single_root: bool = True) -> Tensor:
    """The k best trees as [tree, position], best first; fewer if there are no more.

    Lawler's (1972) partition: any other tree first differs from a found one at some word. So the next best
    is the best of n searches, each of which keeps the earlier words' heads and forbids one word's.
    """
    size = len(scores)
    found: list[list[int]] = []
    queue: list[tuple[float, list[int], Tensor]] = []
    parts = scores.detach().cpu()[None]
    while len(found) < k:
        best = best_tree(parts, torch.full([len(parts)], size - 1), projective=projective, single_root=single_root)
        for score, heads, part in zip(tree_score(parts, best).tolist(), best.tolist(), parts, strict=True):
            if score > -torch.inf:
                heapq.heappush(queue, (-score, heads, part))
        if not queue:
            break
        _, heads, part = heapq.heappop(queue)
        found.append(heads)
        queue = [(cost, tree, kept.clone()) for cost, tree, kept in heapq.nsmallest(k - len(found), queue)]
        is_arc, words = torch.tensor(heads)[:, None] == torch.arange(size), torch.arange(size)[:, None]
        first_change = torch.arange(1, size)[:, None, None]
        parts = part.masked_fill(((words < first_change) & ~is_arc) | ((words == first_change) & is_arc), FORBIDDEN)
    return torch.tensor(found, dtype=torch.long).view(-1, size)


def sample(
    scores: Tensor, count: int, *, projective: bool, single_root: bool = True, generator: torch.Generator | None = None
) -> Tensor:
    """Exact samples as [tree, position]: each word's head is drawn from its marginal, given the heads before it."""
    size = len(scores)
    heads = torch.zeros(count, size, dtype=torch.long)
    for word in range(1, size):
        # Samples that agree so far share their marginals, and most do.
        starts, which = heads.unique(dim=0, return_inverse=True)
        taken = (torch.arange(size) < word)[:, None] & (starts[..., None] != torch.arange(size))
        given = scores.detach().cpu().double().masked_fill(taken, FORBIDDEN)
        lengths = torch.full([len(given)], size - 1)
        chances = marginals(given, lengths, projective=projective, single_root=single_root)[which, word]
        heads[:, word] = chances.multinomial(1, generator=generator)[:, 0]
    return heads
