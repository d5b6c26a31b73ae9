"""Files in and out, whatever their format."""

import gzip
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from arcvae.data.conllu import format_conllu, read_conllu
from arcvae.data.layout import watching_layout
from arcvae.data.plain_text import TEXT_FORMATS, read_text
from arcvae.data.sentence import Sentence
from arcvae.runtime.errors import AllMalformedError, ArcvaeError, OnFault, error_at, skipping, unknown, warn
from arcvae.runtime.files import PathLike, atomically, display_name, numbered_lines
from arcvae.text.tokens import Splitter

CHUNK_WORDS = 50_000  # parsed at a time
FORMATS = ("auto", "conllu", *TEXT_FORMATS)
_CONLL_NAME = re.compile(r"\.conll\w*(\.gz)?$", re.IGNORECASE)
_CONLL_LINE = re.compile(r"1(-\d+)?(\t[^\t]*){6,}$|1(-\d+)? +\S.* _ .*_|# *(sent_id|global\.columns) *=")


def read(
    path: PathLike, format: str = "auto", *, skip_bad: bool = False, tokeniser: Splitter | None = None
) -> list[Sentence]:
    """Read CoNLL-U or plain text.

    `format` is "conllu", "text" (a sentence a line, to be tokenised), "tokens" (a sentence a line, already
    tokenised), "prose" (to be split into sentences too) or "paragraphs" (the same, but only a blank line ends a
    paragraph). "auto" chooses "conllu" or "text".
    `tokeniser` is a parser's. Without one, rules split the text for now: `train` and `parse` split it again.
    With `skip_bad`, malformed sentences are left out, and one warning counts them.
    """
    return list(stream(path, format, skip_bad=skip_bad, tokeniser=tokeniser))


def stream(
    path: PathLike, format: str = "auto", *, skip_bad: bool = False, tokeniser: Splitter | None = None
) -> Iterator[Sentence]:
    """Like `read`, but one sentence at a time."""
    with skipping(skip_bad) as on_fault:
        yield from sentences_of(path, format, on_fault, tokeniser)


def sentences_of(
    path: PathLike,
    format: str,
    on_fault: OnFault,
    tokeniser: Splitter | None = None,
    on_doubt: Callable[[str], None] = warn,
) -> Iterator[Sentence]:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    name, lines, faults = display_name(path), numbered_lines(path, tolerant=True), 0
    if format == "auto":
        start = list(islice(lines, 100))
        is_conll = _CONLL_NAME.search(name) or any(_CONLL_LINE.match(line[:1000]) for _, line in start)
        format, lines = "conllu" if is_conll else "text", chain(start, lines)

    def count(fault: ArcvaeError) -> None:
        nonlocal faults
        faults += 1
        on_fault(fault)

    if format == "conllu":
        sentences = read_conllu(lines, name, count)
    else:
        sentences = read_text(watching_layout(lines, name, format, on_doubt), name, format, count, tokeniser)
    first = next(sentences, None)
    if first is None and faults:
        raise AllMalformedError(f"{name}: no sentences: all are malformed, as `arcvae check` lists")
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
        return _print(format_conllu(sentences))
    opener = gzip.open if Path(path).suffix == ".gz" else open
    with atomically(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(format_conllu(sentences))


def _print(texts: Iterable[str]) -> None:
    """As UTF-8 with Unix line endings, whatever the console's own encoding."""
    if not hasattr(sys.stdout, "buffer"):  # a notebook's takes only text
        sys.stdout.writelines(texts)
        return
    sys.stdout.flush()
    sys.stdout.buffer.writelines(text.encode() for text in texts)
    sys.stdout.buffer.flush()
