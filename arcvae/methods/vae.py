"""The arc-factored variational autoencoder of Wang & Tu (2020). docs/methods.md has the equations."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.methods.base import Method
from arcvae.model.decoder import GaussianPosterior, WordDecoder, sample_with_kl
from arcvae.model.layers import RightwardLSTM
from arcvae.model.network import Network
from arcvae.settings import Settings

ACTIVE_VARIANCE = 0.01  # a unit is active if its mean varies this much over words (Burda et al. 2016)


class Terms(NamedTuple):
    """The parts of the ELBO, each [batch, position] and zero in padding."""

    reconstruction: Tensor
    kl_z: Tensor
    kl_y: Tensor
    head_entropy: Tensor


class VAE(Method):
    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        context = settings.context
        self.left_context = RightwardLSTM(network.inputs.size, network.state_size) if context == "partial" else None
        self.posterior = GaussianPosterior(network.state_size, settings) if context != "none" else None
        z_size = settings.latent_size if self.posterior else network.inputs.require_word_size("context=none")
        self.decoder = WordDecoder(z_size, vocabulary, settings)
        self.decoder.start_from(network.inputs.vectors, vocabulary)

    def labelled_loss(self, batch: Batch) -> Tensor:
        states, scores = self.network(batch)
        loss = self.parsing_loss(batch, states, scores)
        if self.settings.labelled_elbo:  # it ignores the gold tree, as in the paper
            loss = loss - self.settings.labelled_elbo * self.elbo(batch, states, scores)
        return loss

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        return -self.elbo(batch, *self.network(batch))

    def elbo(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        reconstruction, kl_z, kl_y, _ = (term.sum() for term in self.terms(batch, states, scores))
        self.log(batch, train_reconstruction=reconstruction, train_kl_z=kl_z, train_kl_y=kl_y)
        return reconstruction - self.settings.beta_z * kl_z - self.settings.beta_y * kl_y

    def terms(self, batch: Batch, states: Tensor, scores: Tensor) -> Terms:
        """One sample of z; the sum over heads is exact, because each word chooses its head alone."""
        settings = self.settings
        log_q = scores.log_softmax(-1)  # [batch, dependent, head]
        q = log_q.exp() * batch.is_word[..., None]
        context = self.latent_context(batch, states)
        if self.posterior:
            z, k = sample_with_kl(*self.posterior(context))  # [batch, position, latent] and [batch, position]
        else:
            z, k = context, torch.zeros_like(q[..., 0])
        if not settings.root_latent:  # the root then generates its dependent from the prior's mean
            z, k = z * batch.is_word[..., None], k * batch.is_word
        r = self.decoder(z, batch.targets)  # [batch, dependent, head]

        # The value of q, with a share of its gradient.
        damped_q = q.detach().lerp(q, settings.head_gradient)
        reconstruction = (damped_q * r).sum(-1)
        kl_z = k * batch.is_position if settings.kl_z_per == "position" else (q * k[:, None]).sum(-1)
        entropy = -(q * log_q).sum(-1)
        candidates = (batch.lengths[:, None] + int(settings.self_attachment)).to(q.dtype)
        return Terms(reconstruction, kl_z, candidates.log() * batch.is_word - entropy, entropy)

    def evidence(self, batch: Batch, states: Tensor) -> Tensor:
        return self.decoder(self.latent_means(self.latent_context(batch, states)), batch.targets)

    def latent_context(self, batch: Batch, states: Tensor) -> Tensor:
        """What z_h knows of the sentence: all of it, the words up to h, or only word h."""
        if self.left_context:
            return self.left_context(self.network.embed(batch))
        return states if self.posterior else self.network.inputs.word_vectors(batch)

    def latent_means(self, states: Tensor) -> Tensor:
        return self.posterior(states)[0] if self.posterior else states

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        means = []
        for batch in batches:
            states, scores = self.network(batch)
            sums = {name: term.sum() for name, term in self.terms(batch, states, scores)._asdict().items()}
            self.log(batch, **sums, unigram=self.decoder.unigram[batch.targets][batch.is_word].sum())
            means.append(self.latent_means(self.latent_context(batch, states))[batch.is_word])
        active = torch.cat(means).var(0, correction=0) > ACTIVE_VARIANCE
        return self.take_log() | {"active_units": int(active.sum())}

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        found = []
        if self.posterior and (diagnosis["active_units"] == 0 or diagnosis["kl_z"] < 0.01):
            found.append("the posterior over z has collapsed to its prior; try a lower beta_z")
        if diagnosis["kl_y"] < 0.1 * (diagnosis["kl_y"] + diagnosis["head_entropy"]):
            found.append("the posterior over heads has collapsed to uniform; try a lower beta_y")
        return found
