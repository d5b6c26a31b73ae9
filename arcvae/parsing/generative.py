"""A VAE as a model of sentences: how likely it finds them, and what its heads generate. docs/methods.md explains."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from arcvae.data.batches import MISSING, Batch, Corpus
from arcvae.data.sentence import Sentence
from arcvae.data.vocabulary import UNKNOWN
from arcvae.methods import VAE
from arcvae.model.decoder import gaussian_kl
from arcvae.parsing.latents import target_names
from arcvae.parsing.model import Model
from arcvae.runtime.errors import ArcvaeError
from arcvae.trees.chart import FORBIDDEN

BATCH_SIZE = 600


class Likelihood(NamedTuple):
    """In nats per word, given the lengths. Both KL terms count in full, whatever their weights in training."""

    elbo: float  # reconstruction − kl_z − kl_y
    importance_weighted: float  # a tighter bound on log p(x), which sums over heads under the prior
    reconstruction: float  # no prediction: z has read the word
    kl_z: float
    kl_y: float
    unigram: float  # log p(x) by the words' frequencies alone
    unknown_share: float  # of the words, those that count as the one unknown word


@torch.no_grad()
def likelihood(model: Model, sentences: Sequence[Sentence], samples: int, seed: int) -> Likelihood:
    vae, generator, sums = _with_gaussian_z(model), _generator(samples, seed), dict.fromkeys(Likelihood._fields, 0.0)
    for batch in _batches(model, sentences):
        states, scores = vae.network(batch)
        log_q, log_prior = scores.log_softmax(-1), vae.log_head_prior(batch)
        log_prior = log_prior.masked_fill(~vae.network.may_be_head(batch), FORBIDDEN)
        q, has_z = log_q.exp() * batch.is_word[..., None], _has_z(vae, batch)
        mean, log_variance = vae.posterior(vae.latent_context(batch, states))
        log_weights, reconstruction = [], q.new_zeros(())
        for _ in range(samples):
            noise = torch.randn(mean.shape, generator=generator).to(mean) * has_z
            z = (mean + (log_variance / 2).exp() * noise) * has_z
            r = vae.log_p_word(batch, z)
            log_p_x = ((log_prior + r).logsumexp(-1) * batch.is_word).sum(1)
            log_p_z_over_q_z = ((noise.square() + log_variance - z.square()) * has_z).sum((1, 2)) / 2
            log_weights.append(log_p_x + log_p_z_over_q_z)
            reconstruction += (q * r).sum() / samples
        kl_z, kl_y = (gaussian_kl(mean, log_variance) * has_z).sum(), (q * (log_q - log_prior)).sum()
        bound = (torch.stack(log_weights).logsumexp(0) - math.log(samples)).sum()
        targets = batch.targets[batch.is_word]
        by_frequency = vae.decoder.unigram[targets].sum(), (targets == UNKNOWN).sum()
        found = reconstruction - kl_z - kl_y, bound, reconstruction, kl_z, kl_y, *by_frequency
        sums = {name: total + float(value) for (name, total), value in zip(sums.items(), found, strict=True)}
    return Likelihood(*(total / sum(map(len, sentences)) for total in sums.values()))


@torch.no_grad()
def sample_dependents(model: Model, sentence: Sentence, head: int, count: int, seed: int | None) -> list[str]:
    """Each word comes from a z of its own, drawn from the head's posterior."""
    vae, generator, batch = _with_gaussian_z(model), _generator(count, seed), model.batch([sentence])
    if not isinstance(head, int) or not 0 <= head <= len(sentence):
        raise ArcvaeError(f"the head must be from 0, the root, to {len(sentence)}, not {head!r}")
    mean, log_variance = (part[0, head] for part in vae.posterior(vae.latent_context(batch, vae.network(batch)[0])))
    z = mean + (log_variance / 2).exp() * torch.randn(count, len(mean), generator=generator).to(mean)
    chances = vae.decoder.log_probabilities(z * _has_z(vae, batch)[0, head]).exp().cpu()
    names = target_names(model)
    return [names[row] for row in torch.multinomial(chances, 1, generator=generator).flatten().tolist()]


@torch.no_grad()
def best_predictors(model: Model, trees: Sequence[Sentence]) -> dict[str, float]:
    """Of the words, in percent: is the head whose z best predicts a word its true head, or merely its neighbour?"""
    method, counts = model.method, Counter[str]()
    for batch in _batches(model, trees, with_trees=True):
        states, scores = method.network(batch)
        evidence: Any = method.evidence(batch, states)
        best = evidence.masked_fill(~method.network.may_be_head(batch), FORBIDDEN).argmax(-1)
        has_head = batch.heads != MISSING
        found = {
            "words": has_head,
            "true_head": best == batch.heads,
            "parsers_head": best == scores.argmax(-1),
            "neighbour": ((best - batch.positions).abs() == 1) & (best > 0),
            "true_head_is_neighbour": ((batch.heads - batch.positions).abs() == 1) & (batch.heads > 0),
            "chance": 1 / batch.lengths[:, None],
        }
        counts.update({name: (value * has_head).sum().item() for name, value in found.items()})
    words = counts.pop("words")
    return {name: 100 * count / words for name, count in counts.items()}


def has_gaussian_z(model: Model) -> bool:
    return isinstance(model.method, VAE) and bool(model.method.posterior)


def _with_gaussian_z(model: Model) -> Any:
    if not has_gaussian_z(model):
        raise ArcvaeError("this model has no Gaussian z for each word; train one with method vae or teacher-vae")
    return model.method


def _has_z(vae: VAE, batch: Batch) -> Tensor:
    return (batch.is_position if vae.settings.root_latent else batch.is_word)[..., None]


def _generator(draws: int, seed: int | None) -> torch.Generator:
    if not isinstance(draws, int) or draws < 1:
        raise ArcvaeError(f"the number of samples must be a whole number from 1 up, not {draws!r}")
    generator = torch.Generator()
    generator.seed() if seed is None else generator.manual_seed(seed)
    return generator


def _batches(model: Model, sentences: Sequence[Sentence], with_trees: bool = False) -> Iterator[Batch]:
    if not sentences:
        raise ArcvaeError("there are no sentences to measure")
    corpus = Corpus(sentences, model.indexer, with_trees)
    return (corpus.batch(indices, model.device) for indices in corpus.group(BATCH_SIZE))
