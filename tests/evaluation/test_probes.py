import numpy as np
import pandas as pd
import pytest

import arcvae
from arcvae.evaluation.probes import probe_vectors


def probed(trees, feature):
    values = [value for tree in trees for value in feature(tree)]
    return probe_vectors(pd.get_dummies(values).to_numpy(float), trees).set_index("task")


def test_a_vector_of_the_tag_is_selective_and_one_of_the_spelling_is_not(bank):
    of_tags = probed(bank.dev, lambda tree: tree.tags).loc["tag"]
    of_words = probed(bank.dev, lambda tree: tree.words).loc["tag"]
    assert of_tags["probe"] == 100 and of_tags["selectivity"] > 20
    assert of_words["control"] > 95 and of_words["selectivity"] < 5


def test_noise_does_no_better_than_the_commonest_answer(bank):
    noise = np.random.default_rng(0).normal(size=(sum(map(len, bank.dev)), 20))
    table = probe_vectors(noise, bank.dev)
    assert (table["probe"] < table["commonest answer"] + 3).all()


@pytest.mark.slow
def test_a_model_is_probed_without_the_gold_tags(bank):
    english = arcvae.load("english")
    table = arcvae.probe(english, bank.dev[:60])
    assert (table["probe"] > table["commonest answer"]).all()
    with pytest.raises(arcvae.ArcvaeError, match="two trees"):
        arcvae.probe(english, bank.dev[:1])
