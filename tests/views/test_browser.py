"""Each widget in a real JupyterLab, driven in Chromium."""

import os
import re
from itertools import pairwise

import pytest
from jupyter_lab import find_browser, open_lab
from playwright.sync_api import expect

CELLS = [
    """import arcvae
from arcvae import views
bank = arcvae.treebank("synthetic")
options = {"dev": bank.dev, "preset": "tiny", "progress": False}
weak, strong = (arcvae.train(bank.train, settings={"epochs": 1, "epoch_steps": n}, **options) for n in (25, 60))""",
    "views.arc_posterior()",
    "views.arc_posterior(weak, [s for s in bank.dev if weak.parse([s])[0].heads != s.heads])",
    "views.latent_space()",
    'views.training_monitor(treebank="synthetic", settings={"epochs": 500, "epoch_steps": 5, "warmup_epochs": 1})',
    "views.comparison(weak, strong, bank.dev)",
    'views.perturb_and_parse("english", ["She saw the man with the telescope"])',
]
POSTERIOR, GOLD, LATENT, MONITOR, COMPARISON, PERTURBATION = range(6)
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
        expect(lab.page.locator(".av-view")).to_have_count(6)
        yield lab


@pytest.fixture
def lab(running_lab):
    yield running_lab
    problems, running_lab.problems[:] = list(running_lab.problems), []
    assert not problems


class Widget:
    """Each action waits until Python has answered."""

    def __init__(self, lab, number):
        self.page, self.root = lab.page, lab.page.locator(".av-view").nth(number)
        self.find, self.tip = self.root.locator, self.root.locator(".av-tip")

    def settle(self):
        expect(self.root).to_have_attribute("aria-busy", "false")

    def click(self, selector, **options):
        self.find(selector).first.click(**options)
        self.settle()

    def click_cell(self, word, head):
        cell = int(self.find("[data-cell]").get_attribute("data-cell"))
        self.click("[data-cell]", position={"x": cell * (head + 0.5), "y": cell * (word - 0.5)}, force=True)

    def press(self, text):
        self.click(f"button:text-is('{text}')")

    def fill(self, name, value):
        self.find(f"[data-set={name}]").fill(value)
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def words(self):
        return self.find(".av-word > text:nth-child(2)").all_text_contents()[1:]

    def arcs(self, tones=".av-blue, .av-ink"):
        """{word: head}"""
        keys = self.find(f".av-arc:is({tones})").evaluate_all("arcs => arcs.map(arc => arc.dataset.keys)")
        return dict(map(int, re.search(r"a(\d+)-(\d+)", key).groups()) for key in keys)

    def clipped(self):
        """Text that reaches outside its drawing."""
        return self.find("svg text").evaluate_all(
            """texts => texts.filter(text => {
                const [a, b] = [text, text.closest("svg")].map(node => node.getBoundingClientRect());
                return a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1 || a.bottom > b.bottom + 1;
            }).map(text => text.textContent)"""
        )


def test_typing_and_hovering_need_no_more_than_they_should(lab):
    view = Widget(lab, POSTERIOR)
    view.find("[data-set=text]").fill("")
    view.find("[data-set=text]").press_sequentially("The baker sold a loaf", delay=5)
    view.settle()
    assert view.words() == ["The", "baker", "sold", "a", "loaf"] and view.arcs() == {1: 2, 2: 3, 3: 0, 4: 5, 5: 3}
    expect(view.find("[data-set=text]")).to_have_value("The baker sold a loaf")

    count = "window.sent = 0; window.jupyterapp.shell.currentWidget.sessionContext.session.kernel.anyMessage"
    lab.page.evaluate(count + ".connect((_, message) => { window.sent += message.direction === 'send' }); null")
    view.find(".av-word[data-value='2']").hover()
    expect(view.tip).to_contain_text(re.compile("Heads of .baker.*sold.*nsubj"))
    expect(view.find(".av-arc.av-lit[data-value='2 3'], .av-cell.av-lit[data-value='2 3']")).to_have_count(2)
    assert lab.page.evaluate("window.sent") == 0
    view.press("Encoder")
    assert lab.page.evaluate("window.sent") > 0


