"""From a text's lines to its passages: which line breaks end a sentence, and which only wrap it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import NamedTuple, TypeVar

import regex

from arcvae.runtime.errors import error_at, warn
from arcvae.runtime.files import MAX_LINE_CHARACTERS

T = TypeVar("T")

BLOCK_LINES = 20  # each block is judged together with the one before it and the one after it
TELLING_SHARE = 0.3  # of the lines
TELLING_BREAKS = 6  # inside sentences; so many are telling whatever their share
MIN_WIDTH = 15  # of wrapped text, in characters
MAX_WIDTH = 250
RAGGEDNESS = 0.15  # lines that are equally wide in print differ by this share in characters
# A line with so many characters and sentence ends is a paragraph, whatever the others are.
LONG_LINE_CHARACTERS = 800
LONG_LINE_ENDS = 4
LONG_PARAGRAPH = 50_000  # characters, past which the next line that ends in a stop ends the passage
MAX_SPACING = 10_000  # characters of white space that are kept between two lines

_STOP = regex.compile(r"\p{Sentence_Terminal}")
_FINISHED = regex.compile(r"[\p{Sentence_Terminal}…:;][^\p{L}]{0,8}$")
_CLEAR_END = regex.compile(
    r"""(?<=(?<![\p{L}\p{M}.])(?:[\p{Ll}\p{Lo}\p{M}]{4,}|[\p{L}\p{M}]{5,}))[.!?]["'\p{Pf}]?\s+[\p{Lu}\p{Lo}]"""
    r"|[\p{Sentence_Terminal}--[.!?]]\s*\p{L}",
    regex.V1,
)
_SIGNS = {
    "paragraphs": "the text looks wrapped, with line breaks inside sentences",
    "prose": "the lines seem to hold several sentences each",
}


class Passage(NamedTuple):
    """Text that no sentence runs out of, with the white space around it."""

    file: str
    line: int
    text: str
    format: str  # "text" and "tokens" are one sentence; "prose" and "paragraphs" may be several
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
    runs_on: bool = False  # whether a sentence seems to go on in that line
    clear_ends: int = 0  # of sentences, inside the line


class Layout(NamedTuple):
    format: str
    width: int = 0  # at which paragraphs are wrapped, if we measured it
    breaks: int = 1  # between two lines of a paragraph: 2 if a blank line follows each


