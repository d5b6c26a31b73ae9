"""The correcting view under Chromium's keyboard and mouse. It has a page to itself, which starts far sooner than
JupyterLab does. test_browser.py corrects a tree in JupyterLab."""

import os
from types import SimpleNamespace

import pytest
from jupyter_lab import OFFLINE, Widget, find_browser
from playwright.sync_api import expect, sync_playwright

import arcvae
from arcvae import views
from arcvae.pipeline.annotation.doubts import Doubt

TEXTS = ["She saw the man with the telescope.", "We don't like rain.", "Time flies."]
TAMIL = "பல்கலைக்கழகங்களிலிருந்து வந்திருக்கிறார்கள் மாணவர்களுக்கெல்லாம் புத்தகங்களைப் பள்ளிக்கூடங்களில் கொடுத்துவிட்டார்கள்"
# What anywidget gives a view, with each message passed straight to Python.
HOST = """async ([code, html]) => {
    const [values, listeners] = [{ html }, {}];
    const send = async (message) => {
        Object.assign(values, await window.toPython(message));
        for (const name of ["html", "answered"]) listeners[`change:${name}`]();
    };
    const model = { send, get: (name) => values[name], on: (name, listener) => (listeners[name] = listener) };
    const widget = await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
    widget.default.render({ model, el: document.body });
}"""
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("correcting")]


@pytest.fixture(scope="module")
def english():
    return arcvae.load("english")


@pytest.fixture(scope="module")
def browser():
    if not find_browser():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=OFFLINE)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.conllu"


@pytest.fixture
def show(browser, english, path):
    page = browser.new_page(viewport={"width": 860, "height": 600}, offline=True)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    def show(sentences=TEXTS):
        view = views.annotate(english, sentences, path)

        def answer(message):
            view._receive(view, message, [])
            return {"html": view.html, "answered": view.answered}

        page.expose_function("toPython", answer)
        page.add_style_tag(content=view._css)
        page.evaluate(HOST, [view._esm, view.html])
        widget = Widget(SimpleNamespace(page=page), 0)
        widget.python = view
        widget.settle()
        widget.root.focus()
        return widget

    yield show
    page.close()
    assert not errors


def strike(view, *keys):
    """At a person's pace: Python answers each key before the next."""
    for key in keys:
        view.keys(key)


def test_a_menu_applies_only_the_option_that_the_keys_end_on(show):
    view = show()
    view.python.set(choose=2, head=0)
    view.python.set(choose=4, head=2)
    view.pick("choose", "7")
    view.root.focus()
    strike(view, "h", "Home", *["ArrowDown"] * 4, "Enter")  # Home is the root, which word 2 has been given
    assert view.python.parse.pinned == {2: 0, 4: 2, 7: 4}
    strike(view, "r", "r", "o", "ArrowDown", "Tab")
    assert view.python.parse.pinned == {2: 0, 4: 2, 7: 4} and view.python.parse.labels[6] == "vocative"
    view.root.focus()
    strike(view, "r", "ArrowUp", "Escape")
    assert view.python.parse.labels[6] == "vocative" == view.find("[data-set=relation]").input_value()


def test_a_shortcut_edits_the_word_that_is_shaded(show):
    view = show()
    view.click_word(1)
    strike(view, "w", "4", "Enter", "t", "X", "Enter")
    assert view.python.parse.tags[:4:3] == ["PRON", "X"]
    view.click_word(7)
    view.click_word(2)
    strike(view, "t", "I", "Enter")
    assert view.python.parse.tags[1::5] == ["VERB", "INTJ"]


def test_shortcuts_work_on_a_cyrillic_keyboard(show, path):
    view = show()
    view.root.dispatch_event("keydown", {"key": "е", "code": "KeyT"})
    expect(view.find("[data-set=tag]")).to_be_focused(timeout=1000)
    view.root.dispatch_event("keydown", {"key": "в", "code": "KeyD"})
    view.settle()
    assert len(arcvae.read(path)) == 1


def test_d_struck_twice_saves_one_tree_and_u_takes_that_back(show, path):
    view = show()
    view.root.evaluate(
        """view => new MutationObserver((_, observer) => {
            if (view.getAttribute("aria-busy") === "true") return;
            observer.disconnect();
            view.dispatchEvent(new KeyboardEvent("keydown", { key: "d" }));
        }).observe(view, { attributeFilter: ["aria-busy"] })"""
    )
    strike(view, "d")
    assert len(arcvae.read(path)) == 1 and view.words()[0] == "We"
    strike(view, "u")
    assert not path.read_bytes() and view.words()[0] == "She"


def test_malformed_features_stay_in_their_box_and_hold_back_done(show, path):
    view = show()
    view.find("[data-set=features]").fill("Case=Nom|Sing")
    view.press("Done")
    assert view.find("[data-set=features]").input_value() == "Case=Nom|Sing" and not path.exists()
    assert view.find(".av-problem").text_content()


def test_words_are_joined_and_split_under_the_sentences_own_text(show, path):
    view = show(TEXTS[1:])
    assert view.find(".av-text").text_content() == TEXTS[1] and view.find(".av-text u").text_content() == "don't"
    view.click(".av-text u")
    strike(view, "j")
    assert view.words() == ["We", "don't", "like", "rain", "."] and not view.find(".av-text u").count()
    view.click_word(4)
    strike(view, "s")
    view.page.keyboard.type("ra +")
    view.find("[data-set=spelling]").dispatch_event("focusout")  # as when another window comes to the front
    view.page.keyboard.type(" in")
    strike(view, "Enter", "x")
    view.page.keyboard.type("mine")
    strike(view, "Enter", "d")
    [tree] = arcvae.read(path)
    assert (tree.words[3:5], tree.xpos[3]) == (["ra", "in"], "mine") and "4-5\train\t" in tree.source.text


def test_a_doubt_opens_at_its_word_and_is_mended_in_its_file(show, english, path):
    views.annotate(english, TEXTS, path).set(choose=7, head=1, done=None)
    [tree] = arcvae.read(path)
    view = show([Doubt(tree, 7, 4, "nmod", 0.9)])
    assert view.find(".av-text mark").text_content() == "telescope"
    view.press("Accept")
    view.press("Done")
    assert arcvae.read(path)[0].heads[6] == 4 and not view.find("[data-do=accept]").count()


@pytest.mark.parametrize("text", ["да не он", TAMIL])
def test_words_are_whole_and_their_tooltips_cover_no_control(show, text):
    view = show([text.split()])
    assert view.words() == text.split()
    view.fill("features", "|".join(f"Feature{number}=Value" for number in range(12)))  # for a tall tooltip
    view.root.focus()
    controls = view.find(".av-hint").bounding_box()["y"]
    strike(view, "ArrowRight")  # to ROOT
    for _ in text.split():
        strike(view, "ArrowRight")
        assert view.tip.bounding_box()["y"] >= controls
