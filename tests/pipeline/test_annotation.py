"""Correcting trees, from Python. test_browser.py does it with the mouse and the keyboard."""

from random import Random

import pytest

import arcvae
from arcvae import ArcvaeError, Sentence, views
from arcvae.data.checks import tree_fault

TEXTS = ["She saw the man with the telescope.", "We don't like <b> tags.", "Time flies."]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def english():
    return arcvae.load("english")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trees.conllu"


def test_any_corrections_leave_a_tree_that_obeys_the_newest(english, path):
    view, random = views.annotate(english, TEXTS, path), Random(1)
    for _ in range(80):
        word, head = random.sample(range(len(view.parse) + 1), 2)
        if word and random.random() < 0.7:
            view.set(choose=word, head=head)
            assert view.parse.heads[word - 1] == head
        elif word:
            relation = random.choice(["root", "obj", "nmod:poss", "clf"])
            view.set(choose=word, relation=relation)
            assert view.parse.labels[word - 1] == relation
        assert not tree_fault(view.parse) and view.parse.labels[view.parse.heads.index(0)] == "root"


def test_the_parser_fits_the_rest_around_a_correction_and_undo_takes_it_back(english, path):
    view = views.annotate(english, TEXTS, path)
    first = view.parse
    view.set(word=4)
    view.set(word=0)
    assert view.parse.heads[3] == 0 != view.parse.heads[1] and "also changed" in view.html
    view.set(undo=None)
    assert view.parse == first and not path.exists()


def test_finished_trees_are_valid_and_outlive_the_view(english, path):
    view = views.annotate(english, english.least_confident(TEXTS, 3), path)
    shown = []
    for _ in range(2):
        view.set(choose=1, lemma="mine", features="Number=Sing | Case=Nom")
        shown.append(view.parse)
        view.set(done=None)
    saved = arcvae.read(path)
    assert [(tree.heads, tree.labels, tree.tags) for tree in saved] == [(s.heads, s.labels, s.tags) for s in shown]
    assert (saved[0].lemmas[0], saved[0].features[0]) == ("mine", "Case=Nom|Number=Sing")
    assert not arcvae.check(path)["problems"] and not arcvae.check(path)["warnings"]

    again = views.annotate(english, english.least_confident(TEXTS, 3), path)
    assert "2 of 3 done" in again.html and again.parse.words == view.parse.words
    again.set(sentence=0, choose=1, tag="X", done=None)
    assert [tree.tags[0] for tree in arcvae.read(path)] == ["X", saved[1].tags[0]]


def test_what_else_the_file_holds_stays_even_if_it_was_added_meanwhile(english, path):
    view = views.annotate(english, TEXTS, path)
    own = "# a note\n1\tHush\thush\tINTJ\t_\t_\t0\troot\t0:root\tMine=Yes\n\n"
    path.write_text(own, encoding="utf-8")
    view.set(done=None)
    assert path.read_text(encoding="utf-8").startswith(own) and all(arcvae.read(path)[1].column("DEPS"))

    path.write_text("1\tbroken\n", encoding="utf-8")
    with pytest.raises(ArcvaeError, match=r"trees\.conllu, line 1"):
        view.set(done=None)
    assert path.read_text(encoding="utf-8") == "1\tbroken\n" and "1 of 3 done" in view.html


def test_a_file_of_picks_can_be_corrected_in_place(english, path):
    arcvae.write(english.with_confidence(english.parse(TEXTS)), path)
    view = views.annotate(english, arcvae.read(path), path)
    assert "0 of 3 done" in view.html and not view.parse.pinned
    view.set(sentence=2, choose=2, tag="VERB")
    as_verb = view.parse.features[1]
    view.set(tag="NOUN")
    assert view.parse.features[1] != as_verb
    for _ in TEXTS:
        view.set(done=None)
    text = path.read_text(encoding="utf-8")
    assert len(arcvae.read(path)) == 3 and "Confidence" not in text and "parser_tree" not in text and "2-3\t" in text


def test_a_persons_own_heads_are_kept_and_a_broken_rule_is_named(english, path):
    partial = Sentence(["Owls", "hunt", "voles"], heads=[3, None, None])
    view = views.annotate(english, [partial], path, relations=["obj:mine"])
    assert view.parse.heads[0] == 3
    view.set(choose=3, relation="obj:mine")
    view.set(choose=1, tag="NOUN", relation="aux")
    assert "breaks a rule" in view.html
    for bad in ({"relation": "nsbj"}, {"features": "Nom"}, {"head": 1}):
        with pytest.raises(ArcvaeError):
            view.set(**bad)
