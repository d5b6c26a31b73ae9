"""Each widget in a real JupyterLab of 1280 by 720, with its file list open, driven in Chromium."""

import os
import re
from itertools import pairwise, product
from pathlib import Path
from xml.etree import ElementTree

import pytest
from jupyter_lab import SENTENCES, Widget, find_browser, open_lab
from playwright.sync_api import expect

import arcvae

CELLS = [
    f"""import arcvae
from arcvae import views
bank, texts = arcvae.treebank("synthetic"), [text.split() for text in {list(SENTENCES.values())}]
brief = {{"epochs": 1, "epoch_steps": 25}}
weak = arcvae.train(bank.train[:200], dev=bank.dev[:20], preset="tiny", settings=brief, progress=False)
[gold] = arcvae.load("english").parse(["She saw the man in the park"])
gold = arcvae.Sentence(gold.words, heads=[*gold.heads[:6], 1], labels=["iobj", *gold.labels[1:]])""",
    "views.Autoencoder()",
    "arcs = views.arc_posterior()\narcs",
    'views.arc_posterior("english", [gold])',
    "views.latent_space()",
    """schedule = {"epochs": 3, "epoch_steps": 8, "warmup_epochs": 0, "averaging": 0}
bank = type(bank)(**vars(bank) | {"dev": bank.dev[:30]})
views.training_monitor(None, texts[2:], treebank=bank, settings=schedule)""",
    'pair = views.comparison(weak, "english", arcvae.load("english").parse(texts) + bank.dev)\npair',
    'views.perturb_and_parse("english", ["She saw the man with the telescope", ["a"] * 61, "Owls sleep"])',
    'views.annotate("english", ["She saw the man with the telescope.", "Time flies.", *texts[1:4]], "mine.conllu")',
    """many = [arcvae.load("english").parse(["The dog sleeps"])[0]] * 350
many[130] = gold
views.arc_posterior("english", many)""",
]
AUTOENCODER, POSTERIOR, GOLD, LATENT, MONITOR, COMPARISON, PERTURBATION, ANNOTATION, MANY = VIEWS = range(9)
AMBIGUOUS = "She saw the man with the telescope"
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def running_lab(tmp_path_factory):
    if not find_browser():
        advice = "no Chromium: install it (apt-get install chromium), or set ARCVAE_BROWSER to Chrome's path"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    with open_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.write("widgets.ipynb", CELLS)
        lab.run_all("widgets.ipynb")
        assert not lab.problems
        expect(lab.page.locator(".av-view")).to_have_count(len(VIEWS))
        yield lab


@pytest.fixture
def lab(running_lab):
    yield running_lab
    problems, running_lab.problems[:] = list(running_lab.problems), []
    assert not problems


def luminance(colour):
    channels = zip((0.2126, 0.7152, 0.0722), map(int, re.findall(r"\d+", colour)), strict=False)
    return sum(share * ((value / 255 + 0.055) / 1.055) ** 2.4 for share, value in channels)


def places(view):
    return view.read(".av-word .av-name", "name => name.getBoundingClientRect().toJSON()")


def saved(lab, view):
    """The width in centimetres of the SVG that its menu downloads, and the text in it."""
    with lab.page.expect_download() as download:
        view.pick("download", "svg")
    svg = ElementTree.parse(download.value.path()).getroot()
    return float(svg.get("width")) / 96 * 2.54, " ".join(svg.itertext())


def figures(text):
    return set(re.findall(r"\d+\.\d", text))


