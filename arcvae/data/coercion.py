"""The forms in which Python callers may pass sentences."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from arcvae.data.kinds import SAMPLE_LINES, format_of
from arcvae.data.layout import Passage, passages_of
from arcvae.data.plain_text import TEXT_FORMATS, Content, sentences_from, unsplit
from arcvae.data.reading import Stream
from arcvae.data.sentence import Sentence
from arcvae.data.source import IN_MEMORY
from arcvae.data.spelling import is_invisible
from arcvae.data.tokens import Splitter
from arcvae.runtime.errors import ArcvaeError, error_at, unknown
from arcvae.runtime.files import LOST_CHARACTER


def as_sentences(items: Iterable[Any]) -> list[Sentence]:
    return list(each_sentence(items))


def each_sentence(items: Iterable[Any], format: str = "auto", tokeniser: Splitter | None = None) -> Iterator[Sentence]:
    """Accept each of our sentences, streams, TokenLists, strings and lists of tokens.

    A string is a whole text, by default "prose". In a list it is one sentence, unless `format` says otherwise.
    """
    contents = contents_of(items, format)
    return sentences_from(map(unsplit, contents) if tokeniser else contents, tokeniser)


def contents_of(items: Iterable[Any], format: str) -> Iterator[Content]:
    """The same, before any text is split."""
    if format not in ("auto", *TEXT_FORMATS):
        raise unknown("format of a text", format, ("auto", *TEXT_FORMATS))
    if isinstance(items, str):
        yield from _whole_text(items, format)
        return
    if isinstance(items, Sentence | Stream) or _is_tokenlist(items):
        items = [items]
    if hasattr(items, "columns") or isinstance(items, Mapping):  # looping over it would give its names
        raise ArcvaeError(
            f"expected sentences, not a whole {type(items).__name__}; pass the part that holds them, such as "
            'table["text"] or, if a row is a word, table.groupby("sentence")["form"].agg(list)'
        )
    if not isinstance(items, Iterable):
        raise ArcvaeError(f"expected a text or a list of sentences, not {items!r}; use arcvae.read for files")
    for number, item in enumerate(items, 1):
        if isinstance(item, Sentence):
            yield item
        elif isinstance(item, Stream):
            yield from item.remaining()
        elif _is_tokenlist(item):
            yield Sentence.from_tokenlist(item)
        elif isinstance(item, str) and not all(map(is_invisible, item.split())):
            yield from _listed_text(item, number, format)
        elif isinstance(item, list | tuple) and item and all(isinstance(word, str) and word for word in item):
            yield Sentence(list(item))
        else:
            raise ArcvaeError(f"item {number} is not a sentence, or has no words: {item!r:.60}")


def _whole_text(text: str, format: str) -> Iterator[Passage]:
    lines = list(enumerate(_lines(text), 1))
    for number, line in lines:
        _require_characters(line, number)
    # A single line of markup is more likely typed than read from a file.
    if len(lines) > 1 and format_of(lines[:SAMPLE_LINES], IN_MEMORY, format) == "conllu":
        raise error_at(IN_MEMORY, None, "this is CoNLL-U, not plain text; read its file with arcvae.read")
    return passages_of(lines, IN_MEMORY, format, "prose")


def _listed_text(text: str, number: int, format: str) -> Iterable[Passage]:
    _require_characters(text, number)
    if format in ("prose", "paragraphs"):
        return passages_of([(number, line) for line in _lines(text)], IN_MEMORY, format)
    return [Passage(IN_MEMORY, number, text, "text" if format == "auto" else format)]


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.lstrip("\ufeff"))


def _require_characters(text: str, number: int) -> None:
    if "\ufffd" in text:
        raise error_at(IN_MEMORY, number, LOST_CHARACTER)


def _is_tokenlist(item: Any) -> bool:
    """Without importing the conllu package: whoever has one of its lists has done that."""
    return "conllu" in sys.modules and isinstance(item, sys.modules["conllu"].TokenList)
