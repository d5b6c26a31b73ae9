import pytest
from corpus import FRENCH, trees

import arcvae
from arcvae import ArcvaeError
from arcvae.data.conllu import format_conllu
from arcvae.views.own_data import check_files, tokenisation

TREES = "".join(format_conllu(trees(FRENCH * 5)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TREES.replace("\t", " "), r"line 3: no tabs.* \(49 more like it\)$"),
        (TREES.replace("\t0\troot", "\t99\troot"), r"line 3: HEAD 99 is out of range.* \(49 more like it\)$"),
        ("".join(format_conllu(tree.unlabelled() for tree in trees(FRENCH))), "swapped"),
    ],
)
def test_one_cause_gets_one_message(file, content, cause):
    with pytest.raises(ArcvaeError, match=cause) as caught:
        check_files({"trees": (file(content), "conllu")})
    assert "\n" not in str(caught.value)


def test_a_missing_file_is_named_before_any_is_read(file):
    with pytest.raises(ArcvaeError, match=r"nowhere\.vec: no such file"):
        check_files({"trees": (file("broken"), "conllu"), "new text": ("", "auto")}, ["nowhere.vec"])


def test_the_preview_shows_the_learnt_words_as_text(file):
    shown = tokenisation(trees(FRENCH), arcvae.read(file("Le <b> du roi.", "raw.txt"))).to_html()
    assert "du = de + le │ roi │ ." in shown and "<b>" not in shown