def test_the_teachers_guide_describes_what_its_clicks_show(lab):
    guide = (Path(__file__).parents[2] / "docs" / "teacher.md").read_text(encoding="utf-8")
    first, second, third, _ = re.findall(r"^\d\. (.*)", guide, re.MULTILINE)
    view = Widget(lab, AUTOENCODER)
    outcome = view.find(".av-outcome")

    def extra_costs():
        """Of the place and of the word, beyond those of the likeliest head."""
        pairs = re.findall(r"costs (\d+\.\d) nats, against (\d+\.\d)", outcome.inner_text())
        return [float(tried) - float(likeliest) for tried, likeliest in pairs]

    view.click_word(7)
    assert figures(first) == figures(outcome.inner_text()) and view.find(".av-blue[data-keys=d7]").count() == 2
    view.click(".av-z[data-value='3'] rect")
    place, word = extra_costs()
    assert figures(second) <= figures(outcome.inner_text()) and place > -word > 0
    view.press("Reset")
    view.click_word(5)
    view.click(".av-z[data-value='2'] rect")
    place, word = extra_costs()
    assert figures(third) <= figures(outcome.inner_text()) and word > 3 * place > 0 and not view.faults()


def test_the_autoencoder_reports_only_real_changes_in_any_script_and_by_keyboard(lab):
    view = Widget(lab, AUTOENCODER)
    outcome = view.find(".av-outcome")
    view.fill("text", "She ate the soup with a spurtle")
    view.click_word(1)
    view.keys("Tab", "Enter")  # to the vector of its likeliest head
    assert view.find(".av-table [aria-pressed=true]").count() == 1 and not re.search(
        "rises|falls", outcome.inner_text()
    )
    view.keys("ArrowRight", "Enter")
    expect(outcome).to_contain_text(re.compile("With “.the.” as the head of “.She.”.*rises"))
    view.click_word(7)
    view.click(".av-z[data-value='4'] rect")
    assert len(re.findall("times (?:more|less)", outcome.inner_text())) == 2 and not view.faults()

    view.fill("text", SENTENCES["arabic-5"])
    view.click_word(2)
    for head, side in ((1, "after"), (3, "before")):
        view.click(f".av-z[data-value='{head}'] rect")
        expect(view.root).to_contain_text(f"Guesses {side}")


def test_a_long_label_keeps_its_number(lab):
    view = Widget(lab, POSTERIOR)
    view.fill("text", SENTENCES["arabic-60"])
    labels = view.find(".av-word text.av-blue").all_text_contents()
    assert len(labels) == 60 and all(re.search(r"\d%$", label) for label in labels)


def test_a_saved_figure_says_that_it_obeys_the_pins_and_a_table_has_a_key_and_fits_a_page(lab):
    view = Widget(lab, GOLD)
    assert "pins" not in saved(lab, view)[1]
    view.click_word(7)
    view.click_word(4)
    assert "obey the pins" in saved(lab, view)[1]
    view.press("Table")
    assert re.search("obey the pins.*the tree.*pinned.*gold head", saved(lab, view)[1])
    view.press("Reset")
    view.press("Arcs")

    view = Widget(lab, POSTERIOR)
    view.fill("text", SENTENCES["60"])
    view.press("Table")
    width, text = saved(lab, view)
    view.press("Arcs")
    assert width <= 16 and all(text.count(word) == 2 for word in ("thirty", "years", "visitors", "storm"))


@pytest.mark.parametrize("number", [AUTOENCODER, POSTERIOR, PERTURBATION])
def test_a_sentence_of_any_length_or_script_is_whole_and_on_one_screen(lab, number):
    view = Widget(lab, number)
    for name, text in SENTENCES.items():
        view.fill("text", text)
        assert (view.words(), view.faults()) == (text.split(), []), name
        assert number != POSTERIOR or len(view.arcs(".av-muted")) <= 6
    for other, back in {AUTOENCODER: [("Student and teacher", "Round trip")], POSTERIOR: [("Table", "Arcs")]}.get(
        number, []
    ):
        view.press(other)
        assert not view.faults()
        view.press(back)


@pytest.mark.parametrize(
    "words",
    [
        ["a<script>alert`1`</script>b", "a$x$b", "a<img/src=x>b"],
        ["الولد", "يقرأ", "الكتاب"],
        ["猫", "ஆந்தைகள்", "WWWWWWWW"],
    ],
)
def test_any_words_are_drawn_apart_and_as_text(lab, words):
    view = Widget(lab, POSTERIOR)
    view.fill("text", " ".join(words))
    assert "".join(view.words()) == "".join(words) and not view.find("script, img, mjx-container").count()
    boxes = places(view)[:: -1 if words[0] == "الولد" else 1]
    assert all(left["right"] <= right["left"] for left, right in pairwise(boxes)) and not view.faults()


