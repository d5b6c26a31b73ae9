"""A round of annotation, simulated: the treebank's own trees stand for the annotator's corrections."""

import random
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out, labelled_split
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.parser import Parser
from arcvae.training.train import train

# One short supervised epoch, so that no choice of epoch adds noise.
SETTINGS = {"characters": True, "epochs": 1, "epoch_steps": 350, "batch_size": 400, "averaging": 0.99}
SAVING = 0.2


def simulate(
    bank: Treebank, seed: int, trees: int, words: int, settings: Mapping[str, Any], device: str
) -> dict[str, Any]:
    """LAS on bare test words: at first, and with `words` more words annotated, or a fifth fewer."""
    first, _ = labelled_split(bank.train, Fraction(trees, len(bank.train)), seed - 1)
    given, (first, dev) = {tuple(tree.words) for tree in first}, hold_out(first)
    pool = {wording: tree for tree in bank.train if (wording := tuple(tree.words)) not in given}

    def trained(more: Iterable[Sentence]) -> Parser:
        options: dict[str, Any] = {"seed": seed, "device": device, "progress": False, "words_only": True}
        return train([*first, *more], dev=dev, settings=SETTINGS | dict(settings), **options)

    def score(parser: Parser) -> float:
        return evaluate(bank.test, parser.parse(bank.test, retag=True)).las

    parser, fewer = trained([]), round((1 - SAVING) * words)
    picks = [pool[tuple(parse.words)] for parse in parser.least_confident(list(pool), words)]
    shuffled = random.Random(seed).sample(list(pool.values()), len(pool))
    arms = {
        "picks, fewer": _within(picks, fewer),
        "random, fewer": _within(shuffled, fewer),
        "random": _within(shuffled, words),
    }
    return {
        "las": {"before": score(parser)} | {name: score(trained(more)) for name, more in arms.items()},
        "lengths": {name: list(map(len, more)) for name, more in arms.items()},
    }


def _within(trees: Sequence[Sentence], words: int) -> list[Sentence]:
    """The first of them, as long as that many words last."""
    taken = []
    for tree in trees:
        if (words := words - len(tree)) < 0:
            break
        taken.append(tree)
    return taken