def passages_of(
    lines: Iterable[tuple[int, str]], file: str, format: str, usual: str, on_doubt: Callable[[str], None]
) -> Iterator[Passage]:
    """Under "auto", the lines have the `usual` format except where they show another."""
    kept: list[Line] = []
    size = 0
    is_new = True
    for line, layout in _with_layouts(_filled_lines(lines), file, format, usual, on_doubt):
        kept.append(line)
        size += len(line.written)
        goes_on = _is_wrapped_after(line, layout)
        is_long = size > LONG_PARAGRAPH and (_is_finished(line.text) or size > MAX_LINE_CHARACTERS // 2)
        if goes_on and not is_long:
            continue
        own_format = "paragraphs" if len(kept) > 1 else layout.format
        text = "".join(part.written for part in kept)
        yield Passage(file, kept[0].number, text, own_format, is_new and own_format == "paragraphs")
        kept = []
        size = 0
        is_new = not goes_on


def are_sentences(texts: Iterable[str]) -> bool:
    """Whether these lines look like one sentence each."""
    lines = list(_filled_lines(enumerate(texts)))
    return not (_wrapping(lines) or _are_paragraphs(lines))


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
            last.runs_on = _runs_on(last.text, text)
            yield last
            spacing = ""
        last = Line(number, text, spacing + text, clear_ends=count_clear_ends(text[:20_000]))
        spacing = rest + "\n"
    if last:
        last.written += spacing.removesuffix("\n")
        yield last


def _runs_on(text: str, following: str) -> bool:
    is_one_word = text.isascii() and " " not in text  # such as an address in a list of them
    opens_sentence = following[0].isupper() and not following.isupper()
    return following[0].isalpha() and not (opens_sentence or is_one_word or _is_finished(text))


def _is_finished(text: str) -> bool:
    return bool(_FINISHED.search(text[-10:]))


def _with_layouts(
    lines: Iterable[Line], file: str, format: str, usual: str, on_doubt: Callable[[str], None]
) -> Iterator[tuple[Line, Layout]]:
    """A format that the user named stands, but `on_doubt` hears of the first sign against it."""
    named = Layout(usual if format == "auto" else format)
    if named.format in ("tokens", "paragraphs"):
        yield from ((line, named) for line in lines)
        return
    mentioned = {named.format, "text"}
    for line, seen in _seen_layouts(lines):
        if seen.format not in mentioned:
            mentioned.add(seen.format)
            sign = error_at(file, line.number, _SIGNS[seen.format])
            if format == "auto":
                warn(f"{sign}, so it is read as {seen.format}; --format text makes each line a sentence")
            else:
                on_doubt(f"{sign}; if so, use --format {seen.format}")
        yield line, seen if format == "auto" and seen.format != "text" else named


def _seen_layouts(lines: Iterable[Line]) -> Iterator[tuple[Line, Layout]]:
    """A file may change its layout anywhere. One that was found lasts while the lines fit it."""
    layout = Layout("text")
    before: list[Line] = []
    for block, after in pairwise(chain(in_batches(lines, BLOCK_LINES), [[]])):
        around = before + block + after
        wrapping = _wrapping(around)
        if wrapping:
            layout = wrapping
        elif layout.width and sum(_is_wider(line.text, layout.width) for line in block) <= 1:
            pass  # short paragraphs, as in a dialogue, show no wrapping of their own
        elif _are_paragraphs(around):
            layout = Layout("prose")
        elif layout.width or not any(line.clear_ends for line in block):
            layout = Layout("text")
        for line in block:
            if len(line.text) > LONG_LINE_CHARACTERS and line.clear_ends >= LONG_LINE_ENDS:
                yield line, Layout("prose")
            else:
                yield line, layout
        before = block


def _are_paragraphs(lines: Sequence[Line]) -> bool:
    crowded = sum(line.clear_ends > 0 for line in lines)
    return crowded > TELLING_SHARE * len(lines) and crowded >= min(2, len(lines))


def _wrapping(lines: Sequence[Line]) -> Layout | None:
    return _wrapping_with(lines, breaks=1) or _wrapping_with(lines, breaks=2)


def _wrapping_with(lines: Sequence[Line], breaks: int) -> Layout | None:
    """Wrapped text breaks a sentence only where the line is full. Transcripts and lists have short lines too."""
    broken = [line for line in lines if line.runs_on and line.breaks == breaks]
    if not broken:
        return None
    lengths = sorted(len(line.text) for line in broken)
    width = lengths[int(0.9 * len(lengths))]  # not the longest, which may hold an address that cannot be wrapped
    are_full = sum(_is_full(line, width) for line in broken) >= 0.85 * len(broken)
    if are_full and MIN_WIDTH <= width <= MAX_WIDTH and _is_telling(broken, lines):
        return Layout("paragraphs", width, breaks)
    return None


def _is_telling(broken: Sequence[Line], lines: Sequence[Line]) -> bool:
    """Whether these full lines are more than chance, and more than a list of items of about one length."""
    column = max(len(line.text) for line in lines)
    is_exact = all(_with_next_word(line) > column for line in broken)  # as a program wraps at a fixed column
    has_stops = sum(bool(_STOP.search(line.following)) for line in broken) >= 0.1 * len(broken)
    if not has_stops:
        first_words = {line.following.partition(" ")[0] for line in broken}  # lines made from a pattern start alike
        lengths = {len(line.text) for line in broken}
        return is_exact and len(first_words) >= 2 * TELLING_BREAKS and len(lengths) > 2
    if len(broken) >= TELLING_BREAKS:
        return True
    is_prose = any(line.text[0].isupper() or line.clear_ends for line in lines)
    return is_prose and (len(broken) >= TELLING_SHARE * len(lines) or (is_exact and len(broken) > 2))


def _with_next_word(line: Line) -> int:
    """How long the line would be. A script without spaces wraps at any character."""
    if " " not in line.text and line.text.lower() == line.text.upper():
        return len(line.text) + 2
    return len(line.text) + 1 + len(line.following.partition(" ")[0])


def _is_wider(text: str, width: int) -> bool:
    return len(text) > (1 + RAGGEDNESS) * width


def _is_full(line: Line, width: int) -> bool:
    """Whether it and the next line fit that width, and the next word would not have."""
    if _is_wider(line.text, width) or _is_wider(line.following, width):
        return False
    return _with_next_word(line) > (1 - RAGGEDNESS) * width


def _is_wrapped_after(line: Line, layout: Layout) -> bool:
    if layout.format != "paragraphs" or not line.following or line.breaks > layout.breaks:
        return False
    if not layout.width:
        return True
    if _is_finished(line.text):
        return _is_full(line, layout.width)
    # A later edit may have left a line too long, or too short before a word that clearly goes on.
    return _with_next_word(line) > (1 - RAGGEDNESS) * layout.width or (line.runs_on and line.following[0].islower())


def count_clear_ends(text: str) -> int:
    """Those inside a text that need no tokeniser: a stop after a word too long to be an abbreviation."""
    if not _STOP.search(text, endpos=len(text) - 1):  # most lines have none, and this search is far quicker
        return 0
    return len(_CLEAR_END.findall(text))
