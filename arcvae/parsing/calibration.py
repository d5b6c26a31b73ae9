"""A temperature for the arc scores (Guo et al. 2017), found on development data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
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

    by_length = defaultdict(list)  # sentences of one length need no padding
    for tree, parse in zip(gold, parses, strict=True):
        by_length[len(parse)].append((parse.encoding.decoding_scores, [0, *parse.heads], tree.heads))
    groups = [[np.array(part, float) for part in zip(*group, strict=True)] for group in by_length.values()]
    truth = np.concatenate([true_heads.ravel() for _, _, true_heads in groups])
    is_right = (np.concatenate([heads[:, 1:].ravel() for _, heads, _ in groups]) == truth)[~np.isnan(truth)]

    def log_loss(log_temperature: float) -> float:
        decoding = replace(parses[0].encoding.decoding, temperatures={"given": np.exp(log_temperature)}, tail=TAIL)
        found = []
        for scores, heads, _ in groups:
            lengths = torch.full([len(heads)], heads.shape[1] - 1)
            marginals = decoding.trees(decoding.calibrated(torch.from_numpy(scores), "given"), lengths).marginals
            found.append(marginals.gather(-1, torch.from_numpy(heads).long()[..., None])[:, 1:].flatten())
        confidence = torch.cat(found).numpy()[~np.isnan(truth)]
        return -np.log(np.where(is_right, confidence, 1 - confidence).clip(1e-4, 1 - 1e-4)).mean()

    best = minimize_scalar(log_loss, bounds=np.log(TEMPERATURES), options={"xatol": 0.02})
    return round(float(np.exp(best.x)), 2)
