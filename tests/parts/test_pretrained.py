import json
import shutil
import sys

import numpy as np
import pytest
import torch
from small_encoders import WINDOW, small_model, transformers
from small_models import stop_in

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.core.batch import Corpus
from arcvae.methods import METHODS
from arcvae.parts import pretrained, reading

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:the best epoch came before"),
    pytest.mark.xdist_group("pretrained"),
]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("encoder"))


def part(parser):
    return parser.method.network.inputs.pretrained


@pytest.mark.parametrize("kind", ["bert", "roberta"])
@pytest.mark.parametrize("middle", [False, True])
def test_a_words_vector_is_the_librarys_mean_over_its_pieces_and_layers(train, tmp_path, kind, middle):
    folder, words = small_model(tmp_path, kind), ["a", "cat", "sat"]
    encoder = part(train(settings={"pretrained_encoder": folder, "epochs": 1, "middle_layers": middle}))
    ours = encoder.reader.read(encoder.transformer, [words, ["longer"] * 3])[0]
    assert len(encoder.transformer.encoder.layer) == (2 if middle else 3)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    encoded = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    layers = transformers.AutoModel.from_pretrained(folder)(**encoded, output_hidden_states=True).hidden_states
    mean = torch.nn.functional.layer_norm(torch.cat(layers[1:3] if middle else layers), [16]).mean(0)
    theirs = [mean[[owner == word for owner in encoded.word_ids()]].mean(0) for word in range(3)]
    assert torch.allclose(ours, torch.stack(theirs), atol=1e-5)


def test_each_word_starts_a_word_even_if_the_tokenizer_ignores_add_prefix_space(train, tmp_path):
    folder = small_model(tmp_path, "roberta")
    described = json.loads((file := tmp_path / "tokenizer_config.json").read_bytes())
    file.write_text(json.dumps(described | {"tokenizer_class": "PreTrainedTokenizerFast"}))  # as ModernBERT's
    running = transformers.AutoTokenizer.from_pretrained(folder)(" a cat", add_special_tokens=False).input_ids
    pieces = part(train(settings={"pretrained_encoder": folder, "epochs": 1})).reader.pieces.split(["a", "cat"])
    assert pieces == [running[:2], running[2:]]


def test_the_transformer_reads_a_bounded_number_of_pieces_with_little_padding(train, encoder, monkeypatch):
    ours, shapes = part(train(settings={"pretrained_encoder": encoder, "epochs": 1})), []
    sentences = [["a", "b"]] * 30 + [["extraordinary", "words"]] + [["c", "d"]] * 30
    together = ours.reader.read(ours.transformer, sentences)
    monkeypatch.setattr("arcvae.parts.reading.MAX_PIECES", 100)
    ours.transformer.register_forward_hook(lambda _, __, output: shapes.append(output.last_hidden_state.shape[:2]))
    torch.testing.assert_close(ours.reader.read(ours.transformer, sentences), together, atol=1e-5, rtol=0)
    assert max(shape.numel() for shape in shapes) <= 100 and sum(shape.numel() for shape in shapes) == 60 * 4 + 20


