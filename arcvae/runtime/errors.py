"""What arcvae raises, or warns with, when the fault is in its input."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

UNUSABLE_DEVICE = "cannot use the device"
# Torch raises a plain RuntimeError for most faults of a device, so only the wording tells them apart.
_FULL_MEMORY = re.compile(
    "MemoryError"  # Python's, numpy's and CUDA's own classes
    "|DefaultCPUAllocator|bad_alloc"  # a CPU
    "|out of memory|ALLOC_FAILED"  # any GPU, and CUDA's libraries
    "|Invalid buffer size"  # an Apple GPU, for one tensor that is too large
)
_GPU_FAILURE = re.compile(f"(CUDA|CUDA driver|cuDNN|cusolver|HIP) error|{UNUSABLE_DEVICE}")
_shown_warnings: dict[Any, Any] = {}


class ArcvaeError(ValueError):
    """Bad input. The message names the place and the cause, and needs no traceback."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [f"{type(self).__name__}: {self}"]


class SentenceError(ArcvaeError):
    """All the faults of one sentence. Its message is the first."""

    def __str__(self) -> str:
        return str(self.args[0])


class AllMalformedError(ArcvaeError):
    """A file has sentences, but each of them has been reported as a fault."""


class ArcvaeWarning(UserWarning):
    """Something that the user should know, but that does not stop the work."""


OnFault = Callable[[ArcvaeError], None]  # hears of each bad sentence; unless it raises, the sentence is left out


def error_at(file: object, line: int | None, cause: str) -> ArcvaeError:
    return ArcvaeError(f"{file}: {cause}" if line is None else f"{file}, line {line}: {cause}")


def unknown(kind: str, name: object, known: Iterable[str]) -> ArcvaeError:
    """The error for a misspelt name, with the nearest known one."""
    known = list(known)
    nearest = get_close_matches(str(name), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return ArcvaeError(f"unknown {kind} {name!r}; {hint}")


def is_out_of_memory(error: Exception) -> bool:
    """On any device."""
    described = f"{type(error).__name__}: {error}"
    return isinstance(error, MemoryError | RuntimeError) and bool(_FULL_MEMORY.search(described))


def is_gpu_failure(message: str) -> bool:
    """After such an error, all of a process's later work on the GPU may fail too."""
    return bool(_GPU_FAILURE.search(message))


def is_gpu_assertion(message: str) -> bool:
    """A GPU failure that is the program's mistake, such as an index out of range, and not the card's."""
    return "device-side assert" in message


def _python_warning(message: str) -> None:
    """Without a line of our source, which would tell a notebook's user nothing."""
    warnings.warn_explicit(message, ArcvaeWarning, "arcvae", 0, registry=_shown_warnings)


@dataclass
class Listener:
    """What the user hears of the work on this thread."""

    progress: bool
    scores: bool  # whether training ends by saying them
    on_warning: Callable[[str], object]
    display: Any = None  # a notebook's one bar, for all the stages of that work


_LISTENER: ContextVar[Listener] = ContextVar("listener")


def listener() -> Listener:
    return _LISTENER.get(Listener(True, True, _python_warning))


@contextmanager
def reporting(
    progress: bool = True, scores: bool = True, on_warning: Callable[[str], object] | None = None
) -> Iterator[None]:
    """Without `progress`, nothing is said inside. `on_warning` hears the warnings in place of the user."""
    outer = listener()
    token = _LISTENER.set(
        Listener(outer.progress and progress, outer.scores and scores, on_warning or outer.on_warning)
    )
    try:
        yield
    finally:
        _LISTENER.reset(token)


def warn(message: str) -> None:
    listener().on_warning(message)


def refuse(fault: ArcvaeError) -> None:
    raise fault


@contextmanager
def counting(summary: str) -> Iterator[OnFault]:
    """Count faults for one warning. `summary` has a place for their number, and one for a plural's "s"."""
    count = 0
    first = None

    def note(fault: ArcvaeError) -> None:
        nonlocal count, first
        count += 1
        first = first or fault

    yield note
    if count == 1:
        warn(f"{summary.format(1, '')} at {first}")
    elif count:
        warn(f"{summary.format(count, 's')}, the first at {first}")


def skipping(allowed: bool) -> AbstractContextManager[OnFault]:
    """Refuse the first bad sentence or, if `allowed`, count them all for one warning."""
    return counting("skipped {:,} bad sentence{}") if allowed else nullcontext(refuse)


def say(message: str) -> None:
    """Progress goes to standard error, except in a live notebook, which would paint that red."""
    if listener().progress:
        print(message, file=sys.stdout if in_live_notebook() else sys.stderr, flush=True)


def in_live_notebook() -> bool | None:
    """None outside a notebook. Papermill and nbval run a kernel that may not ask for input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    return getattr(kernel, "_allow_stdin", True) if kernel else None
