from dataclasses import replace

import pytest
import torch

from arcvae.core.batch import RESERVED, Corpus
from arcvae.core.network import TAG_TEMPERATURE


@pytest.fixture(scope="module")
def soft(train):
    return train(settings={"soft_tags": True, "precision": "float32"})


@torch.no_grad()
def test_a_missing_tag_is_read_as_the_mean_embedding_and_a_given_one_as_its_own(soft, bank):
    tree = bank.test[0]
    network = soft.method.network
    batch = Corpus([replace(tree, tags=[None, *tree.tags[1:]])], soft.indexer).batch([0], soft.device)
    tagged, scores = network.tagged(batch)
    vectors = network.inputs.tag_vectors(tagged)[0]

    table = network.inputs.tags.weight
    chances = (scores[0, 1] / TAG_TEMPERATURE).softmax(-1)
    assert torch.allclose(vectors[1], sum(p * row for p, row in zip(chances, table[RESERVED:], strict=True)), atol=1e-6)
    assert torch.equal(vectors[2:], table[batch.tags[0, 2:]])
    assert not network.inputs.tag_vectors(tagged.hiding(batch.is_word, batch.is_word))[0, 1:].any()


def test_states_that_were_not_kept_come_back_the_same(soft, bank):
    encoding = soft.parse([bank.test[0].words])[0].encoding
    kept = encoding.states
    encoding.forget_states()
    assert torch.allclose(encoding.states, kept, atol=1e-5)
