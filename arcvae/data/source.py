"""One sentence's CoNLL-U lines: read into values, and written back with all else as it was."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from arcvae.runtime.errors import SentenceError, error_at
from arcvae.runtime.files import BadLine

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
MODELLED = ("ID", "FORM", "UPOS", "HEAD", "DEPREL")
CONLL_2009_COLUMNS = 14
BLANK_INSIDE = "is there a blank line inside the sentence?"
IN_MEMORY = "input"  # stands for the file of a text that Python gave us
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_INTEGER = re.compile(r"-?[0-9]{1,9}")
_NUMBERS = {"_": None} | {str(number): number for number in range(200)}  # faster than parsing them

Values = tuple[list[str], list[str | None], list[int | None], list[str | None]]  # words, tags, heads and labels


@lru_cache(maxsize=2**15)
def shared(word: str) -> str:
    """One string for all uses of a common word. Unlike sys.intern, it keeps no word for ever."""
    return word


@dataclass(frozen=True, slots=True)
class Source:
    """Where a sentence was read, and its CoNLL-U lines, which are written back as they were."""

    file: str
    line: int  # of the first word
    text: str
    columns: tuple[str, ...] = COLUMNS
    line_per_word: bool = True  # false for plain text, whose CoNLL-U lines we made
    # What the rules guessed, for a model's tokeniser to do again: the "words", also the "end", or also the "start".
    guessed: str = ""
    guessed_words: tuple[str, ...] = ()

    def filled(self, values: Values) -> str:
        """The lines, with those values."""
        _, form_at, tag_at, head_at, label_at = map(self.columns.index, MODELLED)
        lines, words = self.text.split("\n"), zip(*values, strict=True)
        for row, line in enumerate(lines):
            cells = line.split("\t")
            if cells[0].isdigit():
                cells[form_at], tag, head, label = next(words)
                cells[tag_at], cells[label_at] = tag or "_", label or "_"
                cells[head_at] = "_" if head is None else str(head)
                lines[row] = "\t".join(cells)
        return "\n".join(lines)

    def column(self, name: str) -> list[str | None]:
        """Each word's value. All are None if there is no such column."""
        rows = [cells for line in self.text.split("\n") if (cells := line.split("\t"))[0].isdigit()]
        place = self.columns.index(name) if name in self.columns else None
        return [None if place is None or cells[place] == "_" else cells[place] for cells in rows]

    def completed(self, columns: Mapping[str, Sequence[str]]) -> "Source":
        """With those values in the cells that are empty."""
        lines, places = self.text.split("\n"), [self.columns.index(name) for name in columns]
        words = zip(*columns.values(), strict=True)
        for row, line in enumerate(lines if columns else ()):
            cells = line.split("\t")
            if cells[0].isdigit():
                for place, value in zip(places, next(words), strict=True):
                    cells[place] = value if cells[place] == "_" else cells[place]
                lines[row] = "\t".join(cells)
        return Source(self.file, self.line, "\n".join(lines), self.columns, self.line_per_word)


class _LineFault(Exception):
    """The cause of a fault, before its place is known."""


def read_lines(block: list[tuple[int, str]], columns: tuple[str, ...], file: str) -> tuple[Values, Source]:
    _, form_at, tag_at, head_at, label_at = map(columns.index, MODELLED)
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
    return (words, tags, heads, labels), Source(file, first_line, "\n".join(kept), columns)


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
        hint = BLANK_INSIDE
    elif found == "1":
        hint = "is the blank line between two sentences missing?"
    else:
        hint = "number the words 1, 2, 3 without gaps"
    return f"ID is {found[:20]!r}, expected {expected}; {hint}"
