"""Run the notebooks and keep small, still outputs in them, so that they show their pictures before they are run.

    python scripts/refresh_notebooks.py [NAME ...]

A name is a notebook's, or `learn`, `explore` or `all` as for `arcvae run`. Without any, it refreshes every notebook.
It needs Chromium, because a notebook that the reader has not yet run may show a PNG but no SVG.
"""

import base64
import io
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import matplotlib
import nbformat
from bs4 import BeautifulSoup
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_output
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from PIL import Image
from playwright.sync_api import sync_playwright

from arcvae.cli.notebooks import declared_parameters, encrypted_kernel, find_notebooks, shipped_notebooks
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import write_text
from arcvae.views.widgets.view import STILL

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
NOT_YET_LIVE = "<p><em>A still picture. To use its controls, choose Run ▸ Run All Cells.</em></p>"
SHARPNESS = 2  # pixels of a drawing to each of the page


def refresh(path: Path) -> None:
    notebook, outputs = nbformat.read(path, as_version=4), run(path)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.execution_count = None  # the reader has not run it
            cell.outputs = [kept for output in outputs[cell.id] for kept in still(output)]
    notebook.metadata.pop("widgets", None)
    write_text(path, nbformat.writes(notebook) + "\n")


def run(path: Path) -> dict[str, list[NotebookNode]]:
    """Each cell's outputs, from an empty folder and with no treebank to be found, whose text we may not publish."""
    notebook = load_notebook_node(str(path))
    if "train" in declared_parameters(path):
        notebook = parameterize_notebook(notebook, {"train": False})
    with TemporaryDirectory() as folder:
        hidden = dict.fromkeys(["ARCVAE_DATA", "XDG_CACHE_HOME", "HOME"], folder)
        environment = os.environ | hidden | {"MPLCONFIGDIR": matplotlib.get_cachedir(), "OMP_NUM_THREADS": "1"}
        client = NotebookClient(notebook, coalesce_streams=True, shutdown_kernel="immediate", config=encrypted_kernel())
        client.execute(cwd=folder, env=environment)
    return {cell.id: cell.get("outputs", []) for cell in notebook.cells}


def still(output: NotebookNode) -> Iterator[NotebookNode]:
    """The one form of an output that shows everywhere. Progress, warnings and widgets without a picture have none."""
    data = output.get("data", {})
    if output.get("name") == "stdout":
        yield output
    elif "image/svg+xml" in data:
        words = " ".join(ElementTree.fromstring(data["image/svg+xml"]).itertext())
        yield picture(*photograph(data["image/svg+xml"]), " ".join(words.split()))
        if STILL in data.get("text/html", ""):
            yield new_output("display_data", {"text/html": NOT_YET_LIVE})
    elif "image/png" in data:
        image = Image.open(io.BytesIO(base64.b64decode(data["image/png"])))
        yield picture(image, output.metadata.get("image/png", {}).get("width", image.width), "A figure.")
    elif "text/html" in data:
        yield new_output("display_data", {"text/html": without_style_sheets(data["text/html"])})
    elif "text/markdown" in data:
        yield new_output("display_data", {"text/markdown": data["text/markdown"]})
    elif list(data) == ["text/plain"]:
        yield new_output("display_data", data)


def photograph(svg: str) -> tuple[Image.Image, int]:
    """With its width on the page."""
    browser = os.environ.get("ARCVAE_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(device_scale_factor=SHARPNESS, offline=True)
        page.set_content(f'<img src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">')
        image = Image.open(io.BytesIO(page.locator("img").screenshot()))
    return image, image.width // SHARPNESS


def picture(image: Image.Image, width: int, words: str) -> NotebookNode:
    """With a palette, which takes a third of the room. Its words are for a reader, or a test, that cannot see it."""
    file = io.BytesIO()
    image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "PNG", optimize=True)
    data = {"image/png": base64.b64encode(file.getvalue()).decode(), "text/plain": words}
    return new_output("display_data", data, metadata={"image/png": {"width": width}})


def without_style_sheets(html: str) -> str:
    """JupyterLab and GitHub drop those, so their rules move into the elements. The random names go with them."""
    page = BeautifulSoup(html, "html.parser")
    for sheet in page.select("style"):
        for selector, rules in re.findall(r"([^{}]+)\{([^{}]*)\}", sheet.extract().get_text()):
            for element in page.select(selector):
                element["style"] = f"{element.get('style', '')}{' '.join(rules.split())}"
    for element in page.select("table, th, td"):
        del element["id"]
        if element.name != "table":
            del element["class"]
    return re.sub(r"\s*\n\s*(?=</?t[rhdab])", "", str(page)).strip()


def main(names: list[str]) -> None:
    for path in [path for name in names for path in find_notebooks(name)] or shipped_notebooks():
        started = time.perf_counter()
        refresh(path)
        print(f"{path.stem}: {path.stat().st_size / 1000:.0f} kB in {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except ArcvaeError as error:
        sys.exit(f"error: {error}")
