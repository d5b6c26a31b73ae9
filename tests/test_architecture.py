import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

from small_models import prepare

import arcvae
from arcvae.core.fit import Optimiser

PACKAGE = Path(arcvae.__file__).parent
# A module may import from its own layer and those before it.
LAYERS = [
    {"runtime"},
    {"trees", "data", "text"},
    {"model"},
    {"methods"},
    {"parsing", "evaluation"},
    {"training"},
    {"cli", "views", "course", "examples", "experiments", "__init__", "__main__"},
]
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
            if (module, other) != ("arcvae.parsing.parse", "arcvae.views.draw.arcs"):  # so a parse can draw itself
                ours, theirs = part_of(module), part_of(other)
                assert DEPTH[theirs] <= DEPTH[ours] and {ours, theirs} != {"trees", "data"}, f"{module}: {other}"


def test_no_imports_form_a_circle():
    graph = {module: set(imports(module)) for module in MODULES}
    assert "arcvae.views.draw.arcs" in graph["arcvae.parsing.parse"] and "arcvae.training.train" in graph["arcvae"]
    TopologicalSorter(graph).prepare()  # raises, and names the circle


def test_one_vae_step_stays_within_the_six_files_that_the_manual_names(bank):
    method, data = prepare(bank)
    optimiser, entered = Optimiser(method, 1), set()
    batches = data.batches(next(method.phases(2, data)).steps[0], optimiser.device)
    sys.setprofile(lambda frame, event, _: entered.add(Path(frame.f_code.co_filename)))
    try:
        optimiser.step(method.joint_loss, *batches)
    finally:
        sys.setprofile(None)
    files = {file for file in entered if PACKAGE in file.parents}
    page = (PACKAGE.parent / "docs/architecture.md").read_text(encoding="utf-8")
    assert files == {PACKAGE / name for name in re.findall(r"^\| \d \| `(\S+)`", page, re.MULTILINE)}
    assert len(files) <= 6 and sum(file.read_bytes().count(b"\n") for file in files) <= 600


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
