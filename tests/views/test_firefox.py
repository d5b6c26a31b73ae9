"""One view in a second browser. Playwright cannot drive an ordinary Firefox, so this uses Selenium."""

import shutil

import pytest
from jupyter_lab import server, write_notebook

import arcvae

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
DRIVER = shutil.which("geckodriver")
SOURCE = 'from arcvae import views\nviews.annotate("english", ["She saw the man with the dog"], "mine.conllu")'
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver")]


def test_a_tree_is_corrected_and_saved_in_firefox(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.support.ui import Select, WebDriverWait

    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    write_notebook(tmp_path / "one.ipynb", [SOURCE])
    with server(tmp_path) as (address, token, _), webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as page:
        wait = WebDriverWait(page, 90).until

        def find(selector):
            return wait(lambda _: page.find_element("css selector", f".av-view[aria-busy=false] {selector}"))

        page.set_window_size(1280, 800)
        page.get(f"{address}lab/tree/one.ipynb?token={token}")
        status = "return window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus"
        wait(lambda _: page.execute_script(status) == "idle")
        page.execute_script("window.jupyterapp.commands.execute('notebook:run-all-cells')")
        for word in (7, 1):
            find(f".av-word[data-value='{word}'] .av-name").click()
        Select(find("[data-set=relation]")).select_by_value("dep")
        assert find(".av-arc.av-ink[data-value='7 1']").text.startswith("dep")
        page.save_screenshot(tmp_path / "firefox.png")
        find("[data-do=done]").click()
        wait(lambda _: "1 of 1" in find(".av-progress").text)
    [saved] = arcvae.read(tmp_path / "mine.conllu")
    assert (saved.heads[6], saved.labels[6]) == (1, "dep")
