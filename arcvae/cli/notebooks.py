"""Finding, running and exporting notebooks."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from traitlets.config import Config

from arcvae.cli.export import to_html
from arcvae.cli.parameters import defaults_of, typed, typed_for_experiment
from arcvae.runtime.errors import ArcvaeError, error_at, say, unknown
from arcvae.runtime.files import as_path, atomically, require_writable, shipped, write_text

GROUPS = {"all": "experiments", "learn": "learn", "explore": "explore"}  # each is a folder
START_PAGE = "--LabApp.default_url=/lab/tree/start.ipynb"
KERNEL_DIED = "Kernel died"  # how Jupyter's errors and its log begin to say so
OWN_KERNEL = "python3"
START_SECONDS = 60

# Our own messages tell of these faults, without a traceback.
_LOGGED_AS = (KERNEL_DIED, "Unable to parse line", "Passed unknown parameter")
logging.getLogger("papermill").addFilter(lambda entry: not entry.getMessage().startswith(_LOGGED_AS))
_KERNEL_LOG = logging.getLogger(__name__)
_KERNEL_LOG.disabled = True


def shipped_notebooks() -> list[Path]:
    folders = [shipped("notebooks") / folder for folder in ("", *GROUPS.values())]
    return [path for folder in folders for path in sorted(folder.glob("*.ipynb"))]


def find_notebooks(name: str) -> list[Path]:
    known = {path.stem: path for path in shipped_notebooks()}
    if as_path(name).is_file():
        return [as_path(name)]
    if name in GROUPS:
        return [path for path in known.values() if path.parent.name == GROUPS[name]]
    if name not in known:
        raise unknown("notebook", name, [*known, *GROUPS])
    return [known[name]]


def _read(notebook: Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(notebook, as_version=4)
    except (OSError, ValueError, AttributeError, KeyError, nbformat.ValidationError) as error:
        raise error_at(notebook, None, f"not a notebook that papermill can run ({error})") from None


def declared_parameters(notebook: Path) -> dict[str, Any]:
    try:
        return defaults_of(_read(notebook))
    except SyntaxError as error:
        raise error_at(notebook, None, f"line {error.lineno} of its parameters is not Python: {error.msg}") from None


def run_notebooks(name: str, parameters: Mapping[str, str], out: Path) -> Iterator[Path]:
    """Execute each notebook into `out`, and yield its HTML report. Papermill alone ignores a misspelt name."""
    out = as_path(out)
    declared = {notebook: declared_parameters(notebook) for notebook in find_notebooks(name)}
    known = sorted({parameter for defaults in declared.values() for parameter in defaults})
    for parameter in parameters:
        if parameter not in known:
            raise unknown("parameter", parameter, known)
    plans = {}
    for notebook, defaults in declared.items():
        given = {"report_dir": str(out), **parameters}
        # A user's own notebook may mean other things by the names that our experiments use.
        read = typed_for_experiment if notebook.parent == shipped("notebooks") / "experiments" else typed
        plans[notebook] = {key: read(key, text, defaults[key]) for key, text in given.items() if key in defaults}
        require_writable(out / notebook.name)
    failures = []
    # A redraw in a kernel of its own would spend most of its time importing and reading what the last one did.
    with _started(OWN_KERNEL) if name == "all" else nullcontext() as shared:
        for notebook, values in plans.items():
            try:
                if shared:
                    _forget(shared)
                with nullcontext(shared) if shared else _started(_kernel_of(notebook)) as kernel:
                    yield _execute(notebook, values, out / notebook.name, kernel)
            except ArcvaeError as error:  # a night's other notebooks should not wait for this one
                failures.append(str(error))
    if failures:
        raise ArcvaeError("\n       ".join(failures))


def _kernel_of(notebook: Path) -> str:
    """A notebook from another machine may name a kernel that only that machine has."""
    saved_under = _read(notebook).metadata.get("kernelspec", {})
    name = saved_under.get("name") or OWN_KERNEL
    if name.lower() in KernelSpecManager().find_kernel_specs():
        return name
    if saved_under.get("language", "python").lower() != "python":
        raise error_at(notebook, None, f"its kernel {name!r} is not installed here")
    say(f"{notebook}: its kernel {name!r} is not installed here, so it runs on arcvae's own Python")
    return OWN_KERNEL


@contextmanager
def _started(name: str) -> Iterator[KernelManager]:
    kernel = KernelManager(kernel_name=name, config=encrypted_kernel(), log=_KERNEL_LOG)
    kernel.client_class = "jupyter_client.AsyncKernelClient"  # a blocking one would hold back a cell's progress
    arguments = ["--HistoryManager.hist_file=:memory:"] if kernel.ipykernel else []
    with tempfile.TemporaryFile() as complaints, ExitStack() as stack:
        try:
            kernel.start_kernel(extra_arguments=arguments, stderr=complaints)
            stack.callback(kernel.shutdown_kernel, now=True)
            with _client_of(kernel):
                pass
        except Exception as error:  # a kernel's description may be wrong in any way
            complaints.seek(0)
            *_, cause = [error, *complaints.read().decode(errors="replace").strip().splitlines()]
            raise ArcvaeError(f"the kernel {name!r} cannot start: {cause}") from None
        yield kernel


@contextmanager
def _client_of(kernel: KernelManager) -> Iterator[Any]:
    """Once the kernel answers."""
    client = kernel.blocking_client()
    client.start_channels()
    try:
        client.wait_for_ready(START_SECONDS)
        yield client
    finally:
        client.stop_channels()


def _forget(kernel: KernelManager) -> None:
    """So that no notebook leans on another's variables, or is lost because another killed the kernel."""
    if not kernel.is_alive():
        kernel.restart_kernel(now=True)
    with _client_of(kernel) as client:
        client.execute("get_ipython().reset()", silent=True, reply=True)


def _execute(notebook: Path, parameters: dict[str, Any], executed: Path, kernel: KernelManager) -> Path:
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
                kernel_name=kernel.kernel_name,
                language=kernel.kernel_spec.language,
                km=kernel,
            )
        except papermill.PapermillExecutionError as error:
            failure = error
        except RuntimeError as error:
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
