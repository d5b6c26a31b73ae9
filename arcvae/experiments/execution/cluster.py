"""Jobs on the dask.distributed cluster at an address."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from arcvae.experiments.execution.jobs import KILLED, Outcome, Packed, execute_packed
from arcvae.runtime.errors import ArcvaeError, is_gpu_assertion, is_gpu_failure, say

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
    """Each job's number and outcome, as it ends. Dask gives a dead worker's job to another.

    A worker that dies, or whose GPU fails, also takes down the jobs that were only waiting on it. So each of
    those is tried again alone.
    """
    failures = Counter[str]()
    suspects = []
    for number, outcome in _attempt(client, dict(enumerate(packed)), failures):
        if outcome is KILLED or is_gpu_failure(outcome.failure):
            suspects.append(number)
        else:
            yield number, outcome
    for number in suspects:
        yield from _attempt(client, {number: packed[number]}, failures)


def _attempt(client: Client, jobs: Mapping[int, Packed], failures: Counter[str]) -> Iterator[tuple[int, Outcome]]:
    numbers = {client.submit(_execute, *job, client.id, pure=False, priority=-n): n for n, job in jobs.items()}
    for future in as_completed(numbers, loop=client.loop):
        address = ""
        try:
            address, outcome = future.result()
        except KilledWorker:
            outcome = KILLED
        except Exception as error:
            outcome = Outcome(failure=f"the cluster could not run it ({type(error).__name__}: {error})")
        future.release()  # or dask would train it again if the worker that holds the result died
        if is_gpu_failure(outcome.failure):
            _restart_or_retire(client, address, outcome, failures)
        yield numbers[future], outcome


def _restart_or_retire(client: Client, address: str, outcome: Outcome, failures: Counter[str]) -> None:
    """A nanny is the process that can restart a worker. `failures` are counted by its address, which stays the same."""
    workers = client.scheduler_info()["workers"]
    if address not in workers:  # an earlier job's failure has seen to it
        return
    nanny = workers[address]["nanny"]
    if not is_gpu_assertion(outcome.failure):
        failures[nanny] += 1
    is_last = len(workers) == 1
    if nanny and (failures[nanny] < 2 or is_last):
        client.restart_workers([address], raise_for_error=False)
    elif not is_last:
        say(f"the GPU of the worker {address} keeps failing, so the grid goes on without it: {outcome.failure}")
        client.retire_workers([address])


def _execute(packed_job: bytes, packed_treebank: bytes, owner: str) -> tuple[str, Outcome]:
    worker = get_worker()
    return worker.address, execute_packed(packed_job, packed_treebank, worker.plugins[owner].copies)
