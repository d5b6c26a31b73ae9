"""Corro & Titov's (2019) differentiable stand-in for the best projective tree."""

from torch import Tensor

from arcvae.trees.chart import arc_masses, forbid_impossible, inside


def soft_tree(scores: Tensor, lengths: Tensor, *, temperature: float = 1.0, single_root: bool = False) -> Tensor:
    """Eisner's algorithm with each argmax made a softmax, as [batch, dependent, head]. A word's row sums to 1.

    It nears the best tree as the temperature falls. It is not the marginals: an item's value is the
    weighted mean of its candidates, not their logsumexp.
    """
    choices = []

    def weighted_mean(candidates: Tensor) -> Tensor:
        choices.append(candidates.softmax(-1))
        return (choices[-1] * candidates).sum(-1)

    inside(forbid_impossible(scores / temperature, lengths), lengths, single_root, weighted_mean)
    return arc_masses(choices, lengths)
