"""Progress on standard error: a line per evaluation, and a bar where someone is watching."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from tqdm.auto import tqdm

from arcvae.runtime.errors import warn

T = TypeVar("T")

_SHOWN = {
    "arc_loss": "arc loss {:.3f}",
    "dev_uas": "dev UAS {:.2f}",
    "dev_las": "LAS {:.2f}",
    "tags": "(tags {})",
    "reconstruction": "reconstruction {:.2f}",
    "unigram": "(unigram {:.2f})",
    "kl_z": "KL z {:.2f}",
    "kl_y": "KL y {:.2f}",
    "active_units": "active units {}",
    "head_entropy": "head entropy {:.2f}",
    "seconds": "{:.0f} s",
}


class Progress:
    in_background = False

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled

    def say(self, message: str) -> None:
        if self.enabled:
            print(message, file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        warn(message)

    def bar(self, items: Sequence[T], title: str) -> Iterable[T]:
        is_watched = in_live_notebook() or (in_live_notebook() is None and sys.stderr.isatty())
        return tqdm(items, title, leave=False, unit="step") if self.enabled and is_watched else items

    def evaluation(self, point: Mapping[str, Any], parser: Any) -> None:
        """`parser` has the averaged weights of this moment, and goes on changing."""
        values = [template.format(point[name]) for name, template in _SHOWN.items() if name in point]
        self.say(f"epoch {point['epoch']:>2} {point['phase']:<10}  " + "  ".join(values))


def in_live_notebook() -> bool | None:
    """None outside a notebook. Papermill and nbval run a kernel that may not ask for input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    return getattr(kernel, "_allow_stdin", True) if kernel else None
