"""Which device to compute on, and work on several CPU cores at once.

Torch shares each operation among the cores, but ours are too small for that to pay. Giving each core its
own sentences is much faster. Each thread then needs its own random numbers, or runs would not repeat.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

import torch
from torch.overrides import TorchFunctionMode

from arcvae.core.device import THREAD
from arcvae.runtime.errors import UNUSABLE_DEVICE, ArcvaeError, warn

T = TypeVar("T")
R = TypeVar("R")

CPU = torch.device("cpu")
MAX_WORKERS = 4  # they all share Python's interpreter lock
INSTALL_A_BUILD = "docs/reference/installing.md says how to install a build for your GPU"
_DRAWS = re.compile("rand|dropout|normal_?$|uniform|bernoulli|multinomial|exponential|poisson|gumbel|gamma|attention")
_GLOBAL_GENERATOR = threading.Lock()


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """A device that works. Apple's MPS is untried, so it is taken only by name."""
    if name == "auto":
        if not torch.cuda.is_available():
            return CPU
        try:
            return choose_device("cuda")
        except ArcvaeError as error:
            warn(f"{error}. Using the CPU instead")
            return CPU
    if not re.fullmatch(r"(cpu|mps|cuda)(:(0|[1-9][0-9]?))?", str(name)):
        raise ArcvaeError(f"unknown device {name!r}; choose from auto, cpu, cuda, cuda:N, mps")
    device = torch.device(name)
    if cause := _why_unusable(device):
        raise ArcvaeError(f"{UNUSABLE_DEVICE} {device}: {cause}")
    return device


def _why_unusable(device: torch.device) -> str | None:
    """Torch calls a card available even if it has no kernels for it, so the only sure test is to run one."""
    if device.type == "cuda" and not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA; {INSTALL_A_BUILD}"
    try:
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].rstrip(".")  # the other lines are advice on debugging torch
        if "no kernel image" in cause:
            card = torch.cuda.get_device_name(device)
            return f"torch {torch.__version__} has no kernels for the {card}; {INSTALL_A_BUILD}"
        if "invalid device ordinal" in cause:
            return f"the last GPU that torch sees is cuda:{torch.cuda.device_count() - 1}"
        return cause  # such as that the driver is missing, or too old
    return None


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
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Torch's global generators follow `seed`, and afterwards go back to where the caller had them."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


@contextmanager
def own_generator(seed: int, for_any_code: bool = False) -> Iterator[None]:
    """Random numbers that follow `seed`, whatever other threads draw meanwhile.

    The package draws from `THREAD.generator`. Catching the draws of any other code costs a few percent.
    """
    THREAD.generator = torch.Generator().manual_seed(seed)
    try:
        with _SeededDraws() if for_any_code else nullcontext():
            yield
    finally:
        THREAD.generator = None


class _SeededDraws(TorchFunctionMode):
    """Some functions, such as dropout, take no generator. So threads borrow the global one, in turns."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not _DRAWS.search(getattr(function, "__name__", "")) or kwargs.get("generator"):
            return function(*args, **kwargs)
        with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(torch.randint(2**32, [], generator=THREAD.generator)))
            return function(*args, **kwargs)
