"""From a text's lines to its passages: which line breaks only wrap a sentence, and which lines hold several.

Under "auto", a line break ends a sentence unless the text is wrapped, and the tokeniser splits any line that shows
an end inside it. Other lines stay whole, since a tokeniser that learnt from few trees finds ends where there are none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

import regex

from arcvae.runtime.errors import error_at, warn
from arcvae.runtime.files import MAX_LINE_CHARACTERS

T = TypeVar("T")

BLOCK_LINES = 200  # are judged together, so a file that joins several texts may change its layout
MIN_WIDTH = 15  # of wrapped text, in characters
MAX_WIDTH = 200
RAGGEDNESS = 0.15  # lines that are equally wide in print differ by this share in characters
FULL_SHARE = 0.7  # of the lines that break off. In wrapped text the others are headings and the like
CHANCE_SHARE = 0.1  # of the lines may break off in text that is not wrapped
MANY_LINES = 20  # fewer do not show what is usual in a text
RARE_SHARE = 0.25  # of the lines may show an end in text with one sentence a line
LONG_LINE = 400  # characters. Few sentences are longer, and some languages end theirs with no mark
LONG_PARAGRAPH = 50_000  # characters, past which the next line that ends in a stop ends the passage
MAX_SPACING = 10_000  # characters of white space that are kept between two lines

_MARK = regex.compile(r"\p{P}")
_FINISHED = regex.compile(r"[\p{Sentence_Terminal}…:;]\P{L}{0,8}$")
# A stop with more words after it, or else the same mark as ends the line, such as the // of some transcripts.
_POSSIBLE_END = regex.compile(r"[\p{Sentence_Terminal}…]\P{L}*\p{L}|([\p{P}\p{S}])\s.*\1$")
# A stop after a word that is too long to be an abbreviation, or a stop that no abbreviation has.
_CLEAR_END = regex.compile(
    r"""[.!?](?<=(?<![\p{L}\p{M}.])(?:[\p{Ll}\p{Lo}\p{M}]{4,}|[\p{L}\p{M}]{5,}).)["'\p{Pf}]?\s+[\p{Lu}\p{Lo}]"""
    r"|[\p{Sentence_Terminal}--[.!?]]\s*\p{L}",
    regex.V1,
)
_WRAPPED = "the text looks wrapped, so its full lines are joined; --format text or prose keeps every line break"


class Passage(NamedTuple):
    """Text that no sentence runs out of, with the white space around it."""

    file: str
    line: int
    text: str
    format: str  # "text" and "tokens" are one sentence; "auto", "prose" and "paragraphs" may be several
    opens_paragraph: bool = False
    sentence_id: str = ""  # if it has one already


@dataclass(slots=True)
class Line:
    """A line that is not blank."""

    number: int
    text: str  # without the white space around it
    written: str  # with the white space up to the next such line
    breaks: int = 0  # line breaks up to that line
    following: str = ""  # that line's text
    is_wrapped: bool = False  # whether its paragraph goes on in that line
    format: str = "auto"


def passages_of(lines: Iterable[tuple[int, str]], file: str, format: str, usual: str = "auto") -> Iterator[Passage]:
    """If `usual` names a format, "auto" gives it to all lines that are not wrapped."""
    kept: list[Line] = []
    size = 0
    is_new = True
    for line in _judged(_filled_lines(lines), file, format, usual):
        kept.append(line)
        size += len(line.written)
        is_long = size > LONG_PARAGRAPH and (_is_finished(line.text) or size > MAX_LINE_CHARACTERS // 2)
        if line.is_wrapped and not is_long:
            continue
        own_format = kept[0].format
        text = "".join(part.written for part in kept)
        yield Passage(file, kept[0].number, text, own_format, is_new and own_format == "paragraphs")
        kept = []
        size = 0
        is_new = not line.is_wrapped


def are_sentences(texts: Iterable[str]) -> bool:
    """Whether these lines look like one sentence each."""
    lines = list(_filled_lines(enumerate(texts)))
    crowded = sum(bool(_CLEAR_END.search(line.text)) for line in lines)
    return crowded <= RARE_SHARE * len(lines) and not _wrapped_lines(lines)


def in_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def _filled_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Line]:
    last: Line | None = None
    spacing = ""
    for number, whole in lines:
        text = whole.strip()
        if not text:
            if len(spacing) < MAX_SPACING:
                spacing += whole + "\n"
            continue
        indent, _, rest = whole.partition(text)
        spacing += indent
        if last:
            last.written += spacing
            last.breaks = spacing.count("\n")
            last.following = text
            yield last
            spacing = ""
        last = Line(number, text, spacing + text)
        spacing = rest + "\n"
    if last:
        last.written += spacing.removesuffix("\n")
        yield last


def _judged(lines: Iterable[Line], file: str, format: str, usual: str) -> Iterator[Line]:
    """The same lines, each with its format and whether it is wrapped."""
    has_warned = False
    for block in in_batches(lines, BLOCK_LINES):
        own_format = format
        wrapped = []
        if format == "paragraphs":
            wrapped = [line for line in block if line.breaks == 1]
        elif format == "auto":
            wrapped = _wrapped_lines(block)
            own_format = "paragraphs" if wrapped else usual
            if wrapped and not has_warned:
                warn(str(error_at(file, wrapped[0].number, _WRAPPED)))
                has_warned = True
        for line in block:
            line.format = own_format
        for line in wrapped:
            line.is_wrapped = True
        if own_format == "auto":
            for line in _single_sentences(block):
                line.format = "text"
        yield from block


def _single_sentences(lines: Sequence[Line]) -> list[Line]:
    """Where few of many lines show an end, most of those are abbreviations, so only a clear one counts."""
    plain = [line for line in lines if len(line.text) <= LONG_LINE and not _POSSIBLE_END.search(line.text)]
    if len(lines) >= MANY_LINES and len(lines) - len(plain) < RARE_SHARE * len(lines):
        return [line for line in lines if not _CLEAR_END.search(line.text)]
    return plain


def _wrapped_lines(lines: Sequence[Line]) -> list[Line]:
    """Wrapped text breaks off inside a sentence only where the line is full. Lists and verse do so anywhere."""
    # Some programs put a blank line after every line.
    usual_breaks = min((line.breaks for line in lines if line.following), default=1)
    inner = [line for line in lines if line.breaks == usual_breaks]
    broken = [line for line in inner if _breaks_off(line)]
    if len(broken) <= CHANCE_SHARE * len(inner) or not any(_MARK.search(line.text) for line in lines):
        return []
    lengths = sorted(len(line.text) for line in lines)
    width = lengths[int(0.9 * len(lengths))]  # not the longest, which may hold an address that cannot be wrapped
    full = sum(_is_full(line, width) for line in broken)
    if full < FULL_SHARE * len(broken) or not MIN_WIDTH <= width <= MAX_WIDTH:
        return []
    return [line for line in inner if _is_full(line, width)]


def _breaks_off(line: Line) -> bool:
    is_one_word = line.text.isascii() and " " not in line.text  # such as an address in a list of them
    goes_on = line.following[0].isalpha() and not line.following[0].isupper()
    return goes_on and not is_one_word and not _is_finished(line.text)


def _is_finished(text: str) -> bool:
    return bool(_FINISHED.search(text[-10:]))


def _is_full(line: Line, width: int) -> bool:
    """Whether the next line's first word would not have fitted."""
    word = line.following.partition(" ")[0]
    return len(line.text) + 1 + len(word) > (1 - RAGGEDNESS) * width
