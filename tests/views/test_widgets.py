"""The widgets from Python. test_browser.py drives them as a user does."""

import json
import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import torch

import arcvae
from arcvae import ArcvaeError, Sentence, views
from arcvae.methods import VAE, TeacherPrior
from arcvae.views.widgets import latent, word_space
from arcvae.views.widgets.round_trip import RoundTrip, students_scores
from arcvae.views.widgets.view import View
from arcvae.views.widgets.watched_run import account

AWKWARD = ["<script>alert(1)</script>", "$x$", '"&\x01', "猫", "שלום"]
QUICK = {"epochs": 3, "epoch_steps": 3, "warmup_epochs": 1}
pytestmark = pytest.mark.slow


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def supervised(train):
    return train()


@pytest.mark.filterwarnings("ignore:Glyph .* missing")  # not every machine has a font for each script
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
    widget.save(tmp_path / "figure.svg")
    svg = (tmp_path / "figure.svg").read_text(encoding="utf-8")
    shown = " ".join(filter(None, texts(svg)))
    assert all(word.replace("\x01", "\ufffd")[:8] in shown for word in words)
    assert not re.search("<script|<i>|nan", svg + widget.html)
    if "שלום" in words and matplotlib.__version_info__ < (3, 11):  # it would write the Hebrew backwards
        with pytest.raises(ArcvaeError, match="upgrade it, or save as SVG"):
            widget.save(tmp_path / "figure.pdf")
    else:
        widget.save(tmp_path / "figure.pdf")
        assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_parse_draws_itself_and_right_to_left_text_runs_that_way(parser):
    def places(words):
        nodes = ElementTree.fromstring(parser.parse([words])[0]._repr_svg_()).iterfind(".//*[@class='av-word']")
        return [float(re.search(r"[\d.]+", node.get("transform"))[0]) for node in nodes]

    assert all(np.diff(places(["Owls", "hunt", "voles"])) > 0) and all(np.diff(places(["ינשוף", "צד", "עכבר"])) < 0)
    assert texts(parser.parse([["box"] * 250])[0].to_svg()).count("box") == 250


def test_a_model_without_a_decoder_has_the_views_that_need_none(supervised, bank):
    posterior, space = views.arc_posterior(supervised, bank.dev), views.latent_space(supervised, bank.dev[:9])
    with pytest.raises(ArcvaeError, match="no decoder"):
        posterior.set(posterior="evidence")
    with pytest.raises(ArcvaeError, match="trained by 'vae' or 'teacher-vae'"):
        views.Autoencoder(supervised)
    space.set(point=3, colour="KL", projection="t-SNE")
    assert "s states" in space.html and "Dependents that" not in space.html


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


def test_the_chart_holds_the_soft_trees_mass_with_one_number_to_a_cell(parser):
    widget = views.perturb_and_parse(parser, ["The cook sees a box"])
    widget.set(temperature=6, noise=0)
    soft = np.pad(widget.soft_tree.numpy(), ((1, 0), (0, 0)))
    nodes = list(ElementTree.fromstring(widget.to_svg()).iter())
    cells = [node for node in nodes if "av-cell" in node.get("class", "")]
    assert len(cells) == 15
    for cell in cells:
        start, end = map(int, cell.get("data-value").split())
        shown = int(re.search(r"(\d+)%", cell.get("data-tip"))[1])
        assert shown == pytest.approx(100 * (soft[start, end] + soft[end, start]), abs=1)
    places = [(node.get("x"), node.get("y")) for node in nodes if re.fullmatch(r"\d+%", node.text or "")]
    assert len(set(places)) == len(places) > 0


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


class Counting(VAE):
    calls = 0

    class Settings(VAE.Settings):
        scale: float = 2.0

    def unlabelled_loss(self, *arguments):
        Counting.calls += 1
        return super().unlabelled_loss(*arguments)


def test_the_monitor_trains_a_users_class_or_asks_for_it(train, bank, tmp_path):
    train(unlabelled=bank.dev, method=Counting).save(tmp_path / "mine")
    with pytest.raises(ArcvaeError, match=r"arcvae.load\(folder, method=Counting\)"):
        views.training_monitor(tmp_path / "mine", treebank="synthetic")

    model = arcvae.load(tmp_path / "mine", method=Counting)
    continued = views.training_monitor(model, treebank="synthetic", settings=QUICK | {"scale": 3})
    given = views.training_monitor(treebank="synthetic", settings=QUICK)
    given.set(method=Counting)
    given.set(method="vae")
    given.set(method="class Counting")  # as the menu has it
    for monitor, scale in ((continued, 3), (given, 2)):
        Counting.calls = 0
        record = monitor.start().wait().parser.record
        assert Counting.calls and (record["method"], record["settings"]["scale"]) == ("class Counting", scale)


