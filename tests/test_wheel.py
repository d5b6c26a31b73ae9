"""The wheel, in a new environment outside the checkout. To save minutes, it borrows this one's other packages."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest
from jupyter_lab import server
from samples import PLAIN

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


@pytest.mark.skipif(os.name != "posix", reason="knows only the POSIX layout of an environment")
def test_the_wheel_trains_parses_and_runs_notebooks(tmp_path):
    def run(*command, stdin=""):
        result = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stderr
        return result.stdout

    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    notebooks = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/*/*.ipynb")]
    wanted = {*ROOT.glob("arcvae/**/*.*"), *notebooks, *ROOT.glob("reports/runs/*.json")}
    names = {f.relative_to(ROOT).as_posix().removeprefix("arcvae/") for f in wanted if "__pycache__" not in f.parts}
    assert names <= {name.removeprefix("arcvae/") for name in zipfile.ZipFile(wheel).namelist()}

    venv.create(home := tmp_path / "environment", symlinks=True)
    python, command = home / "bin/python", home / "bin/arcvae"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (home / "share").symlink_to(Path(sys.prefix, "share"))
    assert str(home) in run(python, "-c", "import arcvae; print(arcvae.__file__)")

    (tmp_path / "trees.conllu").write_bytes(PLAIN.encode() * 5)
    run(command, "train", "--train", "trees.conllu", "--preset", "tiny", "--set", "epochs=1", "--out", "model")
    for model in ("model", "english"):
        assert run(command, "parse", model, "-", stdin="Moles dig.").count("\troot\t") == 1
    cell = nbformat.v4.new_code_cell("import arcvae\narcvae.experiments.run_grid(train=False).notes()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "mine.ipynb")
    run(command, "run", "mine.ipynb")
    assert "Redrawn from" in (tmp_path / "out/mine.html").read_text(encoding="utf-8")
    (folder := tmp_path / "lab").mkdir()
    with server(folder, python) as (address, token, _):
        assert all((folder / notebook.relative_to(ROOT / "notebooks")).exists() for notebook in notebooks)
        browser = build_opener(ProxyHandler({}))
        browser.addheaders = [("Authorization", f"token {token}")]
        assert "/lab/tree/start.ipynb" in browser.open(address).url
        assert json.load(browser.open(f"{address}api/contents/start.ipynb"))["content"]["cells"]
