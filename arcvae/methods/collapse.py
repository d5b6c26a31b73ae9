"""Signs that a VAE's posteriors have collapsed to their priors. The VAE takes these functions as its methods."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch

from arcvae.data.batches import Batch
from arcvae.model.decoder import HeadPrior

ACTIVE_VARIANCE = 0.01  # a unit is active if its mean varies this much over words (Burda et al. 2016)


def cautions(self: Any) -> list[str]:
    is_idle = type(self.head_prior) is not HeadPrior and not (self.settings.beta_y or self.network.rules)
    return ["with beta_y=0, the prior over heads has no effect"] * is_idle


def diagnose(self: Any, batches: Iterable[Batch]) -> dict[str, float]:
    means = []
    for batch in batches:
        states, scores = self.network(batch)
        sums = {name: term.sum() for name, term in self.terms(batch, states, scores)._asdict().items()}
        self.log(batch, **sums, unigram=self.decoder.unigram[batch.targets][batch.is_word].sum())
        means.append(self.latent_means(self.latent_context(batch, states))[batch.is_word])
    active = torch.cat(means).var(0, correction=0) > ACTIVE_VARIANCE
    return self.take_log() | {"active_units": int(active.sum())}


def concerns(self: Any, diagnosis: Mapping[str, float]) -> list[str]:
    """Heads that agree with a prior of knowledge are no concern, and the rules need no z."""
    found, has_z, is_uniform = [], bool(self.posterior), type(self.head_prior) is HeadPrior
    if has_z and not self.network.rules and (diagnosis["active_units"] == 0 or diagnosis["kl_z"] < 0.01):
        found.append("the posterior over z has collapsed to its prior; try a lower beta_z")
    if is_uniform and diagnosis["kl_y"] < 0.1 * (diagnosis["kl_y"] + diagnosis["head_entropy"]):
        found.append("the posterior over heads has collapsed to uniform; try a lower beta_y")
    return found