def test_windows_answer_for_each_piece_once_and_from_away_from_their_edges(train, encoder):
    cutter = part(train(settings={"pretrained_encoder": encoder, "epochs": 1})).reader.pieces
    assert cutter.room == WINDOW - 2
    for count in range(1, 120):
        windows = cutter.windows(count)
        assert [piece for _, own in windows for piece in own] == list(range(count))
        for start, own in windows:
            margins = [min(piece, count - 1 - piece, cutter.room // 4) for piece in own]
            assert all(start + m <= p < start + cutter.room - m for p, m in zip(own, margins, strict=True))


@pytest.mark.parametrize("fine_tune", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_it_and_only_fine_tuning_changes_it(bank, train, encoder, method, fine_tune):
    settings = {"pretrained_encoder": encoder, "fine_tune": fine_tune, "epoch_steps": 2, "batch_size": 60}
    parser = train(unlabelled=bank.dev[20:30], method=method, settings=settings)
    before, after = transformers.AutoModel.from_pretrained(encoder).state_dict(), part(parser).transformer.state_dict()
    moved = {name: (after[name] - before[name]).abs().max() for name in before}
    assert (max(moved.values()) > 0) == fine_tune and max(moved.values()) < 1e-3  # at its own, lower rate
    assert moved["embeddings.word_embeddings.weight"] == 0 and not reading._MEMORY.vectors


def test_it_can_be_the_only_input(bank, train, encoder):
    alone = {"words": False, "tags": False, "characters": False, "tagger": False, "epoch_steps": 40}
    assert train(settings={"pretrained_encoder": encoder} | alone).record["dev"]["uas"] > 50


def test_long_sentences_and_words_without_pieces_are_parsed(train, encoder):
    parser = train(settings={"pretrained_encoder": encoder})
    sentences = [["word"] * 300, ["\u200b", "[SEP]", "x" * 90, "猫"]]
    assert [parse.heads.count(0) for parse in parser.parse(sentences)] == [1, 1]
    assert [len(vectors) for vectors in part(parser).read(sentences)] == [300, 4]


def test_a_hidden_word_loses_its_vector(train, encoder):
    parser = train(settings={"pretrained_encoder": encoder, "epochs": 1})
    batch = Corpus([Sentence(["a", "cat"])], parser.indexer).batch([0], torch.device("cpu"))
    hidden = torch.tensor([[False, True, False]])
    clean, corrupted = part(parser)(batch)[0], part(parser)(batch.hiding(hidden, hidden))[0]
    assert torch.equal(corrupted[1], clean[0]) and not torch.equal(corrupted[1], clean[1])
    assert torch.equal(corrupted[2], clean[2])


def test_a_saved_model_needs_neither_the_hub_nor_the_encoders_folder(bank, train, tmp_path):
    folder = small_model(tmp_path / "encoder")
    parser = train(settings={"pretrained_encoder": folder, "fine_tune": True}, out=tmp_path / "model")
    shutil.rmtree(folder)
    loaded = arcvae.load(tmp_path / "model", "cpu")
    assert np.allclose(loaded.parse(bank.test[:1])[0].marginals, parser.parse(bank.test[:1])[0].marginals, atol=1e-5)
    assert train(init=loaded, preset=None).record["continued"]
    with pytest.raises(ArcvaeError, match="keeps its own pretrained_encoder"):
        train(init=loaded, settings={"pretrained_encoder": "another"})


def test_fine_tuning_resumes(train, encoder, tmp_path):
    options = {"settings": {"pretrained_encoder": encoder, "fine_tune": True}}
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path, callback=stop_in(2), **options)
    resumed, unbroken = (p.method.state_dict() for p in (train(out=tmp_path, resume=True, **options), train(**options)))
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)


def test_pickled_weights_and_a_models_own_code_are_refused(train, tmp_path):
    pickled, with_code = small_model(tmp_path / "pickled"), small_model(tmp_path / "code")
    torch.save(transformers.AutoModel.from_pretrained(pickled).state_dict(), f"{pickled}/pytorch_model.bin")
    (tmp_path / "pickled/model.safetensors").unlink()
    (tmp_path / "code/own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "code/config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.C"}}))
    for folder in (pickled, with_code):
        with pytest.raises(ArcvaeError, match=r"cannot be loaded .* safetensors weights"):
            train(settings={"pretrained_encoder": folder})
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_the_message_says_how_to_install_it(train, encoder, monkeypatch, tmp_path):
    train(settings={"pretrained_encoder": encoder, "epochs": 1}, out=tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ArcvaeError, match=r"^[^(]*needs an extra"):
        arcvae.load(tmp_path)
    with pytest.raises(ArcvaeError, match=r"arcvae\[transformers\]"):
        train(settings={"pretrained_encoder": encoder})


@pytest.mark.parametrize("damage", [{"config": {"model_type": "bert", "hidden_size": "x"}}, {"tokenizer": "{"}])
def test_a_damaged_description_is_refused(train, encoder, tmp_path, damage):
    train(settings={"pretrained_encoder": encoder, "epochs": 1}, out=tmp_path)
    entries = json.loads((stored := tmp_path / "vocabulary.json").read_bytes())
    entries["pretrained_encoder"] = json.dumps(json.loads(entries["pretrained_encoder"]) | damage)
    stored.write_text(json.dumps(entries))
    with pytest.raises(ArcvaeError, match="damaged"):
        arcvae.load(tmp_path)


def test_there_must_be_an_encoder_to_fine_tune(train):
    with pytest.raises(ArcvaeError, match="fine_tune needs"):
        train(settings={"fine_tune": True})


@pytest.mark.parametrize(
    ("capability", "precision", "expected"),
    [(9, "auto", torch.bfloat16), (7, "auto", torch.float32), (9, "float32", torch.float32)],
)
def test_auto_on_a_recent_card_rounds_the_transformer_alone(
    train, encoder, monkeypatch, capability, precision, expected
):
    parser = train(settings={"pretrained_encoder": encoder, "fine_tune": True, "epochs": 1, "precision": "float32"})
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda device: (capability, 0))
    on_card = pretrained.transformer_precision(torch.device("cuda"), precision)
    monkeypatch.setattr(pretrained, "transformer_precision", lambda *_: on_card)
    dtypes = []
    for layer in (part(parser).transformer.encoder.layer[0].output.dense, part(parser).projection):
        layer.register_forward_hook(lambda _, __, output: dtypes.append(output.dtype))
    parser.parse([["a", "cat"]])
    assert dtypes == [expected, torch.float32]


@pytest.mark.gpu
@pytest.mark.parametrize("changes", [{"fine_tune": False}, {"fine_tune": True, "encoder": "attention"}])
def test_it_trains_on_a_gpu_and_loads_on_the_cpu(bank, train, encoder, tmp_path, changes):
    settings = {"pretrained_encoder": encoder, "epoch_steps": 25} | changes
    parser = train(unlabelled=bank.dev, settings=settings, device="cuda", out=tmp_path)
    here, there = (p.parse(bank.test[:50]) for p in (arcvae.load(tmp_path, "cpu"), parser))
    assert arcvae.evaluate(bank.test[:50], there).uas > 70 and arcvae.evaluate(there, here).uas > 97
