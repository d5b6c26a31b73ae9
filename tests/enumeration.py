"""Brute-force twins of the tree algorithms."""

from functools import cache
from itertools import product

import torch


def is_tree(heads, projective=False, single_root=True):
    """`heads[i]` is the head of word i + 1."""

    def ancestors(word):
        path = []
        while word and len(path) <= len(heads):
            word = heads[word - 1]
            path.append(word)
        return path

    words = range(1, len(heads) + 1)
    if any(0 not in ancestors(word) for word in words) or (single_root and list(heads).count(0) != 1):
        return False
    return not projective or all(
        head in ancestors(between)
        for word, head in enumerate(heads, 1)
        for between in range(min(word, head) + 1, max(word, head))
    )


@cache
def all_trees(n, projective, single_root):
    """[tree, word]"""
    return torch.tensor([h for h in product(range(n + 1), repeat=n) if is_tree(h, projective, single_root)])


def tree_scores(scores, trees):
    """`scores` is [dependent, head] of one sentence."""
    return scores[torch.arange(1, trees.shape[1] + 1), trees].sum(-1)
