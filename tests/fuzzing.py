"""Damaged files for the readers: python tests/fuzzing.py conllu|text|vectors MINUTES [SEED].

A reader must refuse a file with our own error, or give something that survives writing and reading.
"""

import gzip
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from samples import PLAIN, PLUS, UNUSUAL

import arcvae
from arcvae.data.conllu import format_conllu
from arcvae.data.summary import check
from arcvae.data.vectors import read_vectors

SEEDS = {
    "conllu": [PLAIN, UNUSUAL, PLUS, PLUS + PLAIN, PLAIN + PLUS, "1\tGo\t_\t_\t_\t_\t_\t_\t_\t_\n"],
    "text": ["Dr. Mole doesn't dig... \"Why?\" he asks.\n\nL'eau coûte 3,50 €.\n", "a\n", "# no\n1 2\n(U.S.) @x :-)\n"],
    "vectors": ["mole 0.5 -1e-3\n. . . 1 2\nowl 3 4\n", "2 3\nmole 1 2 3 \nowl\t4\t5\t6\n"],
}
PIECES = [
    *"\t\t\t\n\n\r #_0129-.'\"=|x²٣\0\x0b\x1c\x85\xa0\u2028\ufeff\u200b\U0001f600",
    *["\n\n", "1-2", "1.1", "nan", "1e99", "9" * 30, "9" * 5000, "0 0\n", "n't", "\t_" * 9, "# text = "],
    *["# global.columns = ID FORM UPOS HEAD DEPREL\n", "# global.columns = ", " HEAD", " ID"],
]


def damaged(kind, rng):
    text = rng.choice(SEEDS[kind])
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(text))
        end, lines = start + rng.choice([0, 0, 1, 1, 3, 40]), text.split("\n")
        match rng.randrange(8):
            case 0:
                text = text[:end] + text[start:]
            case 1:
                lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
                text = "\n".join(lines)
            case 2:
                cells = text.split("\t")
                cells[rng.randrange(len(cells))] = rng.choice(["", *PIECES])
                text = "\t".join(cells)
            case _:
                text = text[:start] + rng.choice(["", *PIECES]) + text[end:]
    content = text.encode(rng.choice(["utf-8"] * 6 + ["utf-8-sig", "utf-16", "latin-1"]), "replace")
    content = gzip.compress(content, mtime=0) if rng.random() < 0.1 else content
    if rng.random() < 0.15:
        start = rng.randint(0, len(content))
        content = content[:start] + rng.randbytes(rng.randrange(3)) + content[start + rng.choice([0, 1, 10**6]) :]
    return content


def try_sentences(path, rng, formats):
    format = rng.choice(formats)
    problems = check(path, format)["problems"]
    try:
        sentences = arcvae.read(path, format, skip_bad=rng.random() < 0.3)
    except arcvae.ArcvaeError:
        assert problems, "check passes a file that cannot be read"
        raise
    written = "".join(format_conllu(sentences))
    if any(word != "_" for sentence in sentences for word in sentence.words):
        path.write_bytes(written.encode())
        try:
            again = arcvae.read(path, "conllu")
        except arcvae.ArcvaeError as error:
            raise AssertionError("what was written cannot be read") from error
        assert again == sentences and "".join(format_conllu(again)) == written


def try_vectors(path, rng):
    found = read_vectors(path, rng.choice([None, 1]), {"owl"})
    assert len(set(found.words)) == len(found.table) and found.table.size and np.isfinite(found.table).all()


READERS = {
    "conllu": lambda path, rng: try_sentences(path, rng, ["conllu", "conllu", "auto"]),
    "text": lambda path, rng: try_sentences(path, rng, ["text", "tokens", "prose", "auto"]),
    "vectors": try_vectors,
}


def attempt(kind, seed, path):
    rng = random.Random(seed)
    path.write_bytes(content := damaged(kind, rng))
    try:
        with warnings.catch_warnings(action="ignore", category=arcvae.ArcvaeWarning):
            READERS[kind](path, rng)
    except arcvae.ArcvaeError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error), (seed, content, error)
        return "refused"
    except Exception as error:
        raise AssertionError(f"seed {seed}: {content!r:.2000}") from error
    return "read"


if __name__ == "__main__":
    kind, minutes, first = sys.argv[1], float(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 0
    outcomes, end = Counter(), time.monotonic() + 60 * minutes
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            outcomes[attempt(kind, first + outcomes.total(), Path(folder, "input"))] += 1
    print(kind, dict(outcomes), f"{time.process_time():.0f} s of processor time")
