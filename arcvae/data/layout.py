"""Signs that a text's lines are not what its format says."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

import regex

from arcvae.runtime.errors import error_at
from arcvae.text.sentence_ends import count_clear_ends

SAMPLE_LINES = 1000
TELLING_SHARE = 0.3
LONG_LINE_CHARACTERS, LONG_LINE_ENDS = 800, 4
_FINISHED = regex.compile(r"[\p{Sentence_Terminal}…:;][^\p{L}]{0,8}$")
_WRAPPED = "the text looks wrapped, with line breaks inside sentences; if so, use --format paragraphs"
_RUNNING = "the line seems to hold several sentences; if each line is a paragraph, use --format prose"


def watching_layout(
    lines: Iterable[tuple[int, str]], file: str, format: str, on_doubt: Callable[[str], None]
) -> Iterator[tuple[int, str]]:
    """The same lines. `on_doubt` hears of the first sign."""
    lines = iter(lines)
    sample = list(islice(lines, SAMPLE_LINES if format in ("text", "prose") else 0))
    found = misfit(sample, format)
    if found:
        on_doubt(str(error_at(file, *found)))
    for number, line in chain(sample, lines):
        is_long = not found and format == "text" and len(line) > LONG_LINE_CHARACTERS
        if is_long and count_clear_ends(line[:20_000]) >= LONG_LINE_ENDS:
            on_doubt(str(error_at(file, *(found := (number, _RUNNING)))))
        yield number, line


def misfit(lines: Sequence[tuple[int, str]], format: str) -> tuple[int, str] | None:
    """A line that shows it, and the cause."""
    texts = [(number, line.strip()) for number, line in lines]
    filled = [(number, text) for number, text in texts if text]
    crowded = [number for number, text in filled if count_clear_ends(text[:2000])]
    pairs = [(number, text, below) for (number, text), (_, below) in pairwise(texts) if text and below]
    unfinished = [(number, below[0]) for number, text, below in pairs if not _FINISHED.search(text[-10:])]
    # Transcripts may have no capitals and no stops, and lists no stops: neither is wrapped.
    has_stops = len(crowded) + sum(bool(_FINISHED.search(text[-10:])) for _, text in filled) >= 0.15 * len(filled)
    has_capitals, is_crowded = any(text[0].isupper() for _, text in filled), len(crowded) >= 0.1 * len(filled)
    running_on = [
        number
        for number, first in unfinished
        if first.isalpha() and not first.isupper() and (is_crowded or (first.islower() and has_stops and has_capitals))
    ]
    if running_on and len(running_on) >= TELLING_SHARE * len(pairs):
        return running_on[0], _WRAPPED
    if format == "text" and crowded and len(crowded) >= TELLING_SHARE * len(filled):
        return crowded[0], _RUNNING
    return None
