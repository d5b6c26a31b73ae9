import ast
import re
import subprocess
import sys
from pathlib import Path

import arcvae

PACKAGE = Path(arcvae.__file__).parent
# A module may import from its own layer and those before it.
LAYERS = [
    {"errors", "files", "settings", "devices", "cores"},
    {"trees", "data"},
    {"model"},
    {"methods"},
    {"parser", "parse", "inspection", "confidence", "storage", "training", "evaluation"},
    {"cli", "views", "course", "examples", "experiments", "__init__", "__main__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "arcvae" and name[1:])


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for other in imported_parts(path):
            if (part, other) == ("parse", "views"):  # lazily, so that a parse can draw itself
                continue
            assert DEPTH[other] <= DEPTH[part] and {part, other} != {"trees", "data"}, f"{path} imports {other}"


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
