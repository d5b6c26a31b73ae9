"""A model's latent space, as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from arcvae.methods import VAE
from arcvae.model.decoder import gaussian_kl
from arcvae.parsing.model import Model
from arcvae.parsing.parse import Parse

RARE_WORD = "(a rare word)"


class Latents(NamedTuple):
    """Each is [words, size], for the words of all sentences in order."""

    vectors: np.ndarray  # the means of z or, if the method has no z for each word, the encoder's states
    kl: np.ndarray | None  # of each dimension from its prior, if z is random


@torch.no_grad()
def word_latents(model: Model, parses: Sequence[Parse]) -> Latents:
    method, encodings = model.method, [parse.encoding for parse in parses]
    context = torch.cat([method.latent_context(own.batch, own.states)[:, 1:] for own in encodings], 1)
    means, posterior = method.latent_means(context), isinstance(method, VAE) and method.posterior
    kl = gaussian_kl(*posterior(context))[0].cpu().numpy() if posterior else None
    return Latents((context if means is None else means)[0].cpu().numpy(), kl)


def generates_dependents(model: Model) -> bool:
    return isinstance(model.method, VAE)


def target_names(model: Model) -> list[str]:
    return [RARE_WORD, "(the root)", *model.vocabulary.targets]


@torch.no_grad()
def generated_dependents(model: Model, z: np.ndarray, count: int) -> list[tuple[str, float]]:
    """The words that the VAE's decoder finds likeliest under a head with this z, and their probabilities."""
    assert isinstance(model.method, VAE)
    log_p = model.method.decoder.log_probabilities(torch.from_numpy(z).float().to(model.device))
    names, top = target_names(model), log_p.exp().topk(min(count, len(log_p)))
    return [(names[row], chance) for row, chance in zip(top.indices.tolist(), top.values.tolist(), strict=True)]
