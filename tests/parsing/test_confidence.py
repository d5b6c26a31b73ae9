import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from samples import PLAIN, PLUS, UNUSUAL

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.core.trees import FORBIDDEN
from arcvae.data.checks import tree_mark
from arcvae.data.conllu import format_conllu
from arcvae.parsing.confidence import calibrate
from arcvae.parsing.decoding import Decoding
from arcvae.pipeline.annotation.picking import best_picks


@pytest.fixture(scope="module")
def unsure(train):
    return train(settings={"epoch_steps": 12})


def test_batch_mates_do_not_change_a_parses_probabilities(train, bank):
    parser = train(settings={"precision": "float32"})
    for parse in parser.parse(bank.test[:12], retag=True):
        [alone] = parser.parse([parse.words])
        assert [*alone.confidence, alone.probability] == pytest.approx([*parse.confidence, parse.probability], abs=1e-4)


@pytest.mark.parametrize("truth", [0.7, 2.5])
def test_calibration_finds_the_temperature_that_the_trees_were_drawn_at(unsure, bank, truth):
    parser = copy.deepcopy(unsure)
    parser.temperatures = {"given": truth}
    drawn = [parse.sample(1, seed)[0] for seed, parse in enumerate(parser.parse(bank.test))]
    calibrate(parser, drawn)
    assert parser.record["temperatures"]["given"] == pytest.approx(truth, rel=0.15)


def test_temperatures_are_saved_and_change_no_tree(unsure, bank, tmp_path):
    unsure.save(tmp_path)
    loaded, raw = arcvae.load(tmp_path, "cpu"), arcvae.load(tmp_path, "cpu")
    raw.temperatures, raw.tail = {}, None
    ours, again, plain = (parser.parse(bank.test[:20]) for parser in (unsure, loaded, raw))
    assert set(loaded.temperatures) == {"given", "predicted"} and ours == again == plain
    assert ours[0].confidence == again[0].confidence != plain[0].confidence
    assert [parse.pin({1: 0}) for parse in ours] == [parse.pin({1: 0}) for parse in plain]


def test_the_tail_shrinks_gaps_from_the_best_other_word():
    scores = torch.tensor([[0.0, 0, 0, 0], [4, 50, -2, FORBIDDEN], [0, 0, 0, 0], [0, 0, 0, 0]])[None]
    plain = Decoding(True, True, False, {"given": 2}, tail=3)
    assert replace(plain, tail=None).calibrated(scores, "given")[0, 1].tolist() == [2, 25, -1, FORBIDDEN]
    assert plain.calibrated(scores, "given")[0, 1].tolist() == pytest.approx(
        [2, 25, 2 - 3 * np.log(2), FORBIDDEN], abs=1e-6
    )


def test_a_few_development_words_leave_a_parser_uncalibrated(unsure, bank):
    calibrate(parser := copy.deepcopy(unsure), bank.dev[:2])
    assert parser.temperatures == {} and parser.tail is None
    assert unsure.is_calibrated and not parser.is_calibrated
    marked = unsure.with_confidence(unsure.parse(bank.test[:5]))
    text = "".join(format_conllu(parser.with_confidence(parser.parse(marked))))
    assert "Confidence" not in text and "probability" not in text and "# highlight tokens" in text
    assert text.count("Uncalibrated=") == sum(map(len, marked)) and text.count("# uncalibrated_tree_score = ") == 5
    assert len(parser.least_confident(bank.test[:20], 3)) == 3


def test_a_marked_parse_says_which_tree_the_parser_gave(unsure, file):
    text = "".join(format_conllu(unsure.with_confidence(unsure.parse("The cook sees a box."))))
    [read] = arcvae.read(file(text))
    assert f"# parser_tree = {tree_mark(read.heads, read.labels)}\n" in text


def test_probabilities_join_misc_and_the_comments_once(unsure, file):
    parses = unsure.parse([*arcvae.read(file(PLAIN + UNUSUAL)), Sentence(["Owls", "hunt"], ["NOUN", "VERB"])])
    text = "".join(format_conllu(unsure.with_confidence(parses)))
    assert text.count("# tree_probability = ") == 4 and text.count("Confidence=") == 16
    assert f"Confidence={parses[0].confidence[2]:.3f}|SpaceAfter=No\n" in text and "\tCopyOf=3\n" in text
    assert "".join(format_conllu(unsure.with_confidence(unsure.parse(arcvae.read(file(text)))))) == text
    with pytest.raises(ArcvaeError, match="MISC"):
        unsure.with_confidence(unsure.parse(arcvae.read(file(PLUS))))


def test_the_least_confident_sentences_have_more_errors(unsure, bank):
    chosen = unsure.least_confident(bank.test * 2, 25)
    gold = {tuple(sentence.words): sentence for sentence in bank.test}
    assert len({tuple(parse.words) for parse in chosen}) == 25
    among_them = arcvae.evaluate([gold[tuple(parse.words)] for parse in chosen], chosen).uas
    assert among_them < arcvae.evaluate(bank.test, unsure.parse(bank.test)).uas - 3


def test_picks_go_for_common_unknown_words_and_do_not_repeat_them():
    def parse(text):
        return SimpleNamespace(words=text.split(), confidence=[0.5] * len(text.split()), pinned={})

    texts = ["a rare", "a a a a a a a a a a a a", "a zib", "the zib", "zib a", "a wug", "the wug"]
    picks = best_picks([list(map(parse, texts[:3])), list(map(parse, texts[3:]))], 3, {"a": 500, "the": 900})
    assert [" ".join(pick.words) for pick in picks] == ["a zib", "a wug", "zib a"]


def test_the_command_ranks_sentences_and_keeps_given_heads_certain(cli, model, bank, tmp_path):
    arcvae.write(
        [replace(s, heads=[s.heads[0]] + [None] * (len(s) - 1)) for s in bank.test[:30]], tmp_path / "in.conllu"
    )
    lines = cli("parse", model, tmp_path / "in.conllu", "--keep-heads", "--least-confident", 4).stdout.split("\n")
    firsts = [line for line in lines if line.startswith("1\t")]
    assert len(firsts) == 4 and all(line.endswith("\tConfidence=1.000") for line in firsts)