def test_pins_posteriors_and_other_trees(lab):
    view = Widget(lab, POSTERIOR)
    view.fill("text", "She saw the man with the telescope")
    shades = set()
    for name in ("Encoder", "With decoder", "Tree"):
        view.press(name)
        shades.add(view.find(".av-cell").evaluate_all("cells => cells.map(c => c.getAttribute('fill-opacity')).join()"))
    assert len(shades) == 3
    best = view.arcs()
    view.fill("rank", "1")
    assert view.arcs() != best and "Tree 2 has probability" in view.root.inner_text()
    view.press("Samples")
    assert len(view.arcs()) == 7 and "Sample 1" in view.root.inner_text()

    view.click_cell(1, 3)
    view.click(".av-word[data-value='2']")
    view.click(".av-word[data-value='4']")
    assert view.arcs(".av-ink") == {1: 3, 2: 4} and view.arcs() != best | {1: 3, 2: 4}  # crossing, and the rest follow
    view.click_cell(4, 2)
    expect(view.find(".av-problem")).to_contain_text("no tree obeys")
    view.press("Free all arcs")
    assert view.arcs() == best
    view.press("Forbids")
    view.click_cell(7, best[7])
    assert view.arcs()[7] != best[7] and view.find(".av-ban").count() == 1
    view.press("Pins")


def test_an_arc_can_be_pinned_with_the_keyboard(lab):
    view = Widget(lab, POSTERIOR)
    view.fill("text", "Owls hunt small voles")
    view.find("button:text-is('Forbids')").focus()
    view.keys("Tab", "ArrowRight", "ArrowRight")
    expect(view.tip).to_contain_text("small")
    view.keys("Enter", "ArrowLeft", "ArrowLeft", "Enter")
    assert view.arcs(".av-ink") == {3: 1}
    expect(view.find(":focus")).to_have_attribute("data-value", "1")


@pytest.mark.parametrize(
    "words",
    [
        ["a<script>alert`1`</script>b", "a$x$b", "a<img/src=x>b"],
        ["الولد", "يقرأ", "الكتاب"],
        ["猫", "が", "魚を食べました", "ஆந்தைகள்", "WWWWWWWWWWWWWWWWWWWW"],
        ["the", "old", "guard", "watched", "and"] * 12,
    ],
)
def test_any_words_are_drawn_whole_and_as_text(lab, words):
    view = Widget(lab, POSTERIOR)
    view.fill("text", " ".join(words))
    assert view.words() == words and not view.clipped() and not view.find("script, img, mjx-container").count()
    boxes = view.find(".av-word > text:nth-child(2)").evaluate_all(
        "texts => texts.map(t => t.getBoundingClientRect().toJSON())"
    )
    boxes = boxes[::-1] if words[0] == "الولد" else boxes
    assert all(left["right"] <= right["left"] for left, right in pairwise(boxes))
    scrolls = view.find(".av-panel").first.evaluate("panel => (panel.scrollLeft = 99, panel.scrollLeft > 0)")
    assert scrolls == (len(words) == 60) and view.root.bounding_box()["width"] < 1280


def test_gold_trees_mark_the_errors(lab):
    view = Widget(lab, GOLD)
    first = view.words()
    view.find("select").select_option("2")
    view.settle()
    wrong = view.arcs(".av-red")
    assert view.words() != first and wrong and wrong.keys() == view.arcs(".av-green").keys()
    view.press("Gold tree")
    assert not view.arcs(".av-red, .av-green")


