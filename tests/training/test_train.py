import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from small_models import optimiser_of, same_weights, untrained

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.core.batch import RESERVED
from arcvae.core.fit import History
from arcvae.experiments.variants import VARIANTS
from arcvae.methods import METHODS, VAE, Supervised
from arcvae.training.presets import preset_settings

pytestmark = pytest.mark.filterwarnings("ignore:the best epoch came before")


def test_the_vae_learns_to_parse_and_does_not_collapse(bank, parser):
    assert arcvae.evaluate(bank.test, parser.parse(bank.test)).las > 80
    assert arcvae.evaluate(bank.test, parser.parse(bank.test, retag=True)).las > 78
    last = parser.record["curve"][-1]
    assert last["reconstruction"] > last["unigram"] and last["active_units"] > 0


def test_the_seed_decides_the_model_and_leaves_the_callers_random_state(bank, train):
    raw, before = bank.train[60:200], torch.get_rng_state()
    first = train(unlabelled=raw, seed=3)
    assert torch.equal(torch.get_rng_state(), before)
    assert same_weights(first, train(unlabelled=raw, seed=3))
    assert not same_weights(first, train(unlabelled=raw, seed=4))


@pytest.mark.parametrize("method", [name for name in METHODS if name != "supervised"])
def test_trees_of_unlabelled_sentences_never_reach_training(bank, train, method):
    raw = bank.train[60:200]
    scrambled = [replace(s, heads=[99] * len(s), labels=["junk"] * len(s)) for s in raw]
    first, second = (train(unlabelled=text, method=method, settings={"epoch_steps": 10}) for text in (raw, scrambled))
    assert first.record["best"]["phase"] == "joint" and same_weights(first, second)


