"""Signs of life from a long job."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TypeVar

from tqdm import tqdm

from arcvae.runtime.errors import in_live_notebook, listener, say

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 8.0
REDRAW_SECONDS = 0.25


def with_progress(items: Iterable[T], doing: str, unit: str = "sentences") -> Iterator[T]:
    """The same items. Now and then a line says how many have gone by, so a quick job says nothing."""
    said = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - said >= SECONDS_BETWEEN_LINES:
            say(f"{doing}: {count:,} {unit} so far")
            said = time.monotonic()


def bar(items: Sequence[T], title: str) -> Iterable[T]:
    """The same items, with a bar where someone is watching."""
    if not listener().progress:
        return items
    if in_live_notebook():
        return _notebook_bar(items, title)
    is_watched = in_live_notebook() is None and sys.stderr.isatty()
    return tqdm(items, title, leave=False, unit="step") if is_watched else items


def _notebook_bar(items: Sequence[T], title: str) -> Iterator[T]:
    """Plain HTML. tqdm's is a widget, which a saved notebook shows as an error when it is opened again."""
    from IPython.display import display

    own = listener()
    own.display = own.display or display({"text/plain": ""}, raw=True, display_id=True)
    drawn = 0.0
    try:
        for done, item in enumerate(items):
            if time.monotonic() - drawn > REDRAW_SECONDS:
                drawn = time.monotonic()
                html = f'<progress value="{done}" max="{len(items)}"></progress> {escape(title)}'
                own.display.update({"text/html": html, "text/plain": title}, raw=True)
            yield item
    finally:
        own.display.update({"text/html": "&nbsp;", "text/plain": ""}, raw=True)  # keeps the lines below still
