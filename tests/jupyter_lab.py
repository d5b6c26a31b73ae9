"""A real `arcvae lab` on the loopback address, and Chromium to drive it."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import nbformat
from playwright.sync_api import sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_browser():
    return os.environ.get("ARCVAE_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)


@contextmanager
def server(folder, python=sys.executable):
    """Yields its address and token. It keeps its own settings, and asks nothing of the internet."""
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
            while not (found := [file for file in state.glob("run/jpserver-*.json") if file.stat().st_size]):
                assert process.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield json.loads(found[0].read_text())["url"], token
        finally:
            process.terminate()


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
        page.evaluate("window.jupyterapp.restored.then(() => window.jupyterapp.shell.collapseLeft())")

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => window.jupyterapp.commands.execute(n, a).then(() => null)", [name, arguments])

    def write(self, name, sources):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)

    def run_all(self, name):
        self.command("docmanager:open", path=name)
        self.page.wait_for_function(
            "window.jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )
        self.command("notebook:run-all-cells")
        self.problems += self.page.locator(
            ".jp-RenderedText[data-mime-type$=stderr]:has-text('Traceback')"
        ).all_inner_texts()

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


@contextmanager
def open_lab(folder, width=1280, height=1000, scale=1, python=sys.executable):
    with server(folder, python) as (address, token), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
        yield Lab(page, folder, address, token)
        browser.close()
