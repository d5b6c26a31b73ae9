"""The rules that split text when no model does. Stored models rely on them, so they must not change."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from arcvae.data.tokens import Token

_TITLES = r"Mr|Mrs|Ms|Dr|Prof|St|Mme|Mlle|vs"
_ABBREVIATION = re.compile(rf"(?:[^\W\d_]\.){{2,}}|[A-HJ-Z]\.|(?:{_TITLES})\.")
_CLITIC = r"n['’]t|['’](?:s|m|d|re|ve|ll)"
_ELISION = r"(?:[cdjlmnst]|\w*qu|un|(?:d[ae]|ne|su|a)ll)['’]"
_WHOLE_TOKEN = re.compile(rf"{_CLITIC}|{_ELISION}|[#@]\w+|[:;]-?[()DP]|[-+]\d[\d.,]*\d", re.IGNORECASE)
_WORD_THEN_CLITIC = re.compile(rf"(.+?)({_CLITIC})", re.IGNORECASE)
_ELISION_THEN_WORD = re.compile(rf"({_ELISION})(.+)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…।॥؟。！？]+")


@lru_cache(maxsize=2**12)
def _is_mark(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] == "P" or category == "Sc"


def _runs(marks: str) -> list[str]:
    return ["".join(run) for _, run in groupby(marks)]


def split_chunk(chunk: str) -> list[str]:
    """The tokens of a stretch of text without spaces."""
    if chunk.isalnum() or _WHOLE_TOKEN.fullmatch(chunk):
        return [chunk]
    start = 0
    end = len(chunk)
    while start < end and _is_mark(chunk[start]):
        start += 1
    while start < end and _is_mark(chunk[end - 1]):
        end -= 1
    if chunk[:start].endswith(("#", "@")) and any(map(str.isalpha, chunk[start:end])):  # a hashtag or a user's name
        start -= 1
    if _ABBREVIATION.fullmatch(chunk[start : end + 1]):
        end += 1
    core = chunk[start:end]
    parts = _WORD_THEN_CLITIC.fullmatch(core) or _ELISION_THEN_WORD.fullmatch(core)
    return [*_runs(chunk[:start]), *filter(None, parts.groups() if parts else [core]), *_runs(chunk[end:])]


def split_sentences(chunks: list[list[str]]) -> Iterator[list[list[str]]]:
    """Break after a final mark and its closing quotes, unless a lower-case word follows."""
    start = 0
    ended = False
    for index, tokens in enumerate(chunks):
        letter = next((c for c in "".join(tokens) if c.isalnum()), None)
        if ended and letter and not letter.islower():
            yield chunks[start:index]
            start = index
        for token in tokens:
            ended = bool(_SENTENCE_END.fullmatch(token)) or (ended and token[0] in "\"'”’»)]")
    yield chunks[start:]


class Rules:
    def split(self, text: str, one_sentence: bool) -> Iterator[list[Token]]:
        chunks = list(map(split_chunk, text.split()))
        for part in filter(None, [chunks] if one_sentence else split_sentences(chunks)):
            yield [Token(form, place == len(chunk)) for chunk in part for place, form in enumerate(chunk, 1)]
