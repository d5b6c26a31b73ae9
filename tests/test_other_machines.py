"""Machines unlike ours: other Pythons and builds of torch, nowhere to write, and a hub's pickled models."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PINNED = (ROOT / "constraints.txt").read_text(encoding="utf-8").strip().removeprefix("torch==")
needs_make = pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make and a shell")

# One script stands for a Python, and for the Python and pip of the environment that it makes.
PYTHON = """#!/bin/sh
case "$1" in
    -c) exec "$REAL_PYTHON" -c "import sys; sys.version_info = $VERSION; $2" ;;
    -m) mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && cp "$0" "$3/bin/pip" ;;
    index) echo "Available versions: $TORCHES" ;;
    install) echo "$@" >> installs && test -n "$TORCHES" ;;
esac
"""


@pytest.fixture
def install(tmp_path):
    for name in ("Makefile", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)

    def run(version=(3, 12), torches=PINNED):
        machine = {"PATH": os.environ["PATH"], "REAL_PYTHON": sys.executable, "VERSION": str(version)}
        command = ["make", ".venv/installed", f"PYTHON={python}"]
        return subprocess.run(command, cwd=tmp_path, env=machine | {"TORCHES": torches}, capture_output=True, text=True)

    return run


@needs_make
@pytest.mark.parametrize(("machine", "cause"), [({"version": (3, 10)}, "3.11 or later"), ({"torches": ""}, "too new")])
def test_make_says_what_to_do_about_an_unfit_python_and_leaves_no_environment(install, tmp_path, machine, cause):
    result = install(**machine)
    assert result.returncode and cause in result.stderr and "PYTHON=" in result.stderr
    assert not (tmp_path / ".venv").exists()
    assert install().returncode == 0 and (tmp_path / ".venv/installed").exists()


@needs_make
@pytest.mark.parametrize(("torches", "pins"), [(f"9.0.0, {PINNED}+cpu, 2.6.0", 2), ("2.11.0, 2.6.0", 0)])
def test_make_pins_torch_only_where_the_pin_exists(install, tmp_path, torches, pins):
    assert install(torches=torches).returncode == 0
    assert (tmp_path / "installs").read_text().count("constraints.txt") == pins


@needs_make
def test_make_never_deletes_an_environment_that_was_there(install, tmp_path):
    install()
    (tmp_path / ".venv/installed").unlink()
    assert install(torches="").returncode and "delete it" in install(version=(3, 10)).stderr
    assert (tmp_path / ".venv/bin/python").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="knows only where Linux keeps caches")
def test_trees_compile_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(ROOT / "arcvae", tmp_path / "arcvae", ignore=shutil.ignore_patterns("__pycache__", "bundled"))
    (blocked := tmp_path / "arcvae/trees/__pycache__").touch()  # a file stops root too, whom permissions do not
    program = "from arcvae.trees import compiled_chart as c; print(c.__file__, c._rules(3, 3, True) != [])"
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env={"HOME": str(blocked)}, capture_output=True, text=True
    )
    assert result.stdout.split() == [str(blocked.with_name("compiled_chart.py")), "True"], result.stderr
