import pytest
import torch
from enumeration import all_trees, tree_scores

from arcvae.core.trees import forbid_impossible, inside
from arcvae.trees import marginals, soft_tree

LENGTHS = torch.tensor([5, 1, 3, 4, 2])
pytestmark = pytest.mark.parametrize("single_root", [False, True])


@pytest.fixture
def scores():
    return 2 * torch.randn(5, 6, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_each_word_has_one_head_in_all(scores, single_root):
    tree = soft_tree(scores, LENGTHS, single_root=single_root)
    is_word = (torch.arange(6) > 0) & (torch.arange(6) <= LENGTHS[:, None])
    torch.testing.assert_close(tree.sum(-1), is_word.double())
    assert (tree >= 0).all() and torch.allclose(tree[..., 0].sum(-1), torch.ones(5).double()) == single_root


def test_the_goal_is_the_soft_trees_score(scores, single_root):
    goal = inside(forbid_impossible(scores, LENGTHS), LENGTHS, single_root, lambda c: (c.softmax(-1) * c).sum(-1))
    torch.testing.assert_close(goal, (soft_tree(scores, LENGTHS, single_root=single_root) * scores).sum((1, 2)))


def test_a_cold_tree_is_the_best_tree(scores, single_root):
    cold = soft_tree(scores, LENGTHS, temperature=1e-4, single_root=single_root)
    for tree, sentence, n in zip(cold, scores, LENGTHS.tolist(), strict=True):
        trees = all_trees(n, True, single_root)
        best = trees[tree_scores(sentence, trees).argmax()]
        torch.testing.assert_close(tree[1 : n + 1], torch.eye(6).double()[best])


def test_temperature_divides_the_scores(scores, single_root):
    warm = soft_tree(scores, LENGTHS, temperature=3, single_root=single_root)
    torch.testing.assert_close(warm, soft_tree(scores / 3, LENGTHS, single_root=single_root))


def test_a_soft_tree_is_not_the_marginals(scores, single_root):
    exact = marginals(scores, LENGTHS, projective=True, single_root=single_root)
    assert (soft_tree(scores, LENGTHS, single_root=single_root) - exact).abs().max() > 0.01


def test_a_padded_batch_equals_its_sentences_alone(scores, single_root):
    batch = soft_tree(scores, LENGTHS, single_root=single_root)
    for i, size in enumerate(LENGTHS + 1):
        alone = soft_tree(scores[i : i + 1, :size, :size], LENGTHS[i : i + 1], single_root=single_root)
        torch.testing.assert_close(batch[i, :size, :size], alone[0])


def test_the_gradient(scores, single_root):
    assert torch.autograd.gradcheck(
        lambda s: soft_tree(s, LENGTHS[2:], single_root=single_root), scores[2:, :5, :5].requires_grad_()
    )


def traced_soft_tree(scores, lengths, single_root):
    """In torch. With each span's shares of its splits held fixed, the soft tree is the gradient of the goal."""
    shares = []

    def weighted_mean(candidates):
        shares.append(candidates.softmax(-1))
        return (shares[-1] * candidates).sum(-1)

    inside(forbid_impossible(scores, lengths), lengths, single_root, weighted_mean)
    arcs, replay = torch.zeros_like(scores, requires_grad=True), iter(shares)
    goal = inside(forbid_impossible(arcs, lengths), lengths, single_root, lambda spans: (next(replay) * spans).sum(-1))
    return torch.autograd.grad(goal.sum(), arcs, create_graph=True)[0]


@pytest.mark.parametrize("scale", [1, 10])
def test_the_compiled_chart_has_the_tree_and_gradient_of_the_traced_one(single_root, scale):
    scores, weights = torch.randn(2, 2, 26, 26, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    scores, lengths = (scale * scores).requires_grad_(), torch.tensor([25, 17])
    both = soft_tree(scores, lengths, single_root=single_root), traced_soft_tree(scores, lengths, single_root)
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(torch.autograd.grad(tree, scores, weights) for tree in both))


def test_long_sentences_and_forbidden_arcs_stay_finite_in_float32(single_root):
    scores = 30 * torch.randn(2, 81, 81, generator=torch.Generator().manual_seed(0))
    scores[:, 5, 2:40] = -torch.inf
    tree = soft_tree(scores.requires_grad_(), torch.tensor([80, 7]), temperature=0.1, single_root=single_root)
    assert torch.autograd.grad(tree.square().sum(), scores)[0].isfinite().all()
    assert tree.sum((1, 2)).tolist() == pytest.approx([80, 7], rel=1e-4)
