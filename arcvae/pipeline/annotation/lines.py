"""Small changes to a sentence's CoNLL-U lines, which leave all else in them as it was."""

from collections.abc import Mapping
from dataclasses import replace

from arcvae.data.sentence import Sentence, source_of
from arcvae.data.source import Source, read_lines

Cell = tuple[str, int]  # a column's name, and a word counted from 1


def lines_of(sentence: Sentence) -> str:
    source = replace(source_of(sentence), has_new_tree=False)
    return source.filled((sentence.words, sentence.tags, sentence.heads, sentence.labels))


def from_source(source: Source) -> Sentence:
    values, _ = read_lines(list(enumerate(source.text.split("\n"), 1)), source.columns, source.file)
    return Sentence(*values, source=source)


def with_lines(sentence: Sentence, lines: str) -> Sentence:
    """A person has worked on these lines, so no tokeniser may split them again, and no writer redo their DEPS."""
    old = source_of(sentence)
    return from_source(Source(old.file, old.line, lines, old.columns, old.line_per_word))


def with_cells(sentence: Sentence, values: Mapping[Cell, str]) -> Sentence:
    source = replace(source_of(sentence), text=lines_of(sentence))
    return with_lines(sentence, source.with_cells(values).text)
