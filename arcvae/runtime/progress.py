"""Signs of life from a job that turns out to be long."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from arcvae.runtime.errors import say

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 8.0


def with_progress(
    items: Iterable[T], doing: str, unit: str = "sentences", say: Callable[[str], None] = say
) -> Iterator[T]:
    """The same items. Now and then a line says how many have gone by, so a quick job says nothing."""
    said = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - said >= SECONDS_BETWEEN_LINES:
            say(f"{doing}: {count:,} {unit} so far")
            said = time.monotonic()
