import numpy as np
import pytest

from arcvae import ArcvaeError
from arcvae.data.vectors import learn_vectors


def test_a_words_nearest_neighbour_has_its_tag(bank):
    vectors = learn_vectors([sentence.unlabelled(keep_tags=False) for sentence in bank.train], 16)
    tags = {word.lower(): tag for s in bank.train for word, tag in zip(s.words, s.tags, strict=True)}
    similarity = vectors.table @ vectors.table.T - 2 * np.eye(len(vectors.words))
    same = [
        tags[word] == tags[vectors.words[row.argmax()]] for word, row in zip(vectors.words, similarity, strict=True)
    ]
    assert np.mean(same) > 0.85


def test_the_supervised_control_knows_words_that_only_the_raw_text_has(bank, train):
    vocabulary = train(bank.train[:5], bank.train[5:], {"text_vectors": 8}, method="supervised").vocabulary
    assert len(vocabulary.pretrained) > 2 * len(vocabulary.words)


def test_too_little_text_is_refused(bank):
    with pytest.raises(ArcvaeError, match="occur twice"):
        learn_vectors(bank.train[:2], 32)
    assert learn_vectors(bank.train[:2], "auto") is None