def test_the_autoencoder_prices_another_head_and_hides_words(lab):
    view = Widget(lab, AUTOENCODER)
    view.fill("text", AMBIGUOUS)
    view.click_word(3)
    expect(view.find(".av-table")).to_contain_text(re.compile("Head of “.the.”"))
    view.click(".av-z[data-value='2'] rect")
    expect(view.root).to_contain_text(re.compile(r"With “.saw.” as the head.*the loss rises by \d"))
    view.press("Student and teacher")
    assert not view.arcs(".av-red")
    view.click_word(2)
    assert view.words()[1::7] == ["saw", "???"] and view.arcs(".av-red")
    assert view.find(".av-red text:has-text('✗')").count() == len(view.arcs(".av-red"))
    view.click(".av-arc text", force=True)
    assert not view.find(".av-problem").text_content()
    view.click_word(2, last=True)
    assert "???" not in view.words()
    view.press("Round trip")


def test_on_a_projector_nothing_scrolls_sideways_and_a_click_is_answered_in_sight(lab):
    lab.python("pair.set(sentence=1)")  # 25 words
    for number in (AUTOENCODER, POSTERIOR, PERTURBATION):
        Widget(lab, number).fill("text", SENTENCES["25"])
    lab.resize(1024, 576)
    try:
        for number in VIEWS:
            view = Widget(lab, number)
            view.settle()
            assert [fault for fault in view.faults() if "px high" not in fault] == [], number
        view = Widget(lab, AUTOENCODER)
        view.click_word(3)
        view.click(".av-z[data-value='1'] rect")
        expect(view.find(".av-outcome:has-text('the loss rises')")).to_be_in_viewport(ratio=1)
        expect(view.find(".av-z[data-value='1']")).to_be_in_viewport(ratio=1)
    finally:
        lab.resize(1280, 720)


def test_a_tree_is_corrected_by_mouse_and_by_keyboard_and_saved_at_once(lab):
    view = Widget(lab, ANNOTATION)
    other = 4 if view.arcs()[7] == 2 else 2
    view.click_word(7)
    view.click_word(other)
    assert view.arcs(".av-ink") == {7: other}
    view.pick("relation", "nmod:poss")
    view.click("[data-do=done]", click_count=2, delay=100)
    [saved] = arcvae.read(lab.folder / "mine.conllu")
    assert (saved.heads[6], saved.labels[6]) == (other, "nmod:poss") and view.words() == ["Time", "flies", "."]

    view.click_word(1)
    view.keys("ArrowRight", "t")
    lab.page.keyboard.type("NOUN")
    view.keys("Enter", "l")
    lab.page.keyboard.type("fly agaric")
    view.keys("Enter", "ArrowLeft", "r")
    lab.page.keyboard.type("amod")
    view.keys("Enter", "d")
    _, second = arcvae.read(lab.folder / "mine.conllu")
    assert (second.tags[1], second.lemmas[1], second.labels[0]) == ("NOUN", "fly agaric", "amod")
    for number in "234":
        view.pick("sentence", number)
        assert not view.faults()


def test_among_many_sentences_one_is_reached_by_number_or_by_its_error(lab):
    view = Widget(lab, MANY)
    view.find("[data-set=number]").fill("101")
    view.keys("Enter")
    expect(view.find("[data-set=sentence] option").first).to_have_text("101 of 350")
    view.press("Next error")
    assert view.arcs(".av-red") and view.words()[0] == "She" and not view.faults()
    view.press("Next error")
    expect(view.find(".av-problem")).to_contain_text("no later")


