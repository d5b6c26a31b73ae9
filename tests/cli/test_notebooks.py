import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import matplotlib
import nbformat
import pandas as pd
import pytest
from jupyter_lab import server, write_notebook

from arcvae import ArcvaeError
from arcvae.cli.export import to_html
from arcvae.cli.notebooks import declared_parameters, find_notebooks, run_notebooks
from arcvae.experiments import run_grid

REPORTS = Path(__file__).parents[2] / "reports"
SHARED = {
    "profile",
    "treebanks",
    "methods",
    "seeds",
    "labelled",
    "vectors",
    "device",
    "scheduler",
    "runs_dir",
    "retrain",
}
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("redrawn")]


@pytest.fixture(scope="module")
def redrawn(tmp_path_factory):
    """All notebooks from the shipped records, in an empty folder and with no treebank to be found."""
    folder = tmp_path_factory.mktemp("redrawn")
    environment = os.environ | {"ARCVAE_DATA": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
    environment["MPLCONFIGDIR"] = matplotlib.get_cachedir()
    command = [sys.executable, "-m", "arcvae", "run", "all", "-p", "train", "false"]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "downloading" not in result.stderr, result.stderr
    assert not (folder / "runs").exists()
    return folder / "out"


@pytest.fixture
def read_by_lessons(tmp_path, monkeypatch):
    """The `laptop` runs, which the manual also promises."""
    monkeypatch.setattr("arcvae.experiments.records.find_local", lambda name: None)
    grid = partial(run_grid, "laptop", train=False, runs_dir=tmp_path)
    results = grid(methods="supervised,self-training,vae") + grid(methods="crf-ae", treebanks="fr_sequoia")
    assert not results.untrained
    return {record["file"] for record in results.records}


def test_the_reports_are_what_the_records_give(redrawn, read_by_lessons):
    ours, fresh = (json.loads((folder / "manifest.json").read_bytes()) for folder in (REPORTS, redrawn))
    assert {name: page["records"] for name, page in fresh["pages"].items()} == {
        name: page["records"] for name, page in ours["pages"].items()
    }
    drawn = {name for page in ours["pages"].values() for name in page["records"]}
    assert drawn | read_by_lessons == {file.name for file in REPORTS.glob("runs/*")}
    for page in redrawn.glob("*/README.md"):
        assert page.read_bytes() == (REPORTS / page.parent.name / "README.md").read_bytes(), page.parent.name
    scoreboard = (redrawn / "README.md").read_text(encoding="utf-8").partition("# Reports")[2].strip()
    assert "| The papers claim" in scoreboard and scoreboard in (REPORTS / "README.md").read_text(encoding="utf-8")
    assert not any(page["missing"] for page in fresh["pages"].values())


def test_each_page_opens_with_its_answer_and_a_figure(redrawn):
    for page in redrawn.glob("*/README.md"):
        _, _, answer, figure, *_ = page.read_text(encoding="utf-8").split("\n\n")
        assert re.search(r"\d", answer) and figure.startswith("!["), page.parent.name


def test_a_report_has_each_table_in_three_formats_and_ours_keep_one(redrawn):
    assert {file.suffix for file in redrawn.glob("main_results/scores.*")} == {".csv", ".md", ".tex"}
    assert not [*REPORTS.glob("*/*.tex"), *(file for file in REPORTS.glob("*/*.md") if file.name != "README.md")]


def test_each_experiment_varies_what_it_says(redrawn):
    def table(name):
        return pd.read_csv(redrawn / f"{name}.csv", index_col="method" if "sizes" not in name else 0)

    kl_z = table("context_ablation/health")["kl_z"]
    assert list(kl_z == 0) == list(kl_z.index.str.endswith("no-context"))
    kl_y = table("objective_ablation/health")["kl_y"]
    assert kl_y["vae-printed-loss"] < kl_y["vae"]
    assert set(table("ct_comparison/details")["tags"]) == {"unused"}
    assert table("ratio_sweep/sizes").loc["labelled"].is_unique


KILL_ITSELF = "import psutil; psutil.Process().kill()"


def test_notebooks_that_share_a_kernel_share_no_variables_and_outlive_a_failure(tmp_path, monkeypatch):
    for name, source in {"a": "x = 1", "b": "x", "c": KILL_ITSELF, "d": "x = 2"}.items():
        write_notebook(tmp_path / "experiments" / f"{name}.ipynb", [source])
    monkeypatch.setattr("arcvae.cli.notebooks.shipped", lambda name: tmp_path)
    done = []
    with pytest.raises(ArcvaeError, match=r"(?s)b\.ipynb: cell 1 failed: NameError.*c\.ipynb: its kernel died"):
        done.extend(page.stem for page in run_notebooks("all", {}, tmp_path / "out"))
    assert done == ["a", "d"]


def test_a_killed_kernel_gives_one_message(cli, tmp_path):
    write_notebook(tmp_path / "mine.ipynb", [KILL_ITSELF])
    result = cli("run", tmp_path / "mine.ipynb", "--out", tmp_path / "out")
    [message] = result.stderr.splitlines()
    assert result.returncode == 1 and "mine.ipynb: its kernel died" in message


def test_each_page_says_that_it_was_redrawn_and_needs_no_network(redrawn):
    for notebook in find_notebooks("all"):
        page = (redrawn / notebook.name).with_suffix(".html").read_text(encoding="utf-8")
        has_records = bool(json.loads((redrawn / "manifest.json").read_bytes())["pages"][notebook.stem]["records"])
        assert re.search(r"Redrawn from \d+ record.* Made by arcvae \d" if has_records else "INCOMPLETE", page)
        assert not re.search(r"""(src|href)=["']?https?:|import\(["']https?:""", page)
        assert notebook.stem in ("speed", "few_trees") or "<math" in page
        assert notebook.stem == "speed" or ('src="data:image/png' in page) == has_records


def test_experiment_notebooks_share_their_parameters():
    for notebook in find_notebooks("all"):
        assert notebook.stem in ("speed", "raw_text", "few_trees") or set(declared_parameters(notebook)) >= SHARED
    for name in ("main_results", "ct_comparison", "ratio_sweep", "context_ablation"):
        assert "settings" in declared_parameters(*find_notebooks(name))


def test_equations_become_mathml_but_outputs_stay_text(tmp_path):
    output = nbformat.v4.new_output("stream", text="$x$ <script>alert(1)</script>")
    cells = [nbformat.v4.new_markdown_cell(r"$a < b$ and $\frac{$"), nbformat.v4.new_code_cell(outputs=[output])]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "n.ipynb")
    page = to_html(tmp_path / "n.ipynb")
    assert "<mi>a</mi>" in page and "$x$ &lt;script&gt;" in page and "cdnjs" not in page


def test_progress_reaches_the_terminal_and_is_not_red_in_the_executed_copy(tmp_path, capsys):
    sources = ["from arcvae.runtime.errors import say, warn\nsay('epoch 1')", "warn('collapsed')"]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "n.ipynb")
    [report] = run_notebooks(str(tmp_path / "n.ipynb"), {}, tmp_path / "out")
    assert "epoch 1" in capsys.readouterr().err and "epoch 1" not in report.read_text(encoding="utf-8")
    assert [cell.outputs[0].name for cell in nbformat.read(tmp_path / "out/n.ipynb", 4).cells] == ["stdout", "stderr"]


def test_the_lab_opens_on_the_start_page_and_keeps_a_users_work(tmp_path):
    (lesson := tmp_path / "learn/1_trees.ipynb").parent.mkdir()
    lesson.write_text("my answers")
    with server(tmp_path) as (address, token, _), urlopen(f"{address}?token={token}") as page:
        assert page.url.startswith(f"{address}lab/tree/start.ipynb")
    assert (tmp_path / "start.ipynb").exists() and lesson.read_text() == "my answers"
