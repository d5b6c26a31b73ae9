"""A lossless CoNLL-U reader and writer. It also reads CoNLL-X and CoNLL-U Plus.

The `conllu` package drops free comments, splits forms on two spaces and gives no line numbers.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from arcvae.data.sentence import COLUMNS, Sentence, Source, shared
from arcvae.errors import ArcvaeError, OnFault, SentenceError, error_at, refuse
from arcvae.files import MAX_LINE_CHARACTERS, BadLine

CONLL_2009_COLUMNS = 14
_MODELLED = ("ID", "FORM", "UPOS", "HEAD", "DEPREL")
_COLUMNS_COMMENT = re.compile(r"#\s*global\.columns\s*=(.*)")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_INTEGER = re.compile(r"-?[0-9]{1,9}")
_NUMBERS = {"_": None} | {str(number): number for number in range(200)}  # faster than parsing them
_ENDLESS = BadLine(f"over {MAX_LINE_CHARACTERS:,} characters without a blank line; put one after each sentence")

Lines = Iterable[tuple[int, str]]


def read_conllu(lines: Lines, file: str, on_fault: OnFault = refuse) -> Iterator[Sentence]:
    """Check the format, but not the trees: a parser's input may hold wrong ones."""
    columns: tuple[str, ...] = COLUMNS
    any_sentence = any_form = False
    for block in _blocks(lines):
        columns = _declared_columns(block, file) or columns
        try:
            sentence = _read_sentence(block, columns, file)
        except ArcvaeError as fault:
            on_fault(fault)
            continue
        any_sentence = True
        any_form = any_form or any(word != "_" for word in sentence.words)
        yield sentence
    if any_sentence and not any_form:
        cause = "every FORM is '_': this treebank is distributed without its words; its README says how to add them"
        raise error_at(file, None, cause)


