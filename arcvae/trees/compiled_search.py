"""The best tree on the CPU, compiled by numba."""

import numpy as np

from arcvae.core.trees import FORBIDDEN
from arcvae.trees.compiled_chart import compiled


@compiled
def best_heads(batch: np.ndarray, lengths: np.ndarray, projective: bool, single_root: bool) -> np.ndarray:
    heads = np.zeros(batch.shape[:2], np.int64)
    for sentence in range(len(batch)):
        size = lengths[sentence] + 1
        scores, tree = np.empty((size, size)), heads[sentence, :size]
        for dependent in range(size):
            for head in range(size):
                score = batch[sentence, dependent, head]
                scores[dependent, head] = score if score > FORBIDDEN else FORBIDDEN  # NaN too
            scores[dependent, dependent] = -np.inf
            if dependent:
                tree[dependent] = scores[dependent].argmax()
        # Most sentences need no search: each word's best head already makes a tree.
        if _is_tree(tree, projective, single_root):
            continue
        if projective:
            _eisner(scores, single_root, tree)
        else:
            _chu_liu_edmonds(scores, single_root, tree)
    return heads


@compiled
def _is_tree(heads: np.ndarray, projective: bool, single_root: bool) -> bool:
    size, roots = len(heads), 0
    for word in range(1, size):
        roots += heads[word] == 0
        ancestor, steps = word, 0
        while ancestor and steps < size:
            ancestor, steps = heads[ancestor], steps + 1
        if ancestor:
            return False
        if projective:
            left, right = min(word, heads[word]), max(word, heads[word])
            for inner in range(left + 1, right):
                if not left <= heads[inner] <= right:
                    return False
    return roots == 1 or not single_root


@compiled
def _eisner(scores: np.ndarray, single_root: bool, heads: np.ndarray) -> None:
    """Eisner (1996). Charts are [head, far end] of a span, so one rule serves both directions."""
    size = len(scores)
    complete, arc = np.zeros((size, size)), np.zeros((size, size))
    complete_split, arc_split = np.zeros((size, size), np.int64), np.zeros((size, size), np.int64)
    for width in range(1, size):
        for left in range(size - width):
            right, best = left + width, -np.inf
            for split in range(left, 1 if single_root and left == 0 else right):
                value = complete[left, split] + complete[right, split + 1]
                if value > best or split == left:
                    best, arc_split[left, right] = value, split
            arc[left, right], arc[right, left] = best + scores[right, left], best + scores[left, right]
            for head, end, first in ((left, right, left + 1), (right, left, left)):
                for split in range(first, first + width):
                    value = arc[head, split] + complete[split, end]
                    if value > complete[head, end] or split == first:
                        complete[head, end], complete_split[head, end] = value, split
    spans = [(0, size - 1)]
    while spans:
        head, end = spans.pop()
        if head != end:
            dependent = complete_split[head, end]
            heads[dependent] = head
            left, right = min(head, dependent), max(head, dependent)
            spans.append((dependent, end))
            spans.append((left, arc_split[left, right]))
            spans.append((right, arc_split[left, right] + 1))


@compiled
def _chu_liu_edmonds(scores: np.ndarray, single_root: bool, heads: np.ndarray) -> None:
    """Grow a path of best arcs and contract each cycle that it closes (Tarjan 1977), then expand.

    For a single root, no group may take the root until it holds every word. That is the limit of an
    ever larger penalty on root arcs, without its rounding error.
    """
    size = len(scores)
    group = np.arange(size)  # the outermost group of each position; contracted cycles are new groups
    parent = np.full(2 * size, -1)
    entry = np.zeros((2 * size, 2), np.int64)  # the dependent and head of each group's best incoming arc
    state = np.zeros(2 * size, np.int64)  # 0: not reached; otherwise the word whose path reached it
    state[0], groups, remaining = -1, size, size - 1
    for start in range(1, size):
        current = group[start]
        while state[current] == 0:
            state[current], best, found = start, -np.inf, False
            for dependent in range(1, size):
                if group[dependent] == current:
                    for head in range(1 if single_root and remaining > 1 else 0, size):
                        if group[head] != current and (scores[dependent, head] > best or not found):
                            best, found = scores[dependent, head], True
                            entry[current, 0], entry[current, 1] = dependent, head
            for dependent in range(1, size):  # scores become the cost of replacing that arc
                if group[dependent] == current:
                    for head in range(size):
                        scores[dependent, head] -= best
            current = group[entry[current, 1]]
            if state[current] == start:  # a cycle
                while parent[current] < 0:
                    parent[current], remaining = groups, remaining - 1
                    current = group[entry[current, 1]]
                for word in range(1, size):
                    if parent[group[word]] == groups:
                        group[word] = groups
                current, groups, remaining = groups, groups + 1, remaining + 1
    replaced = np.zeros(groups, np.bool_)
    for outer in range(groups - 1, 0, -1):
        if not replaced[outer]:
            inner = entry[outer, 0]
            heads[inner] = entry[outer, 1]
            while inner != outer:
                replaced[inner], inner = True, parent[inner]
