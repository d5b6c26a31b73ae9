"""The widgets from Python. test_browser.py drives them as a user does."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

import arcvae
from arcvae import ArcvaeError, Sentence, views
from arcvae.views.widgets import latent

AWKWARD = ["<script>alert(1)</script>", "$x$", '"&\x01', "猫", "שלום"]
QUICK = {"epochs": 3, "epoch_steps": 3, "warmup_epochs": 1}
pytestmark = pytest.mark.slow


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def supervised(train):
    return train()


@pytest.mark.parametrize("words", [AWKWARD, ["Alone"]])
@pytest.mark.parametrize(
    "name", ["Autoencoder", "arc_posterior", "perturb_and_parse", "latent_space", "comparison", "training_monitor"]
)
def test_each_widget_has_a_static_form_in_which_words_stay_text(parser, supervised, tmp_path, name, words):
    gold = [Sentence(words, heads=list(range(len(words))), labels=["<i>"] * len(words))]
    if name == "comparison":
        widget = views.comparison(supervised, parser, gold, names=["<script>", "b"])
    elif name == "training_monitor":
        widget = views.training_monitor(None, gold, treebank="synthetic", settings=QUICK).start().wait()
    else:
        widget = getattr(views, name)(parser, gold)
    if name == "latent_space":
        widget.set(point=0, search=words[0], colour="word")
    widget.save_svg(tmp_path / "figure.svg")
    svg = (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert all(
        any(text and text.startswith(word.replace("\x01", "\ufffd")[:8]) for text in texts(svg)) for word in words
    )
    widget.save(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert not re.search("<script|<i>|nan", svg + widget.html)


def test_a_parse_draws_itself_and_right_to_left_text_runs_that_way(parser):
    def places(words):
        nodes = ElementTree.fromstring(parser.parse([words])[0]._repr_svg_()).iter("{http://www.w3.org/2000/svg}text")
        return [float(node.get("x")) for node in nodes if node.text in words]

    assert all(np.diff(places(["Owls", "hunt", "voles"])) > 0) and all(np.diff(places(["ינשוף", "צד", "עכבר"])) < 0)
    assert texts(parser.parse([["box"] * 250])[0].to_svg()).count("box") == 250


def test_a_model_without_a_decoder_has_the_views_that_need_none(supervised, bank):
    posterior, space = views.arc_posterior(supervised, bank.dev), views.latent_space(supervised, bank.dev[:9])
    with pytest.raises(ArcvaeError, match="no decoder"):
        posterior.set(posterior="evidence")
    with pytest.raises(ArcvaeError, match="trained by 'vae' or 'teacher-vae'"):
        views.Autoencoder(supervised)
    space.set(point=3, colour="KL", projection="t-SNE")
    assert "s states" in space.html and "decoder expects" not in space.html


def test_the_posterior_shows_the_parsers_own_trees(parser, bank):
    widget = views.arc_posterior(parser, bank.dev)
    [parse] = parser.parse(bank.dev[:1])
    widget.set(rank=2)
    assert widget.shown == parse.k_best(3)[2]
    widget.set(arc=(1, 3), tool="forbid", word=2)
    widget.set(word=parse.heads[1])
    assert widget.parse == parse.pin({1: 3}, forbid=[(2, parse.heads[1])]) and "Wrong heads: 0" not in widget.html
    with pytest.raises(ArcvaeError, match="did you mean 'posterior'"):
        widget.set(posteror="tree")


def test_context_variants_are_compared_and_large_texts_cut(train, bank, monkeypatch):
    monkeypatch.setattr(latent, "MAX_WORDS", 200)
    models = {context: train(unlabelled=bank.dev, settings={"context": context}) for context in ("full", "none")}
    widget = views.latent_space(models, bank.dev)
    assert 170 < len(widget.points["xy"]) <= 200 and "left out" in widget.html
    words = [widget.points["sentences"][s][w].lower() for s, w in widget.points["places"]]
    for name, has_one_place in [("full", False), ("none", True)]:
        widget.set(model=name)
        places = {tuple(xy) for xy, word in zip(widget.points["xy"], words, strict=True) if word == "the"}
        assert (len(places) == 1) == has_one_place


def test_the_chart_holds_the_soft_trees_mass(parser):
    from arcvae.trees.relaxed import soft_chart

    widget = views.perturb_and_parse(parser, ["The cook sees a box near the door"])
    widget.set(temperature=5)
    soft, items = np.pad(widget.soft_tree.numpy(), ((1, 0), (0, 0))), soft_chart(*widget._perturbed(), temperature=5)
    for width, under_an_arc in enumerate(items[::3], 1):
        assert under_an_arc.mass[0].numpy() == pytest.approx(soft.diagonal(width) + soft.diagonal(-width), abs=1e-5)


@pytest.mark.parametrize("method", ["supervised", "self-training", "crf-ae", "perturb-parse"])
def test_the_monitor_trains_each_method(method):
    monitor = views.training_monitor(treebank="synthetic", settings=QUICK)
    monitor.set(method=method, labelled=0.3)
    record = monitor.start().wait().parser.record
    assert (record["method"], record["data"]["labelled"]["sentences"]) == (
        method,
        600,
    ) and "step 9: UAS" in monitor.html


@pytest.mark.parametrize("method", ["vae", "crf-ae"])
def test_the_monitor_goes_on_from_a_model_with_its_method(train, bank, method):
    model = train(unlabelled=bank.dev, method=method, settings={"epoch_steps": 25})
    record = views.training_monitor(model, treebank="synthetic", settings=QUICK).start().wait().parser.record
    assert record["method"] == method and record["curve"][0]["dev_uas"] > 60


def test_the_monitor_reports_a_failure():
    failing = views.training_monitor(treebank="synthetic", settings=QUICK | {"learning_rate": 1e30})
    with pytest.raises(ArcvaeError, match="diverged"):
        failing.start().wait()
    assert "Failed: training diverged" in failing.html


def test_a_running_monitor_leaves_other_random_numbers_alone():
    monitor, before = views.training_monitor(treebank="synthetic", settings=QUICK), torch.get_rng_state()
    monitor.start()
    assert torch.equal(torch.get_rng_state(), before)
    torch.manual_seed(7)
    seeded = torch.get_rng_state()
    monitor.wait()
    assert torch.equal(torch.get_rng_state(), seeded)


def test_a_refused_sentence_leaves_the_view_as_it_was(parser):
    widget = views.perturb_and_parse(parser, [["box"], ["box"] * 70])
    before = widget.html
    with pytest.raises(ArcvaeError, match="at most 60"):
        widget.set(sentence=1)
    assert widget.html == before


def test_the_examples_need_no_treebank(monkeypatch, tmp_path):
    monkeypatch.setenv("ARCVAE_DATA", str(tmp_path))
    monkeypatch.setattr("arcvae.data.treebanks.cache_folder", lambda: tmp_path)
    assert len(arcvae.examples.sentences()) > 250 and arcvae.examples.treebank().name == "synthetic"
