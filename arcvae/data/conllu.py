"""A lossless CoNLL-U reader and writer. It also reads CoNLL-X and CoNLL-U Plus.

The `conllu` package drops free comments, splits forms on two spaces and gives no line numbers.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from sys import intern

from arcvae.data.sentence import COLUMNS, Sentence, Source
from arcvae.errors import error_at

_MODELLED = ("ID", "FORM", "UPOS", "HEAD", "DEPREL")
_COLUMNS_COMMENT = re.compile(r"#\s*global\.columns\s*=(.*)")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_INTEGER = re.compile(r"-?[0-9]{1,9}")
_NUMBERS = {"_": None} | {str(number): number for number in range(200)}  # faster than parsing them

Lines = Iterable[tuple[int, str]]


def read_conllu(lines: Lines, file: str) -> Iterator[Sentence]:
    """Check the format, but not the trees: a parser's input may hold wrong ones."""
    columns: tuple[str, ...] = COLUMNS
    any_sentence = any_form = False
    for block in _blocks(lines):
        columns = _declared_columns(block, file) or columns
        sentence = _read_sentence(block, columns, file)
        any_sentence = True
        any_form = any_form or any(word != "_" for word in sentence.words)
        yield sentence
    if any_sentence and not any_form:
        raise error_at(file, None, "every FORM is '_'; this treebank is distributed without its words")


def _blocks(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    """Each sentence's lines. Stray comments go with the next sentence, or at the end with the last."""
    finished: list[tuple[int, str]] = []
    block: list[tuple[int, str]] = []
    has_tokens = False
    for numbered in lines:
        line = numbered[1]
        if line and not line.isspace():
            block.append(numbered)
            has_tokens = has_tokens or line[0] != "#"
        elif has_tokens:
            if finished:
                yield finished
            finished, block, has_tokens = block, [], False
    if has_tokens:
        yield from filter(None, (finished, block))
    elif finished:
        yield finished + block


def _declared_columns(block: Lines, file: str) -> tuple[str, ...] | None:
    for number, line in block:
        if line[0] != "#":
            break
        if declaration := _COLUMNS_COMMENT.match(line):
            columns = tuple(declaration[1].split())
            if columns[:1] != ("ID",) or not set(_MODELLED) <= set(columns):
                raise error_at(file, number, "global.columns needs ID first, and FORM, UPOS, HEAD and DEPREL")
            return columns
    return None


def _read_sentence(block: list[tuple[int, str]], columns: tuple[str, ...], file: str) -> Sentence:
    _, form_at, tag_at, head_at, label_at = map(columns.index, _MODELLED)
    words: list[str] = []
    tags: list[str | None] = []
    heads: list[int | None] = []
    labels: list[str | None] = []
    kept, first_line = [], 0
    for number, line in block:
        if line[0] != "#":
            cells = line.split("\t")
            if len(cells) != len(columns) or "" in cells or line[-1] == " ":
                cells = _tidy(cells, len(columns), form_at, file, number)
                line = "\t".join(cells)
            if _NUMBERS.get(cells[0]) == len(words) + 1 or cells[0] == str(len(words) + 1):
                first_line = first_line or number
                head = cells[head_at]
                words.append(intern(cells[form_at]))
                tags.append(_value(cells[tag_at]))
                heads.append(_NUMBERS[head] if head in _NUMBERS else _unusual_head(head, file, number))
                labels.append(_value(cells[label_at]))
            elif not _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
                raise error_at(file, number, _wrong_id(cells[0], len(words) + 1))
        kept.append(line)
    if not words:
        raise error_at(file, block[-1][0], "the sentence has no word lines, only ranges or empty nodes")
    return Sentence(words, tags, heads, labels, source=Source(file, first_line, "\n".join(kept), columns))


def _unusual_head(cell: str, file: str, number: int) -> int | None:
    if _value(cell) is None:
        return None
    if not _INTEGER.fullmatch(cell.strip()):
        raise error_at(file, number, f"HEAD is {cell!r}; it must be a number or '_'")
    return int(cell)


@lru_cache(maxsize=1024)
def _value(cell: str) -> str | None:
    cell = cell.strip()
    return None if cell in ("_", "") else intern(cell)


def _tidy(cells: list[str], expected: int, form_at: int, file: str, number: int) -> list[str]:
    """Undo what editors and spreadsheets do to a line, where that leaves no doubt of its meaning."""
    while len(cells) > expected and not cells[-1].strip():
        cells.pop()
    if len(cells) == 1:
        raise error_at(
            file,
            number,
            f"no tabs, but CoNLL-U has {expected} tab-separated columns; if this is plain text, name it .txt",
        )
    if len(cells) != expected:
        hint = "is the line cut short, or a tab missing?" if len(cells) < expected else "is there a stray tab?"
        raise error_at(file, number, f"{len(cells)} columns, expected {expected}; {hint}")
    if not cells[form_at]:
        raise error_at(file, number, "FORM is empty")
    cells[-1] = cells[-1].rstrip(" ")
    return [cell or "_" for cell in cells]


def _wrong_id(found: str, expected: int) -> str:
    if expected == 1:
        hint = "is there a blank line inside the sentence?"
    elif found == "1":
        hint = "is the blank line between two sentences missing?"
    else:
        hint = "words are numbered 1, 2, 3 without gaps"
    return f"ID is {found[:20]!r}, expected {expected}; {hint}"


def format_conllu(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Each sentence as text, with the blank line that ends it."""
    columns: tuple[str, ...] = COLUMNS
    for sentence in sentences:
        source = sentence.source or _bare_source(sentence)
        text = _fill(sentence, source)
        if source.columns != columns and not _COLUMNS_COMMENT.search(text):
            text = f"# global.columns = {' '.join(source.columns)}\n{text}"
        columns = source.columns
        yield text + "\n\n"


def _bare_source(sentence: Sentence) -> Source:
    for word in sentence.words:
        if not word or re.search("[\t\r\n]", word):
            raise sentence.error(f"CoNLL-U cannot hold the word {word!r}")
    return Source("", 0, "\n".join(str(i + 1) + "\t_" * 9 for i in range(len(sentence))))


def _fill(sentence: Sentence, source: Source) -> str:
    """The source's lines with the sentence's present words, tags, heads and labels."""
    _, form_at, tag_at, head_at, label_at = map(source.columns.index, _MODELLED)
    lines, index = source.text.split("\n"), 0
    for row, line in enumerate(lines):
        cells = line.split("\t")
        if cells[0].isdigit():
            head = sentence.heads[index]
            cells[form_at] = sentence.words[index]
            cells[tag_at] = sentence.tags[index] or "_"
            cells[head_at] = "_" if head is None else str(head)
            cells[label_at] = sentence.labels[index] or "_"
            lines[row] = "\t".join(cells)
            index += 1
    return "\n".join(lines)
