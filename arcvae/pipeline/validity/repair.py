"""Mend a tree that breaks the model's rules, one word at a time, by the changes that the model minds least."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from heapq import merge
from typing import NamedTuple

import numpy as np

from arcvae.core.trees import FORBIDDEN
from arcvae.data.sentence import universal
from arcvae.parsing.encoding import Encoding
from arcvae.pipeline.validity.rules import Fault, Tree, tag_rule

LABELS_TRIED = 3  # under each other head; under its own head, a word tries them all
MAX_TAG_LOSS = 6.0  # in nats: a full stop does not become a noun so that its arc may cross another
LAST_RESORTS = ("dep", "punct", "root")  # a few trees may lack every label that would be valid
LAST_RESORT_SCORE = -50.0
MAX_PASSES = 30  # over the faults; few trees need more than three


class Change(NamedTuple):
    loss: float  # in log-probability, of the tag, the head and the label together
    word: int
    tag: str | None
    head: int
    label: str


@dataclass
class Repair:
    tree: Tree
    encoding: Encoding
    arc_scores: np.ndarray  # [dependent, head], with FORBIDDEN where a word may not go
    projective: bool
    kept_labels: Mapping[int, str]
    made: set[tuple] = field(default_factory=set)  # no change is made twice, so the search does not go in circles

    def run(self, faults: list[Fault]) -> None:
        """Change the tree until it is valid. Faults that follow from what the user gave stay.

        A long sentence has hundreds of faults, so the whole tree is checked only once in each pass over them.
        """
        for _ in range(MAX_PASSES):
            mended = [fault for fault in faults if self._mend(fault)]
            # Trading one fault for another may open a way.
            if not mended and not any(self._mend(fault, may_trade=True) for fault in faults):
                return
            faults = self.tree.faults()

    def _mend(self, fault: Fault, may_trade: bool = False) -> bool:
        """Make the cheapest change that removes the fault and leaves fewer around it. Return whether it is gone."""
        tree = self.tree
        if fault not in tree.faults(fault.words):
            return True
        for change in merge(*map(self._changes, fault.words)):
            word = change.word
            if change[1:] in self.made or not self._keeps_a_tree(word, change.head):
                continue
            before = (word, tree.tags[word], tree.heads[word], tree.labels[word])
            tree.change(word, change.tag, change.head, change.label)
            remains = any(other.is_like(fault) for other in tree.faults(fault.words))
            tree.change(*before)
            if remains:
                continue
            around = {*fault.words, *tree.touched_by(word, change.head)}
            count = len(tree.faults(around))
            tree.change(word, change.tag, change.head, change.label)
            left = len(tree.faults(around))
            if left < count or (may_trade and left == count):
                self.made.add(change[1:])
                return True
            tree.change(*before)
        return False

    def _changes(self, word: int) -> Iterator[Change]:
        """Cheapest first. Each label comes with the likeliest tag that suits it."""
        tree = self.tree
        head = tree.heads[word]
        labels, label_scores = self._labels(word)
        tags, tag_scores = self._tags(word)
        now = self.arc_scores[word, head] + tag_scores[tags.index(tree.tags[word])]
        now += max(label_scores[head, labels.index(tree.labels[word])], LAST_RESORT_SCORE)

        # A fixed expression must suit its label as a whole, whatever the tag of its first word.
        is_expression = word in tree.external_tags or "fixed" in tree.relations_below(word)
        pairs = tag_scores + _suitability(labels, tags, frozenset() if is_expression else frozenset(tree.rules))
        best_tags = pairs.argmax(1)
        scores = self.arc_scores[word, :, None] + label_scores + pairs.max(1)

        is_tried = scores >= np.sort(scores)[:, -LABELS_TRIED:][:, :1]
        is_tried[head] = True
        heads, columns = np.nonzero(is_tried & (scores > FORBIDDEN / 2))
        losses = now - scores[heads, columns]
        for index in losses.argsort(kind="stable"):
            column = columns[index]
            change = Change(losses[index], word, tags[best_tags[column]], int(heads[index]), labels[column])
            if change[2:] != (tree.tags[word], head, tree.labels[word]):
                yield change

    def _labels(self, word: int) -> tuple[tuple[str, ...], np.ndarray]:
        """The labels that a word may take, and their scores as [head, label]."""
        size = len(self.arc_scores)
        if word in self.kept_labels:
            return (self.kept_labels[word],), np.zeros((size, 1))
        last_resorts = np.full((size, len(LAST_RESORTS)), LAST_RESORT_SCORE)
        last_resorts[1:, LAST_RESORTS.index("root")] = FORBIDDEN
        last_resorts[0, : LAST_RESORTS.index("root")] = FORBIDDEN
        return (*self.encoding.label_names, *LAST_RESORTS), np.hstack([self.encoding.label_scores(word), last_resorts])

    def _tags(self, word: int) -> tuple[tuple[str | None, ...], np.ndarray]:
        """The tags that a word may take, and their scores."""
        encoding = self.encoding
        if encoding.given_tags[word - 1] or encoding.tag_scores is None:
            return (self.tree.tags[word],), np.zeros(1)
        scores = encoding.tag_scores[word]
        return tuple(encoding.tag_names), np.where(scores >= scores.max() - MAX_TAG_LOSS, scores, FORBIDDEN)

    def _keeps_a_tree(self, word: int, head: int) -> bool:
        """With the same root, and of the parser's kind."""
        heads = self.tree.heads
        if head == heads[word]:
            return True
        if head == 0 or heads[word] == 0 or self.tree.is_below(head, word):
            return False
        if not self.projective:
            return True
        left, right = sorted((word, head))
        arcs = (sorted(arc) for arc in enumerate(heads) if arc[0] != word)
        return not any(start < left < end < right or left < start < right < end for start, end in arcs)


@lru_cache(maxsize=256)
def _suitability(labels: tuple[str, ...], tags: tuple[str | None, ...], rules: frozenset[str]) -> np.ndarray:
    """[label, tag]: 0 where the rules allow the pair, and FORBIDDEN elsewhere."""
    is_forbidden = [[tag_rule(universal(label), tag) in rules for tag in tags] for label in labels]
    return np.where(is_forbidden, FORBIDDEN, 0.0)
