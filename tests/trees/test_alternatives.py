from collections import Counter

import pytest
import torch
from enumeration import all_trees, tree_scores
from scipy.stats import chisquare

from arcvae.trees.alternatives import constrain, k_best, sample

pytestmark = [pytest.mark.parametrize(name, [False, True]) for name in ("projective", "single_root")]


def random_scores(n):
    return torch.randn(n + 1, n + 1, dtype=torch.float64, generator=torch.Generator().manual_seed(n))


@pytest.mark.parametrize(("n", "k"), [(1, 3), (2, 0), (3, 100), (4, 200), (5, 25)])
def test_the_k_best_are_the_enumerated_ones_in_order(projective, single_root, n, k):
    scores, trees = random_scores(n), all_trees(n, projective, single_root)
    expected = trees[tree_scores(scores, trees).argsort(descending=True)][:k]
    assert k_best(scores, k, projective=projective, single_root=single_root)[:, 1:].tolist() == expected.tolist()


def test_tied_and_constrained_trees_each_come_once(projective, single_root):
    scores = constrain(torch.zeros(5, 5).double(), {3: 2}, [(1, 0)])
    expected = [t for t in all_trees(4, projective, single_root).tolist() if t[2] == 2 and t[0] != 0]
    assert sorted(k_best(scores, 999, projective=projective, single_root=single_root)[:, 1:].tolist()) == expected


def test_samples_have_the_enumerated_frequencies(projective, single_root):
    scores, trees = 0.6 * random_scores(4), all_trees(4, projective, single_root)
    generator = torch.Generator().manual_seed(0)
    drawn = sample(scores, 20_000, projective=projective, single_root=single_root, generator=generator)
    counts = Counter(map(tuple, drawn[:, 1:].tolist()))
    observed = [counts[tuple(tree)] for tree in trees.tolist()]
    assert (
        sum(observed) == 20_000 and chisquare(observed, 20_000 * tree_scores(scores, trees).softmax(0)).pvalue > 0.001
    )
