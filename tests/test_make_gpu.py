"""`make gpu` on a machine with no GPU, no .venv and few packages."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from arcvae.methods import METHODS

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make and a shell")
HIDE = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = classmethod(lambda _, name, *rest, **more: None if name in {} else find(name, *rest, **more))
"""


@pytest.fixture
def make(tmp_path):
    """Of the packages that arcvae installs, Python finds only those that the Makefile asks for."""
    for name in ("Makefile", "arcvae", "scripts"):
        (tmp_path / name).symlink_to(ROOT / name)
    needed = re.findall(r"GPU_NEEDS := (.*)", (ROOT / "Makefile").read_text(encoding="utf-8"))[0].split()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    modules = {re.split("[<>=]", entry)[0].replace("-", "_") for entry in declared} | {"sklearn", "IPython"}

    def run(*arguments, without=()):
        hidden = sorted(modules - set(needed) | set(without))
        (tmp_path / "sitecustomize.py").write_text(HIDE.format(hidden))
        machine = os.environ | {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
        command = ["make", "gpu", f"PYTHON={sys.executable}", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=machine, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_it_says_that_there_is_no_gpu_and_times_each_method_on_one_core(make, tmp_path):
    result = make("OPTIONS=--preset tiny --steps 1 --sentences 5")
    assert result.returncode == 0 and "no GPU" in result.stdout, result.stdout + result.stderr
    record = json.loads((tmp_path / "out/gpu.json").read_bytes())
    assert [row["method"] for row in record["rows"]] == list(METHODS) and record["tests"] == "not run"
    assert all(min(row["ms_per_step"]) > 0 and row["machine"]["threads"] == 1 for row in record["rows"])
    assert not (tmp_path / ".venv").exists()


def test_it_names_the_missing_packages(make):
    result = make(without=["pydantic", "regex"])
    assert result.returncode and "pip install pydantic regex" in result.stderr and "Traceback" not in result.stderr
