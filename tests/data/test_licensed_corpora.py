"""Folders laid out like the Penn Treebank's and SPMRL's conversions, with sentences of our own."""

import pytest

import arcvae
from arcvae import ArcvaeError
from arcvae.experiments import run_grid

WORDS = ["``", "Owls", "hunt", ",", "(", "mostly", ")", "''", "."]
PENN = ["``", "NN", "VBP", ",", "-LRB-", "RB", "-RRB-", "''", "."]
COARSE = ["PUNCT", "NOUN", "VERB", "PUNCT", "PUNCT", "ADV", "PUNCT", "PUNCT", "PUNCT"]


def write(folder, names, fourth, fifth):
    rows = enumerate(zip(WORDS, fourth, fifth, strict=True), 1)
    sentence = "".join(f"{i}\t{w}\t_\t{a}\t{b}\t_\t{0 if i == 3 else 3}\tdep\t_\t_\n" for i, (w, a, b) in rows)
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"{sentence}\n" * 20)


@pytest.mark.parametrize("fourth", [PENN, COARSE, ["_"] * 9])
def test_the_penn_treebank_is_scored_without_quotes_commas_colons_and_stops(tmp_path, fourth):
    write(tmp_path, ["train.conllx", "dev.conllx", "ptb-test.conll"], fourth, PENN)
    options = {"methods": "supervised", "seeds": 1, "settings": {"epochs": 1, "epoch_steps": 2}}
    results = run_grid("smoke", treebanks=tmp_path, runs_dir=tmp_path / "runs", **options)
    [record] = results.records
    assert (record["test"]["words"], record["test_other_punctuation"]["words"]) == (20 * 5, 20 * 9)
    assert "punctuation not scored" in " ".join(results.notes())


def test_spmrl_keeps_each_part_in_a_folder_and_counts_punctuation(tmp_path):
    write(tmp_path, [f"{part}/{part}.French.gold.conll" for part in ("train", "dev", "test")], COARSE, ["X"] * 9)
    write(tmp_path, ["train5k/train5k.French.gold.conll"], COARSE, ["X"] * 9)
    bank = arcvae.treebank(tmp_path)
    assert (len(bank.train), bank.test[0].tags, bank.scores_punctuation) == (20, COARSE, True)


@pytest.mark.parametrize("name", ["xx-ud-test.conllu", "test.conllu", "test.conllx"])
def test_the_parser_reads_the_fourth_column_whatever_the_fifth_has(tmp_path, name):
    write(tmp_path, [name], COARSE, PENN)
    bank = arcvae.treebank(tmp_path)
    assert bank.test[0].tags == COARSE and bank.scores_punctuation == name.endswith(".conllu")


def test_two_files_for_one_part_are_refused(tmp_path):
    write(tmp_path, ["test.gold.conll", "test.pred.conll"], PENN, PENN)
    with pytest.raises(ArcvaeError, match=r"both test\.gold\.conll and test\.pred"):
        arcvae.treebank(tmp_path)
