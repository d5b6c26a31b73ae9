"""A temperature for the arc scores (Guo et al. 2017), found on development data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.parsing.confidence import confidence_and_truth
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser

MIN_WORDS, MAX_SENTENCES = 100, 500  # fewer tell too little, and more add only time
TEMPERATURES = (0.2, 8.0)
TAIL = 3.0  # in nats; chosen on the development data of English, Spanish and Swedish


def calibrate(parser: Parser, dev: Sequence[Sentence]) -> None:
    """Sentences whose tags the parser predicts get a temperature of their own."""
    sample, found = evenly_spaced(dev, MAX_SENTENCES), {}
    if sum(len(sentence) - sentence.heads.count(None) for sentence in sample) >= MIN_WORDS:
        found["given"] = _best_temperature(sample, parser.parse(sample))
        if parser.settings.tags and parser.settings.tagger:
            found["predicted"] = _best_temperature(sample, parser.parse(sample, retag=True))
    parser.model.temperatures = parser.record["temperatures"] = found
    parser.model.tail = parser.record["tail"] = TAIL if found else None


def _best_temperature(gold: Sequence[Sentence], parses: Sequence[Parse]) -> float:
    """The one under which an arc's marginal best predicts whether it is right."""
    from scipy.optimize import minimize_scalar  # slow to import

    def log_loss(log_temperature: float) -> float:
        decoding = replace(parses[0].encoding.decoding, temperatures={"given": np.exp(log_temperature)}, tail=TAIL)
        trial = [replace(parse, encoding=replace(parse.encoding, decoding=decoding)) for parse in parses]
        confidence, is_right = confidence_and_truth(gold, trial)
        return -np.log(np.where(is_right, confidence, 1 - confidence).clip(1e-4, 1 - 1e-4)).mean()

    best = minimize_scalar(log_loss, bounds=np.log(TEMPERATURES), options={"xatol": 0.02})
    return round(float(np.exp(best.x)), 2)