def test_the_monitor_reports_a_failure():
    failing = views.training_monitor(treebank="synthetic", settings=QUICK | {"learning_rate": 1e30})
    with pytest.raises(ArcvaeError, match="diverged"):
        failing.start().wait()
    assert "Failed: training diverged" in failing.html


def test_a_monitor_that_starts_stops_the_one_before_it():
    endless = {"epochs": 10_000, "epoch_steps": 2}
    first, second = (views.training_monitor(treebank="synthetic", settings=endless).start() for _ in range(2))
    first.wait()
    assert "Training…" in second.html and "Stopped" in first.html
    second.stop().wait()


def test_the_comparison_draws_the_gold_head_where_both_parsers_miss_it(parser):
    [parse] = parser.parse([["The", "cook", "sees", "a", "box"]])
    gold = Sentence(parse.words, heads=[5, *parse.heads[1:]], labels=parse.labels)
    assert re.search(r'a1-5"[^>]*av-green', views.comparison(parser, parser, [gold]).html)


def test_the_comparison_lists_a_sentence_whose_changes_cancel(parser, supervised, monkeypatch):
    [parse] = parser.parse([["The", "cook", "sees", "a", "box"]])
    gold = Sentence(parse.words, heads=[2, 3, 0, 5, 3], labels=parse.labels)
    for own, heads in ((supervised, [3, 3, 0, 5, 3]), (parser, [2, 3, 0, 3, 3])):
        monkeypatch.setattr(own, "parse", lambda _, heads=heads: [replace(parse, heads=heads)])
    html = views.comparison(supervised, parser, [gold]).html
    assert re.findall("<bdi>(.*?)</bdi>", html) == ["The cook sees a box", "1", "1"]


def test_the_soft_tree_nears_the_tree_of_temperature_0():
    widget = views.perturb_and_parse("english", ["She saw the man with the telescope"])
    widget.set(temperature=0.001)
    nearly = widget.soft_tree
    widget.set(temperature=0)
    assert widget.soft_tree == pytest.approx(nearly, abs=1e-3)


def test_an_unknown_word_is_dearer_than_a_known_one_and_a_cheap_unlikely_head_is_explained(parser, bank):
    trip = RoundTrip(arcvae.load("english").parse(["She ate the soup with a spurtle"])[0])
    assert trip.rare == [7] and trip.reconstruction(trip.q).argmax() == 6

    # This parser's prior is uniform, so some unlikely heads are cheap.
    widget = views.Autoencoder(parser, bank.dev)
    trip = RoundTrip(widget.parse)
    saving = np.where(trip.q < 0.01, trip.loss(trip.q)[:, None] - trip.head_costs(), -np.inf)
    row, head = np.unravel_index(saving.argmax(), saving.shape)
    widget.set(arc=(row + 1, head))
    assert "loss falls" in widget.html and "no learnt prior" in widget.html


def test_in_the_english_model_likely_heads_are_cheap():
    english = arcvae.load("english")
    trips = list(map(RoundTrip, english.parse(arcvae.examples.sentences())))
    cheap, unlikely = np.sum([trip.cheap_unlikely_heads() for trip in trips], 0)
    assert cheap < 0.02 * unlikely and {"eats", "fork", "homework"} <= english.vocabulary.targets.keys()

    widget = views.Autoencoder()
    trip = RoundTrip(widget.parse)
    head = trip.q[widget._word - 1].argmax()
    assert trip.head_costs()[widget._word - 1].argmin() == head
    assert f"{np.exp(trip.log_p[widget._word - 1, head]):.1%}" in widget.html, "the list of guesses agrees with it"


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


def test_stepping_skips_a_sentence_that_is_too_long(parser):
    widget = views.perturb_and_parse(parser, [["box"], ["box"] * 70, ["door"]])
    assert re.findall(r'data-do="sentence" data-value="(\d)"', widget.html) == ["0", "2"]


