"""A parse's probabilities: calibrating them on development data, and checking their truth."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.changes import Calibration, calibration
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser

MIN_WORDS = 100  # fewer tell too little
MAX_SENTENCES = 500  # more add only time
TEMPERATURES = (0.2, 8.0)
TAIL = 3.0  # in nats; chosen on the development data of English, Spanish and Swedish


def reliability(gold: Sequence[Sentence], parses: Sequence[Parse]) -> Calibration:
    """How often the arcs of each confidence are right, among those that have a gold head."""
    confidence = np.concatenate([parse.confidence for parse in parses])
    has_gold, is_right = _judged(gold, parses)
    return calibration(confidence[has_gold], is_right)


def _judged(gold: Sequence[Sentence], parses: Sequence[Parse]) -> tuple[np.ndarray, np.ndarray]:
    """Which words have a gold head, and which of those the parses have right."""
    truth = np.array([head for sentence in gold for head in sentence.heads], float)
    guesses = np.array([head for parse in parses for head in parse.heads])
    has_gold = ~np.isnan(truth)
    return has_gold, (truth == guesses)[has_gold]


def as_input(parser: Parser, gold: Sequence[Sentence]) -> list[Sentence]:
    """Gold trees as a parser may see them when it is scored. Even tags and features would steer its rules."""
    return [tree.unlabelled(keep_tags=parser.settings.tags) for tree in gold]


def calibrate(parser: Parser, dev: Sequence[Sentence]) -> None:
    sample = evenly_spaced(dev, MAX_SENTENCES)
    calibrate_on(parser, sample, partial(parser.parse, as_input(parser, sample)))


def calibrate_on(parser: Parser, gold: Sequence[Sentence], parse_gold: Callable[..., list[Parse]]) -> None:
    """Find a temperature for the arc scores (Guo et al. 2017), and another for sentences with predicted tags."""
    found = {}
    if sum(len(sentence) - sentence.heads.count(None) for sentence in gold) >= MIN_WORDS:
        found["given"] = _best_temperature(gold, parse_gold(retag=False))
        if parser.settings.tags and parser.settings.tagger:
            found["predicted"] = _best_temperature(gold, parse_gold(retag=True))
    parser.temperatures = found
    parser.tail = TAIL if found else None
    parser.record.update(temperatures=found, tail=parser.tail)


def _best_temperature(gold: Sequence[Sentence], parses: Sequence[Parse]) -> float:
    """The one under which an arc's marginal best predicts whether it is right."""
    from scipy.optimize import minimize_scalar  # slow to import

    by_length = defaultdict(list)  # sentences of one length need no padding
    for index, parse in enumerate(parses):
        by_length[len(parse)].append(index)
    batches = []
    for indices in by_length.values():
        scores = np.stack([parses[index].encoding.decoding_scores for index in indices])
        heads = [[0, *parses[index].heads] for index in indices]
        batches.append((torch.from_numpy(scores).double(), torch.tensor(heads)))
    order = [index for indices in by_length.values() for index in indices]
    has_gold, is_right = _judged([gold[index] for index in order], [parses[index] for index in order])

    def log_loss(log_temperature: float) -> float:
        decoding = replace(parses[0].encoding.decoding, temperatures={"given": np.exp(log_temperature)}, tail=TAIL)
        found = []
        for scores, heads in batches:
            lengths = torch.full([len(heads)], heads.shape[1] - 1)
            marginals = decoding.trees(decoding.calibrated(scores, "given"), lengths).marginals
            found.append(marginals.gather(-1, heads[..., None])[:, 1:].flatten())
        confidence = torch.cat(found).numpy()[has_gold]
        return -np.log(np.where(is_right, confidence, 1 - confidence).clip(1e-4, 1 - 1e-4)).mean()

    best = minimize_scalar(log_loss, bounds=np.log(TEMPERATURES), options={"xatol": 0.02})
    return round(float(np.exp(best.x)), 2)