def test_typing_and_hovering_need_no_more_than_they_should(lab):
    view = Widget(lab, POSTERIOR)
    view.find("[data-set=text]").fill("")
    view.find("[data-set=text]").press_sequentially("The baker sold a loaf", delay=5)
    view.settle()
    assert view.arcs() == {1: 2, 2: 3, 3: 0, 4: 5, 5: 3}
    expect(view.find("[data-set=text]")).to_have_value("The baker sold a loaf")

    count = "window.sent = 0; window.jupyterapp.shell.currentWidget.sessionContext.session.kernel.anyMessage"
    lab.page.evaluate(count + ".connect((_, message) => { window.sent += message.direction === 'send' }); null")
    view.find(".av-word[data-value='2']").hover()
    expect(view.tip).to_contain_text(re.compile("Heads of .baker.*sold.*nsubj"))
    expect(view.find(".av-arc.av-lit[data-value='2 3']")).to_have_count(1)
    view.find("button:text-is('Word alone')").hover()
    expect(view.find(".av-pointed")).to_contain_text("each word chooses its head alone")
    assert lab.page.evaluate("window.sent") == 0
    view.press("Whole tree")
    assert lab.page.evaluate("window.sent") > 0


def test_the_drawn_tree_is_always_the_one_that_python_calls_shown(lab):
    view, trees = Widget(lab, POSTERIOR), set()
    view.fill("text", SENTENCES["hindi"])  # the English model is unsure here, so the trees differ
    for button in ("Word alone", "With decoder", "Whole tree", "Random", "Likeliest"):
        view.press(button)
        trees.add(heads := str([head for _, head in sorted(view.arcs().items())]))
        assert lab.python(f"assert arcs.shown.heads == {heads}, arcs.shown.heads") is None
    view.click("[aria-label='The next tree']")
    assert len(trees) >= 3 and "Tree 2 has probability" in view.root.inner_text()


def test_pins_move_nothing_and_the_keys_stay_in_the_view(lab):
    view = Widget(lab, POSTERIOR)
    view.fill("text", AMBIGUOUS)
    best, before, frame = view.arcs(), places(view), view.root.bounding_box()
    view.click(".av-arc.av-muted text")
    assert list(view.arcs(".av-ink")) == [7] and view.arcs() != best
    cell = lab.page.evaluate("window.jupyterapp.shell.currentWidget.content.activeCellIndex")
    view.keys("ArrowDown", "ArrowDown", *["ArrowLeft"] * 6, "Enter", "ArrowRight", "ArrowRight", "Enter")
    assert view.arcs(".av-ink")[1] == 3
    view.click_word(3)
    view.click_word(1)
    expect(view.find(".av-problem")).to_contain_text("no tree obeys")
    assert (places(view), view.root.bounding_box()) == (before, frame)
    view.press("Reset")
    view.keys("ArrowUp")  # from a button that has just been disabled
    assert view.arcs() == best and (places(view), view.root.bounding_box()) == (before, frame)
    assert lab.page.evaluate("window.jupyterapp.shell.currentWidget.content.activeCellIndex") == cell


def test_the_table_forbids_and_pins(lab):
    view = Widget(lab, POSTERIOR)
    view.fill("text", AMBIGUOUS)
    best = view.arcs()
    view.press("Table")
    view.click("[data-cell]", position={"x": 26 * 3.5, "y": 13}, force=True)
    view.press("Forbid")
    view.click(f".av-cell[data-value='7 {best[7]}']")
    assert view.find(".av-marks .av-red").count() == 1
    view.press("Arcs")
    assert view.arcs(".av-ink") == {1: 3} and view.arcs()[7] != best[7]


def test_the_save_menu_downloads_each_format(lab):
    view = Widget(lab, GOLD)
    for kind, start in {"svg": b"<svg", "pdf": b"%PDF", "png": b"\x89PNG", "tex": rb"% \usepackage{tikz-dep"}.items():
        with lab.page.expect_download() as download:
            view.pick("download", kind)
        assert download.value.suggested_filename.endswith(kind) and download.value.path().read_bytes().startswith(start)
    view.press("Word alone")
    with lab.page.expect_download() as other:
        view.pick("download", "tex")
    view.press("Whole tree")
    assert other.value.suggested_filename != download.value.suggested_filename


