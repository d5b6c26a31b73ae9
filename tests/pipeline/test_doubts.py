from dataclasses import replace
from random import Random

import pytest

import arcvae
from arcvae import ArcvaeError
from arcvae.data.checks import require_trees
from arcvae.pipeline.benchmark.planted import with_errors

pytestmark = pytest.mark.slow
BRIEF = {"settings": {"epoch_steps": 15, "batch_size": 200}, "progress": False}


def test_a_wrong_head_and_a_wrong_relation_come_first_with_their_lines(bank, tmp_path):
    trees = [replace(tree, heads=list(tree.heads), labels=list(tree.labels)) for tree in bank.train[:40]]
    first, second = [tree for tree in trees if "det" in tree.labels][:2]
    places = [tree.labels.index("det") for tree in (first, second)]
    right_head = second.heads[places[1]]
    first.labels[places[0]] = "advcl"
    second.heads[places[1]] = second.heads.index(0) + 1
    arcvae.write(trees, tmp_path / "mine.conllu")

    found = arcvae.doubts(arcvae.read(tmp_path / "mine.conllu"), **BRIEF)[:2]
    suggested = {(tuple(doubt.tree.words), doubt.word, doubt.head, doubt.relation) for doubt in found}
    assert suggested == {
        (tuple(first.words), places[0] + 1, first.heads[places[0]], "det"),
        (tuple(second.words), places[1] + 1, right_head, "det"),
    }
    lines = (tmp_path / "mine.conllu").read_text(encoding="utf-8").splitlines()
    for doubt in found:
        assert lines[int(doubt.place.rpartition(" ")[2]) - 1].startswith(
            f"{doubt.word}\t{doubt.tree.words[doubt.word - 1]}\t"
        )


def test_what_is_left_open_is_not_doubted(bank):
    trees = [replace(tree, heads=[None, *tree.heads[1:]], labels=[None] * len(tree)) for tree in bank.train[:10]]
    for doubt in arcvae.doubts(trees, settings={"epoch_steps": 1, "lstm_size": 8}, progress=False):
        assert doubt.word > 1 and doubt.head != doubt.tree.heads[doubt.word - 1]


def test_too_few_trees_are_refused(bank):
    with pytest.raises(ArcvaeError, match="at least 5 trees"):
        arcvae.doubts([*bank.train[:4], bank.train[4].unlabelled()])


def test_planting_changes_just_the_places_that_it_lists(bank):
    trees = bank.train[:200]
    spoilt, planted = with_errors(trees, Random(1))
    require_trees(spoilt, "spoilt data")
    changed = {
        (number, word + 1)
        for number, (before, after) in enumerate(zip(trees, spoilt, strict=True))
        for word in range(len(before))
        if (before.heads[word], before.labels[word]) != (after.heads[word], after.labels[word])
    }
    assert changed == planted and len(planted) > 20
