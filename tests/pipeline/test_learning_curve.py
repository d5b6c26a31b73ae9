import pytest

import arcvae
from arcvae import ArcvaeError
from arcvae.pipeline.annotation import learning_curve
from arcvae.pipeline.annotation.learning_curve import LearningCurve


def test_each_doubling_is_expected_to_remove_the_same_share_of_the_errors():
    curve = LearningCurve([10, 20, 40], [36, 68, 84])
    assert [curve.forecast(trees) for trees in (20, 80, 160)] == pytest.approx([68, 92, 96])


@pytest.mark.parametrize("las", [[70, 66, 62], [100, 100, 100], [0, 0, 0]])
def test_a_curve_that_does_not_rise_promises_nothing(las):
    curve = LearningCurve([10, 20, 40], las)
    assert curve.forecast(500) == pytest.approx(curve.forecast(50)) and 0 <= curve.forecast(500) <= 100


def test_no_parser_is_scored_on_a_tree_that_it_learnt_from(bank, monkeypatch):
    class Memory:
        def __init__(self, trees, *_):
            self.known = {tuple(tree.words) for tree in trees}

        def parse(self, sentences):
            assert self.known.isdisjoint(map(tuple, sentences))
            return [trees[tuple(words)] for words in sentences]

    trees = dict(list({tuple(tree.words): tree for tree in bank.train}.items())[:20])
    monkeypatch.setattr(learning_curve, "trial_on", Memory)
    assert arcvae.learning_curve(trees.values(), progress=False) == LearningCurve([4, 8, 16], [100, 100, 100])


def test_too_few_trees_are_refused(bank):
    with pytest.raises(ArcvaeError, match="at least 10 trees"):
        arcvae.learning_curve(bank.train[:9])
