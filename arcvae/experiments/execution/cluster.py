"""Jobs on the dask.distributed cluster at an address."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from arcvae.experiments.execution.jobs import KILLED, Outcome, Packed, execute_packed
from arcvae.runtime.errors import ArcvaeError

CONNECT_SECONDS = 15


@contextmanager
def remote_workers(address: str, vectors: set[Path]) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ArcvaeError(f"no dask scheduler answers at {address!r} ({error})") from None
    with client:
        client.register_plugin(SharedFiles(vectors), name=client.id)
        try:
            yield client
        finally:
            client.unregister_worker_plugin(client.id)


class SharedFiles(WorkerPlugin):
    """Gives every worker a copy of some files, those that join later too."""

    def __init__(self, files: set[Path]) -> None:
        self.contents = {file: file.read_bytes() for file in files}

    def setup(self, worker: Any) -> None:
        self.copies = {file: Path(tempfile.mkdtemp(dir=worker.local_directory), file.name) for file in self.contents}
        for file, copy in self.copies.items():
            copy.write_bytes(self.contents[file])

    def teardown(self, worker: Any) -> None:
        for copy in self.copies.values():
            copy.unlink(missing_ok=True)


def outcomes(client: Client, packed: Sequence[Packed]) -> Iterator[tuple[int, Outcome]]:
    """Each job's number and outcome, as it ends. Dask gives a dead worker's job to another."""
    suspects = []
    for number, outcome in _attempt(client, dict(enumerate(packed))):
        if outcome is KILLED:  # dask also blames the jobs that were only waiting on that worker
            suspects.append(number)
        else:
            yield number, outcome
    for number in suspects:
        yield from _attempt(client, {number: packed[number]})


def _attempt(client: Client, jobs: Mapping[int, Packed]) -> Iterator[tuple[int, Outcome]]:
    numbers = {client.submit(_execute, *job, client.id, pure=False, priority=-n): n for n, job in jobs.items()}
    for future in as_completed(numbers, loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = KILLED
        except Exception as error:
            outcome = Outcome(failure=f"the cluster could not run it ({type(error).__name__}: {error})")
        future.release()  # or dask would train it again if the worker that holds the result died
        yield numbers[future], outcome


def _execute(packed_job: bytes, packed_treebank: bytes, owner: str) -> Outcome:
    return execute_packed(packed_job, packed_treebank, get_worker().plugins[owner].copies)
