"""The forms in which Python callers may pass sentences."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from arcvae.data.layout import watching_layout
from arcvae.data.plain_text import TEXT_FORMATS, read_text, split_again
from arcvae.data.sentence import Sentence
from arcvae.data.source import IN_MEMORY
from arcvae.runtime.errors import ArcvaeError, unknown, warn
from arcvae.text.tokens import Splitter


def as_sentences(items: Iterable[Any]) -> list[Sentence]:
    return list(each_sentence(items))


def each_sentence(items: Iterable[Any], format: str = "auto", tokeniser: Splitter | None = None) -> Iterator[Sentence]:
    """Accept each of our sentences, TokenLists, strings and lists of tokens.

    A string is a whole text, by default "prose". In a list it is one sentence, unless `format` says otherwise.
    """
    if format not in ("auto", *TEXT_FORMATS):
        raise unknown("format of a text", format, ("auto", *TEXT_FORMATS))
    if isinstance(items, str):
        format = "prose" if format == "auto" else format
        lines: Iterable[tuple[int, str]] = watching_layout(
            enumerate(items.lstrip("\ufeff").splitlines(), 1), IN_MEMORY, format, warn
        )
        yield from read_text(lines, IN_MEMORY, format, tokeniser=tokeniser)
        return
    if isinstance(items, Sentence) or _is_tokenlist(items):
        items = [items]
    if not isinstance(items, Iterable):
        raise ArcvaeError(f"expected a text or a list of sentences, not {items!r}; use arcvae.read for files")
    count, format = 0, "text" if format == "auto" else format
    for number, item in enumerate(items, 1):
        found = []
        if isinstance(item, Sentence):
            found = [split_again(item, tokeniser) if tokeniser else item]
        elif _is_tokenlist(item):
            found = [Sentence.from_tokenlist(item)]
        elif isinstance(item, str):
            lines = [(number, line) for line in (item.splitlines() if format in ("prose", "paragraphs") else [item])]
            found = list(read_text(lines, IN_MEMORY, format, tokeniser=tokeniser, count=count))
        elif isinstance(item, list | tuple) and item and all(isinstance(w, str) and w for w in item):
            found = [Sentence(list(item))]
        if not found:
            raise ArcvaeError(f"item {number} is not a sentence, or has no words: {item!r:.60}")
        count += len(found)
        yield from found


def _is_tokenlist(item: Any) -> bool:
    """Without importing the conllu package: whoever has one of its lists has done that."""
    return "conllu" in sys.modules and isinstance(item, sys.modules["conllu"].TokenList)
