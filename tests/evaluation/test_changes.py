import numpy as np
import pytest

from arcvae import Sentence
from arcvae.evaluation.changes import BUCKETS, calibration, changes, count_by_length


def test_only_heads_that_one_parser_has_right_are_changes():
    words = ["Owls", "hunt", "small", "voles", "daily"]
    gold = Sentence(words, heads=[2, 0, 4, 2, None], labels=["nsubj:x", "root", "amod", "obj", None])
    before, after = Sentence(words, heads=[3, 0, 1, 2, 2]), Sentence(words, heads=[2, 0, 2, 3, 4])
    assert [(c.word, c.fixed, *c.groups.values()) for c in changes([gold], [before], [after], {"owls": 3})] == [
        (1, True, "nsubj", "1", "3 to 9"),
        (4, False, "obj", "2", "unknown"),
    ]


def test_calibration_by_hand():
    bins = calibration(np.array([0.52, 0.58, 0.9, 1.0, 0.95]), np.array([True, False, True, True, False]))
    assert np.array(bins) == pytest.approx(np.array([[0.55, 0.95], [0.5, 2 / 3], [2, 3]]))
    assert bins.error == pytest.approx((2 * 0.05 + 3 * (0.95 - 2 / 3)) / 5)


def test_arcs_are_counted_by_their_own_length():
    words = list("abcdefghij")
    gold = Sentence(words, heads=[0, 1, 1, 1, 4, 5, 6, 1, 1, None])
    guess = Sentence(words, heads=[0, 0, 1, 3, 4, 4, 6, 1, 1, 1])
    counts = dict(zip(BUCKETS, count_by_length([gold], [guess])[..., 0].tolist(), strict=True))
    assert counts == {"root": [1, 2, 1], "1": [4, 3, 2], "2": [1, 2, 1], "3 to 7": [2, 1, 1], "over 7": [1, 1, 1]}
