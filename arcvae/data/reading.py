"""Files in and out, whatever their format."""

import gzip
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from arcvae.data.conllu import format_conllu, read_conllu
from arcvae.data.sentence import Sentence
from arcvae.data.text import read_text
from arcvae.errors import error_at, unknown
from arcvae.files import PathLike, atomically, display_name, numbered_lines

FORMATS = ("auto", "conllu", "text", "tokens", "prose")
_CONLL_NAME = re.compile(r"\.conll\w*(\.gz)?$", re.IGNORECASE)
_CONLL_LINE = re.compile(r"1(-\d+)?(\t[^\t]*){6,}$|1(-\d+)? +\S.* _ .*_|# *(sent_id|global\.columns) *=")


def read(path: PathLike, format: str = "auto") -> list[Sentence]:
    """Read CoNLL-U or plain text.

    `format` is "conllu", "text" (a sentence a line, to be tokenised), "tokens" (a sentence a line,
    already tokenised) or "prose" (to be split into sentences too). "auto" chooses "conllu" or "text".
    """
    return list(stream(path, format))


def stream(path: PathLike, format: str = "auto") -> Iterator[Sentence]:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    name, lines = display_name(path), numbered_lines(path)
    if format == "auto":
        start = list(islice(lines, 100))
        is_conll = _CONLL_NAME.search(name) or any(_CONLL_LINE.match(line) for _, line in start)
        format, lines = "conllu" if is_conll else "text", chain(start, lines)
    sentences = read_conllu(lines, name) if format == "conllu" else read_text(lines, name, format)
    first = next(sentences, None)
    if first is None:
        raise error_at(name, None, "no sentences: the file is empty or holds only comments")
    yield first
    yield from sentences


def in_chunks(sentences: Iterable[Sentence], words: int) -> Iterator[list[Sentence]]:
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence)
        if size >= words:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def write(sentences: Iterable[Sentence], path: PathLike) -> None:
    """Write CoNLL-U, gzipped if the name ends in .gz. The file appears whole or not at all.

    "-" is standard output.
    """
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(text.encode() for text in format_conllu(sentences))
        sys.stdout.buffer.flush()
        return
    opener = gzip.open if Path(path).suffix == ".gz" else open
    with atomically(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(format_conllu(sentences))
