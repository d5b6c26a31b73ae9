from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from arcvae import ArcvaeError, Sentence, gain
from arcvae.evaluation.paired import Interval, crossed_interval, mean_interval, sentence_values


@pytest.mark.parametrize("treebanks", [1, 4])
@pytest.mark.parametrize(("seed_sd", "sentence_sd"), [(0, 0), (0, 2), (0.2, 1), (1, 0)])
@pytest.mark.slow
def test_the_interval_covers_the_true_gain_at_least_95_times_in_100(seed_sd, sentence_sd, treebanks):
    rng = np.random.default_rng(0)

    def draw():
        return 0.5 + rng.normal(0, seed_sd, (3, 1)) + rng.normal(0, sentence_sd, 200) + rng.normal(size=(3, 200))

    intervals = [crossed_interval([draw() for _ in range(treebanks)]) for _ in range(3000)]
    assert 0.935 < np.mean([low < 0.5 < high for _, low, high in intervals]) < 0.997


def test_with_one_source_of_variation_it_is_students_interval():
    values = np.array([0.2, 0.9, 0.4, 1.3])
    expected = (values.mean(), *stats.ttest_1samp(values, 0).confidence_interval())
    assert mean_interval(values) == pytest.approx(expected)
    assert crossed_interval([np.tile(values[:, None], 50)]) == pytest.approx(expected)
    assert crossed_interval([np.tile(values, (3, 1))]) == pytest.approx(expected)


def test_seeds_that_agree_by_chance_do_not_narrow_it():
    gains = np.random.default_rng(0).normal(size=(3, 100))
    gains -= gains.mean(1, keepdims=True)
    assert crossed_interval([gains]) == pytest.approx(mean_interval(gains.mean(0)))


def test_sentence_values_give_the_score_and_the_bootstraps_error():
    rng = np.random.default_rng(0)
    words = rng.integers(1, 50, 400)
    right = rng.binomial(words, rng.beta(8, 2, 400))
    values, samples = sentence_values(right, words), rng.integers(400, size=(4000, 400))
    assert values.mean() == pytest.approx(100 * right.sum() / words.sum())
    assert stats.sem(values) == pytest.approx(np.std(100 * right[samples].sum(1) / words[samples].sum(1)), rel=0.05)


def test_verdicts():
    ends = [(0.1, 2), (-0.1, 2), (-2, -0.1)]
    assert [Interval(0, *pair).verdict() for pair in ends] == ["holds", "inconclusive", "contradicted"]
    assert crossed_interval([np.ones((1, 9))]).verdict() == mean_interval([5.0]).verdict() == "inconclusive"


def test_the_gain_of_one_parser_over_another_is_students_interval_on_sentences_of_one_length():
    gold = [Sentence(["Owls", "hoot"], heads=[2, 0], labels=["nsubj", "root"])] * 5
    wrong, misnamed = replace(gold[0], heads=[0, 1]), replace(gold[0], labels=["obj", "root"])
    before, after = [wrong, wrong, wrong, *gold[:2]], [gold[0], misnamed, wrong, wrong, gold[0]]
    for metric, gains in (("UAS", [100, 100, 0, -100, 0]), ("LAS", [100, 50, 0, -100, 0])):
        expected = (np.mean(gains), *stats.ttest_1samp(gains, 0).confidence_interval())
        assert gain(gold, before, after, metric) == pytest.approx(expected)
    with pytest.raises(ArcvaeError, match="unknown metric"):
        gain(gold, before, after, "F1")
