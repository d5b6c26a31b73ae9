"""Word vectors from the training text itself: the simplest use of unlabelled sentences."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.data.vectors import Vectors
from arcvae.data.vocabulary import count_words, normalise, rows
from arcvae.runtime.errors import ArcvaeError

OFFSETS = (-2, -1, 1, 2)  # a narrow window, with its sides kept apart, gives syntactic neighbours
CONTEXT_SMOOTHING = 0.75
AUTOMATIC_SIZE = 50


def learn_vectors(text: Sequence[Sentence], size: int | Literal["auto"]) -> Vectors | None:
    """For words seen twice: a truncated SVD of their positive PMI with their neighbours (Levy et al. 2015).

    With "auto", a text that is too short to learn from gives none.
    """
    from scipy.sparse import coo_array  # slow to import, and seldom needed
    from scipy.sparse.linalg import svds

    words = [word for word, count in count_words(text).most_common() if count > 1]
    if size == "auto":
        if len(words) <= 2 * AUTOMATIC_SIZE:
            return None
        size = AUTOMATIC_SIZE
    if len(words) <= size:
        raise ArcvaeError(f"text_vectors={size} needs more than {size} words that occur twice; there are {len(words)}")
    index, rare, edge = rows(words, start=0), len(words), len(words) + 1
    gap = [edge] * max(OFFSETS)
    stream = np.array([row for s in text for row in gap + [index.get(normalise(w), rare) for w in s.words]] + gap)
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
