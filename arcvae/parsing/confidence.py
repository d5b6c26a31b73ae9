"""What a parse's probabilities are for: files, a check of their truth, and choosing what to annotate next."""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from arcvae.data.conllu import with_notes
from arcvae.data.sentence import Sentence
from arcvae.evaluation.changes import Calibration, calibration
from arcvae.parsing.parse import Parse

SENTENCE_COST = 5  # taking up a sentence costs an annotator about as much as this many words; a guess


def with_confidence(parse: Parse) -> Sentence:
    arcs = [f"{chance:.3f}" for chance in parse.confidence]
    return with_notes(parse, "tree_probability", f"{parse.probability:.3g}", "Confidence", arcs)


def confidence_and_truth(gold: Sequence[Sentence], parses: Sequence[Parse]) -> tuple[np.ndarray, np.ndarray]:
    """Of each arc that has a gold head: its confidence, and whether it is right."""
    arcs = np.concatenate([parse.confidence for parse in parses])
    truth, guesses = (np.array([head for s in part for head in s.heads], float) for part in (gold, parses))
    return arcs[~np.isnan(truth)], (truth == guesses)[~np.isnan(truth)]


def reliability(gold: Sequence[Sentence], parses: Sequence[Parse]) -> Calibration:
    """How often the arcs of each confidence are right."""
    return calibration(*confidence_and_truth(gold, parses))


def least_confident(chunks: Iterable[Sequence[Parse]], count: int) -> list[Parse]:
    """Those with the most wrong heads to expect for the work of annotating them, each wording once."""
    kept: dict[tuple[str, ...], tuple[float, Parse]] = {}
    for parses in chunks:
        for parse in parses:
            work = len(parse) - len(parse.pinned) + SENTENCE_COST
            kept.setdefault(tuple(parse.words), ((len(parse) - sum(parse.confidence)) / work, parse))
        kept = dict(heapq.nlargest(count, kept.items(), key=lambda item: item[1][0]))
    return [parse for _, parse in kept.values()]
