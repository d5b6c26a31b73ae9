import pytest

import arcvae
from arcvae import ArcvaeError
from arcvae.pipeline.annotation import learning_curve
from arcvae.pipeline.annotation.learning_curve import LearningCurve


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
