from arcvae import Sentence
from arcvae.evaluation.lengths import BUCKETS, count_by_length


def test_arcs_are_counted_by_their_own_length():
    words = list("abcdefghij")
    gold = Sentence(words, heads=[0, 1, 1, 1, 4, 5, 6, 1, 1, None])
    guess = Sentence(words, heads=[0, 0, 1, 3, 4, 4, 6, 1, 1, 1])
    counts = dict(zip(BUCKETS, count_by_length([gold], [guess])[..., 0].tolist(), strict=True))
    assert counts == {"root": [1, 2, 1], "1": [4, 3, 2], "2": [1, 2, 1], "3 to 7": [2, 1, 1], "over 7": [1, 1, 1]}
