"""A VAE as a model of sentences: its latent space, how likely it finds them, and what its heads generate."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arcvae.core.batch import MISSING, UNKNOWN, Batch, Corpus, Indexer
from arcvae.core.decoder import gaussian_kl
from arcvae.core.trees import FORBIDDEN
from arcvae.data.sentence import Sentence
from arcvae.methods import VAE, HeadPrior, LearntPriorVAE, Method
from arcvae.methods.identity import is_built_in
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError, warn

RARE_WORD = "(a rare word)"
_ARCS = {"left": (1, 2), "right": (2, 1), "root": (1, 0)}  # a dependent and its head, in a sentence of two words
_SCORES_AT_ONCE = 2**20

LogPrior = Callable[[Batch, Tensor], Tensor]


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


def likelihood(method: Method, batches: Iterable[Batch], samples: int, seed: int) -> Likelihood:
    *sums, words = sentence_bounds(method, batches, samples, seed).sum(0)
    return Likelihood(*(float(total / words) for total in sums))


@torch.no_grad()
def sentence_bounds(method: Method, batches: Iterable[Batch], samples: int, seed: int) -> np.ndarray:
    """A row for each sentence of the batches: the fields of `Likelihood` as sums over its words, and their number."""
    vae = _as_vae(method)
    generator = _generator(samples, seed)
    batches = list(batches)
    if not batches:
        raise ArcvaeError("there are no sentences to measure")
    log_prior = _generative_prior(vae, batches)
    return np.concatenate([_bounds(vae, log_prior, batch, samples, generator) for batch in batches], dtype=float)


def _generative_prior(vae: Any, batches: Sequence[Batch]) -> LogPrior:
    """Heads are drawn before words. A prior that has read the words would give no bound on their probability."""
    if vae.has_uniform_prior or not any(_prior_reads_words(vae, batch) for batch in batches):
        return vae.log_head_prior
    warn("this model's prior over heads reads the words, so the likelihood is that of its decoder with a uniform prior")
    uniform = HeadPrior(vae.vocabulary, vae.settings)
    return lambda batch, z: uniform(batch, None)


def _prior_reads_words(vae: Any, batch: Batch) -> bool:
    """Whether it changes when the words are blanked out, while the tags and z stay."""
    batch, _ = vae.network.tagged(batch)
    z = vae.latent_means(vae.latent_context(batch, vae.network(batch)[0]))
    blank = replace(
        batch.hiding(batch.is_word, torch.zeros_like(batch.is_word)),
        targets=batch.targets.masked_fill(batch.is_word, UNKNOWN),
        sentences=[["_"] * len(words) for words in batch.sentences],
        cache={},
    )
    return not torch.allclose(vae.log_head_prior(batch, z), vae.log_head_prior(blank, z))


def _bounds(vae: Any, log_prior_of: LogPrior, batch: Batch, samples: int, generator: torch.Generator) -> np.ndarray:
    """The batch's rows of `sentence_bounds`."""
    states, scores = vae.network(batch)
    log_q = scores.log_softmax(-1)
    q = log_q.exp() * batch.is_word[..., None]
    mean, log_variance = vae.posterior(vae.latent_context(batch, states))
    has_z = batch.is_position[..., None]

    log_weights = []
    reconstruction = q.new_zeros(len(q))
    kl_y = q.new_zeros(len(q))
    for _ in range(samples):
        noise = torch.randn(mean.shape, generator=generator).to(mean)
        z = mean + (log_variance / 2).exp() * noise
        r = vae.log_p_word(batch, z)
        log_prior = torch.where(batch.may_be_head, log_prior_of(batch, z), FORBIDDEN)
        log_p_x = ((log_prior + r).logsumexp(-1) * batch.is_word).sum(1)
        log_p_z_over_q_z = ((noise.square() + log_variance - z.square()) * has_z).sum((1, 2)) / 2
        log_weights.append(log_p_x + log_p_z_over_q_z)
        reconstruction += (q * r).sum((1, 2)) / samples
        kl_y += (q * (log_q - log_prior)).sum((1, 2)) / samples

    kl_z = (gaussian_kl(mean, log_variance) * has_z).sum((1, 2))
    bound = torch.stack(log_weights).logsumexp(0) - math.log(samples)
    unigram = (vae.decoder.unigram[batch.targets] * batch.is_word).sum(1)
    unknown = ((batch.targets == UNKNOWN) & batch.is_word).sum(1)
    columns = [reconstruction - kl_z - kl_y, bound, reconstruction, kl_z, kl_y, unigram, unknown, batch.lengths]
    return torch.stack(columns, 1).numpy(force=True)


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
    z = mean[0] + (log_variance[0] / 2).exp() * noise
    chances = _log_p_dependents(vae, z, "" if head else "root").exp().cpu()
    names = _target_names(vae)
    return [names[row] for row in torch.multinomial(chances, 1, generator=generator).flatten().tolist()]


@torch.no_grad()
def generated_dependents(vae: Any, z: np.ndarray, count: int, side: str = "") -> list[tuple[str, float]]:
    """The words that the decoder finds likeliest under a head with this z, and their probabilities.

    `side` is "left" or "right" for a decoder that tells them apart, or empty for either.
    """
    head = torch.from_numpy(z).to(vae.decoder.unigram)
    [log_p] = _log_p_dependents(vae, head[None], side)
    log_p[UNKNOWN] = -torch.inf  # it stands for thousands of words, of which none is likely
    chances, rows = log_p.exp().topk(min(count, len(log_p)))
    names = _target_names(vae)
    return [(names[row], chance) for row, chance in zip(rows.tolist(), chances.tolist(), strict=True)]


def _log_p_dependents(vae: Any, z: Tensor, side: str) -> Tensor:
    """[head, word], from z as [head, latent]. A dependent whose side is not given is as likely on either."""
    if not side:
        return _log_p_dependents(vae, z, "left").logaddexp(_log_p_dependents(vae, z, "right")) - math.log(2)
    if not (is_built_in(type(vae).log_p_word) and is_built_in(type(vae.decoder).forward)):
        return torch.stack([_word_by_word(vae, own, side) for own in z])
    if isinstance(vae, LearntPriorVAE) and side != "left":
        z = vae.to_right(z)
    return vae.decoder.log_probabilities(z)


def _word_by_word(vae: Any, z: Tensor, side: str) -> Tensor:
    """A user's decoder scores only the words that it is shown, so each word is shown to it in turn, beside the head."""
    dependent, head = _ARCS[side]
    pair = Corpus([Sentence(["_", "_"], ["_", "_"])], Indexer(vae.vocabulary))
    size = len(_target_names(vae))
    log_p = []
    for words in torch.arange(size, device=z.device).split(max(_SCORES_AT_ONCE // size, 1)):
        batch = pair.batch([0] * len(words), z.device)
        batch.targets[:, dependent] = words
        log_p.append(vae.log_p_word(batch, z.repeat(len(words), 3, 1))[:, dependent, head])
    return torch.cat(log_p)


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
