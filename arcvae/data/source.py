"""One sentence's CoNLL-U lines: read into values, and written back with all else as it was."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from arcvae.runtime.errors import SentenceError, error_at
from arcvae.runtime.files import BadLine

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
MODELLED = ("ID", "FORM", "UPOS", "HEAD", "DEPREL")
CONLL_2009_COLUMNS = 14
BLANK_INSIDE = "is there a blank line inside the sentence?"
IN_MEMORY = "input"  # stands for the file of a text that Python gave us
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][1-9][0-9]*")
_WRAPPED = re.compile(r'"([^"]|"")+"')
_ENDS_WRAPPED = re.compile(r'"[^\t]+"(\t|$)')  # a quick look, which few sentences pass
_WORTH_WRAPPING = re.compile(r'[",;]|^_$|^#.')  # the last two if a spreadsheet wraps every cell of text
_SPACED_MARK = re.compile(r" *([|=,:]) *")
_NO_OUTER_SPACES = COLUMNS[:8]  # we learn nothing from DEPS and MISC, so they stay as they are
_INTEGER = re.compile(r"-?[0-9]{1,9}")
_NUMBERS = {"_": None} | {str(number): number for number in range(200)}  # faster than parsing them

Values = tuple[list[str], list[str | None], list[int | None], list[str | None]]  # words, tags, heads and labels
Rows = list[list[str]]  # the cells of each line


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
    # If the rules split it, which a model's tokeniser may do again: the format of the passage that it opens,
    # or "start" if it starts inside one.
    guessed: str = ""
    guessed_words: tuple[str, ...] = ()
    has_new_tree: bool = False  # if so, an enhanced graph in these lines describes another tree

    def filled(self, values: Values) -> str:
        """The lines, with those values."""
        _, form_at, tag_at, head_at, label_at = map(self.columns.index, MODELLED)
        rows, words = self.cells()
        for cells, form, tag, head, label in zip(words, *values, strict=True):
            cells[form_at] = form
            cells[tag_at] = tag or "_"
            cells[head_at] = "_" if head is None else str(head)
            cells[label_at] = label or "_"
        if self.has_new_tree and "DEPS" in self.columns:
            _replace_graph(rows, words, self.columns)
        return _joined(rows)

    def column(self, name: str) -> list[str | None]:
        """Each word's value. All are None if there is no such column."""
        _, words = self.cells()
        if name not in self.columns:
            return [None] * len(words)
        place = self.columns.index(name)
        return [None if cells[place] == "_" else cells[place] for cells in words]

    def completed(self, columns: Mapping[str, Iterable[str]], overwrite: bool = False) -> "Source":
        """With those values in the cells that are empty, or in all."""
        rows, words = self.cells()
        for name, values in columns.items():
            place = self.columns.index(name)
            for cells, value in zip(words, values, strict=True):
                if overwrite or cells[place] == "_":
                    cells[place] = value
        return replace(self, text=_joined(rows))

    def with_cells(self, values: Mapping[tuple[str, int], str]) -> "Source":
        """With those values, each by its column's name and its word's number. Columns that it lacks are skipped."""
        rows, words = self.cells()
        for (name, word), value in values.items():
            if name in self.columns:
                words[word - 1][self.columns.index(name)] = value
        return replace(self, text=_joined(rows))

    def cells(self) -> tuple[Rows, Rows]:
        """Those of every line, and the same lists for the words alone."""
        rows = [line.split("\t") for line in self.text.split("\n")]
        return rows, [cells for cells in rows if cells[0].isdigit()]


def _joined(rows: Rows) -> str:
    return "\n".join(map("\t".join, rows))


def _replace_graph(rows: Rows, words: Rows, columns: tuple[str, ...]) -> None:
    """Copy the tree into DEPS, because a valid file has an enhanced graph in every sentence or in none."""
    head_at, label_at, graph_at = map(columns.index, ("HEAD", "DEPREL", "DEPS"))
    if words[0][graph_at] == "_":
        return
    root = "0"
    for cells in words:
        # A file with empty nodes may have no orphan in DEPS.
        label = "dep" if cells[label_at].startswith("orphan") else cells[label_at]
        cells[graph_at] = "_" if cells[head_at] == "_" else f"{cells[head_at]}:{label}"
        if cells[head_at] == "0":
            root = cells[0]
    for cells in rows:
        if "." in cells[0] and cells[0][0] != "#":  # an empty node stays, and must be part of the graph
            cells[graph_at] = f"{root}:dep"


class _LineFault(Exception):
    """The cause of a fault, before its place is known."""


def read_lines(block: list[tuple[int, str]], columns: tuple[str, ...], file: str) -> tuple[Values, Source]:
    _, form_at, tag_at, head_at, label_at = map(columns.index, MODELLED)
    words: list[str] = []
    tags: list[str | None] = []
    heads: list[int | None] = []
    labels: list[str | None] = []
    faults: dict[str, int] = {}  # each cause once, at its first line
    kept = []
    width = len(columns)
    first_line = 0
    for number, line in _unwrapped(block):
        if line[0] == "#":
            line = line.rstrip("\t")  # a spreadsheet's empty cells
        else:
            cells = line.split("\t")
            try:
                if len(cells) != width or "" in cells or " " in line:
                    cells = _tidy(line, columns)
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


def _unwrapped(block: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A spreadsheet wraps a cell in quotes if it holds a comma or a quote, and doubles the quotes inside.

    A word may have such quotes of its own. Then a bare comment has them too, or another cell shows that the same
    text needed no wrapping.
    """
    lines = [line for _, line in block]
    if not _ENDS_WRAPPED.search("\t".join(lines)) or any(isinstance(line, BadLine) for line in lines):
        return block
    rows = [line.split("\t") for line in lines]
    cells = {cell for row in rows for cell in row}
    comments = "\n".join(line for line in lines if line[0] == "#")
    inside = {cell: cell[1:-1] for cell in cells if _WRAPPED.fullmatch(cell) and cell not in comments}
    if not any(_WORTH_WRAPPING.search(text) and text not in cells for text in inside.values()):
        return block
    unwrapped = {cell: text.replace('""', '"') for cell, text in inside.items()}
    lines = ["\t".join(unwrapped.get(cell, cell) for cell in row) for row in rows]
    return [(number, line) for (number, _), line in zip(block, lines, strict=True)]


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


def _tidy(line: str, columns: tuple[str, ...]) -> list[str]:
    """Undo what editors and spreadsheets do to a line, where that leaves no doubt of its meaning."""
    if isinstance(line, BadLine):
        raise _LineFault(line)
    expected = len(columns)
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
    if not cells[columns.index("FORM")]:
        raise _LineFault("FORM is empty; give the word, or remove the line")
    cells[-1] = cells[-1].rstrip(" ")
    for place, name in enumerate(columns):
        if name in ("FEATS", "DEPREL"):
            cells[place] = _SPACED_MARK.sub(r"\1", cells[place])
        if name in _NO_OUTER_SPACES and cells[place].strip(" "):
            cells[place] = cells[place].strip(" ")
    return [cell or "_" for cell in cells]


def _wrong_id(found: str, expected: int) -> str:
    if not (found.isascii() and found.isdigit()):
        hint = "a line starts with its word's number in plain digits, or with # if it is a comment"
    elif expected == 1 and found != "0":
        hint = BLANK_INSIDE
    elif found == "1":
        hint = "is the blank line between two sentences missing?"
    else:
        hint = "number the words 1, 2, 3 without gaps"
    return f"ID is {found[:20]!r}, expected {expected}; {hint}"
