"""Machines unlike ours: other Pythons and builds of torch, nowhere to write, and a hub's pickled models."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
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


class HubWithPickles(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = {"config.json": b'{"model_type": "bert"}', "pytorch_model.bin": b"x"}.get(Path(self.path).name, b"")
        self.send_response(200 if content else 404)
        headers = {"ETag": f'"{len(content)}"'} if content else {"X-Error-Code": "EntryNotFound"}
        for name, value in (headers | {"X-Repo-Commit": "a" * 40, "Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


FETCH = """
from transformers import modeling_utils
from arcvae.parts.hugging_face import fetch
modeling_utils.auto_conversion = lambda *_, **__: print("asked for a conversion")  # which would leave our hub
fetch("someone/pickled")
"""


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("transformers"), reason="needs the extra")
def test_a_hub_model_with_only_pickled_weights_is_refused_and_not_sent_for_conversion(tmp_path):
    with HTTPServer(("127.0.0.1", 0), HubWithPickles) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        machine = {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "DO_NOT_TRACK": "1"}
        result = subprocess.run([sys.executable, "-c", FETCH], cwd=ROOT, env=machine, capture_output=True, text=True)
        hub.shutdown()
    assert "pickles, which can run code" in result.stderr and not result.stdout
