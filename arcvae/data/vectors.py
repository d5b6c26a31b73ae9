"""Word vectors: from GloVe, word2vec and fastText text files, or from the training text itself."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import PathLike, numbered_lines

_HEADER = re.compile(r"([0-9]{1,12})[ \t]+([0-9]{1,6})")
OFFSETS = (-2, -1, 1, 2)  # a narrow window, with its sides kept apart, gives syntactic neighbours
CONTEXT_SMOOTHING = 0.75
AUTOMATIC_SIZE = 50
LEAST_COVERED = 0.3  # of the running words. Short words and names of another language match by chance


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    table: np.ndarray  # [words, size]


def vectors_for(text: Sequence[Sentence], path: PathLike, first: int) -> Vectors:
    """A file's `first` entries, and those of the text's words. A file writes "_" for a space inside a word."""
    counts = Counter(word for sentence in text for word in sentence.words)
    forms = {*counts, *map(str.lower, counts)}
    joined = {"_".join(form.split()): form for form in sorted(forms) if len(form.split()) > 1}
    found = read_vectors(path, first, forms | joined.keys())

    rows = {word: row for row, word in enumerate(found.words)}
    for entry, form in joined.items():
        if entry in rows:
            rows.setdefault(form, rows[entry])
    # Any file has marks and numbers, so only real words tell whether it is for this language.
    words = [word for word in counts if any(map(str.isalpha, word))]
    known = [word for word in words if word in rows or word.lower() in rows]
    if sum(counts[word] for word in known) < LEAST_COVERED * sum(counts[word] for word in words):
        warn(f"{path}: only {len(known):,} of the {len(words):,} words have a vector here; is it for another language?")
    return Vectors(list(rows), found.table[list(rows.values())])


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


def learn_vectors(text: Sequence[Sentence], size: int | Literal["auto"]) -> Vectors | None:
    """For words seen twice: a truncated SVD of their positive PMI with their neighbours (Levy et al. 2015).

    With "auto", a text that is too short to learn from gives none.
    """
    from scipy.sparse import coo_array  # slow to import, and seldom needed
    from scipy.sparse.linalg import svds

    counts = Counter(word.lower() for sentence in text for word in sentence.words)
    words = [word for word, count in counts.most_common() if count > 1]
    if size == "auto":
        if len(words) <= 2 * AUTOMATIC_SIZE:
            return None
        size = AUTOMATIC_SIZE
    if len(words) <= size:
        raise ArcvaeError(f"text_vectors={size} needs more than {size} words that occur twice; there are {len(words)}")

    # The text becomes one row of numbers. Two further numbers stand for rare words, and for the gap between sentences.
    index = {word: row for row, word in enumerate(words)}
    rare = len(words)
    gap = [rare + 1] * max(OFFSETS)
    stream = np.array([row for s in text for row in gap + [index.get(w.lower(), rare) for w in s.words]] + gap)
    centres = np.flatnonzero(stream < rare)
    contexts = np.concatenate([stream[centres + offset] * len(OFFSETS) + i for i, offset in enumerate(OFFSETS)])
    pairs = coo_array((np.ones(len(contexts)), (np.tile(stream[centres], len(OFFSETS)), contexts)))
    pairs.sum_duplicates()

    smoothed = pairs.sum(0) ** CONTEXT_SMOOTHING
    pmi = np.log(pairs.data / pairs.sum(1)[pairs.row] / (smoothed / smoothed.sum())[pairs.col])
    pairs.data = pmi.clip(min=0)
    left, weights, _ = svds(pairs.tocsr(), size, v0=np.random.default_rng(0).normal(size=min(pairs.shape)))
    table = left * np.sqrt(weights)
    return Vectors(words, (table / (np.linalg.norm(table, axis=1, keepdims=True) + 1e-9)).astype(np.float32))
