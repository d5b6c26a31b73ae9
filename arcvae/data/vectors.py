"""Pretrained word vectors from GloVe, word2vec and fastText text files."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from arcvae.runtime.errors import error_at, warn
from arcvae.runtime.files import PathLike, numbered_lines

_HEADER = re.compile(r"([0-9]{1,12})[ \t]+([0-9]{1,6})")


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    table: np.ndarray  # [words, size]


def read_vectors(path: PathLike, first: int | None = None, also: Container[str] = ()) -> Vectors:
    """Keep the `first` entries, which are the commonest words, and any later one that is in `also`.

    Of two entries for a word, the earlier wins.
    """
    rows: dict[str, np.ndarray] = {}
    size = entries = 0
    promised = None
    for number, line in numbered_lines(path):
        line = line.rstrip(" \t")
        if not line:
            continue
        if not size and (header := _HEADER.fullmatch(line)):
            promised, size = int(header[1]), int(header[2])
            continue
        # Only spaces and tabs separate: a word may hold a no-break space.
        line = line.replace("\t", " ")
        entries += 1
        if first is not None and entries > max(first, 1) and line.partition(" ")[0] not in also:
            continue
        cells = [cell for cell in line.split(" ") if cell]
        size = size or len(cells) - 1
        word, vector = _read_entry(cells, size, path, number)
        rows.setdefault(word, vector)
    if not rows:
        raise error_at(path, None, "no vectors: the file is empty; download it again")
    if promised not in (None, entries):
        warn(f"{path}: the header promises {promised:,} vectors, but the file has {entries:,}")
    return Vectors(list(rows), np.stack(list(rows.values())))


def _read_entry(cells: list[str], size: int, path: PathLike, number: int) -> tuple[str, np.ndarray]:
    if size < 1:
        raise error_at(path, number, "expected a word and its numbers, separated by spaces")
    # GloVe has words with spaces, such as ". . .". A fraction among the spare cells is a fault instead.
    if len(cells) <= size or any(re.fullmatch(r"-?\d*\.\d+(e[-+]?\d+)?", c) for c in cells[1:-size]):
        raise error_at(
            path, number, f"{len(cells) - 1} numbers, but the vectors have {size} dimensions; mend or remove the line"
        )
    try:
        with np.errstate(over="ignore"):
            vector = np.array(cells[-size:], dtype=np.float32)
    except ValueError as error:
        raise error_at(path, number, f"not a number ({error}); expected vectors in text format") from None
    if not np.isfinite(vector).all():
        raise error_at(path, number, "a value is not finite (NaN or infinity); mend or remove the line")
    return " ".join(cells[:-size]), vector
