"""Each folder in stored/ is a model, trained on the generated treebank, as a release wrote it. Never rewrite one."""

from pathlib import Path

import pytest

import arcvae


def test_a_model_of_format_1_opens_whole():
    parser = arcvae.load(Path(__file__).parent / "stored/format-1", "cpu")
    [parse] = parser.parse("The cook sees a box.")
    assert parse.tags == ["DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"]
    assert parse.heads == [2, 3, 0, 5, 3, 3]
    assert parse.labels == ["det", "nsubj", "root", "det", "obj", "punct"]
    assert parse.z[0] == pytest.approx([-0.336, -0.798, -0.603, 1.309], abs=0.01)
    assert parser.record["method"] == "vae" and len(parser.record["curve"]) == 3
