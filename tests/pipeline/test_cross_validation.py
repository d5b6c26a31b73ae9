from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from corpus import FRENCH
from corpus import trees as trees_of

import arcvae
from arcvae import Sentence
from arcvae.data.conllu import format_conllu
from arcvae.data.surface import text_of
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.paired import share_interval
from arcvae.evaluation.score_lines import score_lines
from arcvae.pipeline import trials
from arcvae.pipeline.annotation.picking import round_of
from arcvae.pipeline.folds import alike_groups, deal
from arcvae.pipeline.held_out import HeldOut
from arcvae.training.record import weights_hash

pytestmark = pytest.mark.slow
BRIEF = {"epochs": 1, "epoch_steps": 3, "morphology": False, "cross_validation": True}


def train(trees, raw=None, settings=(), **options):
    return arcvae.train(trees, raw, settings=BRIEF | dict(settings), **{"preset": "tiny", "progress": False} | options)


@pytest.fixture(scope="module")
def trees(bank):
    return [group[0] for group in alike_groups(bank.train[:150]) if len(group[0]) > 3][:30]


def test_every_tree_is_scored_once_by_a_trial_that_has_met_it_nowhere(trees, bank, monkeypatch):
    taught = []
    trial = trials.trial

    def watched(data, plan):
        taught.append({tuple(sentence.words) for sentence in [*data.trees, *data.raw, *data.related]})
        return trial(data, plan)

    monkeypatch.setattr(trials, "trial", watched)
    raw = [text_of(tree) for tree in bank.train[:60]]
    parser = train([*trees, trees[0]], raw, {"warmup_epochs": 0}, related=trees[:10])

    assert parser.record["data"]["labelled"]["sentences"] == 31 and parser.record["expected"]["trees"] == 31
    for number, tree in enumerate(trees):
        assert [tuple(tree.words) in seen for seen in taught] == [fold != number // 6 for fold in range(5)]
    assert parser.is_calibrated


def test_trees_with_text_are_scored_from_it_by_tokenisers_that_have_not_seen_them():
    french = trees_of(FRENCH)
    parser = train(french)
    assert parser.record["expected"]["from_text"] and parser.record["dev_from_text"]["words"] == sum(map(len, french))
    assert (
        parser.record["dev_from_text"]["f1"]["words"]
        < evaluate(*HeldOut([(parser, french)]).from_text(), full=True).f1["words"]
    )


def test_the_parser_is_the_one_that_all_the_trees_give_without_a_score(trees):
    assert weights_hash(train(trees).method) == weights_hash(train(trees, dev=[]).method)


def test_development_trees_or_a_callback_take_its_place(trees, bank):
    assert not train(trees, dev=bank.dev[:5]).settings.cross_validation
    points = []
    arcvae.train(trees, settings={"epochs": 1, "epoch_steps": 1}, callback=lambda point, _: points.append(point))
    assert "dev_uas" in points[0]


def test_a_later_round_scores_only_the_new_trees(trees):
    second = train(trees, init=train(trees[:20]))
    assert second.record["expected"]["trees"] == 10 and second.record["data"]["labelled"]["sentences"] == 30


def test_a_run_that_is_stopped_in_its_trials_resumes_to_the_same_score(trees, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trials, "trial", interrupt)
        train(trees, out=tmp_path / "model")
    assert train(trees, out=tmp_path / "model", resume=True).record["expected"] == train(trees).record["expected"]


def test_the_default_command_lists_a_slip_and_ends_with_the_interval(trees, cli, tmp_path):
    spoilt = [replace(tree, labels=list(tree.labels)) for tree in trees]
    tree = next(tree for tree in spoilt if "det" in tree.labels)
    tree.labels[tree.labels.index("det")] = "advcl"
    arcvae.write(spoilt, tmp_path / "mine.conllu")
    brief = ["--set", "epochs=1", "--set", "epoch_steps=20", "--set", "batch_size=200", "--set", "morphology=false"]
    done = cli("train", "--train", tmp_path / "mine.conllu", "--out", tmp_path / "model", *brief)

    assert any("mine.conllu" in line and "is advcl" in line for line in done.stderr.splitlines())
    expected = arcvae.load(tmp_path / "model").record["expected"]
    assert f"{expected['low']:.0f} to {expected['high']:.0f}" in done.stdout and done.stdout.count("LAS") == 1
    assert "dev" not in done.stdout + done.stderr


def test_a_copy_of_each_tree_with_another_mark_changes_neither_the_folds_nor_the_interval(trees):
    asked = [replace(tree, words=[*tree.words[:-1], "?"]) for tree in trees]
    for fold, doubled in zip(deal(alike_groups(trees)), deal(alike_groups(trees + asked)), strict=True):
        assert len(doubled) == 2 * len(fold)
        assert {tuple(tree.words[:-1]) for tree in doubled} == {tuple(tree.words[:-1]) for tree in fold}


def test_minimal_pairs_share_a_fold_and_so_do_neighbours(trees):
    pair = [Sentence(line.split()) for line in ("owls hunt voles .", "owls hunted voles .")]
    folds = deal(alike_groups([pair[0], *trees, pair[1]]))
    assert folds[0][:2] == pair
    assert [tree for fold in folds for tree in fold if tree not in pair] == trees


@pytest.mark.parametrize("function", [arcvae.doubts, arcvae.learning_curve])
def test_no_repeat_teaches_the_parser_that_judges_it(trees, parser, function, monkeypatch):
    judged = []

    def watched(learnt, *options):
        def parse(given, **more):
            words = [getattr(sentence, "words", sentence) for sentence in given]
            assert not any(tree.words in words for tree in learnt)
            judged.extend(words)
            return parser.parse(given)

        return SimpleNamespace(parse=parse, settings=parser.settings)

    monkeypatch.setattr(f"{function.__module__}.trial_on", watched)
    function([tree for tree in trees for _ in range(2)], progress=False)
    assert len(judged) >= 60


@pytest.mark.parametrize("right", [0, 5, 10])
def test_the_interval_has_a_width_even_where_all_sentences_agree(right):
    interval = share_interval(np.full(20, right), np.full(20, 10))
    assert interval.low - 1e-9 <= interval.mean == 10 * right <= interval.high + 1e-9
    assert interval.high - interval.low > 10


def test_the_interval_holds_the_truth_about_as_often_as_it_says():
    random = np.random.default_rng(1)
    words = random.integers(3, 30, (1000, 20))
    right = random.binomial(words, random.beta(6, 4, words.shape))
    intervals = [share_interval(*sample) for sample in zip(right, words, strict=True)]
    assert 0.92 < np.mean([low < 60 < high for _, low, high in intervals]) < 0.98


def test_trees_of_one_word_give_no_score_and_trees_without_relations_give_uas(trees):
    assert "expected" not in train([Sentence([f"w{number}"], ["X"], [0], ["root"]) for number in range(9)]).record
    expected = train([replace(tree, labels=[]) for tree in trees]).record["expected"]
    assert expected["metric"] == "UAS" and 0 < expected["low"] < expected["uas"] < expected["high"]


def test_too_few_trees_are_all_learnt_and_give_no_score(trees):
    record = train(trees[:3]).record
    assert record["data"]["labelled"]["sentences"] == 3 and list(score_lines(record)) == []


def test_picks_stay_out_of_the_score_and_their_gain_is_measured(trees, file):
    longer = {"epoch_steps": 150, "batch_size": 150, "valid_trees": False}
    first = train(trees[:6], dev=[])
    picks = first.least_confident([tree.words for tree in trees[6:]], 24)
    for pick in picks:
        gold = next(tree for tree in trees if tree.words == pick.words)
        pick.tags, pick.heads, pick.labels = gold.tags, gold.heads, gold.labels
    second = train([*trees[:6], *arcvae.read(file("".join(format_conllu(picks))))], settings=longer)
    expected, gain = second.record["expected"], second.record["round_gain"]
    assert (expected["trees"], expected["picks_left_out"], gain["trees"]) == (6, 24, 24) and gain["mean"] > 0
    assert round_of(second.least_confident(["Owls hunt ."], 1)[0]) == 2


def test_a_collapse_is_warned_of_without_development_trees(trees, bank):
    settings = {"beta_z": 100, "warmup_epochs": 0, "epochs": 2, "epoch_steps": 30, "cross_validation": False}
    with pytest.warns(arcvae.ArcvaeWarning, match="collapsed"):
        train(trees, bank.test, settings, method="vae", dev=[])