def test_gold_marks_wrong_heads_and_wrong_relations(lab):
    view = Widget(lab, GOLD)
    assert (list(view.arcs(".av-red")), view.arcs(".av-green"), view.arcs(".av-purple")) == ([7], {7: 1}, {1: 2})
    expect(view.root).to_contain_text(re.compile("nsubj ≠ iobj.*Wrong heads: 1. Wrong relations: 1."))
    view.press("Gold")
    assert not view.arcs(".av-red, .av-green, .av-purple")


def test_a_highlighted_dot_opens_that_word_in_view(lab):
    view = Widget(lab, LATENT)
    view.fill("search", "book")
    dots = re.findall(r"M(\S+) (\S+?)h0", view.find(".av-found").get_attribute("d"))
    for x, y in dots:
        view.click(".av-map", position={"x": float(x) + 3, "y": float(y) - 2})  # a hand is not exact
        expect(view.find(".av-context mark")).to_have_text(re.compile("^book$", re.IGNORECASE))
    assert len(dots) == 10
    view.press("B")
    view.click(".av-sense circle")
    for share, same in (("0", slice(0, 6)), ("1", slice(12, 18))):
        view.fill("along", share)
        generated = view.find(".av-generated").all_text_contents()
        assert generated[6:12] == generated[same] and generated[:6] != generated[12:]
    expect(view.find(".av-generated").last).to_be_in_viewport()
    assert not view.faults()


def test_a_words_own_map_counts_its_dots_and_each_label_opens_its_own_sentence(lab):
    view = Widget(lab, LATENT)
    view.press("A")
    view.fill("search", "the")
    found = view.find(".av-found").get_attribute("d").count("M")
    expect(view.root).to_contain_text(f"{view.find('.av-sense').count()} of {found} uses")
    view.fill("search", "bank")
    labelled = view.find(".av-sense:has(text)").all()
    for use, part in product(labelled, ("text", "circle")):
        use.locator(part).click(force=True)  # whatever lies on top there takes the click
        view.settle()
        assert use.text_content().strip("\u2068\u2069") in view.find(".av-context").first.inner_text()
    assert len(labelled) >= 4


def test_the_map_zooms_and_pans_by_mouse(lab):
    view, mouse = Widget(lab, LATENT), lab.page.mouse
    chosen = view.find(".av-context").all_inner_texts()

    def in_view():
        return [float(number) for number in view.find(".av-map").get_attribute("viewBox").split()]

    whole, corner = in_view(), view.find(".av-map").bounding_box()
    mouse.move(corner["x"] + 200, corner["y"] + 200)
    mouse.wheel(0, -300)
    expect(view.find(".av-map")).not_to_have_attribute("viewBox", re.compile("^0 0 "))
    near = in_view()
    mouse.down()
    mouse.move(corner["x"] + 140, corner["y"] + 200, steps=2)
    mouse.up()
    assert near[2] < whole[2] / 2 and in_view()[0] > near[0] and view.find(".av-context").all_inner_texts() == chosen
    view.keys("ArrowLeft")
    expect(view.tip).to_be_visible()
    view.press("All")
    assert in_view() == whole


def test_the_chart_plays_and_explains_itself(lab):
    view = Widget(lab, PERTURBATION)
    view.pick("sentence", "0")
    view.click("[aria-label='The next sentence']")
    assert view.words() == ["Owls", "sleep"], "the sentence between them is too long"
    view.fill("text", "Owls sleep here")
    assert view.find(".av-cell").first.bounding_box()["width"] > 60
    view.click("[data-play]")
    expect(view.find(".av-story")).to_contain_text(re.compile(r"Going up: spans of 2 words.*\] \+ \["))
    lab.page.wait_for_timeout(1500)
    expect(view.find(".av-story")).to_contain_text("spans of 2 words", timeout=1)  # there is time to read it
    view.click("[data-play]")
    assert not view.arcs() and view.find(".av-cell.av-orange").count() and not view.find(".av-playing").count()
    view.fill("step", "5")
    view.click("[data-play]")
    expect(view.find(".av-story")).to_contain_text("The soft tree.")
    view.click(".av-cell[data-value='1 3']")
    expect(view.find(".av-story")).to_contain_text("The outlined cell: [\u2068Owls")
    view.fill("temperature", "6")
    warm = view.find(".av-arc").count()
    view.fill("temperature", "0")
    assert view.find(".av-arc").count() == 3 < warm


