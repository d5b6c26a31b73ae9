"""Correcting trees, from Python. tests/views/test_correcting.py does it with the mouse and the keyboard."""

import re
from random import Random

import pytest
from corpus import FRENCH, tokens, trees

import arcvae
from arcvae import ArcvaeError, Sentence, views
from arcvae.data.checks import is_uncorrected, text_fault, tree_fault
from arcvae.data.surface import commented_text, tokens_of
from arcvae.data.tokens import text_from
from arcvae.pipeline.annotation.correcting import Draft
from arcvae.pipeline.annotation.doubts import Doubt
from arcvae.pipeline.annotation.identity import id_of
from arcvae.pipeline.annotation.lines import lines_of, with_cells
from arcvae.pipeline.annotation.words import edited, joining, respelling, token_at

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
    assert len(arcvae.read(path)) == 3 and "Confidence" not in text and text.count("= checked") == 3 and "2-3\t" in text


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


READINGS = """1\tTime\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_
2\tflies\t_\tVERB\t_\t_\t0\troot\t_\t_

1\tTime\t_\tVERB\t_\t_\t0\troot\t_\t_
2\tflies\t_\tNOUN\t_\t_\t1\tobj\t_\t_

"""


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("ids", [("", ""), ("a", "b"), ("a", "a")])
@pytest.mark.parametrize("in_place", [True, False])
def test_two_readings_of_one_text_stay_two_trees(english, path, file, ids, in_place):
    blocks = zip(ids, READINGS.split("\n\n"), strict=False)
    given = file("".join(f"{name and f'# sent_id = {name}'}\n{lines}\n\n" for name, lines in blocks))
    path = given if in_place else path
    readings = arcvae.read(given)
    view = views.annotate(english, readings, path)
    for number in (1, 0):
        view.set(sentence=number)
        assert view.parse.heads == readings[number].heads
        view.set(choose=1, lemma=f"reading{number}", done=None)
    assert {tree.lemmas[0]: tree.heads for tree in arcvae.read(path)} == {"reading0": [2, 0], "reading1": [0, 1]}
    again = views.annotate(english, readings, path)
    again.set(sentence=1)
    assert again.parse.lemmas[0] == "reading1"


def test_another_files_sentence_of_the_same_number_is_another_sentence(english, path):
    arcvae.write(trees(FRENCH[:1]), path)
    views.annotate(english, trees(FRENCH[1:2]), path).set(done=None)
    assert [tree.words[0] for tree in arcvae.read(path)] == ["Le", "Elle"]


def test_done_never_erases_what_an_editor_changed_meanwhile(english, path):
    view = views.annotate(english, TEXTS, path)
    view.set(done=None, sentence=0, choose=1, lemma="mine")
    edit(path, "\ttelescope\ttelescope\t", "\ttelescope\ttheirs\t")
    theirs = path.read_bytes()
    with pytest.raises(ArcvaeError, match="meanwhile"):
        view.set(done=None)
    assert path.read_bytes() == theirs and view.parse.lemmas[6] == "theirs"
    view.set(undo=None)
    assert view.parse.lemmas[0] == "mine" and path.read_bytes() == theirs


@pytest.mark.parametrize("is_done", [True, False])
def test_a_second_view_never_undoes_the_firsts_correction(english, path, is_done):
    first, second = (views.annotate(english, TEXTS, path) for _ in range(2))
    first.set(choose=7, head=1)
    if is_done:
        first.set(done=None)
    with pytest.raises(ArcvaeError, match="meanwhile"):
        second.set(done=None)
    second.set(done=None)
    assert [tree.heads[6] for tree in arcvae.read(path)] == [1]


def test_a_sentence_whose_split_was_mended_in_the_file_is_still_done(english, path):
    views.annotate(english, TEXTS[2:], path).set(done=None)
    comments = [line for line in path.read_text(encoding="utf-8").split("\n") if line.startswith("#")]
    rows = ["1\tTime flies\t_\tINTJ\t_\t_\t0\troot\t_\tSpaceAfter=No", "2\t.\t_\tPUNCT\t_\t_\t1\tpunct\t_\t_"]
    path.write_text("\n".join([*comments, *rows, "\n"]), encoding="utf-8")
    view = views.annotate(english, TEXTS[::-1], path)
    assert "1 of 3 done" in view.html
    view.set(sentence=0, done=None)
    assert [tree.words for tree in arcvae.read(path)] == [["Time flies", "."]]


def test_a_half_corrected_sentence_outlives_its_view_but_is_no_tree_yet(english, path):
    view = views.annotate(english, TEXTS, path)
    view.set(choose=7, head=1, spelling="tele scope", features="")
    again = views.annotate(english, TEXTS, path)
    assert lines_of(again.parse) == lines_of(view.parse) and again.parse.pinned and not path.exists()
    again.set(done=None)
    assert list(path.parent.iterdir()) == [path]


def test_an_arc_with_a_dot_keeps_its_relation(english, path):
    view = views.annotate(english, TEXTS, path)
    view.set(choose=7, head=4)
    shown = view.parse.labels[6]
    for name in ("ADJ", "VERB", "PUNCT"):
        view.set(tag=name)
        assert view.parse.labels[6] == shown