def test_the_latent_map(lab):
    view = Widget(lab, LATENT)
    view.fill("search", "book")
    assert view.find(".av-sense").count() == 10 and not view.clipped()
    x, y = map(float, re.match(r"M(\S+) (\S+?)h0", view.find(".av-found").get_attribute("d")).groups())
    view.find(".av-map").hover(position={"x": x, "y": y})
    expect(view.tip).to_have_text(re.compile("I read a book about glaciers.*NOUN"))
    view.click(".av-map", position={"x": x, "y": y})
    assert view.words() == ["I", "read", "a", "book", "about", "glaciers", "."]
    assert "a" in view.find(".av-generated").all_text_contents()

    view.press("B")
    view.find(".av-sense").nth(4).focus()
    view.keys("Enter")
    for share, same in (("0", slice(0, 8)), ("1", slice(16, 24))):
        view.fill("along", share)
        generated = view.find(".av-generated").all_text_contents()
        assert generated[8:16] == generated[same] and generated[:8] != generated[16:]

    view.press("relation")
    expect(view.find("[data-light^=c]:has-text('nsubj')")).to_have_count(1)
    assert view.find(".av-column").count() == 32
    whole = view.find(".av-map").get_attribute("viewBox")
    view.find(".av-map").focus()
    view.keys("ArrowLeft", "+")
    expect(view.tip).to_be_visible()
    assert view.find(".av-map").get_attribute("viewBox") != whole


def test_the_monitor_trains_while_the_notebook_answers(lab):
    view, other = Widget(lab, MONITOR), Widget(lab, POSTERIOR)
    view.find("[data-set=labelled]").select_option("0.3")
    view.fill("beta_z", "0.05")
    view.press("Start")
    expect(view.root).to_contain_text("unigram")
    other.fill("text", "Owls sleep")
    assert other.words() == ["Owls", "sleep"]
    expect(view.root).to_contain_text("vae on synthetic, 30% labelled")
    expect(view.root).to_contain_text("Training…")
    view.press("Stop")
    expect(view.root).to_contain_text("Stopped.")
    last = view.find(".av-panel").last.inner_html()
    view.fill("snapshot", "0")
    assert "Step 5:" in view.root.inner_text() and view.find(".av-panel").last.inner_html() != last
    view.find(".av-dot").first.hover(force=True)
    expect(view.tip).to_contain_text("step ")
    assert not view.clipped()


def test_the_comparison_leads_from_a_bar_to_two_trees(lab):
    view = Widget(lab, COMPARISON)
    view.find(".av-bar").first.hover()
    expect(view.tip).to_contain_text("fixed")
    view.click(".av-bar")
    expect(view.root).to_contain_text(
        f"Sentences improved (relation: {view.find('.av-bar').first.get_attribute('data-value')})"
    )
    second = view.find(".av-list button").nth(1)
    second.click()
    view.settle()
    words = view.words()
    assert " ".join(words).startswith(second.locator("bdi").inner_text()[:40]) and words.count("ROOT") == 1
    assert view.arcs(".av-red").keys() & view.arcs(".av-blue").keys() and not view.clipped()


def test_the_soft_tree_hardens_and_the_chart_fills(lab):
    view = Widget(lab, PERTURBATION)
    view.fill("temperature", "6")
    warm = view.find(".av-cell").count()
    view.find("[data-set=temperature]").focus()
    view.keys("Home")
    assert view.find(".av-cell").count() == 7 < warm
    view.fill("noise", "4")
    trees = set()
    for _ in range(3):
        view.press("New noise")
        trees.add(str(view.arcs()))
    assert len(trees) > 1
    view.fill("step", "2")
    assert (view.find(".av-filled").count(), view.find(".av-flowed").count(), view.arcs()) == (3 * (7 + 6), 0, {})
    view.fill("step", "14")
    assert view.find(".av-flowed").count() == 3 * 28 and len(view.arcs()) == 7 and not view.clipped()


@pytest.mark.parametrize(("theme", "is_dark"), [("Dark", True), ("Light", False)])
def test_text_stands_out_in_both_themes(lab, theme, is_dark):
    lab.theme(theme)

    def brightness(selector, style):
        colour = lab.page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{style}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    ink, paper = brightness(".av-word text.av-ink", "color"), brightness(".av-view", "backgroundColor")
    assert (ink - paper) * (1 if is_dark else -1) > 180