def test_the_coldest_tree_is_one_tree_and_the_box_holds_the_sentence_that_is_drawn(lab):
    view = Widget(lab, PERTURBATION)
    view.fill("text", SENTENCES["arabic"])  # the English model is unsure here, so many heads are nearly tied
    view.fill("temperature", view.find("[data-set=temperature]").get_attribute("min"))
    tips = view.read(".av-word[data-tip]", "word => word.dataset.tip")
    assert {tuple(re.findall(r"\d+%", tip)) for tip in tips} == {("100%",)}

    view.fill("text", "a " * 61)
    expect(view.find(".av-problem")).to_contain_text("at most 60")
    view.fill("temperature", "1")
    assert view.find("[data-set=text]").input_value().split() == view.words()


def test_the_monitor_overlays_two_runs_and_names_the_collapse(lab):
    view = Widget(lab, MONITOR)
    view.pick("method", "teacher-vae")
    expect(view.find("[data-set=beta_z]")).to_be_enabled()
    view.pick("method", "vae")
    for weight in ("0", "1"):
        view.fill("beta_z", weight)
        view.press("Start")
        expect(view.root).to_contain_text("Finished.")
        assert view.find(".av-alarm:has-text('collapse: z')").count() == (weight == "1")
    assert view.find(".av-panel:has-text('KL of z') .av-series").count() == 2 and not view.faults()
    expect(view.root).to_contain_text(re.compile("β z 0,.*β z 1,"))
    view.fill("snapshot", "0")
    expect(view.root).to_contain_text("step 8: UAS")
    view.press("Clear")
    assert view.find(".av-panel:has-text('KL of z') .av-series").count() == 1


def test_the_monitor_keeps_its_sliders_offers_the_learnt_prior_and_counts_a_double_click_once(lab):
    view = Widget(lab, MONITOR)
    view.fill("beta_z", "0.3")
    view.pick("prior", "learnt")
    for method in ("supervised", "vae"):
        view.pick("method", method)
        assert view.find("[data-set=prior]").is_enabled() == (method == "vae")
    view.click("[data-do=start]", click_count=2)
    expect(view.root).to_contain_text(re.compile("Finished.*learnt prior.*β z 0.3, β y 1"))
    assert not view.find(".av-problem").text_content() and not view.faults()


def test_the_comparison_leads_from_a_bar_to_two_trees(lab):
    view = Widget(lab, COMPARISON)
    view.click(".av-bar")
    expect(view.find(".av-table")).to_contain_text(f"({view.find('.av-bar').first.get_attribute('data-value')})")
    view.click(".av-table button >> nth=1")
    words, fixed, broken = view.find(".av-table button >> nth=1").locator("bdi").all_inner_texts()
    assert " ".join(view.words()).startswith(words[:20])
    assert view.find(".av-word rect[fill-opacity='0.3']").count() == int(fixed) + int(broken)
    assert view.arcs(".av-red").keys() & view.arcs(".av-blue").keys()
    fixed = sum(int(tip.split("\n")[1].split()[0]) for tip in view.read(".av-bar", "bar => bar.dataset.tip"))
    expect(view.find("h4")).to_contain_text(re.compile(f"{fixed:,} heads fixed.*gold"))
    for number, text in enumerate(SENTENCES.values()):
        lab.python(f"pair.set(sentence={number})")
        expect(view.find(".av-word")).to_have_count(1 + len(text.split()))
        assert not view.faults()


