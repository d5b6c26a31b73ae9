"""A real `arcvae lab` on the loopback address, and Chromium to drive it."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress

import nbformat
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
SENTENCES = {
    "5": "We sailed home at night",
    "25": "The old keeper of the lighthouse told the visitors that the storm would reach the northern coast before "
    "midnight and damage the small boats .",
    "60": "The old keeper of the lighthouse , who had watched the harbour for thirty years , told the visitors that "
    "the storm would reach the northern coast before midnight and that every boat in the bay should return to the "
    "pier while the light was still good enough for the crews to see the rocks near the narrow entrance .",
    "arabic": "قرأ الولد الصغير كتابا جديدا في مكتبة المدرسة ثم عاد إلى البيت مع أخته قبل غروب الشمس ليساعد أمه "
    "في إعداد طعام العشاء للضيوف",
    "hindi": "छोटे लड़के ने विद्यालय के पुस्तकालय में एक नई किताब पढ़ी और फिर सूरज डूबने से पहले अपनी बहन के साथ घर लौट आया ।",
}
SENTENCES |= {
    f"{name}-{count}": " ".join((SENTENCES[name].split() * 3)[:count])
    for name in ("arabic", "hindi")
    for count in (5, 60)
}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_browser():
    return os.environ.get("ARCVAE_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)


def listening_address(runtime_folder):
    """Jupyter writes its address down before it listens there, so only a connection shows that it is ready."""
    for file in runtime_folder.glob("jpserver-*.json"):
        with suppress(json.JSONDecodeError, ConnectionRefusedError):
            info = json.loads(file.read_text())
            socket.create_connection(("127.0.0.1", info["port"])).close()
            return info["url"]
    return None


@contextmanager
def server(folder, python=sys.executable):
    """Yields its address, token and process. It keeps its own settings, and asks nothing of the internet."""
    state, token = folder / ".jupyter", uuid.uuid4().hex
    settings = {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }
    for name, values in settings.items():
        file = state / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    places = {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "spaces",
        "JUPYTER_RUNTIME_DIR": "run",
    }
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"]
    options += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly", "--log-level=ERROR"]
    environment = os.environ | {name: str(state / place) for name, place in places.items()}
    with subprocess.Popen([python, "-m", "arcvae", "lab", ".", *options], cwd=folder, env=environment) as process:
        try:
            deadline = time.monotonic() + 90
            while not (address := listening_address(state / "run")):
                assert process.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield address, token, process
        finally:
            process.terminate()


def write_notebook(path, sources):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)


class Lab:
    """`problems` gathers console errors, dialogs, and requests to anywhere else, which are also blocked."""

    def __init__(self, page, folder, address, token):
        self.page, self.folder, self.address, self.token, self.problems = page, folder, address, token, []
        page.set_default_timeout(60_000)
        page.on("console", lambda m: m.type == "error" and self.problems.append(f"console: {m.text}"))
        page.on("pageerror", lambda error: self.problems.append(f"exception: {error}"))
        page.on("dialog", lambda dialog: (self.problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), self._refuse)
        page.goto(f"{address}lab?token={token}")
        page.wait_for_function("window.jupyterapp")
        page.evaluate("window.jupyterapp.restored")

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => window.jupyterapp.commands.execute(n, a).then(() => null)", [name, arguments])

    def write(self, name, sources):
        write_notebook(self.folder / name, sources)

    def run_all(self, name):
        self.command("docmanager:open", path=name)
        self.page.wait_for_function(
            "window.jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )
        self.command("notebook:run-all-cells")
        self.problems += self.page.locator(
            ".jp-RenderedText[data-mime-type$=stderr]:has-text('Traceback')"
        ).all_inner_texts()

    def python(self, code, wait=True):
        """Runs it in the notebook's kernel. Returns the error's text, if there is one."""
        script = """async ([code, wait]) => {
            const { kernel } = window.jupyterapp.shell.currentWidget.sessionContext.session;
            const { done } = kernel.requestExecute({ code, stop_on_error: false });
            return wait ? (await done).content.evalue ?? null : null;
        }"""
        return self.page.evaluate(script, [code, wait])

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.wait_for_timeout(400)  # for the views to notice

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


class Widget:
    """The nth view of the open notebook. Each action waits until Python has answered."""

    def __init__(self, lab, number):
        self.page, self.root = lab.page, lab.page.locator(".av-view").nth(number)
        self.find, self.tip = self.root.locator, self.root.locator(".av-tip")
        self.root.evaluate("view => view.scrollIntoView()")

    def settle(self):
        expect(self.root).to_have_attribute("aria-busy", "false", timeout=60_000)

    def click(self, selector, **options):
        self.find(selector).first.click(**options)
        self.settle()

    def click_word(self, word, last=False):
        found = self.find(f".av-word[data-value='{word}'] .av-name")
        (found.last if last else found.first).click()
        self.settle()

    def press(self, text):
        self.click(f"button:text-is('{text}')")

    def fill(self, name, value):
        self.find(f"[data-set={name}]").fill(value)
        self.settle()

    def pick(self, name, value):
        self.find(f"[data-set={name}]").select_option(value)
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def read(self, selector, function):
        """Finds the elements and reads them in one step, since a redraw in between would leave them without a style."""
        return self.root.evaluate(f"(view, selector) => [...view.querySelectorAll(selector)].map({function})", selector)

    def words(self):
        """Those of the sentence, and not the autoencoder's guesses of them."""
        names = self.find(".av-word:not(.av-outputs *) .av-name").all_text_contents()
        return [word for word in names if word != "ROOT"]

    def arcs(self, tones=".av-blue, .av-ink"):
        """{word: head}"""
        keys = self.read(f".av-arc:is({tones})", "arc => arc.dataset.keys")
        return dict(map(int, re.search(r"a(\d+)-(\d+)", key).groups()) for key in keys)

    def faults(self):
        """Whatever keeps it from being read on one screen."""
        return self.root.evaluate(
            """view => {
                const faults = [], area = node => node.getBoundingClientRect();
                const screen = view.closest(".jp-WindowedPanel-outer");
                if (area(view).height > screen.clientHeight) faults.push(`${area(view).height} px high`);
                for (const node of [view.parentNode, ...view.querySelectorAll(".av-panel")])
                    if (node.scrollWidth > node.clientWidth + 1) faults.push(`scrolls to ${node.scrollWidth}`);
                for (const node of view.querySelectorAll("text, button, p, span, output, input, select, b"))
                    if (parseFloat(getComputedStyle(node).fontSize) < 12) faults.push(`small: ${node.textContent}`);
                for (const text of view.querySelectorAll("text")) {
                    const [a, b] = [area(text), area(text.closest("svg"))];
                    const outside = Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom);
                    if (text.textContent && outside > 2) faults.push(`clipped: ${text.textContent}`);
                }
                return faults;
            }"""
        )


@contextmanager
def open_lab(folder, width=1280, height=720, scale=1, python=sys.executable):
    with server(folder, python) as (address, token, process), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
        lab = Lab(page, folder, address, token)
        lab.process = process
        yield lab
        browser.close()