def test_an_interrupted_projection_leaves_the_map_that_was_shown(parser, bank, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    widget = views.latent_space(parser, bank.dev[:9])
    before = widget.html
    monkeypatch.setattr(word_space, "project", interrupted)
    with pytest.raises(KeyboardInterrupt):
        widget.set(projection="t-SNE")
    widget.set(search="")
    assert widget.html == before


def test_the_posterior_draws_the_relations_that_the_parser_gave(parser, monkeypatch):
    [parse] = parser.parse([["The", "cook", "sleeps"]])
    monkeypatch.setattr(type(parser), "parse", lambda *_: [replace(parse, labels=["aa", "bb", "cc"])])
    gold = Sentence(parse.words, heads=parse.heads, labels=["aa", "bb", "cc"])
    widget = views.arc_posterior(parser, [gold])
    assert widget.shown.labels == gold.labels and "Wrong relations: 0" in widget.html


@pytest.mark.parametrize(
    ("gold_labels", "labels", "wrong"),
    [
        (["subj", "root", "comp:obj"], ["subj", "root", "comp:obl"], 1),  # SUD
        (["nsubj", "root", "obl:tmod"], ["nsubj", "root", "obl:npmod"], 0),  # UD
    ],
)
def test_the_views_judge_relations_as_the_scorer_does(parser, monkeypatch, gold_labels, labels, wrong):
    [parse] = parser.parse([["Cooks", "see", "boxes"]])
    parse = replace(parse, heads=[2, 0, 2], labels=labels)
    gold = Sentence(parse.words, heads=parse.heads, labels=gold_labels)
    assert arcvae.evaluate([gold], [parse]).counts == [(3, 3, 3 - wrong)]
    assert views.tree(parse, gold).to_svg().count("comp:obl ≠ comp:obj") == wrong

    monkeypatch.setattr(type(parser), "parse", lambda _, sentences: [parse] * len(sentences))
    arcs = views.arc_posterior(parser, [gold, gold])
    assert f"Wrong relations: {wrong}" in arcs.html
    with nullcontext() if wrong else pytest.raises(ArcvaeError, match="no later"):
        arcs.set(next_error=None)

    name = "comp:obj" if wrong else "obl"
    views.comparison(parser, parser, [gold]).set(relation=name)
    space = views.latent_space(parser, [gold])
    space.set(colour="relation")
    assert ("comp:obl" if wrong else "obl") in texts(space.to_svg())


def test_each_saved_posterior_says_which_it_is(parser, tmp_path):
    widget = views.arc_posterior(parser, ["The cook sleeps"])
    for posterior, name in (("encoder", "Word alone"), ("tree", "whole trees"), ("evidence", "With decoder")):
        widget.set(posterior=posterior)
        for file in (tmp_path / "tree.svg", tmp_path / "tree.tex"):
            widget.save(file)
            assert name in file.read_text(encoding="utf-8")


def test_leaning_words_keep_their_chances_and_their_crosses():
    text = "The lighthouse keeper warned those visitors that tomorrow storms would reach northern harbours"
    widget = views.Autoencoder("english", [text.split() * 2])
    assert "rotate(" in widget.to_svg() and sum(own.endswith("%") for own in texts(widget.to_svg()) if own) == 26
    widget.set(hide=[3, 4, 16])
    differing = int(re.search(r"They differ on (\d+)", widget.html)[1])
    assert sum(own.startswith("✗") for own in texts(widget.to_svg())) == differing > 0
    assert 'data-do="arc"' not in widget.html  # a click on an arc has no meaning here


def test_the_examples_need_no_treebank(monkeypatch, tmp_path):
    monkeypatch.setenv("ARCVAE_DATA", str(tmp_path))
    monkeypatch.setattr("arcvae.data.treebanks.cache_folder", lambda: tmp_path)
    assert len(arcvae.examples.sentences()) > 250 and arcvae.examples.treebank().name.startswith("synthetic")


def test_the_autoencoders_costs_are_the_terms_that_training_uses(parser, bank, monkeypatch):
    [parse] = parser.parse(bank.dev[:1])
    trip, encoding = RoundTrip(parse), parse.encoding
    monkeypatch.setattr("torch.randn", lambda shape, generator=None, **options: torch.zeros(shape, **options))
    with torch.no_grad():
        terms = parser.method.terms(encoding.batch, encoding.states, torch.from_numpy(encoding.scores[None]))
    assert not trip.rare and trip.reconstruction(trip.q) == pytest.approx(
        -terms.reconstruction[0, 1:].numpy(), abs=1e-4
    )
    assert trip.kl_heads(trip.q) == pytest.approx(terms.kl_y[0, 1:].numpy(), abs=1e-4)
    assert trip.kl_z == pytest.approx(terms.kl_z[0].numpy(), abs=1e-4)
    widget = views.Autoencoder(parser, bank.dev)
    widget.set(arc=(1, 0))
    tried, likeliest = -encoding.evidence[1, [0, parse.q[0].argmax()]]
    assert f"{tried:.1f} nats, against {likeliest:.1f}" in widget.html


def test_the_autoencoder_asks_its_device_for_no_float64(monkeypatch):
    """Apple's GPUs refuse it. The teacher's marginals are the core's, which moves them to the CPU there."""
    [parse] = arcvae.load("english").parse(["Owls sleep"])
    monkeypatch.setattr(TeacherPrior, "forward", lambda self, batch, scores: scores().log_softmax(-1))
    monkeypatch.setattr(torch.Tensor, "double", lambda _: pytest.fail("float64"))
    assert RoundTrip(parse).q.sum(1) == pytest.approx(1)


def test_the_teacher_is_the_prior_of_training_and_the_student_cannot_read_a_hidden_word(train, bank):
    parser = train(unlabelled=bank.dev, method="teacher-vae", settings={"tags": False})
    first, second = parser.parse([["The", "cook", "sees", "a", "box"], ["The", "door", "sees", "a", "box"]])
    prior = parser.method.prior(torch.from_numpy(first.encoding.scores[None]), first.encoding.batch)
    assert RoundTrip(first).teacher == pytest.approx(prior[0, 1:].numpy(), abs=1e-5)
    assert students_scores(first, [2]) == pytest.approx(students_scores(second, [2]), abs=1e-5)
    assert students_scores(first, [3]) != pytest.approx(students_scores(second, [3]), abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "verdicts"),
    [
        ({}, ["z is in use.", "q over heads is decided."]),
        ({"kl_z": 0.001, "active_units": 0}, ["Posterior collapse: z says nothing.", "q over heads is decided."]),
        ({"gain": 0, "kl_y": 0.002}, ["z is not used.", "Posterior collapse: q over heads is nearly uniform."]),
        ({"kl_y": 0.4, "head_entropy": 2.4}, ["z is in use.", "q over heads is flat."]),
    ],
)
def test_the_monitor_judges_each_posterior_by_what_it_still_does(changes, verdicts):
    point = {"gain": 0.4, "kl_z": 5, "active_units": 12, "kl_y": 2, "head_entropy": 0.8}
    assert [own.heading for own in account(point | {"dev_uas": 43} | changes, has_z=True)] == verdicts