def test_malformed_features_wait_to_be_mended(english, path):
    view = views.annotate(english, TEXTS, path)
    for controls in ({"choose": 1, "features": "Case=Nom|Sing"}, {"choose": 2, "done": None}):
        with pytest.raises(ArcvaeError, match="features"):
            view.set(**controls)
        assert 'value="Case=Nom|Sing"' in view.html and not path.exists()
    view.set(features="Case=Nom|Number=Sing", done=None)
    assert arcvae.read(path)[0].features[0] == "Case=Nom|Number=Sing"


def test_done_marks_a_draft_as_checked_and_keeps_its_other_comments(english, path):
    arcvae.write(english.with_confidence(english.parse(TEXTS[:1])), path)
    edit(path, "# text", "# picked_in_round = 2\n# gloss = mine\n# text")
    [draft] = arcvae.read(path)
    views.annotate(english, [draft], path).set(done=None)
    [tree] = arcvae.read(path)
    assert is_uncorrected(draft) and not is_uncorrected(tree) and (tree, id_of(tree)) == (draft, id_of(draft))
    assert "# picked_in_round = 2\n# gloss = mine\n" in lines_of(tree)
    assert re.findall("parser_tree = (.*)", lines_of(tree)) == ["checked"]


def test_undo_takes_back_done_and_reopen_makes_a_draft_again(english, path):
    view = views.annotate(english, TEXTS, path)
    view.set(choose=7, head=1, done=None)
    finished = path.read_bytes()
    view.set(done=None, undo=None)
    assert path.read_bytes() == finished and view.parse.words[0] == "We" and "1 of 3 done" in view.html

    view.set(sentence=0, reopen=None)
    assert is_uncorrected(arcvae.read(path)[0]) and "0 of 3 done" in view.html
    assert views.annotate(english, TEXTS, path).parse.heads[6] == 1
    view.set(undo=None)
    assert path.read_bytes() == finished
    view.set(undo=None)
    assert not path.read_bytes() and view.parse.pinned == {7: 1}


def test_a_doubt_is_mended_in_the_file_of_its_tree_and_nothing_else_changes(english, path):
    own = trees(FRENCH[:3])
    arcvae.write(own, path)
    edit(path, "\t0\troot\t_", "\t0\troot\t0:root")
    edit(path, "\t2\tdep\t_", "\t2\tdep\t1:extra|2:dep")
    own = arcvae.read(path)
    doubts = [Doubt(own[2], 4, 2, "nmod", 0.9), Doubt(own[0], 2, 0, "root", 0.5)]
    view = views.annotate(english, doubts, path)
    assert "0 of 2 done" in view.html
    view.set(accept=4, done=None)
    mended = arcvae.read(path)
    assert (mended[2].heads, mended[2].labels[3]) == ([*own[2].heads[:3], 2, *own[2].heads[4:]], "nmod")
    assert mended[2].column("DEPS")[2:4] == ["1:extra|2:dep", "2:nmod"] and mended[2].features == own[2].features
    assert list(map(lines_of, mended[:2])) == list(map(lines_of, own[:2]))
    assert "1 of 2 done" in views.annotate(english, doubts, path).html


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ({"choose": 1, "spelling": "Ow ls"}, "Ow|ls do=d+o hunt|."),
        ({"choose": 1, "spelling": "Owl + s"}, "Owls=Owl+s do=d+o hunt|."),
        ({"choose": 1, "spelling": "Owl es"}, "Owls=Owl+es do=d+o hunt|."),
        ({"choose": 1, "spelling": "C++"}, "C++ do=d+o hunt|."),
        ({"choose": 3, "spelling": "de+o"}, "Owls do=de+o hunt|."),
        ({"choose": 3, "spelling": "d o"}, "Owls d|o hunt|."),
        ({"choose": 2, "join": None}, "Owls do hunt|."),
        ({"choose": 4, "join": None}, "Owls do=d+o hunt."),
        ({"choose": 1, "join": None}, "Owls~do hunt|."),
        ({"choose": 1, "join": None, "spelling": "Owls do"}, "Owls do hunt|."),
    ],
)
def test_words_are_split_joined_and_respelt(english, path, controls, expected):
    view = views.annotate(english, trees(["Owls do=d+o hunt|."]), path)
    view.set(**controls, done=None)
    [tree] = arcvae.read(path)
    assert tokens_of(tree) == tokens(expected) and commented_text(tree) == text_from(tokens(expected)).split()
    assert None not in tree.heads and not arcvae.check(path)["problems"]


def test_any_edits_of_words_keep_the_text_and_the_arcs_between_other_words():
    random = Random(1)
    for tree in trees(FRENCH):
        graph = {("DEPS", word): f"{head}:dep" for word, head in enumerate(tree.heads, 1)}
        draft = Draft.of(with_cells(tree, graph))
        for _ in range(12):
            old = draft.sentence
            word = random.randint(1, len(old))
            form = tokens_of(old)[token_at(tokens_of(old), word)].form.replace(" ", "")
            if word < len(old) and random.random() < 0.5:
                change = joining(old, word)
            else:
                change = respelling(old, word, form[:1] + random.choice([" ", " + "]) + (form[1:] or "x"))
            new, moved = edited(old, change)
            draft = draft.with_words(change)
            assert "".join(commented_text(new)) == "".join(commented_text(tree)) and not text_fault(new)
            assert not tree_fault(new) and new.column("DEPS") == [None if h is None else f"{h}:dep" for h in new.heads]
            for was, now in list(moved.items())[1:]:
                assert new.heads[now - 1] == moved.get(old.heads[was - 1])
