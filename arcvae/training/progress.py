"""Progress: a line per evaluation, and a bar where someone is watching."""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any, TypeVar

from tqdm import tqdm

from arcvae.evaluation.score_lines import score_lines
from arcvae.runtime.errors import in_live_notebook, say, warn

T = TypeVar("T")

REDRAW_SECONDS = 0.25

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
        self._display: Any = None  # a notebook's one bar, for all epochs

    def say(self, message: str) -> None:
        if self.enabled:
            say(message)

    def warn(self, message: str) -> None:
        warn(message)

    def bar(self, items: Sequence[T], title: str) -> Iterable[T]:
        if self.enabled and in_live_notebook():
            return self._notebook_bar(items, title)
        is_watched = in_live_notebook() is None and sys.stderr.isatty()
        return tqdm(items, title, leave=False, unit="step") if self.enabled and is_watched else items

    def _notebook_bar(self, items: Sequence[T], title: str) -> Iterator[T]:
        """Plain HTML. tqdm's is a widget, which a saved notebook shows as an error when it is opened again."""
        from IPython.display import display

        self._display = self._display or display({"text/plain": ""}, raw=True, display_id=True)
        drawn = 0.0
        try:
            for done, item in enumerate(items):
                if time.monotonic() - drawn > REDRAW_SECONDS:
                    bar, drawn = f'<progress value="{done}" max="{len(items)}"></progress>', time.monotonic()
                    self._display.update({"text/html": f"{bar} {escape(title)}", "text/plain": title}, raw=True)
                yield item
        finally:
            self._display.update({"text/html": "&nbsp;", "text/plain": ""}, raw=True)  # keeps the lines below still

    def scores(self, record: Mapping[str, Any]) -> None:
        for line in score_lines(record):
            self.say(line)

    def evaluation(self, point: Mapping[str, Any], parser: Any) -> None:
        """`parser` has the averaged weights of this moment, and goes on changing."""
        values = [template.format(point[name]) for name, template in _SHOWN.items() if name in point]
        self.say(f"epoch {point['epoch']:>2} {point['phase']:<10}  " + "  ".join(values))
