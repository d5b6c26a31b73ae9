"""Finding, running and exporting notebooks."""

import ast
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.manager import KernelManager
from nbconvert import HTMLExporter
from traitlets.config import Config

from arcvae.errors import error_at, unknown
from arcvae.experiments.profiles import as_flag, as_number
from arcvae.files import atomically, write_text


def shipped_folder() -> Path:
    """Inside the package when it is installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"


def find_notebooks(name: str) -> list[Path]:
    shipped = {path.stem: path for path in sorted(shipped_folder().glob("*/*.ipynb"))}
    if Path(name).is_file():
        return [Path(name)]
    if name == "all":
        return list(shipped.values())
    if name not in shipped:
        raise unknown("notebook", name, [*shipped, "all"])
    return [shipped[name]]


def declared_parameters(notebook: Path) -> dict[str, Any]:
    """Each parameter's default, or None where that is not a literal."""
    try:
        found = papermill.inspect_notebook(str(notebook))
    except (ValueError, AttributeError, KeyError, nbformat.ValidationError) as error:
        raise error_at(notebook, None, f"not a notebook that papermill can run ({error})") from None
    defaults = dict.fromkeys(found)
    for name, parameter in found.items():
        try:
            defaults[name] = ast.literal_eval(parameter["default"])
        except (ValueError, SyntaxError):
            continue
    return defaults


def run_notebooks(name: str, parameters: Mapping[str, str], out: Path) -> Iterator[Path]:
    """Execute each notebook into `out`, and yield its HTML report. Papermill alone ignores a misspelt name."""
    declared = {notebook: declared_parameters(notebook) for notebook in find_notebooks(name)}
    known = sorted({parameter for defaults in declared.values() for parameter in defaults})
    for parameter in parameters:
        if parameter not in known:
            raise unknown("parameter", parameter, known)
    for notebook, defaults in declared.items():
        values = {key: _typed(key, text, defaults[key]) for key, text in parameters.items() if key in defaults}
        yield _execute(notebook, values, out / notebook.name)


def _typed(name: str, text: str, default: Any) -> Any:
    if isinstance(default, bool):
        return as_flag(name, text)
    return as_number(name, text, type(default)) if isinstance(default, int | float) else text


def _execute(notebook: Path, parameters: dict[str, Any], executed: Path) -> Path:
    if executed.resolve() == notebook.resolve():
        raise error_at(notebook, None, "the executed copy would replace this notebook; choose another --out")
    failure = None
    with atomically(executed) as scratch:
        try:
            papermill.execute_notebook(
                notebook,
                scratch,
                parameters,
                progress_bar=False,
                stderr_file=sys.stderr,
                request_save_on_cell_execute=False,
                config=_encrypted_kernel(),
            )
        except papermill.PapermillExecutionError as error:
            failure = error
    if failure:
        cause = failure.evalue if failure.ename == "ArcvaeError" else f"{failure.ename}: {failure.evalue}"
        raise error_at(executed, None, f"cell {failure.exec_count} failed: {cause}")
    report = executed.with_suffix(".html")
    write_text(report, to_html(executed))
    return report


def _encrypted_kernel() -> Config:
    """Recent kernels warn at every start unless their connection is encrypted."""
    possible = hasattr(KernelManager, "transport_encryption") and zmq.has("curve")
    return Config({"KernelManager": {"transport_encryption": "auto"}} if possible else {})


def to_html(executed: Path) -> str:
    """A report for reading: text, tables and figures, without the code or the training log."""
    notebook = nbformat.read(executed, as_version=4)
    notebook.metadata.pop("widgets", None)  # or the page loads a widget manager from the network
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    exporter = HTMLExporter(
        exclude_input=True, exclude_input_prompt=True, exclude_output_prompt=True, mathjax_url="", require_js_url=""
    )
    return exporter.from_notebook_node(notebook, {"metadata": {"name": executed.stem}})[0]


def open_lab(folder: Path) -> int:
    """Copy over the shipped notebooks that `folder` lacks, and run JupyterLab there."""
    source = shipped_folder()
    for notebook in source.glob("*/*.ipynb"):
        copy = folder / notebook.relative_to(source)
        if not copy.exists():
            with atomically(copy) as scratch:
                shutil.copyfile(notebook, scratch)
    return subprocess.call([sys.executable, "-m", "jupyterlab"], cwd=folder)
