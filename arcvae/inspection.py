"""What the widgets ask of a parser beyond its trees, as plain arrays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from arcvae.data.batches import Batch, Corpus
from arcvae.data.sentence import Sentence
from arcvae.methods import VAE
from arcvae.model.decoder import gaussian_kl
from arcvae.parse import Parse
from arcvae.parser import CPU_BATCH_SIZE, Parser

RARE_WORD = "(a rare word)"


@torch.no_grad()
def independent_heads(parse: Parse) -> np.ndarray:
    """q, as [words, words + 1]: each word's softmax over its heads, which knows nothing of trees."""
    return parse._constrained(parse._encoded.encoder_scores).softmax(-1)[1:].numpy()


@torch.no_grad()
def word_evidence(parse: Parse) -> np.ndarray | None:
    """r, as [words, words + 1]: the log-probability that each head gives each word. None without such a decoder."""
    evidence = parse._parser._method.evidence(*parse._encoded[:2])
    return None if evidence is None else evidence[0, 1:].cpu().numpy()


@torch.no_grad()
def heads_after_evidence(parse: Parse) -> np.ndarray | None:
    """Tree marginals of s + r, where r[m, h] is how well head h generates word m. None without such a decoder."""
    batch, states, scores, *_ = parse._encoded
    evidence = parse._parser._method.evidence(batch, states)
    return None if evidence is None else parse._marginals_of(scores + evidence)


@torch.no_grad()
def likely_relations(parse: Parse, heads: np.ndarray) -> dict[tuple[int, int], tuple[str, float]]:
    """The best relation of each (word, head), and its probability. `heads` is [words, candidates]."""
    states, scorer = parse._encoded.states, parse._parser._method.network.labels
    padded = torch.from_numpy(np.pad(heads.T, ((0, 0), (1, 0)))).to(states.device)
    chances, labels = scorer.allowed_scores(states.expand(len(padded), -1, -1), padded).softmax(-1).max(-1)
    names, columns = parse._parser._vocabulary.labels, (x[:, 1:].T.tolist() for x in (padded, labels, chances))
    return {
        (word, head): (names[label], chance)
        for word, rows in enumerate(zip(*columns, strict=True), 1)
        for head, label, chance in zip(*rows, strict=True)
    }


class Latents(NamedTuple):
    """Each is [words, size], for the words of all sentences in order."""

    vectors: np.ndarray  # the means of z or, if the method has no z for each word, the encoder's states
    kl: np.ndarray | None  # of each dimension from its prior, if z is random


@torch.no_grad()
def word_latents(parser: Parser, parses: Sequence[Parse]) -> Latents:
    method, vectors, divergences = parser._method, {}, {}
    for indices, batch in _batches(parser, parses):
        context = method.latent_context(batch, method.network(batch)[0])
        means, kl = method.latent_means(context), None
        if isinstance(method, VAE) and method.posterior:
            means, log_variance = method.posterior(context)
            kl = gaussian_kl(means, log_variance)
        for row, index in enumerate(indices):
            words = slice(1, len(parses[index]) + 1)
            vectors[index] = (context if means is None else means)[row, words].cpu().numpy()
            if kl is not None:
                divergences[index] = kl[row, words].cpu().numpy()
    order = range(len(parses))
    kls = np.concatenate([divergences[index] for index in order]) if divergences else None
    return Latents(np.concatenate([vectors[index] for index in order]), kls)


def generates_dependents(parser: Parser) -> bool:
    return isinstance(parser._method, VAE)


@torch.no_grad()
def generated_dependents(parser: Parser, z: np.ndarray, count: int) -> list[tuple[str, float]]:
    """The words that the VAE's decoder finds likeliest under a head with this z, and their probabilities."""
    assert isinstance(parser._method, VAE)
    log_p = parser._method.decoder.log_probabilities(torch.from_numpy(z).float().to(parser._device))
    names, top = [RARE_WORD, "(the root)", *parser._vocabulary.targets], log_p.exp().topk(min(count, len(log_p)))
    return [(names[row], chance) for row, chance in zip(top.indices.tolist(), top.values.tolist(), strict=True)]


def _batches(parser: Parser, sentences: Sequence[Sentence]) -> Iterator[tuple[list[int], Batch]]:
    corpus = Corpus(sentences, parser._indexer)
    for indices in corpus.group(CPU_BATCH_SIZE):
        yield indices.tolist(), corpus.batch(indices, parser._device)
