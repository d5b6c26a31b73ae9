"""What stored/ holds is as a release wrote it, from generated or our own sentences. Never rewrite any of it."""

import json
import shutil
from pathlib import Path

import pytest
from released import interface
from samples import PLAIN

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.cli import app
from arcvae.experiments.records import Records
from arcvae.experiments.results import Results
from arcvae.parsing import storage

STORED = Path(__file__).parent / "stored"


def test_a_model_of_format_1_opens_whole():
    parser = arcvae.load(STORED / "format-1", "cpu")
    [parse] = parser.parse("The cook sees a box.")
    assert parse.tags == ["DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"]
    assert parse.heads == [2, 3, 0, 5, 3, 3]
    assert parse.labels == ["det", "nsubj", "root", "det", "obj", "punct"]
    assert parse.z[0] == pytest.approx([-0.336, -0.798, -0.603, 1.309], abs=0.01)
    assert parser.record["method"] == "vae" and len(parser.record["curve"]) == 3


@pytest.mark.filterwarnings("ignore:the run began with", "ignore:vae ignores")
def test_a_checkpoint_of_format_1_parses_and_resumes(file, tmp_path):
    folder, trees = shutil.copytree(STORED / "checkpoint-1", tmp_path / "run"), arcvae.read(file(PLAIN))
    with pytest.warns(ArcvaeWarning, match="unfinished"):
        so_far = arcvae.load(folder, "cpu")
    assert [parse.heads for parse in so_far.parse(trees)] == [[2, 0, 2, 2], [2, 0, 2]]
    options = {"settings": storage.read_checkpoint(folder)[1]["record"]["settings"], "device": "cpu", "progress": False}
    curve = arcvae.train(trees, trees, dev=trees, out=folder, resume=True, **options).record["curve"]
    assert curve[:2] == so_far.record["curve"] and [point["step"] for point in curve] == [20, 40, 60]
    assert curve[2]["arc_loss"] < curve[1]["arc_loss"]


@pytest.mark.filterwarnings("ignore:the run began with")
@pytest.mark.slow
def test_a_checkpoint_of_format_1_that_inherited_a_schedule_resumes_with_it(file, tmp_path):
    folder, trees = shutil.copytree(STORED / "continued-1", tmp_path / "run"), arcvae.read(file(PLAIN))
    options = {"init": STORED / "format-1", "settings": {"epochs": 2}, "device": "cpu", "progress": False}
    begun = storage.stored_run(folder)
    record = arcvae.train(trees, trees, dev=trees, out=folder, resume=True, **options).record
    assert record["settings"].items() >= begun["settings"].items() and record["curve"][:-1] == begun["curve"]


def test_all_of_the_released_interface_is_still_there():
    assert set(json.loads((STORED / "interface-1.json").read_bytes())) - set(interface(app)) == set()


def test_a_run_record_of_format_1_makes_its_tables():
    results = Results([Records(STORED).find("record-1.json") | {"variant": "vae"}])
    assert results.scores()["UAS"].tolist() == pytest.approx([73.60], abs=0.01)
    assert len(results.curves()) == 2 and results.by_length(False).size and results.sizes().size


@pytest.mark.parametrize("name", ["model.json", "vocabulary.json", "record.json", "weights.safetensors"])
def test_a_model_that_is_cut_short_or_newer_gets_a_clear_message(tmp_path, name):
    file = shutil.copytree(STORED / "format-1", tmp_path / "model") / name
    whole = file.read_bytes()
    for size in (0, len(whole) // 2, len(whole) - 3):
        file.write_bytes(whole[:size])
        with pytest.raises(ArcvaeError, match=f"{name}.*cut short"):
            arcvae.load(file.parent)
    if name.endswith(".json"):
        file.write_text(json.dumps(json.loads(whole) | {"format": 2}))
        with pytest.raises(ArcvaeError, match=f"{name}: format 2 is newer .* upgrade arcvae"):
            arcvae.load(file.parent)
