"""A VAE as a model of sentences: its latent space, how likely it finds them, and what its heads generate."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arcvae.core.batch import MISSING, UNKNOWN, Batch
from arcvae.core.decoder import gaussian_kl
from arcvae.core.trees import FORBIDDEN
from arcvae.methods import VAE, LearntPriorVAE, Method
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError

RARE_WORD = "(a rare word)"


class Latents(NamedTuple):
    """Each is [words, size], for the words of all sentences in order."""

    vectors: np.ndarray  # the means of z or, if the method has no z for each word, the encoder's states
    kl: np.ndarray | None  # of each dimension from its prior, if z is random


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
def word_latents(method: Method, parses: Sequence[Parse]) -> Latents:
    encodings = [parse.encoding for parse in parses]
    context = torch.cat([method.latent_context(own.batch, own.states)[:, 1:] for own in encodings], 1)
    means = method.latent_means(context)
    vectors = (context if means is None else means)[0].numpy(force=True)
    if not has_gaussian_z(method):
        return Latents(vectors, None)
    return Latents(vectors, gaussian_kl(*_as_vae(method).posterior(context))[0].numpy(force=True))


@torch.no_grad()
def likelihood(method: Method, batches: Iterable[Batch], samples: int, seed: int) -> Likelihood:
    vae = _as_vae(method)
    generator = _generator(samples, seed)
    sums = np.zeros(len(Likelihood._fields))
    words = 0
    for batch in batches:
        sums += [float(value) for value in _bounds(vae, batch, samples, generator)]
        words += batch.word_count
    if not words:
        raise ArcvaeError("there are no sentences to measure")
    return Likelihood(*(sums / words).tolist())


def _bounds(vae: Any, batch: Batch, samples: int, generator: torch.Generator) -> tuple[Tensor, ...]:
    """The fields of `Likelihood`, as sums over the batch."""
    states, scores = vae.network(batch)
    log_q = scores.log_softmax(-1)
    q = log_q.exp() * batch.is_word[..., None]
    mean, log_variance = vae.posterior(vae.latent_context(batch, states))
    has_z = batch.is_position[..., None]

    log_weights = []
    reconstruction = q.new_zeros(())
    kl_y = q.new_zeros(())
    for _ in range(samples):
        noise = torch.randn(mean.shape, generator=generator).to(mean)
        z = mean + (log_variance / 2).exp() * noise
        r = vae.log_p_word(batch, z)
        log_prior = torch.where(batch.may_be_head, vae.log_head_prior(batch, z), FORBIDDEN)
        log_p_x = ((log_prior + r).logsumexp(-1) * batch.is_word).sum(1)
        log_p_z_over_q_z = ((noise.square() + log_variance - z.square()) * has_z).sum((1, 2)) / 2
        log_weights.append(log_p_x + log_p_z_over_q_z)
        reconstruction += (q * r).sum() / samples
        kl_y += (q * (log_q - log_prior)).sum() / samples

    kl_z = (gaussian_kl(mean, log_variance) * has_z).sum()
    bound = (torch.stack(log_weights).logsumexp(0) - math.log(samples)).sum()
    unknown = (batch.targets[batch.is_word] == UNKNOWN).sum()
    return reconstruction - kl_z - kl_y, bound, reconstruction, kl_z, kl_y, vae.decoder.by_frequency(batch), unknown


@torch.no_grad()
def sample_dependents(parse: Parse, head: int, count: int, seed: int | None) -> list[str]:
    """Each word comes from a z of its own, drawn from the head's posterior."""
    encoding = parse.encoding
    vae = _as_vae(encoding.method)
    generator = _generator(count, seed)
    if not isinstance(head, int) or not 0 <= head <= len(parse):
        raise ArcvaeError(f"the head must be from 0, the root, to {len(parse)}, not {head!r}")
    mean, log_variance = vae.posterior(vae.latent_context(encoding.batch, encoding.states)[:, [head]])
    noise = torch.randn(count, mean.shape[-1], generator=generator).to(mean)
    chances = vae.log_p_dependents(mean + (log_variance / 2).exp() * noise)[0].exp().cpu()
    names = _target_names(vae)
    return [names[row] for row in torch.multinomial(chances, 1, generator=generator).flatten().tolist()]


@torch.no_grad()
def generated_dependents(vae: Any, z: np.ndarray, count: int, side: str = "") -> list[tuple[str, float]]:
    """The words that the decoder finds likeliest under a head with this z, and their probabilities.

    `side` is "left" or "right" for a decoder that tells them apart, or empty for either.
    """
    head = torch.from_numpy(z).to(vae.decoder.unigram)
    if side:
        log_p = vae.decoder.log_probabilities(vae.to_right(head) if side == "right" else head)
    else:
        log_p = vae.log_p_dependents(head)
    log_p[UNKNOWN] = -torch.inf  # it stands for thousands of words, of which none is likely
    chances, rows = log_p.exp().topk(min(count, len(log_p)))
    names = _target_names(vae)
    return [(names[row], chance) for row, chance in zip(rows.tolist(), chances.tolist(), strict=True)]


@torch.no_grad()
def best_predictors(method: Method, trees: Iterable[Batch]) -> dict[str, float]:
    """Of the words, in percent: is the head whose z best predicts a word its true head, or merely its neighbour?"""
    counts = Counter[str]()
    for batch in trees:
        states, scores = method.network(batch)
        best = torch.where(batch.may_be_head, _as_vae(method).evidence(batch, states), FORBIDDEN).argmax(-1)
        has_head = batch.heads != MISSING
        found = {
            "words": has_head,
            "true_head": best == batch.heads,
            "parsers_head": best == scores.argmax(-1),
            "neighbour": ((best - batch.positions).abs() == 1) & (best > 0),
            "true_head_is_neighbour": ((batch.heads - batch.positions).abs() == 1) & (batch.heads > 0),
            "chance": 1 / batch.lengths[:, None],
        }
        if isinstance(method, LearntPriorVAE):
            found |= _found_with_learnt_prior(method, batch, states, scores)
        counts.update({name: (value * has_head).sum().item() for name, value in found.items()})
    words = counts.pop("words")
    return {name: 100 * count / words for name, count in counts.items()}


def _found_with_learnt_prior(vae: LearntPriorVAE, batch: Batch, states: Tensor, scores: Tensor) -> dict[str, Tensor]:
    """Whether each part of the model, used alone, gives each word its true head."""
    z = vae.latent_means(vae.latent_context(batch, states))
    log_prior = vae.log_head_prior(batch, z)
    r = torch.where(batch.may_be_head, vae.log_p_word(batch, z) + vae.log_p_tag(batch, z), FORBIDDEN)
    parts = {"by_q": scores, "by_prior": log_prior, "by_words_and_tags": r, "by_both": log_prior + r}
    return {name: part.argmax(-1) == batch.heads for name, part in parts.items()}


def has_gaussian_z(method: Method) -> bool:
    return isinstance(method, VAE) and bool(method.posterior)


def _as_vae(method: Method) -> Any:
    if not has_gaussian_z(method):
        raise ArcvaeError("this model has no Gaussian z for each word; train one with method vae or teacher-vae")
    return method


def _target_names(method: Method) -> list[str]:
    return [RARE_WORD, "(the root)", *method.vocabulary.targets]


def _generator(draws: int, seed: int | None) -> torch.Generator:
    if not isinstance(draws, int) or draws < 1:
        raise ArcvaeError(f"the number of samples must be a whole number from 1 up, not {draws!r}")
    generator = torch.Generator()
    if seed is None:
        generator.seed()
    else:
        generator.manual_seed(seed)
    return generator
