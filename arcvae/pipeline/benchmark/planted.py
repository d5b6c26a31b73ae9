"""How well `arcvae.doubts` finds errors, measured by planting some in trees that are taken to be right."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.treebanks import Treebank
from arcvae.experiments.records import Record
from arcvae.pipeline.annotation.doubts import doubts
from arcvae.pipeline.benchmark.case import few_trees
from arcvae.runtime.devices import choose_device
from arcvae.training.record import describe_machine

SPOILT_SHARE = 0.4  # of the trees; each gets one error


def run_doubts(bank: Treebank, count: int, seed: int, settings: dict[str, Any], device: str) -> Record:
    trees, planted = with_errors(few_trees(bank, count, seed)[0], Random(seed))
    numbers = {id(tree): number for number, tree in enumerate(trees)}
    found = doubts(trees, settings=settings, seed=seed, device=device)
    return {
        "machine": describe_machine(choose_device(device), "auto"),
        "words": sum(map(len, trees)),
        "planted": len(planted),
        "ranks": [rank for rank, doubt in enumerate(found, 1) if (numbers[id(doubt.tree)], doubt.word) in planted],
    }


def with_errors(trees: Sequence[Sentence], random: Random) -> tuple[list[Sentence], set[tuple[int, int]]]:
    """Copies with slips that an annotator could make, and the places of those as (tree, word)."""
    relations = defaultdict(list)  # by tag, as often as they occur
    for tree in trees:
        for tag, head, label in zip(tree.tags, tree.heads, tree.labels, strict=True):
            if head:
                relations[tag].append(label)

    copies = [Sentence(tree.words, tree.tags, list(tree.heads), list(tree.labels)) for tree in trees]
    planted = set()
    for number in random.sample(range(len(copies)), round(SPOILT_SHARE * len(copies))):
        tree = copies[number]
        word = random.randint(1, len(tree))
        if not tree.heads[word - 1]:
            continue
        if random.random() < 0.5:
            column: list[Any] = tree.heads
            wrong: list[Any] = _nearby_heads(tree, word)
        else:
            column = tree.labels
            wrong = [label for label in relations[tree.tags[word - 1]] if label != tree.labels[word - 1]]
        if wrong:
            column[word - 1] = random.choice(wrong)
            planted.add((number, word))
    return copies, planted


def _nearby_heads(tree: Sentence, word: int) -> list[int]:
    """The head of its head, and its sisters that have dependents. With any of these it is still a tree."""
    head = tree.heads[word - 1]
    assert head
    sisters = [other for other, own in enumerate(tree.heads, 1) if own == head and other in tree.heads]
    return [other for other in [tree.heads[head - 1], *sisters] if other and other != word]
