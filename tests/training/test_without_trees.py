from dataclasses import replace

import pytest
import torch

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.evaluation.branching import branching_trees
from arcvae.experiments import run_grid
from arcvae.methods import METHODS

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:there are no trees", "ignore:.*has collapsed")]
NEED_TREES = ("supervised", "self-training", "teacher-vae")
BRIEF = {"preset": "tiny", "settings": {"epochs": 3, "epoch_steps": 4}, "device": "cpu", "progress": False}


@pytest.mark.parametrize("method", [name for name in METHODS if name not in NEED_TREES])
@pytest.mark.parametrize("schedule", ["mixed", "paper"])
def test_raw_text_alone_trains_a_model_that_saves_and_parses(bank, tmp_path, method, schedule):
    options = BRIEF | {"settings": BRIEF["settings"] | {"schedule": schedule}}
    with pytest.warns(ArcvaeWarning, match="there are no trees"):
        parser = arcvae.train([], [s.words for s in bank.train[:40]], method=method, out=tmp_path, **options)
    assert [point["phase"] for point in parser.record["curve"]] == ["joint"] * 3
    parse = arcvae.load(tmp_path, "cpu").parse([bank.test[0].words])[0]
    assert sorted(set(parse.labels)) == ["dep", "root"] and parse.heads.count(0) == 1


def test_no_tree_reaches_the_weights_not_even_by_choosing_an_epoch(bank):
    raw = bank.train[:80]
    scored = arcvae.train([], raw, dev=bank.dev[:30], **BRIEF)
    junk = [replace(s, heads=[0] * len(s), labels=["x"] * len(s)) for s in raw]
    blind = arcvae.train([], junk, dev=branching_trees(bank.dev[:30])["left-branching"], **BRIEF)
    assert scored.record["best"]["epoch"] == 3 and scored.record["method"] == "vae"
    weights = scored.method.state_dict(), blind.method.state_dict()
    assert all(torch.equal(weights[0][name], weights[1][name]) for name in weights[0])


def test_a_model_goes_on_from_raw_text_alone(bank, parser):
    continued = arcvae.train([], [s.words for s in bank.dev], init=parser, **BRIEF | {"preset": None})
    assert continued.vocabulary == parser.vocabulary
    assert arcvae.evaluate(bank.test, continued.parse(bank.test)).las > 70


@pytest.mark.parametrize("method", NEED_TREES)
def test_some_methods_need_trees(bank, method):
    with pytest.raises(ArcvaeError, match=f"{method} needs trees"):
        arcvae.train([], bank.dev, method=method, **BRIEF)


def test_the_command_takes_raw_text_alone(cli, file, tmp_path):
    text = file("The kettle sang .\nA cat slept .\n", "raw.txt")
    run = cli("train", "--unlabelled", text, "--preset", "tiny", "--set", "epochs=1", "--out", tmp_path / "model")
    assert run.returncode == 0 and "warning: there are no trees" in run.stderr


def test_the_two_chains():
    chains = branching_trees([Sentence(["a", "b", "c"])])
    assert [chain.heads for (chain,) in chains.values()] == [[2, 3, 0], [0, 1, 2]]


def test_a_grid_puts_the_runs_without_trees_beside_the_chains(bank, tmp_path):
    options = {"seeds": 1, "settings": BRIEF["settings"], "runs_dir": tmp_path}
    table = run_grid("smoke", labelled=0, **options).without_trees().set_index("method")["UAS"]
    assert list(table.index) == ["vae", "left-branching", "right-branching"]
    follows = [head == word for sentence in bank.test for word, head in enumerate(sentence.heads)]
    assert table["right-branching"] == pytest.approx(100 * sum(follows) / len(follows))
    with pytest.raises(ArcvaeError, match="needs no trees"):
        run_grid("smoke", labelled=0, methods="supervised", **options)