@pytest.mark.parametrize("name", [name for name in VARIANTS if name not in ("supervised", "vae")])
def test_each_variant_trains_saves_and_loads(bank, train, tmp_path, name):
    variant = VARIANTS[name]
    with warnings.catch_warnings(action="ignore"):
        parser = train(unlabelled=bank.train[60:400], method=variant.method, settings=variant.settings)
    parser.save(tmp_path)
    before, after = (model.parse(bank.test[:20]) for model in (parser, arcvae.load(tmp_path, "cpu")))
    assert before == after and np.array_equal(before[0].z, after[0].z)
    assert after[0].marginals.sum(-1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("method", ["self-training", "crf-ae", "perturb-parse", "teacher-vae"])
def test_each_rival_learns_from_partial_trees_and_bare_words(bank, train, method):
    partial = [replace(s, heads=[None, *s.heads[1:]]) for s in bank.train[:60]]
    raw = [sentence.unlabelled(keep_tags=False) for sentence in bank.train[60:200]]
    assert train(partial, raw, {"epoch_steps": 25}, method=method).record["curve"][-1]["dev_uas"] > 60


def test_all_methods_read_the_same_unlabelled_batches(bank):
    seen = []
    for kind in (kind for kind in METHODS.values() if kind.uses_unlabelled):
        optimiser = optimiser_of(bank, kind, warmup_epochs=3)
        method, data = optimiser.method, optimiser.data
        steps = [step for epoch in range(1, 6) for phase in method.phases(epoch, data) for step in phase.steps]
        seen.append(steps)
    assert len(seen) == len(METHODS) - 1 and all(steps == seen[0] for steps in seen)


@pytest.mark.parametrize("inputs", ["words", "tags", "characters", "words tags characters"])
def test_each_input_is_optional(bank, train, inputs):
    settings = {name: name in inputs for name in ("words", "tags", "characters")} | {"epoch_steps": 50}
    assert train(settings=settings).record["dev"]["uas"] > 50


def test_trees_without_tags_labels_or_some_heads_train(bank, train):
    parser = train([Sentence(s.words, heads=[None, *s.heads[1:]]) for s in bank.train[:60]])
    assert parser.record["method"] == "teacher-vae" and parser.record["data"]["unlabelled"]["sentences"] == 60
    [parse] = parser.parse("The cook sees a box.")
    assert parser.settings.characters and parse.tags == [None] * 6 and set(parse.labels) == {"root", "dep"}


def test_crossing_arcs_choose_the_decoder(train):
    crossing = Sentence(list("abcde"), heads=[0, 1, 1, 2, 1])
    assert train().settings.tree == "eisner"
    assert train([crossing] * 5).settings.tree == "mst"
    assert train([crossing] * 5, settings={"tree": "eisner"}).settings.tree == "eisner"


def test_training_stops_early_and_keeps_the_best_epoch(train):
    parser = train(settings={"epochs": 60, "patience": 2})
    curve, best = parser.record["curve"], parser.record["best"]
    assert len(curve) == best["epoch"] + 2 < 60
    assert parser.record["dev"]["uas"] == max(point["dev_uas"] for point in curve)


def test_without_development_data_a_tenth_is_held_out(train):
    data = train(dev=None).record["data"]
    assert (data["labelled"]["sentences"], data["dev"]["sentences"]) == (54, 6)


def test_the_average_follows_the_weights(bank):
    optimiser = optimiser_of(bank, averaging=0.05)
    method = optimiser.method
    phase = next(method.phases(1, optimiser.data))
    before = method.network.arcs.bilinear.weight.clone()
    optimiser.step(phase.loss, phase.steps[0])
    after = method.network.arcs.bilinear.weight
    assert not torch.equal(before, after)
    torch.testing.assert_close(optimiser.averaged.network.arcs.bilinear.weight, 0.05 * before + 0.95 * after)


def test_the_papers_schedule_visits_each_sentence_once_per_phase(bank):
    optimiser = optimiser_of(bank, schedule="paper", warmup_epochs=0)
    seen = [
        [sorted(i for step in phase.steps if step[side] is not None for i in step[side]) for side in (0, 1)]
        for phase in optimiser.method.phases(1, optimiser.data)
    ]
    assert seen == [[list(range(60)), []], [list(range(60)), list(range(140))]]


def test_preset_paper_trains(bank, train):
    with warnings.catch_warnings(action="ignore"):
        parser = train(bank.train[:20], bank.train[20:40], method="vae", preset="paper", settings={"epochs": 1})
    assert [point["phase"] for point in parser.record["curve"]] == ["supervised", "joint"]
    assert parser.settings.beta_y == parser.settings.beta_z == 1


def test_collapse_is_reported(bank, train):
    settings = {"beta_z": 100, "beta_y": 100, "alpha": 0.01, "warmup_epochs": 0, "epoch_steps": 40, "epochs": 3}
    with pytest.warns(ArcvaeWarning) as caught:
        train(unlabelled=bank.train[60:200], method="vae", settings=settings)
    assert all(any(part in str(w.message) for w in caught) for part in ("over z has collapsed", "to uniform"))


@pytest.mark.parametrize("size", [3, 50])
def test_vectors_reach_encoder_and_decoder_and_are_saved(bank, train, file, tmp_path, size):
    table = np.random.default_rng(0).normal(size=(3, size))
    path = file("".join(f"{w} {' '.join(map(str, r))}\n" for w, r in zip(["box", "the", "yak"], table, strict=True)))
    model, _ = untrained(VAE, bank.dev, vectors=path)
    row = model.method.decoder.output.weight[RESERVED + list(model.vocabulary.targets).index("box"), :size]
    assert torch.cosine_similarity(row, torch.tensor(table[0]), 0).item() == pytest.approx(1)

    train(unlabelled=bank.dev, method="vae", vectors=path).save(tmp_path / "model")
    path.unlink()
    unknown = [Sentence(["a", word], ["DET", "NOUN"]) for word in ("yak", "gnu", "elk")]
    yak, gnu, elk = (parse.z for parse in arcvae.load(tmp_path / "model").parse(unknown))
    assert (gnu == elk).all() and (yak != gnu).any()


def test_training_continues_from_a_model_with_new_words_tags_and_labels(bank, parser, train):
    new = Sentence(["Yaks", "graze"], ["BEAST", "VERB"], [2, 0], ["actor", "root"])
    continued = train([new, *bank.train[:9]], init=parser, preset=None, settings={"epochs": 1, "epoch_steps": 1})
    assert continued.record["dev"]["uas"] > 80 and "actor" in continued.vocabulary.labels
    with pytest.raises(ArcvaeError, match="other sizes"):
        train(init=parser, settings={"lstm_size": 8})


@pytest.mark.parametrize("method", ["vae", "teacher-vae"])
def test_a_model_hands_on_its_architecture_but_not_its_schedule(bank, train, method):
    brief = {"epochs": 1, "epoch_steps": 1}
    ours = train(unlabelled=bank.dev, init="english", method=method, preset=None, settings=brief).settings
    english = arcvae.load("english").settings
    preset = preset_settings("fast", brief | {"prior": english.prior}, method)
    for name in ("alpha", "unlabelled_batch_size", "labelled_elbo", "averaging", "warmup_epochs", "dropout"):
        assert getattr(ours, name) == getattr(preset, name) != getattr(english, name)
    for name in ("lstm_size", "latent_size", "tags"):
        assert getattr(ours, name) == getattr(english, name) != getattr(preset, name)


def test_a_relation_without_a_head_does_not_teach_where_it_may_stand(bank, train):
    headless = [replace(s, heads=[head or None for head in s.heads]) for s in bank.train[:5]]
    vocabulary = train([*headless, *bank.train[5:30]], method="supervised").vocabulary
    assert vocabulary.root_labels == ["root"] and "root" not in vocabulary.word_labels


def test_a_users_method_trains_and_its_parser_loads_without_it(bank, train, tmp_path):
    calls = []

    class Confident(arcvae.Method):
        def __init__(self, *parts):
            super().__init__(*parts)
            self.scale = torch.nn.Parameter(torch.ones(()))

        def unlabelled_loss(self, batch):
            log_q = (self.scale * self.network(batch)[1]).log_softmax(-1)
            return -(log_q.max(-1).values * batch.is_word).sum()

        def before_epoch(self, epoch, data):
            calls.append("epoch")

        def after_step(self):
            calls.append("step")

    parser = train(unlabelled=bank.dev, method=Confident)
    parser.save(tmp_path)
    assert calls == (["epoch"] + ["step"] * 5) * 2
    assert arcvae.load(tmp_path).parse(bank.test) == parser.parse(bank.test)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"beta-z": 1}}, "did you mean 'beta_z'"),
        ({"settings": {"dropout": 2}}, "setting dropout=2"),
        ({"settings": dict.fromkeys(["words", "tags", "characters"], False)}, "no input"),
        ({"settings": {"learning_rate": 1e30}}, "diverged"),
        ({"method": "vea"}, "unknown method"),
        ({"device": "cuda:99"}, "cannot use the device cuda:99"),
        ({"labelled": [Sentence(["raw"])]}, "needs trees"),
    ],
)
def test_bad_requests_are_refused(train, options, message):
    with pytest.raises(ArcvaeError, match=message):
        train(**options)


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", "bfloat16"),
        pytest.param("cuda", "auto", marks=pytest.mark.gpu),
        pytest.param("cuda", "bfloat16", marks=pytest.mark.gpu),
        pytest.param(
            "mps", "auto", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no Apple GPU")
        ),
    ],
)
@pytest.mark.parametrize("method", [name for name in METHODS if name != "supervised"])
def test_each_device_trains_a_model_that_loads_on_the_cpu(bank, train, tmp_path, device, precision, method):
    parser = train(
        unlabelled=bank.dev, method=method, device=device, settings={"precision": precision, "epoch_steps": 25}
    )
    parser.save(tmp_path)
    # A GPU rounds otherwise than a CPU, by default in TF32 within cuDNN, so close calls may differ.
    here, there = (p.parse(bank.test[:50]) for p in (arcvae.load(tmp_path, "cpu"), parser))
    assert arcvae.evaluate(bank.test[:50], there).uas > 70 and arcvae.evaluate(there, here).uas > 95
    assert there[0].marginals.sum(-1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("method", ["self-training", "crf-ae", "perturb-parse"])
def test_a_rival_goes_on_from_a_vae_with_its_own_weights(bank, parser, train, method):
    settings = {"epochs": 1, "epoch_steps": 2, "warmup_epochs": 0}
    continued = train(unlabelled=bank.dev, init=parser, preset=None, method=method, settings=settings)
    assert continued.record["dev"]["uas"] > 80 and continued.settings.alpha == preset_settings("tiny", {}, method).alpha


def test_the_baseline_keeps_the_same_vectors_as_its_rivals(bank, train, file):
    options = {"settings": {"max_vectors": 1}, "vectors": file("the 1 2\nyak 3 1\ngnu 2 2\n")}
    kept = [train(None, [["yak"]], method=name, **options).vocabulary.pretrained for name in ("supervised", "vae")]
    assert kept == [["the", "yak"]] * 2


def test_the_expected_score_has_an_interval_that_narrows_with_more_trees(bank, train):
    few, many = (train(dev=bank.dev[:count]).record["expected"] for count in (4, 80))
    assert 0 <= few["low"] < few["las"] < few["high"] <= 100 and (few["trees"], many["trees"]) == (4, 80)
    assert many["high"] - many["low"] < (few["high"] - few["low"]) / 2
    assert "expected" not in train(dev=bank.dev[:1]).record


def test_a_numpy_integer_is_a_seed(train):
    assert same_weights(train(seed=np.int64(3)), train(seed=3))


def test_patience_counts_from_the_highest_score_whatever_is_tolerated():
    curve = [{"epoch": epoch, "dev_uas": 80 - epoch / 10, "dev_words": 100} for epoch in range(1, 6)]
    settings = preset_settings("fast", {"patience": 4, "tolerance": 1.5})
    assert History(curve, curve[-1]).keeps_up(curve[-1], settings.tolerance)
    assert History(curve, curve[-1]).is_over(settings, False) and not History(curve[:4]).is_over(settings, False)


@pytest.mark.parametrize("slip", [{"settings": {"epoch": 1}}, {"preset": "fsat"}, {"method": "vea"}])
def test_a_misspelt_name_is_refused_before_any_text_is_read(bank, slip):
    text = iter(bank.test)
    with pytest.raises(ArcvaeError, match="unknown"):
        arcvae.train(bank.train[:9], text, **slip)
    assert len(list(text)) == len(bank.test)


def test_a_class_can_turn_off_a_part_for_text(train):
    class Plain(Supervised):
        class Settings(Supervised.Settings):
            tokeniser: bool = False

    assert train(method=Plain).tokeniser is None and train().tokeniser


def test_a_prior_in_an_overridden_method_has_weight():
    class Near(VAE):
        def log_head_prior(self, batch, z):
            return super().log_head_prior(batch, z)

    assert preset_settings("fast", {}, Near).beta_y == 1


def test_a_model_that_met_no_punctuation_says_so(bank, train):
    spoken = [Sentence(["owls", f"see{number}"], ["NOUN", "VERB"], [2, 0], ["nsubj", "root"]) for number in range(9)]
    with pytest.warns(ArcvaeWarning, match="punctuation"):
        train(spoken, dev=[]).parse("Owls see, and hunt.")


def test_a_path_that_starts_with_a_tilde_is_in_the_home_folder(train, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    train(out="~/first").save("~/second")
    arcvae.write(arcvae.load("~/second").parse("Go."), "~/parsed/out.conllu")
    assert len(arcvae.read("~/parsed")) == 1 and [path.name for path in tmp_path.iterdir()] == ["home"]
