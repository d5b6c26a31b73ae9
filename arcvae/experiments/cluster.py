"""Jobs on dask.distributed: worker processes on this machine, or a cluster at an address."""

import logging
import os
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker

from arcvae.errors import ArcvaeError
from arcvae.experiments.jobs import Job, Outcome

CONNECT_SECONDS, START_SECONDS = 15, 120
_KILLED = Outcome(failure="each worker that tried it died; did it run out of memory?")
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    # Or glibc hands freed memory back at once, and each training step faults it in again.
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


@contextmanager
def local_workers(environments: Sequence[dict[str, str]]) -> Iterator[Client]:
    """A worker for each environment.

    They start as commands: multiprocessing would run the caller's script again in each of them.
    """
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        quiet: dict[str, Any] = {"silence_logs": logging.CRITICAL, "dashboard_address": "127.0.0.1:0"}
        cluster = LocalCluster(
            n_workers=0, host="127.0.0.1", scheduler_kwargs={"dashboard": False, "allowed_failures": 1}, **quiet
        )
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        command = [sys.executable, "-m", "arcvae.experiments.worker", cluster.scheduler_address, scratch]
        shared = os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}
        log = stack.enter_context(Path(scratch, "log").open("wb"))
        for own in environments:
            stack.enter_context(
                _kept_alive(partial(Popen, command, env=shared | own, stdin=PIPE, stdout=log, stderr=log))
            )
        try:
            client.wait_for_workers(len(environments), timeout=START_SECONDS)
        except TimeoutError:
            cause = Path(log.name).read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise ArcvaeError(f"the worker processes did not start ({cause}); try scheduler=inline") from None
        yield client


@contextmanager
def _kept_alive(start: Callable[[], Popen]) -> Iterator[None]:
    """A process that starts again whenever it dies, as it may when memory runs out."""
    done = threading.Event()

    def supervise() -> None:
        while not done.is_set():
            with start() as process:
                while process.poll() is None and not done.wait(0.5):
                    pass
                process.kill()  # it holds nothing that would be lost

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        done.set()
        supervisor.join()


@contextmanager
def remote_workers(address: str, vectors: Path | None) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArcvaeError(f"no dask scheduler answers at {address!r} ({error})") from None
    with client, ExitStack() as stack:
        if vectors:
            client.register_plugin(SharedFile(vectors.read_bytes()), name=client.id)
            stack.callback(client.unregister_worker_plugin, client.id)
        yield client


class SharedFile(WorkerPlugin):
    """Gives every worker a copy of a file, those that join later too."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def setup(self, worker: Any) -> None:
        self.path = Path(tempfile.mkdtemp(dir=worker.local_directory), "vectors")
        self.path.write_bytes(self.content)

    def teardown(self, worker: Any) -> None:
        self.path.unlink(missing_ok=True)


def pack(jobs: Sequence[Job]) -> list[tuple[bytes, bytes]]:
    """Each job and its treebank, so that a worker needs neither our disk nor the module of a user's class."""
    banks = {job.run.data: job.treebank for job in jobs}
    packed = {key: zlib.compress(cloudpickle.dumps(bank), 1) for key, bank in banks.items()}
    classes = {kind for job in jobs for kind in getattr(job.run.method, "__mro__", ())}
    names = {kind.__module__ for kind in classes if not kind.__module__.startswith(("arcvae.", "torch.", "builtins"))}
    with ExitStack() as stack:
        for module in filter(None, map(sys.modules.get, names)):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        empty: Any = None
        return [(cloudpickle.dumps(replace(job, treebank=empty)), packed[job.run.data]) for job in jobs]


def outcomes(client: Client, packed: Sequence[tuple[bytes, bytes]]) -> Iterator[tuple[int, Outcome]]:
    """Each job's number and outcome, as it ends. Dask gives a dead worker's job to another."""
    suspects = []
    for number, outcome in _attempt(client, dict(enumerate(packed))):
        if outcome is _KILLED:  # dask also blames the jobs that were only waiting on that worker
            suspects.append(number)
        else:
            yield number, outcome
    for number in suspects:
        yield from _attempt(client, {number: packed[number]})


def _attempt(client: Client, jobs: Mapping[int, tuple[bytes, bytes]]) -> Iterator[tuple[int, Outcome]]:
    numbers = {client.submit(_execute, *job, client.id, pure=False, priority=-n): n for n, job in jobs.items()}
    for future in as_completed(numbers, loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = _KILLED
        except Exception as error:
            outcome = Outcome(failure=f"the cluster could not run it ({type(error).__name__}: {error})")
        future.release()  # or dask would train it again if the worker that holds the result died
        yield numbers[future], outcome


def _execute(packed_job: bytes, packed_treebank: bytes, owner: str) -> Outcome:
    job = replace(cloudpickle.loads(packed_job), treebank=cloudpickle.loads(zlib.decompress(packed_treebank)))
    copy: Any = get_worker().plugins.get(owner)
    return (replace(job, vectors=copy.path) if copy else job).execute()
