"""Dealing trees into folds, such that a parser's score on one fold owes nothing to having learnt the others."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from arcvae.data.overlap import letters, spellings
from arcvae.data.sentence import Sentence
from arcvae.pipeline.annotation.picking import round_of

FOLDS = 5
ALIKE = 0.5  # two sentences are nearly the same if they share this much of their words and pairs of words
ROWS_AT_ONCE = 500  # of the table of all pairs of trees


def deal(groups: Sequence[Sequence[Sentence]]) -> list[list[Sentence]]:
    """Five folds from `alike_groups`, or none if those are too few.

    A group stays in one fold. Each fold is one stretch of the file, so that neighbours from a document share it too.
    Each round of picks is dealt apart, so that earlier trees stay in the folds that they had.
    """
    if len(groups) < FOLDS:
        return []
    sizes = Counter(round_of(group[0]) for group in groups)
    dealt = Counter[int]()
    folds: list[list[Sentence]] = [[] for _ in range(FOLDS)]
    for group in groups:
        own = round_of(group[0])
        # The rounds start at different folds, or else those of one tree each would all fill the first.
        folds[(FOLDS * dealt[own] // sizes[own] + own) % FOLDS] += group
        dealt[own] += 1
    return [fold for fold in folds if fold]


def all_but(fold: Sequence[Sentence], trees: Sequence[Sentence]) -> list[Sentence]:
    left_out = set(map(id, fold))
    return [tree for tree in trees if id(tree) not in left_out]


def alike_groups(trees: Sequence[Sentence]) -> list[list[Sentence]]:
    """Each tree with all those that are nearly the same, such as minimal pairs, in the order of the file."""
    if not trees:
        return []
    pieces = _table([_pieces(tree) for tree in trees])
    sizes = pieces.sum(1)
    texts = _table([spellings(tree) for tree in trees])  # one text may have been split into words in two ways
    links = texts @ texts.T
    for start in range(0, len(trees), ROWS_AT_ONCE):
        shared = (pieces[start : start + ROWS_AT_ONCE] @ pieces.T).toarray()
        rows, columns = np.nonzero(2 * shared >= ALIKE * (sizes[start : start + ROWS_AT_ONCE, None] + sizes))
        links += csr_array((np.ones(len(rows)), (rows + start, columns)), links.shape)

    groups: dict[int, list[Sentence]] = {}
    for tree, number in zip(trees, connected_components(links, directed=False)[1], strict=True):
        groups.setdefault(number, []).append(tree)
    return list(groups.values())


def _pieces(tree: Sentence) -> set[str]:
    """Its words without punctuation, and each pair of neighbours among them and the sentence's two ends."""
    words = [letters([word]) for word in tree.words if any(map(str.isalnum, word))]
    return {*words, *map(" ".join, pairwise(["", *words, ""]))}


def _table(sets: Sequence[set[str]]) -> csr_array:
    """[set, member]: 1 where the set has that member."""
    numbers: dict[str, int] = {}
    rows = [row for row, members in enumerate(sets) for _ in members]
    columns = [numbers.setdefault(member, len(numbers)) for members in sets for member in members]
    return csr_array((np.ones(len(rows)), (rows, columns)), (len(sets), len(numbers)))
