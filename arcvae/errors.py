"""What arcvae raises, or warns with, when the fault is in its input."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class ArcvaeError(ValueError):
    """Bad input. The message names the place and the cause, and needs no traceback."""


class ArcvaeWarning(UserWarning):
    """Something that the user should know, but that does not stop the work."""


def error_at(file: object, line: int | None, cause: str) -> ArcvaeError:
    return ArcvaeError(f"{file}: {cause}" if line is None else f"{file}, line {line}: {cause}")


def unknown(kind: str, name: object, known: Iterable[str]) -> ArcvaeError:
    """The error for a misspelt name, with the nearest known one."""
    known = list(known)
    nearest = get_close_matches(str(name), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return ArcvaeError(f"unknown {kind} {name!r}; {hint}")


def warn(message: str) -> None:
    warnings.warn(message, ArcvaeWarning, stacklevel=3)
