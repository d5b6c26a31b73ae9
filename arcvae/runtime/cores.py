"""Work on several CPU cores at once.

Torch shares each operation among the cores, but ours are too small for that to pay. Giving each core its
own sentences is much faster. Each thread then needs its own random numbers, or runs would not repeat.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import torch
from torch.overrides import TorchFunctionMode

T = TypeVar("T")
R = TypeVar("R")

MAX_WORKERS = 4  # they all share Python's interpreter lock
_GLOBAL_GENERATOR = threading.Lock()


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


class OwnGenerator(TorchFunctionMode):
    """In this context, torch's random functions follow `seed`, whatever other threads draw meanwhile."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not _draws(getattr(function, "__name__", "")) or kwargs.get("generator"):
            return function(*args, **kwargs)
        if function in (torch.rand, torch.randn, torch.randint):
            return function(*args, **kwargs | {"generator": self._generator})
        # The others may take no generator, as dropout does not. They borrow the global one, in turns.
        with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(torch.randint(2**32, [], generator=self._generator)))
            return function(*args, **kwargs)


@cache
def _draws(name: str) -> bool:
    kinds = "rand|dropout|normal_?$|uniform|bernoulli|multinomial|exponential|poisson|gumbel|_gamma|dirichlet|attention"
    return bool(re.search(kinds, name))