def test_outside_a_live_notebook_a_widget_is_only_its_picture_and_a_monitor_ends_first(monkeypatch):
    outputs = []
    monkeypatch.setattr("arcvae.views.widgets.view.display", lambda data, **_: outputs.append(data))
    for module in ("view", "monitor"):
        monkeypatch.setattr(f"arcvae.views.widgets.{module}.in_live_notebook", lambda: False)
    monitor = views.training_monitor(treebank="synthetic", settings=QUICK).start()
    monitor._ipython_display_()
    [output] = outputs
    assert set(output) == {"text/plain", "text/html", "image/svg+xml"}
    assert output["image/svg+xml"] == monitor.wait().to_svg() and "q over heads" in output["image/svg+xml"]


def test_a_live_view_keeps_the_metadata_that_colab_needs(parser, monkeypatch):
    outputs = []
    monkeypatch.setattr("arcvae.views.widgets.view.display", lambda _, **options: outputs.append(options))
    monkeypatch.setattr("arcvae.views.widgets.view.in_live_notebook", lambda: True)
    monkeypatch.setattr("anywidget.AnyWidget._repr_mimebundle_", lambda _: ({}, {"colab": "manager"}))
    views.arc_posterior(parser, ["The cook sleeps"])._ipython_display_()
    assert outputs[-1]["metadata"] == {"colab": "manager"}


@pytest.mark.parametrize("name", ["autoencoder", "arc_posterior", "latent_space", "training_monitor", "comparison"])
def test_run_all_reaches_the_end_of_an_explorer_without_training_behind_a_widget(name, parser, monkeypatch):
    names = {}

    def train(*_, progress=False, **__):
        assert progress and not any(isinstance(value, View) for value in names.values())
        return parser

    monkeypatch.setattr("arcvae.course.train", train)
    monkeypatch.setattr(arcvae.examples, "treebank", lambda name="": arcvae.treebank("synthetic"))
    monkeypatch.setattr("arcvae.views.widgets.monitor.TrainingMonitor.wait", lambda _: pytest.fail("it waits"))
    notebook = json.loads((Path(__file__).parents[2] / f"notebooks/explore/{name}.ipynb").read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert any(isinstance(value, View) for value in names.values())
    if "monitor" in names:
        names["monitor"].stop()._runs[-1].thread.join()
