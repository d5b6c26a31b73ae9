"""Checks and counts on annotated trees."""

from collections.abc import Iterable, Sequence
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.errors import ArcvaeError


def tree_fault(sentence: Sentence) -> ArcvaeError | None:
    """Why the heads that are given cannot be part of a tree with one root, if they cannot."""
    heads = sentence.heads
    for word, head in enumerate(heads, 1):
        if head is not None and not 0 <= head <= len(heads):
            return sentence.error(f"HEAD {head} is out of range: the sentence has {len(heads)} words", word)
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if len(roots) > 1:
        return sentence.error(f"two roots: words {roots[0]} and {roots[1]} both have HEAD 0", roots[1])
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word and not reached_from[word]:
            reached_from[word], word = start, heads[word - 1] or 0
        if reached_from[word] == start:
            cause = f"the heads form a cycle through word {word}"
            return sentence.error(cause if roots or None in heads else f"no root (HEAD 0): {cause}", word)
    return None


def require_trees(sentences: Sequence[Sentence], role: str) -> None:
    """Refuse gold data that has a broken tree, or no heads at all."""
    if not sentences:
        raise ArcvaeError(f"the {role} has no sentences")
    for sentence in sentences:
        if fault := tree_fault(sentence):
            raise fault
    if not any(sentence.has_heads for sentence in sentences):
        raise sentences[0].error(f"the {role} needs trees, but no word has a HEAD")


def crossing_share(sentences: Iterable[Sentence]) -> float:
    """The share of arcs that cross another arc, the root's included."""
    crossing = total = 0
    for sentence in sentences:
        spans = sorted((min(w, h), max(w, h)) for w, h in enumerate(sentence.heads, 1) if h is not None)
        crossed = set()
        for i, (left, right) in enumerate(spans):
            for j in range(i + 1, len(spans)):
                if spans[j][0] >= right:
                    break
                if left < spans[j][0] and right < spans[j][1]:
                    crossed |= {i, j}
        crossing, total = crossing + len(crossed), total + len(spans)
    return crossing / max(total, 1)


def summarise(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """What `arcvae check` reports."""
    problems = [str(fault) for fault in map(tree_fault, sentences) if fault]
    trees = sum(None not in sentence.heads for sentence in sentences)
    annotated = sum(sentence.has_heads for sentence in sentences)
    return {
        "sentences": len(sentences),
        "words": sum(map(len, sentences)),
        "longest_sentence": max(map(len, sentences)),
        "trees": trees,
        "partial_trees": annotated - trees,
        "tagged_words": sum(tag is not None for sentence in sentences for tag in sentence.tags),
        "crossing_arcs_percent": round(100 * crossing_share(sentences), 2),
        "fit_for": "unlabelled text" if problems or not annotated else "training",
        "problems": problems,
    }
