"""Files in and out, whatever their format."""

import gzip
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from arcvae.data.conllu import Lines, format_conllu, read_conllu
from arcvae.data.kinds import SAMPLE_LINES, format_of
from arcvae.data.layout import passages_of
from arcvae.data.paths import Paths, files_named
from arcvae.data.plain_text import TEXT_FORMATS, Content, sentences_from
from arcvae.data.sentence import Sentence
from arcvae.data.tokens import Splitter
from arcvae.runtime.errors import AllMalformedError, ArcvaeError, OnFault, error_at, skipping, unknown, warn
from arcvae.runtime.files import (
    LONG_LINE,
    LOST_CHARACTER,
    BadLine,
    PathLike,
    as_path,
    atomically,
    display_name,
    numbered_lines,
)
from arcvae.runtime.progress import with_progress

CHUNK_WORDS = 50_000  # parsed at a time
FORMATS = ("auto", "conllu", *TEXT_FORMATS)
_COLOURED = BadLine("the line has a terminal's colour codes; save the text without them, as `grep --color=never` does")
OTHER_FORMATS = {".csv", ".xls", ".xlsx", ".ods", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".svg", ".png", ".jpg"}
OTHER_FORMATS |= {".json", ".jsonl", ".xml", ".html", ".tex", ".md", ".zip", ".xz", ".bz2"}


class Stream(Iterator[Sentence]):
    """Sentences, one at a time. `train` and `parse` take its text unsplit, and use the model's tokeniser on it."""

    def __init__(self, contents: Iterable[Content], tokeniser: Splitter | None = None) -> None:
        self._contents = contents
        self._sentences = sentences_from(contents, tokeniser)
        self._is_split = tokeniser is not None

    def __next__(self) -> Sentence:
        self._is_split = True
        return next(self._sentences)

    def remaining(self) -> Iterable[Content]:
        """Unsplit, unless the stream has a tokeniser of its own or has begun to give sentences."""
        return self._sentences if self._is_split else self._contents

    def without_tags(self) -> "Stream":
        return Stream(own.unlabelled(keep_tags=False) if isinstance(own, Sentence) else own for own in self.remaining())


def read(
    path: Paths, format: str = "auto", *, skip_bad: bool = False, tokeniser: Splitter | None = None
) -> list[Sentence]:
    """Read CoNLL-U or plain text, from a file, a folder, a shell pattern or a list of those.

    `format` is "conllu", "text" (a sentence a line, to be tokenised), "tokens" (a sentence a line, already
    tokenised), "prose" (to be split into sentences too) or "paragraphs" (the same, but only a blank line ends a
    paragraph). "auto" knows CoNLL-U, joins wrapped lines, and splits a line that holds several sentences.
    `tokeniser` is a parser's. Without one, rules split the text for now: `train` and `parse` split it again.
    With `skip_bad`, malformed sentences are left out, and one warning counts them.
    """
    return list(with_progress(stream(path, format, skip_bad=skip_bad, tokeniser=tokeniser), "reading"))


def stream(path: Paths, format: str = "auto", *, skip_bad: bool = False, tokeniser: Splitter | None = None) -> Stream:
    """Like `read`, but one sentence at a time."""

    def contents() -> Iterator[Content]:
        with skipping(skip_bad) as on_fault:
            for file in files_named(path, format):
                yield from _contents_of(file, format, on_fault, warn)

    return Stream(contents(), tokeniser)


def sentences_of(
    path: PathLike,
    format: str,
    on_fault: OnFault,
    tokeniser: Splitter | None = None,
    on_doubt: Callable[[str], None] = warn,
) -> Iterator[Sentence]:
    """Those of one file. `on_doubt` hears of lines that do not fit the format, or that are set aside."""
    return with_progress(sentences_from(_contents_of(path, format, on_fault, on_doubt), tokeniser), "reading")


def _contents_of(path: PathLike, format: str, on_fault: OnFault, on_doubt: Callable[[str], None]) -> Iterator[Content]:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    name = display_name(path)
    lines = numbered_lines(path, tolerant=True)
    start = list(islice(lines, SAMPLE_LINES))
    format = format_of(start, name, format)
    has_faults = False

    def note(fault: ArcvaeError) -> None:
        nonlocal has_faults
        has_faults = True
        on_fault(fault)

    contents: Iterator[Content]
    if format == "conllu":
        contents = read_conllu(chain(start, lines), name, note, on_doubt)
    else:
        contents = passages_of(_text_lines(chain(start, lines), name, note, on_doubt), name, format)
    is_empty = True
    for content in contents:
        is_empty = False
        yield content
    if is_empty and has_faults:
        raise AllMalformedError(f"{name}: no sentences: all are malformed, as `arcvae check` lists")
    if is_empty:
        raise error_at(name, None, "no sentences: the file is empty or holds only comments")


def _text_lines(lines: Lines, file: str, on_fault: OnFault, on_doubt: Callable[[str], None]) -> Lines:
    """A line that cannot be read becomes a blank one. One that is only too long does not stop the others."""
    too_long = []
    has_text = False
    for number, line in lines:
        if "\ufffd" in line:
            line = LOST_CHARACTER
        elif "\x1b[" in line:
            line = _COLOURED
        if line is LONG_LINE:
            too_long.append(error_at(file, number, line))
        elif isinstance(line, BadLine):
            on_fault(error_at(file, number, line))
        elif line.strip():
            has_text = True
        yield number, "" if isinstance(line, BadLine) else line
    yield 0, ""  # what follows the last line's end
    if too_long and not has_text:
        raise too_long[0]
    if too_long:
        on_doubt(f"{too_long[0]}; lines set aside for this: {len(too_long):,}")


def in_chunks(sentences: Iterable[Sentence], words: int) -> Iterator[list[Sentence]]:
    chunk = []
    size = 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence)
        if size >= words:
            yield chunk
            chunk = []
            size = 0
    if chunk:
        yield chunk


def write(sentences: Iterable[Sentence], path: PathLike) -> None:
    """Write CoNLL-U, gzipped if the name ends in .gz. The file appears whole or not at all.

    "-" is standard output.
    """
    if path == "-":
        return _print(format_conllu(sentences))
    if (suffix := as_path(path).suffix.lower()) in OTHER_FORMATS:
        remedy = "name it .conllu. For a table there is `arcvae.to_frame`, and for a figure `arcvae.views.tree`"
        raise error_at(path, None, f"this would hold CoNLL-U, which is no {suffix} file; {remedy}")
    opener = gzip.open if as_path(path).suffix == ".gz" else open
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
