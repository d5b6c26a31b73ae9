import pytest
import torch
from enumeration import all_trees, tree_scores
from small_models import small_method

from arcvae import ArcvaeError
from arcvae.methods import SelfTraining


@pytest.fixture
def student():
    method, batch_of = small_method(SelfTraining, tagger=False, tree="eisner")
    method.before_epoch(2, None)
    return method, batch_of


def test_the_labels_are_the_teachers_best_trees(student):
    method, batch_of = student
    labelled, (states, scores) = method.label(batch_of(0, 1)), method.network(batch_of(0, 1))
    for row, n in enumerate([4, 2]):
        trees = all_trees(n, True, True)
        best = trees[tree_scores(scores[row], trees).argmax()].tolist()
        assert labelled.heads[row].tolist() == [-1, *best] + [-1] * (4 - n)
    relations = method.network.labels.best(states, labelled.heads.clamp(min=0))
    assert torch.equal(labelled.labels[labelled.is_word], relations[labelled.is_word])
    torch.testing.assert_close(method.unlabelled_loss(batch_of(0, 1)), method.labelled_loss(labelled))


def test_the_teacher_stands_still_for_an_epoch_and_is_not_saved(student):
    method, batch_of = student
    before = method.label(batch_of(0)).heads
    for parameter in method.train().parameters():
        torch.nn.init.normal_(parameter, std=2)
    assert torch.equal(method.label(batch_of(0)).heads, before)
    method.eval().before_epoch(3, None)
    assert not torch.equal(method.label(batch_of(0)).heads, before)
    assert all(name.startswith("network.") for name in method.state_dict())


def test_it_refuses_to_learn_from_an_untrained_teacher(train, bank):
    with pytest.raises(ArcvaeError, match="warmup_epochs"):
        train(None, bank.train[60:80], {"warmup_epochs": 0}, method="self-training")
