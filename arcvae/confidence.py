"""How far a parse can be believed: calibration, probabilities for files, and what to annotate next."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arcvae import trees
from arcvae.data.batches import MISSING, Corpus
from arcvae.data.conllu import with_notes
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.changes import Calibration, calibration
from arcvae.parse import Parse
from arcvae.trees.chart import FORBIDDEN, tempered

if TYPE_CHECKING:
    from arcvae.parser import Parser

BATCH_SIZE = 1000
MIN_WORDS, MAX_SENTENCES = 100, 500  # of development data: fewer tell too little, and more add only time
TEMPERATURES = (0.2, 8.0)
TAIL = 3.0  # in nats; chosen on the development data of English, Spanish and Swedish
SENTENCE_COST = 5  # taking up a sentence costs an annotator about as much as this many words; a guess


class Belief(NamedTuple):
    arcs: np.ndarray  # the marginal of each word's arc
    tree: float


class _Scored(NamedTuple):
    """A batch of parses, before calibration."""

    indices: list[int]
    scores: Tensor
    lengths: Tensor
    heads: Tensor


def calibrated(scores: Tensor, temperature: float | Tensor, tail: float | None) -> Tensor:
    """Divide by the temperature, and shrink each head's gap g from the word's best to tail · log(1 + g / tail).

    Heads far behind are right more often than a softmax allows. A temperature high enough for them would leave
    the parser too unsure of close calls. Earlier models have no tail.
    """
    scores = tempered(scores, temperature)
    if tail is None:
        return scores
    is_self = torch.eye(scores.shape[-1], dtype=torch.bool, device=scores.device)
    gaps = (scores.masked_fill(is_self, FORBIDDEN).amax(-1, keepdim=True) - scores).clamp(min=0)
    return torch.where(scores > FORBIDDEN / 2, scores + gaps - tail * (gaps / tail).log1p(), scores)


def _scored(parser: "Parser", parses: Sequence[Parse]) -> Iterator[_Scored]:
    corpus = Corpus(parses, parser._indexer, with_trees=True)
    for indices in corpus.group(BATCH_SIZE):
        batch = corpus.batch(indices, parser._device)
        yield _Scored(indices.tolist(), parser._encode(batch)[1].cpu().double(), batch.lengths.cpu(), batch.heads.cpu())


def _at_heads(table: Tensor, heads: Tensor) -> Tensor:
    return table.gather(-1, heads.clamp(min=0)[..., None])[..., 0].masked_fill(heads == MISSING, 0)


def beliefs(parser: "Parser", parses: Sequence[Parse]) -> list[Belief]:
    """Each parse's `confidence` and `probability`, in batches."""
    found = {i: Belief(np.array(p.confidence), p.probability) for i, p in enumerate(parses) if p.pinned or p.forbidden}
    for indices, scores, lengths, heads in _scored(parser, parses):
        temperatures = torch.tensor([parser._temperature(parses[i]) for i in indices])
        scores = calibrated(scores, temperatures[:, None, None], parser._method.tail)
        log_z, marginals = trees.sums.partition_and_marginals(scores, lengths, **parser._kind_of_tree)
        whole = (_at_heads(scores, heads).sum(1) - log_z).exp().clamp(max=1)
        for index, arcs, tree in zip(indices, _at_heads(marginals, heads).numpy(), whole.tolist(), strict=True):
            found.setdefault(index, Belief(arcs[1 : len(parses[index]) + 1], tree))
    return [found[index] for index in range(len(parses))]


def reliability(parser: "Parser", gold: Sequence[Sentence], parses: Sequence[Parse]) -> Calibration:
    """How often the arcs of each confidence are right."""
    arcs = np.concatenate([belief.arcs for belief in beliefs(parser, parses)])
    truth, guesses = (np.array([head for s in part for head in s.heads], float) for part in (gold, parses))
    return calibration(arcs[~np.isnan(truth)], (truth == guesses)[~np.isnan(truth)])


def calibrate(parser: "Parser", dev: Sequence[Sentence]) -> None:
    """Give it a temperature for the arc scores (Guo et al. 2017), and another for sentences whose tags it predicts."""
    sample, found = evenly_spaced(dev, MAX_SENTENCES), {}
    if sum(len(sentence) - sentence.heads.count(None) for sentence in sample) >= MIN_WORDS:
        found["given"] = _best_temperature(parser, sample, parser.parse(sample))
        if parser.settings.tags and parser.settings.tagger:
            found["predicted"] = _best_temperature(parser, sample, parser.parse(sample, retag=True))
    parser._method.temperatures = parser.record["temperatures"] = found
    parser._method.tail = parser.record["tail"] = TAIL if found else None


def _best_temperature(parser: "Parser", gold: Sequence[Sentence], parses: Sequence[Parse]) -> float:
    """The one under which an arc's marginal best predicts whether it is right."""
    from scipy.optimize import minimize_scalar  # slow to import

    batches = list(_scored(parser, parses))
    pairs = [pair for b in batches for i in b.indices for pair in zip(gold[i].heads, parses[i].heads, strict=True)]
    is_scored = np.array([truth is not None for truth, _ in pairs])
    is_right = np.array([truth == guess for truth, guess in pairs])

    def log_loss(log_temperature: float) -> float:
        arcs = []
        for _, scores, lengths, heads in batches:
            scores = calibrated(scores, np.exp(log_temperature), TAIL)
            marginals = trees.marginals(scores, lengths, **parser._kind_of_tree)
            arcs.append(_at_heads(marginals, heads)[heads != MISSING].numpy())
        confidence = np.concatenate(arcs).clip(1e-4, 1 - 1e-4)
        return -np.log(np.where(is_right, confidence, 1 - confidence))[is_scored].mean()

    best = minimize_scalar(log_loss, bounds=np.log(TEMPERATURES), options={"xatol": 0.02})
    return round(float(np.exp(best.x)), 2)


def with_confidence(parser: "Parser", parses: Sequence[Parse]) -> list[Sentence]:
    return [
        with_notes(parse, "tree_probability", f"{belief.tree:.3g}", "Confidence", [f"{p:.3f}" for p in belief.arcs])
        for parse, belief in zip(parses, beliefs(parser, parses), strict=True)
    ]


def least_confident(parser: "Parser", chunks: Iterable[Sequence[Parse]], count: int) -> list[Parse]:
    """Those with the most wrong heads to expect for the work of annotating them, each wording once."""
    kept: dict[tuple[str, ...], tuple[float, Parse]] = {}
    for parses in chunks:
        for parse, belief in zip(parses, beliefs(parser, parses), strict=True):
            work = len(parse) - len(parse.pinned) + SENTENCE_COST
            kept.setdefault(tuple(parse.words), (float((1 - belief.arcs).sum()) / work, parse))
        kept = dict(heapq.nlargest(count, kept.items(), key=lambda item: item[1][0]))
    return [parse for _, parse in kept.values()]
