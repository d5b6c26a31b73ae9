"""Likely errors in a treebank: places where a parser that has not seen the sentence is sure of another analysis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch

from arcvae.data.sentence import Sentence
from arcvae.methods.identity import digest
from arcvae.parsing.parse import Parse
from arcvae.pipeline.folds import FOLDS
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.trials import each_fold, trial_on
from arcvae.runtime.errors import say

TEMPERATURE = 2  # a parser that has learnt from few trees is too sure of itself


@dataclass(frozen=True)
class Doubt:
    """`head` and `relation` are what the parser prefers for a word, counted from 1, of the annotated `tree`."""

    tree: Sentence
    word: int
    head: int
    relation: str
    strength: float  # from 0 to 1. It ranks the doubts, and is no probability

    @property
    def annotated(self) -> str:
        return self._describe(self.tree.labels[self.word - 1], self.tree.heads[self.word - 1])

    @property
    def suggested(self) -> str:
        return self._describe(self.relation, self.head)

    @property
    def place(self) -> str:
        """The word's file and line, as an error message gives them."""
        return str(self.tree.error("", self.word)).removesuffix(": ")

    def __str__(self) -> str:
        return f"{self.place}: {self._name(self.word)} is {self.annotated}; the parser prefers {self.suggested}"

    def _describe(self, relation: str | None, head: int | None) -> str:
        return f"{relation or 'a dependent'} of {self._name(head)}" if head else "the root"

    def _name(self, word: int) -> str:
        return f"{self.tree.words[word - 1]!r} ({word})"


def doubts(
    trees: Iterable[Any],
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    device: str = "auto",
    progress: bool = True,
) -> list[Doubt]:
    """Every head or relation that a parser disagrees with, the likeliest error first.

    The trees are dealt into five parts, and each part is judged by a parser that has learnt from the other four.
    """
    chosen = {"tagger": False} | dict(settings or {})  # the trees bring their own tags
    parts = []
    for number, (others, fold) in enumerate(each_fold(trees, "looking for errors"), 1):
        if progress:
            say(f"training parser {number} of {FOLDS}")
        parts.append((trial_on(others, chosen, seed, device), fold))
    held_out = HeldOut(parts)
    return ranked_doubts(held_out.trees, held_out.parses())


def ranked_doubts(trees: Sequence[Sentence], parses: Sequence[Parse]) -> list[Doubt]:
    """Every head or relation that the parses disagree with, the likeliest error first."""
    found = [doubt for tree, parse in zip(trees, parses, strict=True) for doubt in _disagreements(tree, parse)]
    return sorted(found, key=lambda doubt: -doubt.strength)


def for_record(found: Sequence[Doubt]) -> list[list[Any]]:
    """A record holds no text, so each tree is named by a hash."""
    return [[_hash(doubt.tree), doubt.word, doubt.head, doubt.relation, round(doubt.strength, 3)] for doubt in found]


def recorded_doubts(record: Mapping[str, Any], trees: Sequence[Sentence]) -> list[Doubt]:
    """Those that training found, in such of these trees as have not been changed since."""
    by_hash = {_hash(tree): tree for tree in trees}
    return [Doubt(by_hash[name], *rest) for name, *rest in record.get("doubts", ()) if name in by_hash]


def _hash(tree: Sentence) -> str:
    return digest([tree.words, tree.heads, tree.labels])


def _disagreements(tree: Sentence, parse: Parse) -> Iterator[Doubt]:
    # Where the parser disagrees with much of a sentence, it has probably misread the sentence.
    agreement = fmean(head in (None, own) for head, own in zip(tree.heads, parse.heads, strict=True))
    arcs = zip(tree.heads, tree.labels, parse.heads, parse.labels, strict=True)
    for word, (head, relation, own_head, own_relation) in enumerate(arcs, 1):
        assert own_head is not None and own_relation
        if head is None or (head == own_head and relation in (None, own_relation)):
            continue
        lead = _chance(parse, word, own_head, own_relation) - _chance(parse, word, head, relation)
        if lead > 0:
            yield Doubt(tree, word, own_head, own_relation, lead * agreement)


def _chance(parse: Parse, word: int, head: int, relation: str | None) -> float:
    """q(head) × p(relation | head). Unlike a marginal over projective trees, q lets an arc cross another."""
    encoding = parse.encoding
    q = _softened(encoding.scores[word])
    if relation is None:
        return q[head]
    relations = dict(zip(encoding.label_names, _softened(encoding.label_scores(word)[head]), strict=True))
    return q[head] * relations.get(relation, 0.0)


def _softened(scores: np.ndarray) -> list[float]:
    return (torch.from_numpy(scores).float() / TEMPERATURE).softmax(-1).tolist()
