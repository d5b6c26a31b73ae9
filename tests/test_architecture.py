import ast
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import arcvae
from arcvae.runtime.lookup import PIPELINE, from_pipeline

PACKAGE = Path(arcvae.__file__).parent
# A module may import from its own layer and those before it.
LAYERS = [
    {"core"},
    {"runtime"},
    {"trees", "data"},
    {"parts"},
    {"methods"},
    {"parsing", "evaluation"},
    {"training"},
    {"views", "course", "examples", "experiments"},
    {"pipeline"},
    {"cli", "__init__", "__main__"},
]
UPWARD = {
    ("arcvae.parsing.parse", "arcvae.views.draw.arcs"),  # so that a parse can draw itself
    ("arcvae.views.of_pipeline", "arcvae.pipeline.annotation.view"),  # a list of public names
}
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """Lazy ones too, and those for type checking."""
    for path in filter(Path.exists, (MODULES[module], MODULES[module].with_suffix(".pyi"))):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names if alias.name in MODULES)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), module)
                names = (f"{source}.{alias.name}" for alias in node.names)
                yield from (name if name in MODULES else source for name in names if source in MODULES)


def part_of(module):
    return [*module.split("."), "__init__"][1]


def test_imports_point_one_way():
    for module in MODULES:
        for other in imports(module):
            if (module, other) not in UPWARD:
                ours, theirs = part_of(module), part_of(other)
                assert DEPTH[theirs] <= DEPTH[ours] and {ours, theirs} != {"trees", "data"}, f"{module}: {other}"


def test_only_the_look_up_names_the_pipeline_in_a_string():
    naming = [module for module, path in MODULES.items() if re.search(rb"[\"']arcvae\.pipeline", path.read_bytes())]
    assert naming == ["arcvae.runtime.lookup"]
    assert all(map(from_pipeline, PIPELINE))


@pytest.mark.slow
def test_a_grid_of_the_papers_methods_loads_none_of_the_pipeline(tmp_path):
    program = (
        "import sys; from arcvae.experiments import run_grid;"
        "grid = run_grid('smoke', seeds=1, settings='epochs=2 epoch_steps=2', scheduler='inline');"
        "print(grid.trained, [name for name in sys.modules if name.startswith('arcvae.pipeline')])"
    )
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == "2 []\n", run.stderr


def test_no_imports_form_a_circle():
    graph = {module: set(imports(module)) for module in MODULES}
    assert "arcvae.views.draw.arcs" in graph["arcvae.parsing.parse"] and "arcvae.pipeline.train" in graph["arcvae"]
    TopologicalSorter(graph).prepare()  # raises, and names the circle


def test_the_core_imports_only_torch_pydantic_and_the_standard_library():
    for path in (PACKAGE / "core").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and node.level != 1:
                names = [node.module or ".."]
            assert {name.split(".")[0] for name in names} <= {"torch", "pydantic", *sys.stdlib_module_names}, path


@pytest.mark.slow
def test_the_manuals_script_trains_a_vae_with_the_core_alone(bank, tmp_path):
    shutil.copytree(PACKAGE / "core", tmp_path / "arcvae/core")
    (tmp_path / "arcvae/__init__.py").touch()
    page = (PACKAGE.parent / "docs/reference/architecture.md").read_text(encoding="utf-8")
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "train.py").write_text(f"{script}import arcvae\nprint(arcvae.__file__)", encoding="utf-8")
    arcvae.write(bank.train[:600], tmp_path / "trees.conllu")
    run = subprocess.run([sys.executable, "train.py", "trees.conllu"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    *_, best, package = run.stdout.splitlines()
    assert Path(package).parent == tmp_path / "arcvae" and float(best.split()[-1]) > 80


def test_no_file_is_opened_in_the_platforms_own_encoding():
    calls = [
        ast.unparse(node)
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("open", "read_text", "write_text")
    ]
    assert calls and [call for call in calls if not re.search(r"utf-8|'[rw]\+?b'|^(os|gzip)\.", call)] == []


def test_reading_and_scoring_load_no_torch():
    program = (
        "import sys, arcvae, arcvae.cli; trees = arcvae.treebank('synthetic').test; arcvae.evaluate(trees, trees);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
