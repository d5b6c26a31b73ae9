"""Plain text: a small rule-based tokeniser and sentence splitter. docs/data.md states the rules."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from arcvae.data.sentence import Sentence, Source, shared
from arcvae.errors import ArcvaeError, OnFault, error_at, refuse
from arcvae.files import LONG_LINE, MAX_LINE_CHARACTERS, BadLine

_TITLES = r"Mr|Mrs|Ms|Dr|Prof|St|Mme|Mlle|vs"
_ABBREVIATION = re.compile(rf"(?:[^\W\d_]\.){{2,}}|[A-HJ-Z]\.|(?:{_TITLES})\.")
_CLITIC = r"n['’]t|['’](?:s|m|d|re|ve|ll)"
_ELISION = r"(?:[cdjlmnst]|\w*qu|un|(?:d[ae]|ne|su|a)ll)['’]"
_WHOLE_TOKEN = re.compile(rf"{_CLITIC}|{_ELISION}|[#@]\w+|[:;]-?[()DP]|[-+]\d[\d.,]*\d", re.IGNORECASE)
_WORD_THEN_CLITIC = re.compile(rf"(.+?)({_CLITIC})", re.IGNORECASE)
_ELISION_THEN_WORD = re.compile(rf"({_ELISION})(.+)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…।॥؟。！？]+")


def _is_mark(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] == "P" or category == "Sc"


def _runs(marks: str) -> list[str]:
    return ["".join(run) for _, run in groupby(marks)]


def split_chunk(chunk: str) -> list[str]:
    """The tokens of a stretch of text without spaces."""
    if chunk.isalnum() or _WHOLE_TOKEN.fullmatch(chunk):
        return [chunk]
    start, end = 0, len(chunk)
    while start < end and _is_mark(chunk[start]):
        start += 1
    while start < end and _is_mark(chunk[end - 1]):
        end -= 1
    if _ABBREVIATION.fullmatch(chunk[start : end + 1]):
        end += 1
    core = chunk[start:end]
    parts = _WORD_THEN_CLITIC.fullmatch(core) or _ELISION_THEN_WORD.fullmatch(core)
    return [*_runs(chunk[:start]), *filter(None, parts.groups() if parts else [core]), *_runs(chunk[end:])]


def _split_sentences(chunks: list[list[str]]) -> Iterator[list[list[str]]]:
    """Break after a final mark and its closing quotes, unless a lower-case word follows."""
    start, ended = 0, False
    for index, tokens in enumerate(chunks):
        letter = next((c for c in "".join(tokens) if c.isalnum()), None)
        if ended and letter and not letter.islower():
            yield chunks[start:index]
            start = index
        for token in tokens:
            ended = bool(_SENTENCE_END.fullmatch(token)) or (ended and token[0] in "\"'”’»)]")
    yield chunks[start:]


def _sentence(chunks: list[list[str]], file: str, line: int, comments: Iterable[str] = ()) -> Sentence:
    words: list[str] = []
    lines = [*comments, "# text = " + " ".join(map("".join, chunks))]
    for tokens in chunks:
        for position, token in enumerate(tokens, 1):
            words.append(shared(token))
            misc = "_" if position == len(tokens) else "SpaceAfter=No"
            lines.append(f"{len(words)}\t{token}\t_\t_\t_\t_\t_\t_\t_\t{misc}")
    return Sentence(words, source=Source(file, line, "\n".join(lines), line_per_word=False))


def _chunks(line: str, file: str, number: int, tokenise: bool = True) -> list[list[str]]:
    if isinstance(line, BadLine) or len(line) >= MAX_LINE_CHARACTERS:
        raise error_at(file, number, line if isinstance(line, BadLine) else LONG_LINE)
    return [split_chunk(chunk) if tokenise else [chunk] for chunk in line.split()]


def sentence_from_text(text: str, file: str, line: int) -> Sentence:
    return _sentence(_chunks(text, file, line), file, line)


def read_text(
    lines: Iterable[tuple[int, str]], file: str, format: str, on_fault: OnFault = refuse
) -> Iterator[Sentence]:
    """A line is one sentence of raw "text" or of spaced "tokens", or any number of sentences of "prose"."""
    count = 0
    for number, line in lines:
        try:
            chunks = _chunks(line, file, number, tokenise=format != "tokens")
        except ArcvaeError as fault:
            count += 1
            on_fault(fault)
            continue
        for part in filter(None, _split_sentences(chunks) if format == "prose" else [chunks]):
            count += 1
            try:
                yield _sentence(part, file, number, [f"# sent_id = {count}"])
            except ArcvaeError as fault:
                on_fault(fault)
