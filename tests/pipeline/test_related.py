from dataclasses import replace

import pytest

import arcvae
from arcvae import ArcvaeError

pytestmark = pytest.mark.slow
BRIEF = {"preset": "tiny", "settings": {"epochs": 1, "epoch_steps": 12, "learning_rate": 0.01}, "progress": False}


def foreign(tree):
    labels = [label and f"{label}:theirs" for label in tree.labels]
    return arcvae.Sentence([f"{word}ø" for word in tree.words], tree.tags, tree.heads, labels)


def test_related_trees_teach_the_parser_and_nothing_else(bank):
    with_lemmas = arcvae.load("english").parse("The owls were sleeping. Nobody woke them.")
    related = [*map(foreign, bank.train[100:398]), *with_lemmas, *bank.dev[:30]]
    alone, helped = (arcvae.train(bank.train[:20], dev=bank.dev[:30], related=own, **BRIEF) for own in ([], related))
    assert helped.record["dev"]["las"] > alone.record["dev"]["las"] + 5
    assert helped.record["data"]["related"]["sentences"] <= 300, "development sentences are taken out"
    assert helped.record["data"]["dev"] == alone.record["data"]["dev"] and helped.vocabulary == alone.vocabulary
    assert helped.tokeniser.to_json() == alone.tokeniser.to_json()
    assert all(with_lemmas[0].lemmas) and "morphology" not in helped.steps


def test_related_trees_need_own_trees_of_the_same_scheme(bank):
    other = [replace(tree, labels=["mod" if head else "root" for head in tree.heads]) for tree in bank.dev]
    with pytest.raises(ArcvaeError, match="Universal Dependencies"):
        arcvae.train(bank.train[:20], related=other, **BRIEF)
    with pytest.raises(ArcvaeError, match="trees of your own"):
        arcvae.train([], bank.train[:20], related=bank.dev, **BRIEF)


def test_other_related_trees_make_another_run(bank, tmp_path):
    options = BRIEF | {"settings": {"epochs": 1, "epoch_steps": 1}, "out": tmp_path, "resume": True}
    arcvae.train(bank.train[:20], **options)
    with pytest.raises(ArcvaeError, match="related data"):
        arcvae.train(bank.train[:20], related=bank.dev, **options)
