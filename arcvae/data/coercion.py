"""The forms in which Python callers may pass sentences."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from arcvae.data.plain_text import read_text, sentence_from_text
from arcvae.data.sentence import Sentence
from arcvae.runtime.errors import ArcvaeError


def as_sentences(items: Iterable[Any]) -> list[Sentence]:
    return list(each_sentence(items))


def each_sentence(items: Iterable[Any]) -> Iterator[Sentence]:
    """Accept each of our sentences, TokenLists, strings and lists of tokens. A string is a whole text."""
    if isinstance(items, str):
        items = read_text(enumerate(items.splitlines(), 1), "text", "prose")
    if isinstance(items, Sentence) or _is_tokenlist(items):
        items = [items]
    if not isinstance(items, Iterable):
        raise ArcvaeError(f"expected a text or a list of sentences, not {items!r}; use arcvae.read for files")
    for number, item in enumerate(items, 1):
        if isinstance(item, Sentence):
            yield item
        elif _is_tokenlist(item):
            yield Sentence.from_tokenlist(item)
        elif isinstance(item, str) and item.strip():
            yield sentence_from_text(item, "input", number)
        elif isinstance(item, list | tuple) and item and all(isinstance(w, str) and w for w in item):
            yield Sentence(list(item))
        else:
            raise ArcvaeError(f"item {number} is not a sentence, or has no words: {item!r:.60}")


def _is_tokenlist(item: Any) -> bool:
    """Without importing the conllu package: whoever has one of its lists has done that."""
    return "conllu" in sys.modules and isinstance(item, sys.modules["conllu"].TokenList)