def _blocks(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    """Each sentence's lines. Stray comments go with the next sentence, or at the end with the last."""
    finished: list[tuple[int, str]] = []
    block: list[tuple[int, str]] = []
    has_tokens, size = False, 0
    for numbered in lines:
        line = numbered[1]
        if not line or line.isspace():
            if has_tokens:
                if finished:
                    yield finished
                finished, block, has_tokens, size = block, [], False, 0
        elif size <= MAX_LINE_CHARACTERS:  # past that, the rest of the sentence is not kept
            size += len(line)
            block.append(numbered if size <= MAX_LINE_CHARACTERS else (numbered[0], _ENDLESS))
            has_tokens = has_tokens or block[-1][1][0] != "#"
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


class _LineFault(Exception):
    """The cause of a fault, before its place is known."""


def _read_sentence(block: list[tuple[int, str]], columns: tuple[str, ...], file: str) -> Sentence:
    _, form_at, tag_at, head_at, label_at = map(columns.index, _MODELLED)
    words: list[str] = []
    tags: list[str | None] = []
    heads: list[int | None] = []
    labels: list[str | None] = []
    faults: dict[str, int] = {}  # each cause once, at its first line
    kept, first_line = [], 0
    for number, line in block:
        if line[0] != "#":
            cells = line.split("\t")
            try:
                if len(cells) != len(columns) or "" in cells or line[-1] == " ":
                    cells = _tidy(line, len(columns), form_at)
                    line = "\t".join(cells)
                if _NUMBERS.get(cells[0]) == len(words) + 1 or cells[0] == str(len(words) + 1):
                    first_line = first_line or number
                    head = cells[head_at]
                    words.append(shared(cells[form_at]))
                    tags.append(_value(cells[tag_at]))
                    heads.append(_NUMBERS[head] if head in _NUMBERS else _unusual_head(head))
                    labels.append(_value(cells[label_at]))
                elif not _RANGE_OR_EMPTY_NODE.fullmatch(cells[0]):
                    if not faults:  # after a fault, the count of words is off
                        raise _LineFault(_wrong_id(cells[0], len(words) + 1))
                    _unusual_head(cells[head_at])
            except _LineFault as fault:
                faults.setdefault(str(fault), number)
        kept.append(line)
    if faults:
        raise SentenceError(*(error_at(file, number, cause) for cause, number in faults.items()))
    if not words:
        raise error_at(file, block[-1][0], "the sentence has only ranges or empty nodes; add its word lines")
    return Sentence(words, tags, heads, labels, source=Source(file, first_line, "\n".join(kept), columns))


def _unusual_head(cell: str) -> int | None:
    if _value(cell) is None:
        return None
    if not _INTEGER.fullmatch(cell.strip()):
        raise _LineFault(f"HEAD is {cell[:20]!r}; it must be a word's ID, 0 for the root, or '_'")
    return int(cell.strip())


@lru_cache(maxsize=1024)
def _value(cell: str) -> str | None:
    cell = cell.strip()
    return None if cell in ("_", "") else cell


def _tidy(line: str, expected: int, form_at: int) -> list[str]:
    """Undo what editors and spreadsheets do to a line, where that leaves no doubt of its meaning."""
    if isinstance(line, BadLine):
        raise _LineFault(line)
    cells = line.split("\t")
    while len(cells) > expected and not cells[-1].strip():
        cells.pop()
    if len(cells) == 1:
        raise _LineFault(
            f"no tabs, but CoNLL-U has {expected} tab-separated columns; "
            "save it with tabs or, if this is plain text, name it .txt"
        )
    if len(cells) != expected:
        hint = "is the line cut short, or a tab missing?" if len(cells) < expected else "is there a stray tab?"
        if len(cells) >= CONLL_2009_COLUMNS:
            hint = "if this is CoNLL 2009, convert it to CoNLL-U"
        raise _LineFault(f"{len(cells)} columns, expected {expected}; {hint}")
    cells[-1] = cells[-1].rstrip(" ")
    if not cells[form_at]:
        raise _LineFault("FORM is empty; give the word, or remove the line")
    return [cell or "_" for cell in cells]


def _wrong_id(found: str, expected: int) -> str:
    if not found.isdigit():
        hint = "a line starts with its word's number, or with # if it is a comment"
    elif expected == 1 and found != "0":
        hint = "is there a blank line inside the sentence?"
    elif found == "1":
        hint = "is the blank line between two sentences missing?"
    else:
        hint = "number the words 1, 2, 3 without gaps"
    return f"ID is {found[:20]!r}, expected {expected}; {hint}"


def format_conllu(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Each sentence as text, with the blank line that ends it."""
    columns: tuple[str, ...] = COLUMNS
    for sentence in sentences:
        source = sentence.source or _bare_source(sentence)
        text = _fill(sentence, source)
        if source.columns != columns and not _declared_columns(enumerate(text.split("\n")), ""):
            text = f"# global.columns = {' '.join(source.columns)}\n{text}"
        columns = source.columns
        yield text + "\n\n"


def with_notes(sentence: Sentence, comment: str, remark: str, key: str, values: Sequence[str]) -> Sentence:
    """A copy with `# comment = remark`, and `key=value` in each word's MISC, in place of any earlier ones."""
    source = sentence.source or _bare_source(sentence)
    if "MISC" not in source.columns:
        raise sentence.error(f"there is no MISC column for {key}; add one to global.columns and to each line")
    lines = [line for line in source.text.split("\n") if not line.startswith(f"# {comment} =")]
    misc_at, notes = source.columns.index("MISC"), iter(values)
    for row, line in enumerate(lines):
        cells = line.split("\t")
        if cells[0].isdigit():
            others = [item for item in cells[misc_at].split("|") if item != "_" and not item.startswith(f"{key}=")]
            cells[misc_at] = "|".join([f"{key}={next(notes)}", *others])
            lines[row] = "\t".join(cells)
    lines.insert(next(row for row, line in enumerate(lines) if line[0] != "#"), f"# {comment} = {remark}")
    source = replace(source, text="\n".join(lines))
    return Sentence(sentence.words, sentence.tags, sentence.heads, sentence.labels, source=source)


def _bare_source(sentence: Sentence) -> Source:
    for word in sentence.words:
        if not word or re.search("[\t\r\n\0\ud800-\udfff]", word):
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
