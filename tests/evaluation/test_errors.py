from dataclasses import replace

import pytest

import arcvae
from arcvae import ArcvaeError, Sentence

GOLD = Sentence(["owls", "see", "small", "voles"], ["N", "V", "A", "N"], [2, 0, 4, 2], ["obl", "root", "amod", "obl:x"])
BEFORE = replace(GOLD, heads=[2, 0, 2, 3], labels=["obj", "root", "amod", "obl"])
AFTER = replace(GOLD, heads=[4, 0, 4, 2], labels=["obl", "root", "amod", "obl"])


def test_each_group_counts_what_was_fixed_and_broken():
    table = arcvae.error_analysis([GOLD], [BEFORE], [AFTER]).set_index("relation")
    assert table.index[0] == "obl" and table.loc["obl"].tolist() == [2, 50, 50, 0, 50, 1, 1, 0]
    changed = arcvae.error_analysis([GOLD], [BEFORE], [AFTER], by="word")
    assert changed[["word", "head after", "change"]].values.tolist() == [
        ["owls", 4, "broken"],
        ["small", 4, "fixed"],
        ["voles", 2, "fixed"],
    ]


@pytest.mark.parametrize("by", ["relation", "tag", "arc length"])
def test_the_groups_add_up_to_the_scores(by):
    table = arcvae.error_analysis(gold := [GOLD, GOLD], [BEFORE, GOLD], after := [AFTER, BEFORE], by)
    assert table["LAS after"] @ table["words"] / 8 == pytest.approx(arcvae.evaluate(gold, after).las)
    assert table["net"].sum() == -1


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ([], "1 gold sentences but 0 parses"),
        ([Sentence(["owls"])], "not those of gold"),
        ([GOLD.unlabelled()], "no predicted"),
    ],
)
def test_parses_of_other_words_are_refused(after, message):
    with pytest.raises(ArcvaeError, match=message):
        arcvae.error_analysis([GOLD], [BEFORE], after)
