"""Sentences from plain text, with CoNLL-U lines that keep its spacing."""

from collections.abc import Iterable, Iterator

from arcvae.data.sentence import Sentence
from arcvae.data.source import Source, shared
from arcvae.runtime.errors import ArcvaeError, OnFault, error_at, refuse
from arcvae.runtime.files import LONG_LINE, MAX_LINE_CHARACTERS, BadLine
from arcvae.text.rules import split_chunk, split_sentences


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
        for part in filter(None, split_sentences(chunks) if format == "prose" else [chunks]):
            count += 1
            try:
                yield _sentence(part, file, number, [f"# sent_id = {count}"])
            except ArcvaeError as fault:
                on_fault(fault)
