from dataclasses import replace

import pytest
import torch
from corpus import FRENCH
from corpus import trees as trees_of

import arcvae
from arcvae.data.surface import text_of
from arcvae.evaluation.attachment import evaluate
from arcvae.pipeline import folds as cross_validation
from arcvae.pipeline.finish import expected_las
from arcvae.pipeline.held_out import score_from_text
from arcvae.training.record import weights_hash

pytestmark = pytest.mark.slow
BRIEF = {"epochs": 1, "epoch_steps": 3, "morphology": False, "cross_validation": True}


def train(trees, raw=None, settings=(), **options):
    return arcvae.train(trees, raw, settings=BRIEF | dict(settings), **{"preset": "tiny", "progress": False} | options)


@pytest.fixture(scope="module")
def trees(bank):
    return list({tuple(tree.words): tree for tree in bank.train}.values())[:30]


def test_every_tree_is_scored_once_by_a_trial_that_has_met_it_nowhere(trees, bank, monkeypatch):
    taught = []
    trial = cross_validation._trial

    def watched(parser, kind, settings, data, init):
        taught.append({tuple(sentence.words) for sentence in [*data.trees, *data.raw, *data.related]})
        return trial(parser, kind, settings, data, init)

    monkeypatch.setattr(cross_validation, "_trial", watched)
    raw = [text_of(tree) for tree in bank.train[:60]]
    parser = train([*trees, trees[0]], raw, {"warmup_epochs": 0}, related=trees[:10])

    assert parser.record["data"]["labelled"]["sentences"] == 31 and parser.record["expected"]["trees"] == 30
    for number, tree in enumerate(trees):
        assert [tuple(tree.words) in seen for seen in taught] == [fold != number % 5 for fold in range(5)]
    assert parser.is_calibrated


def test_trees_with_text_are_scored_from_it_by_tokenisers_that_have_not_seen_them():
    french = trees_of(FRENCH)
    parser = train(french)
    assert parser.record["expected"]["from_text"] and parser.record["dev_from_text"]["words"] == sum(map(len, french))
    assert parser.record["dev_from_text"]["f1"]["words"] < score_from_text(parser, french).f1["words"]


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
        patch.setattr(cross_validation, "_trial", interrupt)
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
    assert f"{expected['low']:.0f} to {expected['high']:.0f}" in done.stdout.splitlines()[-1]


def test_the_allowance_raises_the_score_and_widens_its_interval(trees):
    half_right = [tree if number % 2 else replace(tree, labels=["x"] * len(tree)) for number, tree in enumerate(trees)]
    scores = evaluate(trees, half_right)
    plain = expected_las(scores, 0.0)
    raised = expected_las(scores, 0.2)
    log_odds = torch.tensor([plain["las"], raised["las"]]).div(100).logit()
    assert plain["las"] == scores.las and log_odds.diff().item() == pytest.approx(0.2, abs=0.01)
    assert raised["high"] - raised["low"] > plain["high"] - plain["low"]
    assert expected_las(evaluate(trees, trees), 0.2)["las"] == 100
