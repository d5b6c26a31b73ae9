"""What stored/ holds is as a release wrote it, from generated or our own sentences. Never rewrite any of it."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from corpus import FRENCH, trees
from samples import PLAIN

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.data.surface import text_of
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
    folder, given = shutil.copytree(STORED / "checkpoint-1", tmp_path / "run"), arcvae.read(file(PLAIN))
    with pytest.warns(ArcvaeWarning, match="unfinished"):
        so_far = arcvae.load(folder, "cpu")
    assert [parse.heads for parse in so_far.parse(given)] == [[2, 0, 2, 2], [2, 0, 2]]
    options = {"settings": storage.Stored.read(folder).record["settings"], "device": "cpu", "progress": False}
    curve = arcvae.train(given, given, dev=given, out=folder, resume=True, **options).record["curve"]
    assert curve[:2] == so_far.record["curve"] and [point["step"] for point in curve] == [20, 40, 60]
    assert curve[2]["arc_loss"] < curve[1]["arc_loss"]


@pytest.mark.filterwarnings("ignore:the run began with")
@pytest.mark.slow
def test_a_checkpoint_of_format_1_that_inherited_a_schedule_resumes_with_it(file, tmp_path):
    folder, given = shutil.copytree(STORED / "continued-1", tmp_path / "run"), arcvae.read(file(PLAIN))
    options = {"init": STORED / "format-1", "settings": {"epochs": 2}, "device": "cpu", "progress": False}
    begun = storage.Stored.read(folder).record
    record = arcvae.train(given, given, dev=given, out=folder, resume=True, **options).record
    assert record["settings"].items() >= begun["settings"].items() and record["curve"][:-1] == begun["curve"]


@pytest.fixture
def with_text(tmp_path):
    """Two runs on the trees of corpus.FRENCH, with a tokeniser, lemmas and the affix tagger."""
    with tarfile.open(STORED / "with-text-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_a_model_of_format_1_with_other_readings_of_the_paper_gives_what_it_gave(with_text):
    parser = arcvae.load(with_text / "readings", "cpu")
    parser.save(with_text / "again")
    for model in (parser, arcvae.load(with_text / "again", "cpu")):
        [parse] = model.parse("Le maire parle aux enfants.")
        assert parse.lemmas == ["le", "maire", "parle", "à", "le", "enfant", "."]
        assert parse.tags == ["NOUN"] * 6 + ["PUNCT"] and parse.heads == [0, 1, 1, 1, 1, 1, 6]
        assert parse.confidence == pytest.approx([0.9453, 0.8328, 0.3724, 0.2717, 0.2375, 0.2448, 0.3014], abs=1e-4)
        assert model.likelihood([parse.words], 3)[:4] == pytest.approx([-3.9576, -3.7086, -2.8373, 0.7945], abs=1e-4)


@pytest.mark.filterwarnings("ignore:the run began with", "ignore:the tags of")
@pytest.mark.slow
def test_a_checkpoint_of_format_1_with_text_parses_and_resumes(with_text):
    folder = with_text / "unfinished"
    with pytest.warns(ArcvaeWarning, match="unfinished"):
        so_far = arcvae.load(folder, "cpu")
    confidence = so_far.parse("Le maire parle aux enfants.")[0].confidence
    assert confidence == pytest.approx([0.5569, 0.4522, 0.1847, 0.1374, 0.1518, 0.3151, 0.1195], abs=1e-4)
    raw = [*map(text_of, trees(FRENCH[:4])), "Le voisin parle du maire."]
    parser = arcvae.train(trees(FRENCH), raw, out=folder, resume=True, device="cpu", progress=False)
    curve = parser.record["curve"]
    assert curve[:2] == so_far.record["curve"] and curve[2]["tag_loss"] < curve[1]["tag_loss"]
    assert "morphology" in parser.steps


def test_resuming_a_finished_run_of_format_1_gives_its_model_and_whole_record(with_text):
    stored = json.loads((with_text / "readings/record.json").read_text())
    raw = [*map(text_of, trees(FRENCH[:4])), "Le voisin parle du maire."]
    parser = arcvae.train(trees(FRENCH), raw, out=with_text / "readings", resume=True, device="cpu", progress=False)
    assert parser.record["curve"] == stored["curve"] and parser.record["data"] == stored["data"]


@pytest.mark.slow
def test_a_model_of_format_1_is_never_scored_on_trees_that_it_may_have_trained_on(with_text):
    old = trees(FRENCH[:9])
    new = trees([f"Le lapin{number} saute{number}|." for number in range(31)])
    options = {"settings": {"epochs": 1, "epoch_steps": 1}, "progress": False}
    assert len(arcvae.load(with_text / "readings").least_confident([*old, *new[:2]], 9)) == 2
    second = arcvae.train([*new[:1], *old, *new[1:]], init=with_text / "readings", out=with_text / "second", **options)
    assert second.record["expected"]["trees"] == len(new)
    options["settings"]["cross_validation"] = False
    with_dev = arcvae.train([*new[:1], *old, *new[1:]], init=with_text / "readings", **options)
    assert with_dev.record["data"]["dev"]["sentences"] == 4 and not any(map(with_dev.seen.was_held_out, old))
    assert all(map(arcvae.load(with_text / "second").seen.was_trained_on, old))

    # Without its rare words, nothing tells which trees it had.
    file = with_text / "readings/model.json"
    file.write_bytes(file.read_bytes().replace(b'"min_word_count":1', b'"min_word_count":2'))
    assert "dev" not in arcvae.train(new, init=with_text / "readings", **options).record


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
        file.write_text(json.dumps(json.loads(whole) | {"format": 99}))
        with pytest.raises(ArcvaeError, match=f"{name}: format 99 is newer .* upgrade arcvae"):
            arcvae.load(file.parent)


@pytest.mark.filterwarnings("ignore:the run began with", "ignore:.*its training is unfinished")
@pytest.mark.slow
def test_a_model_of_format_2_whose_encoder_had_a_stage_of_fine_tuning_parses_and_resumes(tmp_path):
    pytest.importorskip("transformers")
    with tarfile.open(STORED / "tuned-encoder-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    arcvae.load(tmp_path / "tuned", "cpu").save(tmp_path / "again")
    finished = [1, 1, 1, 0.9999, 0.9971, 0.8861]
    so_far = [0.9952, 0.9935, 0.6676, 0.7516, 0.686, 0.5567]
    for name, confidence in {"tuned": finished, "again": finished, "unfinished": so_far}.items():
        [parse] = arcvae.load(tmp_path / name, "cpu").parse("Le maire parle aux enfants.")
        assert parse.confidence == pytest.approx(confidence, abs=1e-3)

    begun = storage.Stored.read(tmp_path / "unfinished").record
    options = {"dev": [], "preset": "pretrained", "settings": begun["settings"], "device": "cpu", "progress": False}
    curve = arcvae.train(trees(FRENCH), out=tmp_path / "unfinished", resume=True, **options).record["curve"]
    unbroken = arcvae.load(tmp_path / "tuned").record["curve"]
    assert curve[0] == begun["curve"][0] and curve[1]["arc_loss"] == pytest.approx(unbroken[1]["arc_loss"], abs=0.05)


@pytest.mark.filterwarnings("ignore:the run began with", "ignore:.*its training is unfinished")
@pytest.mark.slow
def test_a_model_and_a_checkpoint_of_format_2_give_what_they_gave_and_resume(tmp_path):
    with tarfile.open(STORED / "with-text-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    finished = arcvae.load(tmp_path / "finished", "cpu")
    [parse] = finished.parse("Le maire parle aux enfants.")
    assert parse.lemmas == ["le", "maire", "parle", "à", "le", "enfant", "."] and parse.heads == [0, 1, 1, 1, 1, 1, 1]
    assert parse.confidence == pytest.approx([0.5649, 0.4805, 0.2166, 0.162, 0.1802, 0.1983, 0.2593], abs=0.01)

    so_far = arcvae.load(tmp_path / "unfinished", "cpu")
    settings = {name: so_far.record["settings"][name] for name in so_far.record["changed"]}
    options = {"preset": "tiny", "settings": settings, "resume": True, "device": "cpu", "progress": False}
    raw = [*map(text_of, trees(FRENCH[:4])), "Le voisin parle du maire."]
    for name in ("unfinished", "finished"):
        curve = arcvae.train(trees(FRENCH), raw, out=tmp_path / name, **options).record["curve"]
        assert curve[-1]["arc_loss"] == pytest.approx(finished.record["curve"][-1]["arc_loss"], abs=0.05)
