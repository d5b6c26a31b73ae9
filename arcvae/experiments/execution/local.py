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


def outcomes(places: Sequence[dict[str, str]], packed: Sequence[Packed]) -> Iterator[tuple[int, Outcome]]:
    """Each job's number and outcome, as it ends. Each place has its own pool, since a death breaks a whole pool."""

    def start(place: int) -> ProcessPoolExecutor:
        environment = WORKER_ENVIRONMENT | places[place]
        return ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),), env=environment)

    # loky replaces a worker that has grown, and suspects a leak. Ours keep freed memory on purpose.
    warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while some jobs", module="loky")
    idle = list(range(len(places)))
    pools = list(map(start, idle))
    waiting = list(range(len(packed)))
    tried = set()
    running: dict[Future, tuple[int, int]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                number = waiting.pop(0)
                place = idle.pop(0)
                running[pools[place].submit(execute_packed, *packed[number], {})] = number, place
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number, place = running.pop(future)
                idle.append(place)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield number, future.result()
                    continue
                pools[place] = start(place)
                if number in tried:
                    yield number, KILLED
                else:  # its neighbours may have taken the memory
                    tried.add(number)
                    waiting.append(number)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A killed notebook must leave no worker behind."""

    def watch() -> None:
        with suppress(psutil.Error):
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
