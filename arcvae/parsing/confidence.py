"""What a parse's probabilities are for: files, and a check of their truth."""

from collections.abc import Sequence

import numpy as np

from arcvae.data.conllu import with_notes
from arcvae.data.sentence import Sentence
from arcvae.evaluation.changes import Calibration, calibration
from arcvae.parsing.parse import Parse

DOUBTFUL = 0.8  # words whose arc has less confidence are marked for ConlluEditor


def with_confidence(parse: Parse) -> Sentence:
    arcs = [f"{chance:.3f}" for chance in parse.confidence]
    doubtful = " ".join(str(word) for word, chance in enumerate(arcs, 1) if float(chance) < DOUBTFUL)
    comments = {
        "tree_probability": f"{parse.probability:.3g}",
        "highlight tokens": doubtful,
        "highlight deprels": doubtful,
    }
    return with_notes(parse, comments, "Confidence", arcs)


def confidence_and_truth(gold: Sequence[Sentence], parses: Sequence[Parse]) -> tuple[np.ndarray, np.ndarray]:
    """Of each arc that has a gold head: its confidence, and whether it is right."""
    arcs = np.concatenate([parse.confidence for parse in parses])
    truth, guesses = (np.array([head for s in part for head in s.heads], float) for part in (gold, parses))
    return arcs[~np.isnan(truth)], (truth == guesses)[~np.isnan(truth)]


def reliability(gold: Sequence[Sentence], parses: Sequence[Parse]) -> Calibration:
    """How often the arcs of each confidence are right."""
    return calibration(*confidence_and_truth(gold, parses))
