"""Work on several CPU cores at once.

Torch shares each operation among the cores, but ours are too small for that to pay. Giving each core its
own sentences is much faster. Each thread then needs its own random numbers, or runs would not repeat.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")

MAX_WORKERS = 4  # they all share Python's interpreter lock
_thread = threading.local()


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


def map_on_cores(work: Callable[[T], R], items: Sequence[T], device: torch.device) -> list[R]:
    workers = worker_count(device)
    if workers == 1 or len(items) < 2:
        return [work(item) for item in items]
    return list(_pool(workers, torch.get_num_threads(), os.getpid()).map(work, items))


@cache
def _pool(workers: int, threads: int, process: int) -> ThreadPoolExecutor:
    """One per process, because threads do not survive a fork."""
    everyone = threading.Barrier(workers)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # a thread's first call resets its count to the default
        torch.set_num_threads(threads // workers)
        everyone.wait()

    pool = ThreadPoolExecutor(workers)
    list(pool.map(take_share, range(workers)))
    torch.set_num_threads(threads)  # the workers also changed the default for later threads
    return pool


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def own_generator(seed: int) -> Iterator[None]:
    _thread.generator = torch.Generator().manual_seed(seed)
    try:
        yield
    finally:
        _thread.generator = None


def generator() -> torch.Generator | None:
    """This thread's generator, or None for torch's global one."""
    return getattr(_thread, "generator", None)
