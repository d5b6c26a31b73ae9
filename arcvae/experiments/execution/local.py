"""Jobs in worker processes on this machine, started by loky: multiprocessing would run the caller's script again."""

import os
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from loky import BrokenProcessPool, ProcessPoolExecutor

from arcvae.experiments.execution.jobs import KILLED, Outcome, Packed, execute_packed
from arcvae.runtime.devices import choose_device
from arcvae.runtime.errors import is_gpu_assertion, is_gpu_failure, say

MEMORY_PER_RUN = 1.5 * 2**30
GPU_MEMORY_PER_RUN = 3 * 2**30
# Without NVIDIA MPS, the processes on a card only take turns. A second one uses it while the first runs Python.
RUNS_PER_GPU = 2
RUNS_PER_GPU_UNDER_MPS = 8
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    # Or glibc hands freed memory back at once, and each training step faults it in again.
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


def local_places(device: str, share_gpus: bool = True) -> list[dict[str, str]]:
    """The environment of each worker that this machine has room for. A run needs a core even on a GPU."""
    chosen = choose_device(device)
    room = max(1, min(torch.get_num_threads(), int(psutil.virtual_memory().available / MEMORY_PER_RUN)))
    if chosen.type == "cpu":
        return [{}] * room
    if chosen.type != "cuda":
        return [{}]
    gpus = range(torch.cuda.device_count()) if chosen.index is None else [chosen.index]
    each = 1
    if share_gpus:
        memory = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)
        most = RUNS_PER_GPU_UNDER_MPS if _nvidia_mps_is_running() else RUNS_PER_GPU
        each = max(1, min(most, room // len(gpus), memory // GPU_MEMORY_PER_RUN))
    if chosen.index is not None:
        return [{}] * each
    return [seeing_only(gpu) for gpu in gpus] * each


def seeing_only(gpu: int) -> dict[str, str]:
    """The environment in which a process sees that one of our GPUs, and no other."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[gpu] if visible else str(gpu)}


def _nvidia_mps_is_running() -> bool:
    """CUDA itself finds the daemon by this pipe, which also shows in a container that cannot see the process."""
    return Path(os.environ.get("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps"), "control").exists()


class Place:
    """Room for one run. It has a pool of its own, since one worker's death breaks a whole pool."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = WORKER_ENVIRONMENT | environment
        self.failures_in_a_row = 0
        self.start()

    def start(self) -> None:
        self.pool = ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),), env=self.environment)

    def stop(self) -> None:
        self.pool.shutdown(kill_workers=True)


def outcomes(environments: Sequence[dict[str, str]], packed: Sequence[Packed]) -> Iterator[tuple[int, Outcome]]:
    """Each job's number and outcome, as it ends.

    When a worker dies or its GPU fails, either the job or the place may be at fault. So the worker is restarted, and
    the job is tried at another place. Whichever of the two fails twice is given up.
    """
    # loky replaces a worker that has grown, and suspects a leak. Ours keep freed memory on purpose.
    warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while some jobs", module="loky")
    places = list(map(Place, environments))
    waiting = list(range(len(packed)))
    failed_at: list[list[Place]] = [[] for _ in packed]
    running: dict[Future, tuple[int, Place]] = {}
    try:
        while waiting or running:
            busy = [place for _, place in running.values()]
            for place in places:
                suitable = [number for number in waiting if place not in failed_at[number] or len(places) == 1]
                if suitable and place not in busy:
                    number = suitable[0]
                    waiting.remove(number)
                    running[place.pool.submit(execute_packed, *packed[number], {})] = number, place

            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number, place = running.pop(future)
                outcome = KILLED if isinstance(future.exception(), BrokenProcessPool) else future.result()
                if outcome is not KILLED and not is_gpu_failure(outcome.failure):
                    place.failures_in_a_row = 0
                    yield number, outcome
                    continue
                _restart_or_retire(place, places, outcome)
                failed_at[number].append(place)
                # A failure at a place that has been retired says nothing against the job.
                if sum(other in places for other in failed_at[number]) >= 2:
                    yield number, outcome
                else:
                    waiting.append(number)
    finally:
        for place in places:
            place.stop()


def _restart_or_retire(place: Place, places: list[Place], outcome: Outcome) -> None:
    """The last place is never retired, so that each job ends with a record or with an error of its own."""
    place.stop()
    if not is_gpu_assertion(outcome.failure):
        place.failures_in_a_row += 1
    if place.failures_in_a_row < 2 or len(places) == 1:
        place.start()
        return
    places.remove(place)
    gpu = place.environment.get("CUDA_VISIBLE_DEVICES")
    worker = f"a worker on GPU {gpu}" if gpu else "a worker"
    say(f"{worker} failed twice in a row, so the grid goes on without it; its last run: {outcome.failure}")


def _end_with(parent: int) -> None:
    """A killed notebook must leave no worker behind."""

    def watch() -> None:
        with suppress(psutil.Error):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
