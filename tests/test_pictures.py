"""What the notebooks show before they are run. `make pictures` refreshes it."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_lab import find_browser
from nbformat.v4 import new_code_cell, new_notebook

import arcvae
from arcvae.cli.notebooks import shipped_notebooks

ROOT = Path(__file__).parents[1]
NOTEBOOKS = shipped_notebooks()
MOST_BYTES = 500_000
SHOWN_UNTRUSTED = {"image/png", "text/html", "text/markdown", "text/plain"}
PATH_OR_TIME = r"(?<![\w<.~)])/[\w.-]+/[\w.-]+|\b[A-Z]:\\|\b\d\d:\d\d:\d\d|\b0x[0-9a-f]{6}"
RUN_OF_WORDS = 6
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(path):
    return [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]


def texts(path):
    """A picture's words are stored beside it."""
    forms = (output.get("data") or {"text/plain": output.text} for output in outputs(path))
    return [text for data in forms for kind, text in data.items() if kind.startswith("text/")]


def runs_of_words(text):
    words = re.findall(r"[^\W\d]+", text.lower())
    return set(zip(*(words[start:] for start in range(RUN_OF_WORDS)), strict=False))


def assert_small_and_still(path):
    notebook = nbformat.read(path, 4)
    assert path.stat().st_size < MOST_BYTES and not {"widgets", "papermill"} & set(notebook.metadata)
    for cell in notebook.cells:
        assert not cell.get("execution_count") and not {"execution", "papermill"} & set(cell.metadata)
    for output in outputs(path):
        assert output.get("name") == "stdout" or set(output.data) <= SHOWN_UNTRUSTED
    for text in texts(path):
        assert not re.search(rf"<(script|style|svg)|{PATH_OR_TIME}", text), text


def test_all_notebooks_are_shipped():
    assert set(NOTEBOOKS) == {*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/[!.]*/*.ipynb")}


@each_notebook
def test_it_shows_a_picture_or_a_table_before_it_is_run(path):
    has_picture = any("image/png" in output.get("data", ()) for output in outputs(path))
    assert has_picture or "<table" in "".join(texts(path)), "run `make pictures`"


@each_notebook
def test_its_outputs_are_small_and_still(path):
    assert_small_and_still(path)


@each_notebook
def test_its_links_lead_to_notebooks(path):
    prose = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    assert {(path.parent / link).resolve() for link in re.findall(r"\]\((\S+\.ipynb)\)", prose)} <= set(NOTEBOOKS)


def test_no_output_quotes_a_treebank(shared):
    stored = {run for path in NOTEBOOKS for text in texts(path) for run in runs_of_words(text)}
    stored -= runs_of_words(" ".join(word for sentence in arcvae.examples.sentences() for word in sentence.words))
    files = list(shared.glob("treebanks/*/*.conllu*"))
    assert stored and files
    for file in files:
        assert not stored & runs_of_words(" ".join(word for sentence in arcvae.read(file) for word in sentence.words))


@pytest.mark.slow
@pytest.mark.skipif(not find_browser(), reason="needs Chromium")
def test_a_refresh_sees_no_treebank_trains_nothing_and_keeps_still_outputs(tmp_path, monkeypatch, bank):
    monkeypatch.setenv("ARCVAE_DATA", str(tmp_path))
    arcvae.write(bank.dev, tmp_path / "en_ewt" / "en_ewt-ud-test.conllu")
    assert arcvae.examples.treebank().name == "en_ewt"
    sources = [
        "train = True",
        "import sys, arcvae, pandas\nprint(train, arcvae.examples.treebank().name)\nprint('epoch 1', file=sys.stderr)",
        "arcvae.views.arc_posterior('english', ['Moles dig'])",
        "arcvae.views.table(pandas.DataFrame({'verdict': ['holds', '<b>']}))",
    ]
    cells, path = [new_code_cell(source) for source in sources], tmp_path / "mine.ipynb"
    cells[0].metadata.tags = ["parameters"]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), path)
    subprocess.run([sys.executable, ROOT / "scripts/refresh_notebooks.py", path], check=True)

    assert_small_and_still(path)
    printed, picture, caption, table = texts(path)
    assert printed.startswith("False synthetic") and "Moles" in picture and "still picture" in caption
    assert "&lt;b&gt;" in table and re.search(r'<td style="[^"]*background: #\w+[^"]*">holds', table)
    assert [cell.source for cell in nbformat.read(path, 4).cells] == sources
