import pytest
from corpus import FRENCH, trees

import arcvae
from arcvae import ArcvaeError
from arcvae.data.conllu import format_conllu
from arcvae.pipeline.annotation.own_data import (
    File,
    calibrate_like,
    check_files,
    has_learnt,
    round_folder,
    tokenisation,
    with_corrections,
    write_beside,
)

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
        check_files({"trees": File(file(content))})
    assert "\n" not in str(caught.value)


def test_a_missing_file_is_named_before_any_is_read(file):
    with pytest.raises(ArcvaeError, match=r"nowhere\.vec: no such file"):
        check_files({"trees": File(file("broken")), "new text": File("")}, ["nowhere.vec"])


def test_the_preview_shows_the_learnt_words_as_text(file):
    shown = tokenisation(trees(FRENCH), arcvae.read(file("Le <b> du roi.", "raw.txt"))).to_html()
    assert "du = de + le │ roi │ ." in shown and "<b>" not in shown


def test_a_message_names_the_notebooks_own_setting(file):
    with pytest.raises(ArcvaeError, match="new_format = conllu"):
        check_files({"new text": File(file(TREES), "paragraphs", "new_format")})


def test_writing_again_never_replaces_corrections_and_says_where_it_wrote(tmp_path):
    first, sentences = tmp_path / "next.conllu", trees(FRENCH)
    assert write_beside(sentences[:2], first) == write_beside(sentences[:2], first) == first
    first.write_text(corrected := first.read_text(encoding="utf-8").replace("dep", "obj"), encoding="utf-8")
    second, third = write_beside(sentences[:2], first), write_beside(sentences[:5], first)
    assert first.read_text(encoding="utf-8") == corrected
    assert [len(arcvae.read(path)) for path in (second, third)] == [2, 5]


def test_a_parser_of_all_the_trees_takes_the_calibration_of_its_trial(bank, train):
    trial, whole = train(), train(dev=[])
    assert whole.record["data"]["labelled"]["sentences"] == 60 and not whole.is_calibrated
    calibrate_like(whole, trial, bank.test)
    assert whole.is_calibrated and whole.temperatures == trial.temperatures


def test_the_same_files_and_choices_find_their_round_again(file, tmp_path):
    path = file(TREES)
    (tmp_path / "out/round-1").mkdir(parents=True)
    first = round_folder(tmp_path / "out", [path, ""], "fast")
    other = round_folder(tmp_path / "out", [path, ""], "tiny")
    assert (first.name, other.name) == ("round-2", "round-3")
    assert round_folder(tmp_path / "out", [path, ""], "fast") == first
    path.write_text(TREES + TREES, encoding="utf-8")
    assert round_folder(tmp_path / "out", [path, ""], "fast").name == "round-4"


def test_corrections_count_once_and_a_model_knows_whether_it_has_learnt_them(bank, train, tmp_path):
    corrected, parser = tmp_path / "corrected.conllu", train(dev=[])
    own = bank.train[:60]
    assert has_learnt(parser, with_corrections(own, corrected))
    arcvae.write(bank.train[58:63], corrected)
    assert with_corrections(own, corrected) == bank.train[:63]
    assert not has_learnt(parser, with_corrections(own, corrected))
