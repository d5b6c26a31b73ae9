"""Sentences from plain text, with CoNLL-U lines that keep its spacing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arcvae.data.conllu import SENTENCE_ID, Lines
from arcvae.data.sentence import Sentence
from arcvae.data.source import COLUMNS, Source, shared
from arcvae.data.surface import opens_paragraph, text_of
from arcvae.runtime.errors import ArcvaeError, OnFault, error_at, refuse
from arcvae.runtime.files import LONG_LINE, MAX_LINE_CHARACTERS, BadLine
from arcvae.text.rules import Rules
from arcvae.text.tokens import Splitter, Token, text_from, words_from

TEXT_FORMATS = ("text", "tokens", "prose", "paragraphs")
LONG_PARAGRAPH = 50_000  # characters, past which the next line that ends in a stop ends the passage
_BLANK_CELLS = "\t_" * 7
_LAST_CELLS = (f"{_BLANK_CELLS}\tSpaceAfter=No", f"{_BLANK_CELLS}\t_")


class Passage(NamedTuple):
    """Text that no sentence runs out of."""

    line: int
    text: str
    opens_paragraph: bool = False


def from_tokens(tokens: Sequence[Token], comments: Iterable[str], file: str, line: int, guessed: str = "") -> Sentence:
    lines, count = [*comments, f"# text = {text_from(tokens)}"], 0
    for form, space_after, parts in tokens:
        if parts:
            lines.append(f"{count + 1}-{count + len(parts)}\t{form}{_LAST_CELLS[space_after]}")
            lines += [f"{number}\t{part}{_LAST_CELLS[True]}" for number, part in enumerate(parts, count + 1)]
        else:
            lines.append(f"{count + 1}\t{form}{_LAST_CELLS[space_after]}")
        count += len(parts) or 1
    words = list(map(shared, words_from(tokens)))
    source = Source(file, line, "\n".join(lines), COLUMNS, False, guessed, tuple(words) if guessed else ())
    return Sentence(words, source=source)


def read_text(
    lines: Lines, file: str, format: str, on_fault: OnFault = refuse, tokeniser: Splitter | None = None, count: int = 0
) -> Iterator[Sentence]:
    """Sentences are numbered on from `count`. What the rules split, for want of a `tokeniser`, is marked as guessed."""
    passages = _paragraphs(lines) if format == "paragraphs" else (Passage(*line) for line in lines)
    for line, text, is_new in passages:
        if isinstance(text, BadLine) or len(text) >= MAX_LINE_CHARACTERS:
            count += 1
            on_fault(error_at(file, line, text if isinstance(text, BadLine) else LONG_LINE))
            continue
        if format == "tokens":
            found: Iterable[list[Token]] = filter(None, [[Token(form, True) for form in text.split()]])
        else:
            found = (tokeniser or Rules()).split(text, format == "text")
        for place, tokens in enumerate(found):
            count += 1
            comments = ["# newpar"] * (is_new and not place) + [f"# sent_id = {count}"]
            guessed = "start" if place else "words" if format == "text" else "end"
            try:
                yield from_tokens(tokens, comments, file, line, "" if tokeniser or format == "tokens" else guessed)
            except ArcvaeError as fault:
                on_fault(fault)


def _paragraphs(lines: Lines) -> Iterator[Passage]:
    kept: list[str] = []
    first, size, is_new = 0, 0, True
    for number, line in lines:
        is_bad, is_blank = isinstance(line, BadLine), not line.strip()
        if not (is_bad or is_blank):
            first, size = first if kept else number, size + len(line) + 1
            kept.append(line)
        is_long = size > LONG_PARAGRAPH and (line.rstrip()[-1:] in ".!?。" or size > MAX_LINE_CHARACTERS // 2)
        if kept and (is_bad or is_blank or is_long):
            yield Passage(first, " ".join(kept), is_new)
            kept, size, is_new = [], 0, False
        is_new |= is_blank
        if is_bad:
            yield Passage(number, line)
    if kept:
        yield Passage(first, " ".join(kept), is_new)


def split_again(sentence: Sentence, tokeniser: Splitter) -> Sentence:
    """The sentence in the tokeniser's words, if the rules guessed them and nobody has worked on them since."""
    source = sentence.source
    if not (source and sentence.is_guessed and (tokens := next(tokeniser.split(text_of(sentence), True), None))):
        return sentence
    comments = ["# newpar"] * opens_paragraph(sentence) + SENTENCE_ID.findall(source.text)
    return from_tokens(tokens, comments, source.file, source.line)