def test_the_comparison_asks_for_gold_and_refuses_a_mistyped_relation(lab):
    own_models = """import json
cells = [cell for cell in json.load(open("explore/comparison.ipynb"))["cells"] if cell["cell_type"] == "code"]
exec("\\n".join("".join(cell["source"]) for cell in cells[1:]), {"before": weak, "after": "english", "gold": ""})"""
    assert lab.python(own_models).startswith("which gold trees should these parsers be scored on?")
    assert "did you mean 'nsubj'?" in lab.python("pair.set(relation='nsbj')")


def test_while_a_later_cell_runs_a_view_says_so_and_then_answers(lab):
    view = Widget(lab, POSTERIOR)
    lab.python("import os, time\nopen('busy', 'w').close()\nwhile os.path.exists('busy'): time.sleep(0.05)", wait=False)
    try:
        while not (lab.folder / "busy").exists():
            lab.page.wait_for_timeout(50)
        view.find("[data-set=text]").fill("Owls sleep")
        expect(view.find(".av-banner")).to_contain_text("Python is busy")
    finally:
        (lab.folder / "busy").unlink()
    view.settle()
    assert view.words() == ["Owls", "sleep"] and not view.find(".av-banner").text_content()


@pytest.mark.parametrize(("theme", "is_dark"), [("Dark", True), ("Light", False)])
def test_text_stands_out_in_both_themes(lab, theme, is_dark):
    lab.theme(theme)
    views = [Widget(lab, number) for number in VIEWS]
    [background] = {view.root.evaluate("view => getComputedStyle(view).backgroundColor") for view in views}
    drawn = "text:not(.av-paper), .av-arc"
    colours = {colour for view in views for colour in view.read(drawn, "one => getComputedStyle(one).color")}
    paper = 0.05 + luminance(background)
    inks = [0.05 + luminance(colour) for colour in colours]
    assert len(inks) >= 3 and min(ink / paper if is_dark else paper / ink for ink in inks) >= 4.5  # WCAG's ratio


def test_after_a_restart_each_view_is_a_picture_that_says_what_to_do(lab):
    """This and the next test come last, since they end the kernel and the server."""
    expect(lab.page.locator(".av-picture:visible")).to_have_count(0)
    lab.command("docmanager:save")
    lab.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(lab.page.locator(".av-banner:has-text('Run All Cells')")).to_have_count(len(VIEWS))
    assert Widget(lab, POSTERIOR).words()

    lab.page.evaluate("window.jupyterapp.shell.currentWidget.dispose()")
    lab.command("docmanager:open", path="widgets.ipynb")
    expect(lab.page.get_by_text("model not found")).to_have_count(len(VIEWS))
    expect(lab.page.get_by_text("model not found").locator("visible=true")).to_have_count(0)
    pictures = lab.page.locator(".av-awaits:has-text('Run All Cells') img:visible")
    expect(pictures).to_have_count(len(VIEWS))
    assert "Dependency arcs" in pictures.nth(MONITOR).get_attribute("alt"), "the monitor was saved with its run"
    forget_jupyters_own_errors(lab)


def test_an_explorer_comes_back_as_its_banner_says_and_notices_a_stopped_server(lab):
    lab.page.evaluate("window.jupyterapp.shell.currentWidget.dispose()")
    lab.run_all("explore/perturb_and_parse.ipynb")
    Widget(lab, 0).settle()
    lab.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(lab.page.locator(".av-banner")).to_contain_text("Run All Cells")
    lab.run_all("explore/perturb_and_parse.ipynb")
    view = Widget(lab, 0)
    view.fill("text", "Owls sleep")
    assert view.words() == ["Owls", "sleep"]

    lab.process.terminate()
    expect(view.find(".av-banner")).to_contain_text(re.compile("server|has stopped"))
    forget_jupyters_own_errors(lab)


def forget_jupyters_own_errors(lab):
    """It logs the lost models and its cancelled requests."""
    lab.problems[:] = [problem for problem in lab.problems if not re.search("^console: |Canceled future", problem)]
