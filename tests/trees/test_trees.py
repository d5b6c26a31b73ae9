import signal

import pytest
import torch
from enumeration import all_trees, is_tree, tree_scores

from arcvae import trees
from arcvae.core import trees as core_trees
from arcvae.trees.inference import run_compiled

LENGTHS = torch.tensor([5, 1, 3, 2, 4] * 8)


@pytest.fixture(params=[(p, s) for p in (True, False) for s in (True, False)], ids=str)
def kind(request):
    return dict(zip(("projective", "single_root"), request.param, strict=True))


def random_scores(scale, size=6, batch=40, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return scale * (2 * torch.rand(batch, size, size, dtype=torch.float64, generator=generator) - 1)


@pytest.mark.parametrize(
    ("projective", "single_root", "counts"),
    [(True, False, [1, 3, 12, 55, 273]), (True, True, [1, 2, 7, 30, 143]), (False, True, [1, 2, 9, 64, 625])],
)
def test_the_enumerator_finds_the_known_numbers_of_trees(projective, single_root, counts):
    assert [len(all_trees(n, projective, single_root)) for n in range(1, 6)] == counts


@pytest.mark.parametrize("scores", [random_scores(2), random_scores(1000), 1000 * random_scores(1).sign()])
def test_best_tree_partition_and_marginals_match_enumeration(kind, scores):
    heads = trees.best_tree(scores, LENGTHS, **kind)
    log_z, marginals = trees.log_partition(scores, LENGTHS, **kind), trees.marginals(scores, LENGTHS, **kind)
    for i, n in enumerate(LENGTHS.tolist()):
        candidates = all_trees(n, **kind)
        totals = tree_scores(scores[i], candidates)
        assert is_tree(heads[i, 1 : n + 1].tolist(), **kind)
        assert not heads[i, n + 1 :].any()
        torch.testing.assert_close(tree_scores(scores[i], heads[i, None, 1 : n + 1])[0], totals.max())
        torch.testing.assert_close(log_z[i], totals.logsumexp(0))
        expected = torch.zeros_like(scores[i])
        arcs = torch.nn.functional.one_hot(candidates, scores.shape[1]).double()
        expected[1 : n + 1] = torch.einsum("t,tdh->dh", totals.softmax(0), arcs)
        torch.testing.assert_close(marginals[i], expected)
    torch.testing.assert_close(trees.marginals(scores.clone().requires_grad_(), LENGTHS, **kind), marginals)


@pytest.mark.parametrize("scale", [1, 30])
def test_marginals_of_long_sentences_are_the_same_with_and_without_autograd(kind, scale):
    scores, lengths = random_scores(scale, 41, 2), torch.tensor([40, 33])
    with_gradient = trees.marginals(scores.clone().requires_grad_(), lengths, **kind)
    torch.testing.assert_close(trees.marginals(scores, lengths, **kind), with_gradient)


@pytest.mark.parametrize("function", [trees.best_tree, trees.log_partition, trees.marginals])
def test_padding_changes_nothing_whatever_it_holds(kind, function):
    scores, lengths = random_scores(5, 13, 4), torch.tensor([12, 1, 7, 9])
    for i, n in enumerate(lengths.tolist()):
        scores[i, n + 1 :] = scores[i, :, n + 1 :] = scores[i, 0] = torch.nan
    together = function(scores, lengths, **kind)
    for i, n in enumerate(lengths.tolist()):
        alone = function(scores[i : i + 1, : n + 1, : n + 1], lengths[i : i + 1], **kind)[0]
        torch.testing.assert_close(together[i][(slice(n + 1),) * alone.dim()], alone)


def test_long_float32_sentences_with_huge_scores_give_the_best_tree_all_the_mass(kind):
    scores, lengths = random_scores(1000, 61, 3).float(), torch.tensor([60] * 3)
    marginals, heads = trees.marginals(scores, lengths, **kind), trees.best_tree(scores, lengths, **kind)
    assert marginals.min() >= 0
    torch.testing.assert_close(marginals[:, 1:].sum(-1), torch.ones(3, 60))
    best = scores.gather(-1, heads[..., None])[:, 1:].sum((1, 2))
    gap = trees.log_partition(scores, lengths, **kind) - best
    assert all(is_tree(row[1:].tolist(), **kind) for row in heads)
    assert gap.min() > -0.05 and gap.max() < 3


@pytest.mark.parametrize("single_root", [False, True])
@pytest.mark.parametrize("rounded", [False, True])
def test_the_cores_best_tree_of_a_long_sentence_scores_as_the_compiled_searchs(single_root, rounded):
    scores, lengths = random_scores(3, 41, 30).float(), torch.arange(11, 41)
    scores = scores.round() if rounded else scores  # full of ties
    plain = core_trees.best_tree(scores, lengths, single_root)
    compiled = trees.best_tree(scores, lengths, projective=True, single_root=single_root)
    for i, n in enumerate(lengths.tolist()):
        both = torch.stack([plain[i], compiled[i]])[:, 1 : n + 1]
        assert is_tree(both[0].tolist(), True, single_root)
        torch.testing.assert_close(*tree_scores(scores[i], both))


@pytest.mark.parametrize("single_root", [False, True])
@pytest.mark.parametrize(("size", "lengths"), [(6, LENGTHS), (61, torch.tensor([60, 1, 33] * 2))])
def test_the_cores_marginals_from_one_inverse_are_the_exact_ones(single_root, size, lengths):
    scores = random_scores(10, size, len(lengths))
    exact = trees.marginals(scores, lengths, projective=False, single_root=single_root)
    torch.testing.assert_close(core_trees.marginals(scores, lengths, single_root), exact, atol=1e-6, rtol=0)


@pytest.mark.parametrize("single_root", [False, True])
def test_the_cores_marginals_stay_a_distribution_when_a_cycle_leads_by_far(single_root):
    scores = random_scores(1, batch=1)
    scores[0, 1, 2] = scores[0, 2, 1] = scores[0, 3, 4] = scores[0, 4, 3] = 1000
    found = core_trees.marginals(scores, torch.tensor([5]), single_root)[0]
    assert found[1:].sum(-1).tolist() == pytest.approx([1] * 5, abs=1e-3)
    assert found[1, 2] + found[2, 1] == pytest.approx(1, abs=1e-3)


def test_ctrl_c_during_a_compiled_call_arrives_after_it():
    finished = []

    def kernel():
        signal.raise_signal(signal.SIGINT)
        finished.append(True)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_compiled(kernel)
        assert finished and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


def test_minus_infinity_forbids_an_arc(kind):
    scores, lengths = random_scores(2, batch=1), torch.tensor([5])
    scores[0, 3, 1:] = -torch.inf  # word 3 can only be the root's
    totals = tree_scores(scores[0], all_trees(5, **kind))
    assert trees.best_tree(scores, lengths, **kind)[0, 3] == 0
    assert trees.log_partition(scores, lengths, **kind).item() == pytest.approx(totals.logsumexp(0).item())
    assert trees.marginals(scores, lengths, **kind)[0, 3, 0].item() == pytest.approx(1)


@pytest.mark.parametrize("value", [0.0, torch.nan, torch.inf, -torch.inf])
def test_degenerate_scores_still_give_a_tree(kind, value):
    heads = trees.best_tree(torch.full((1, 8, 8), value), torch.tensor([7]), **kind)
    assert is_tree(heads[0, 1:].tolist(), **kind)


@pytest.mark.parametrize("function", [trees.log_partition, trees.marginals])
@pytest.mark.slow
def test_gradients(kind, function):
    scores, lengths = random_scores(1, 4, 2).requires_grad_(), torch.tensor([3, 2])
    with torch.enable_grad():
        assert torch.autograd.gradcheck(lambda s: function(s, lengths, **kind), scores)


@pytest.mark.slow
def test_the_log_partition_has_second_derivatives(kind):
    scores, lengths = random_scores(1, 4, 2).requires_grad_(), torch.tensor([3, 2])
    assert torch.autograd.gradgradcheck(lambda s: trees.log_partition(s, lengths, **kind), scores)


def test_marginals_work_in_inference_mode():
    with torch.inference_mode():
        marginals = trees.marginals(torch.zeros(1, 3, 3), torch.tensor([2]), projective=True)
    assert marginals[0, 1].tolist() == pytest.approx([0.5, 0, 0.5])
