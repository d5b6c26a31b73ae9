from collections import Counter

import pytest
import torch
from enumeration import all_trees, tree_scores
from scipy.stats import chisquare

from arcvae.trees.distribution import TreeDistribution

pytestmark = [pytest.mark.parametrize(name, [False, True]) for name in ("projective", "single_root")]


def second_of_a_batch(scores, projective, single_root):
    padded = torch.nn.functional.pad(scores, (0, 2, 0, 2), value=9).expand(2, -1, -1)
    return TreeDistribution(padded, torch.tensor([len(scores) + 1, len(scores) - 1]), projective, single_root)


def random_scores(n):
    return torch.randn(n + 1, n + 1, dtype=torch.float64, generator=torch.Generator().manual_seed(n))


@pytest.mark.parametrize(("n", "k"), [(1, 3), (2, 0), (3, 100), (4, 200), (5, 25)])
def test_the_k_best_are_the_enumerated_ones_in_order(projective, single_root, n, k):
    scores, trees = random_scores(n), all_trees(n, projective, single_root)
    expected = trees[tree_scores(scores, trees).argsort(descending=True)][:k]
    assert second_of_a_batch(scores, projective, single_root).k_best(k, 1)[:, 1:].tolist() == expected.tolist()


def test_tied_and_constrained_trees_each_come_once(projective, single_root):
    allowed = torch.ones(7, 7, dtype=torch.bool)
    allowed[3], allowed[3, 2], allowed[1, 0] = False, True, False
    given = second_of_a_batch(torch.zeros(5, 5).double(), projective, single_root).only(allowed)
    expected = [t for t in all_trees(4, projective, single_root).tolist() if t[2] == 2 and t[0] != 0]
    assert sorted(given.k_best(999, 1)[:, 1:].tolist()) == expected


def test_samples_have_the_enumerated_frequencies(projective, single_root):
    scores, trees = 0.6 * random_scores(4), all_trees(4, projective, single_root)
    generator = torch.Generator().manual_seed(0)
    drawn = second_of_a_batch(scores, projective, single_root).sample(20_000, generator, 1)
    counts = Counter(map(tuple, drawn[:, 1:].tolist()))
    observed = [counts[tuple(tree)] for tree in trees.tolist()]
    assert (
        sum(observed) == 20_000 and chisquare(observed, 20_000 * tree_scores(scores, trees).softmax(0)).pvalue > 0.001
    )


def test_probability_and_the_safest_tree_match_enumeration(projective, single_root):
    scores, trees = random_scores(4), all_trees(4, projective, single_root)
    ours, chances = second_of_a_batch(scores, projective, single_root), tree_scores(scores, trees).softmax(0)
    torch.testing.assert_close(ours.probability(ours.best)[1], chances.max())
    right_in_expectation = (trees[:, None] == trees).sum(-1).double() @ chances
    assert ours.safest[1, 1:5].tolist() == trees[right_in_expectation.argmax()].tolist()
