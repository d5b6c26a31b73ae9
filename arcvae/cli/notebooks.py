"""Finding, running and exporting notebooks."""

import ast
import logging
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.manager import KernelManager
from traitlets.config import Config

from arcvae.cli.export import to_html
from arcvae.experiments.profiles import as_flag, as_list, as_number, as_numbers, choose_profile
from arcvae.runtime.errors import ArcvaeError, error_at, unknown
from arcvae.runtime.files import atomically, shipped, write_text

GROUPS = {"all": "experiments", "learn": "learn", "explore": "explore"}  # each is a folder
START_PAGE = "--LabApp.default_url=/lab/tree/start.ipynb"
KERNEL_DIED = "Kernel died"  # how Jupyter's errors and its log begin to say so

# Our own message tells of it.
logging.getLogger("papermill").addFilter(lambda entry: not entry.getMessage().startswith(KERNEL_DIED))


def shipped_notebooks() -> list[Path]:
    folders = [shipped("notebooks") / folder for folder in ("", *GROUPS.values())]
    return [path for folder in folders for path in sorted(folder.glob("*.ipynb"))]


def find_notebooks(name: str) -> list[Path]:
    known = {path.stem: path for path in shipped_notebooks()}
    if Path(name).is_file():
        return [Path(name)]
    if name in GROUPS:
        return [path for path in known.values() if path.parent.name == GROUPS[name]]
    if name not in known:
        raise unknown("notebook", name, [*known, *GROUPS])
    return [known[name]]


def declared_parameters(notebook: Path) -> dict[str, Any]:
    """Each parameter's default, or None where that is not a literal."""
    try:
        found = papermill.inspect_notebook(str(notebook))
    except (ValueError, AttributeError, KeyError, nbformat.ValidationError) as error:
        raise error_at(notebook, None, f"not a notebook that papermill can run ({error})") from None
    defaults = dict.fromkeys(found)
    for name, parameter in found.items():
        with suppress(ValueError, SyntaxError):
            defaults[name] = ast.literal_eval(parameter["default"])
    return defaults


def run_notebooks(name: str, parameters: Mapping[str, str], out: Path) -> Iterator[Path]:
    """Execute each notebook into `out`, and yield its HTML report. Papermill alone ignores a misspelt name."""
    declared = {notebook: declared_parameters(notebook) for notebook in find_notebooks(name)}
    known = sorted({parameter for defaults in declared.values() for parameter in defaults})
    for parameter in parameters:
        if parameter not in known:
            raise unknown("parameter", parameter, known)
    plans = {}
    for notebook, defaults in declared.items():
        given = {"report_dir": str(out), **parameters}
        plans[notebook] = {key: _typed(key, text, defaults[key]) for key, text in given.items() if key in defaults}
        if notebook.parent == shipped("notebooks") / "experiments":  # a user's own may mean other things by these
            _check_experiment(plans[notebook])
    failures = []
    with _one_kernel() if name == "all" else nullcontext() as kernel:
        for notebook, values in plans.items():
            try:
                yield _execute(notebook, values, out / notebook.name, kernel)
            except ArcvaeError as error:  # a night's other notebooks should not wait for this one
                failures.append(str(error))
    if failures:
        raise ArcvaeError("\n       ".join(failures))


@contextmanager
def _one_kernel() -> Iterator[KernelManager]:
    """A redraw in a kernel of its own would spend most of its time importing and reading what the last one did."""
    kernel = KernelManager(config=encrypted_kernel())
    kernel.client_class = "jupyter_client.AsyncKernelClient"  # a blocking one would hold back a cell's progress
    kernel.start_kernel(extra_arguments=["--HistoryManager.hist_file=:memory:"])
    try:
        yield kernel
    finally:
        kernel.shutdown_kernel(now=True)


def _forget(kernel: KernelManager) -> None:
    """So that no notebook leans on another's variables, or is lost because another killed the kernel."""
    if not kernel.is_alive():
        kernel.restart_kernel(now=True)
    client = kernel.blocking_client()
    client.start_channels()
    client.wait_for_ready()
    client.execute("get_ipython().reset()", silent=True, reply=True)
    client.stop_channels()


def _typed(name: str, text: str, default: Any) -> Any:
    if isinstance(default, bool):
        return as_flag(name, text)
    if name == "labelled" and "," in text:
        return text
    return as_number(name, text, type(default)) if isinstance(default, int | float) else text


def _check_experiment(values: Mapping[str, Any]) -> None:
    """Lists are strings, so their types say nothing of them."""
    choose_profile(values.get("profile", "laptop"))
    as_numbers("each of seeds", values.get("seeds"), int)
    as_numbers("labelled", values.get("labelled"), float)
    for method in as_list(values.get("methods")):
        from arcvae.experiments.variants import as_variant  # loads torch

        as_variant(method)


def _execute(notebook: Path, parameters: dict[str, Any], executed: Path, kernel: KernelManager | None) -> Path:
    if executed.resolve() == notebook.resolve():
        raise error_at(notebook, None, "the executed copy would replace this notebook; choose another --out")
    failure = None
    with atomically(executed) as scratch:
        try:
            if kernel:
                _forget(kernel)
            papermill.execute_notebook(
                notebook,
                scratch,
                parameters,
                progress_bar=False,
                stderr_file=sys.stderr,
                request_save_on_cell_execute=False,
                shutdown_kernel="immediate",  # a graceful one takes longer, and may log its own interrupt
                config=encrypted_kernel(),
                km=kernel,
            )
        except papermill.PapermillExecutionError as error:
            failure = error
        except RuntimeError as error:  # a kernel that dies as it starts has no error class of its own
            if not str(error).startswith(KERNEL_DIED):
                raise
            cause = "its kernel died or was killed, perhaps for lack of memory; finished runs are kept, so run it again"
            raise error_at(notebook, None, cause) from None
    report = executed.with_suffix(".html")
    write_text(report, to_html(executed))
    _show_progress_as_text(executed)
    if failure:
        cause = failure.evalue if failure.ename == "ArcvaeError" else f"{failure.ename}: {failure.evalue}"
        raise error_at(executed, None, f"cell {failure.exec_count} failed: {cause}")
    return report


def _show_progress_as_text(executed: Path) -> None:
    """It came by standard error, to reach the terminal, but JupyterLab paints that red. Warnings stay so."""
    notebook = nbformat.read(executed, as_version=4)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if output.get("name") == "stderr" and "Warning: " not in output.text:
            output.name = "stdout"
    write_text(executed, nbformat.writes(notebook))


def encrypted_kernel() -> Config:
    """Recent kernels warn at every start unless their connection is encrypted."""
    possible = hasattr(KernelManager, "transport_encryption") and zmq.has("curve")
    return Config({"KernelManager": {"transport_encryption": "auto"}} if possible else {})


def open_lab(folder: Path, options: Sequence[str]) -> None:
    """Copy over the shipped notebooks that `folder` lacks, and open JupyterLab there on the start page."""
    from jupyterlab.labapp import LabApp

    for notebook in shipped_notebooks():
        copy = folder / notebook.relative_to(shipped("notebooks"))
        if not copy.exists():
            with atomically(copy) as scratch:
                shutil.copyfile(notebook, scratch)
    os.chdir(folder)
    first_page = [] if any("default_url" in option for option in options) else [START_PAGE]
    LabApp.launch_instance([*first_page, *options])  # in this process, so that Ctrl-C is its alone to answer
