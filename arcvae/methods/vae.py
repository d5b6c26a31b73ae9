"""The arc-factored variational autoencoder of Wang & Tu (2020). docs/methods.md has the equations."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import RESERVED, Vocabulary, rows
from arcvae.methods.base import Method
from arcvae.model import noise
from arcvae.model.decoder import GaussianPosterior, WordDecoder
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
        self.posterior = GaussianPosterior(network.state_size, settings)
        self.decoder = WordDecoder(vocabulary, settings)
        self._start_decoder_from_vectors(vocabulary)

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
        mean, log_variance = self.posterior(states)  # [batch, position, latent]
        z = mean + (log_variance / 2).exp() * noise.normal(mean)
        k = (mean.square() + log_variance.exp() - 1 - log_variance).sum(-1) / 2  # [batch, position]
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

    def latent_means(self, states: Tensor) -> Tensor:
        return self.posterior(states)[0]

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        means = []
        for batch in batches:
            states, scores = self.network(batch)
            sums = {name: term.sum() for name, term in self.terms(batch, states, scores)._asdict().items()}
            self.log(batch, **sums, unigram=self.decoder.unigram[batch.targets][batch.is_word].sum())
            means.append(self.latent_means(states)[batch.is_word])
        active = torch.cat(means).var(0, correction=0) > ACTIVE_VARIANCE
        return self.take_log() | {"active_units": int(active.sum())}

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        found = []
        if diagnosis["active_units"] == 0 or diagnosis["kl_z"] < 0.01:
            found.append("the posterior over z has collapsed to its prior; try a lower beta_z")
        if diagnosis["kl_y"] < 0.1 * (diagnosis["kl_y"] + diagnosis["head_entropy"]):
            found.append("the posterior over heads has collapsed to uniform; try a lower beta_y")
        return found

    def _start_decoder_from_vectors(self, vocabulary: Vocabulary) -> None:
        """Encoder and decoder start from the same vectors, but are not tied."""
        vectors, pretrained = self.network.inputs.vectors, rows(vocabulary.pretrained)
        for row, word in enumerate(vocabulary.targets, RESERVED):
            if word in pretrained:  # scaled so that the first logits have unit variance
                size = vectors.shape[1]
                self.decoder.output.weight.data[row, :size] = vectors[pretrained[word]] / size**0.5
