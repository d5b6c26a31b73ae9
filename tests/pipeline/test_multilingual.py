"""The model "multilingual" and preset pretrained. All but one test rebuild that model over a tiny encoder."""

import json
import shutil
import sys
import warnings
from pathlib import Path

import pytest
import torch
from small_encoders import on_the_hub, small_model
from small_models import stop_in

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.core.batch import Corpus
from arcvae.evaluation.score_lines import score_lines
from arcvae.parsing.storage import BUNDLED
from arcvae.parts import reading
from arcvae.pipeline import rival
from arcvae.training import base_weights
from arcvae.training.presets import PRESETS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("multilingual")]
NAME = "someone/small"
BRIEF = {"epochs": 2, "epoch_steps": 2, "warmup_epochs": 1, "morphology": False, "tokeniser": False}
REAL = BUNDLED["multilingual"]


def forget_models():
    for cached in (base_weights._stored, base_weights.base_model, reading.hub_reader):
        cached.cache_clear()


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory, bank):
    folder = tmp_path_factory.mktemp("multilingual")
    arcvae.write(bank.train[200:300], folder / "Made-up.conllu")
    (folder / "index.tsv").write_text("file\tlanguage\nMade-up.conllu.xz\tMade-up\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "scripts")
        from rebuild_multilingual import SETTINGS, rebuild

        on_the_hub(folder / "hub", NAME, patch)
        changes = {"pretrained_encoder": NAME, "epochs": 1, "epoch_steps": 5, "batch_size": 200}
        rebuild(folder, folder / "model", SETTINGS | changes)
    return folder


@pytest.fixture
def hub(rebuilt, tmp_path, monkeypatch):
    """A hub cache of the test's own, with no network behind it. The tiny model stands in for the real one."""
    cache = shutil.copytree(rebuilt / "hub", tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setitem(BUNDLED, "multilingual", rebuilt / "model")
    monkeypatch.setitem(PRESETS["pretrained"], "pretrained_encoder", NAME)
    monkeypatch.setattr(rival, "KNOWN_LANGUAGE_LAS", 0)
    forget_models()
    yield cache
    forget_models()


@pytest.fixture
def train(bank, hub):
    def run(trees=bank.train[:10], settings=(), **options):
        raw = [tree.words for tree in bank.train[20:40]]
        options = {"preset": "pretrained", "device": "cpu", "progress": False} | options
        return arcvae.train(trees, raw, settings=BRIEF | dict(settings), **options)

    return run


def test_training_starts_as_the_model_itself(bank, train, monkeypatch):
    monkeypatch.setattr(base_weights, "NEW_INPUT_SCALE", 0)
    settings = {"learning_rate": 1e-12, "affix_tagger": False, "plain_spellings": False, "precision": "float32"}
    base = base_weights.base_model(has_encoder=True)
    base.method.network.inputs.pretrained.precision = "float32"
    scores = []
    for parser in (train(settings=settings, dev=[]), base):
        batch = Corpus([arcvae.Sentence(bank.test[0].words)], parser.indexer).batch([0], torch.device("cpu"))
        scores.append(parser.method.network(batch)[1])
    assert torch.allclose(*scores, atol=1e-2)


def test_it_is_cross_validated_has_z_and_reads_each_sentence_once(bank, train, monkeypatch):
    read = []
    real_read = reading.Reader.read

    def counted(self, transformer, sentences):
        read.extend(map(tuple, sentences))
        return real_read(self, transformer, sentences)

    monkeypatch.setattr(reading.Reader, "read", counted)
    parser = train()
    assert read and len(read) == len(set(read))
    assert parser.settings.base and parser.record["expected"]["by"] == "cross-validation"
    assert "encoder_trial" not in parser.record and parser.parse([bank.test[0].words])[0].z is not None


def test_it_resumes(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(dev=[], out=tmp_path / "run", callback=stop_in(2))
    weights = train(dev=[], out=tmp_path / "run", resume=True).method.state_dict()
    for name, weight in train(dev=[]).method.state_dict().items():
        assert torch.allclose(weight, weights[name], atol=1e-2)


@pytest.mark.parametrize("encoder_helps", [True, False])
def test_in_an_unknown_language_the_better_parser_is_kept(train, monkeypatch, tmp_path, encoder_helps):
    def scored(parser, *_):
        parser.record["dev"] = {"las": 60 if bool(parser.settings.pretrained_encoder) == encoder_helps else 50}

    monkeypatch.setattr(rival, "KNOWN_LANGUAGE_LAS", 101)
    monkeypatch.setattr("arcvae.pipeline.train.cross_validate", scored)
    for _ in range(2):
        parser = train(out=tmp_path / "run", resume=True)
        assert bool(parser.settings.pretrained_encoder) == encoder_helps and parser.settings.base
        assert sorted(parser.record["encoder_trial"].values()) == [50, 60]
        assert "--preset" not in "".join(score_lines(parser.record))


def test_without_trees_it_gives_the_model_unchanged(train, tmp_path):
    train([], out=tmp_path / "run")
    weights = arcvae.load("multilingual").method.state_dict()
    for name, weight in arcvae.load(tmp_path / "run").method.state_dict().items():
        assert torch.equal(weight, weights[name])


def test_the_default_needs_no_encoder_and_ends_by_naming_the_preset(train, hub):
    shutil.rmtree(hub)
    assert "--preset pretrained" in list(score_lines(train(preset=None).record))[-1]


def test_a_saved_model_names_its_encoder_and_refuses_other_weights(train, hub, tmp_path):
    parser = train(dev=[], out=tmp_path / "run")
    assert not any("transformer" in name for name in parser.method.state_dict())
    assert json.loads(parser.vocabulary.pretrained_encoder)["name"] == NAME
    small_model(next(hub.glob("*/snapshots/*")), "roberta", seed=1)
    forget_models()
    with pytest.raises(ArcvaeError, match="not those that this model was trained with"):
        arcvae.load(tmp_path / "run")


def test_without_the_network_or_the_extra_there_is_one_clear_message(hub, monkeypatch):
    shutil.rmtree(hub)
    with pytest.raises(ArcvaeError, match="downloading it from the Hugging Face hub failed"):
        arcvae.load("multilingual")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ArcvaeError, match="pip install"):
        arcvae.load("multilingual")


def test_the_real_model_is_small_and_credits_each_treebank():
    assert sum(file.stat().st_size for file in REAL.iterdir()) < 5_000_000
    _, *credits = (REAL / "treebanks.csv").read_text(encoding="utf-8").splitlines()
    assert len(credits) == json.loads((REAL / "record.json").read_text())["languages"]
    assert all("CC BY" in line for line in credits)


def test_the_real_model_parses_plain_text_and_says_when_it_guesses():
    try:
        parser = arcvae.load("multilingual")
    except ArcvaeError as error:
        if "downloading" not in str(error):
            raise
        pytest.skip("XLM-R cannot be downloaded")
    with warnings.catch_warnings():
        warnings.simplefilter("error", ArcvaeWarning)
        parse = parser.parse(["Le vieux gardien allume sa lampe."] * 30)[0]
    assert parse.tags == ["DET", "ADJ", "NOUN", "VERB", "DET", "NOUN", "PUNCT"]
    assert parse.heads == [3, 3, 4, 0, 6, 4, 4] and parse.labels[:4] == ["det", "amod", "nsubj", "root"]
    made_up = "gub naaf ko jeex bi ŋuur wañ ci sopp gaa ñoom teel ba xoor fi mbaat yi dox moo"
    with pytest.warns(ArcvaeWarning, match="not worth correcting"):
        parser.parse([made_up] * 12)
