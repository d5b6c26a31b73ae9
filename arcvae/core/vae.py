"""The arc-factored variational autoencoder of Wang & Tu (2020).

    ELBO = Σ_m Σ_h q(h | m) log p(x_m | z_h)  −  β_z KL(q(z | x) ‖ N(0, I))  −  β_y Σ_m KL(q(· | m) ‖ p(· | m))

docs/reference/methods.md says more.
"""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, NamedTuple

import torch
from torch import Tensor

from .batch import Batch, Vocabulary
from .decoder import GaussianPosterior, HeadPrior, WordDecoder, sample_with_kl
from .method import Method
from .network import Network, RightwardLSTM
from .settings import DecoderSettings, LatentSettings, Weight

ACTIVE_VARIANCE = 0.01  # a unit of z is active if its mean varies this much over words (Burda et al. 2016)


class Terms(NamedTuple):
    """Each is [batch, position], and zero in padding."""

    reconstruction: Tensor
    kl_z: Tensor
    kl_y: Tensor


class VAE(Method):
    class Settings(Method.Settings, DecoderSettings, LatentSettings):
        beta_y: Weight = 0.0
        head_gradient: Weight = 0.3
        context: Literal["full", "partial", "none"] = "full"

    prior_class: ClassVar[type[HeadPrior]] = HeadPrior
    decoder_class: ClassVar[type[WordDecoder]] = WordDecoder
    sums_over_sentences = True

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        if settings.context == "partial":
            self.left_context = RightwardLSTM(network.inputs.size, network.state_size)
        if settings.context == "none":
            # z is then the head's word embedding, with no noise.
            self.posterior = None
            self.z_size = network.inputs.word_size
        else:
            self.posterior = GaussianPosterior(network.state_size, settings)
            self.z_size = settings.latent_size
        self.decoder = self.decoder_class(self.z_size, vocabulary, settings)
        self.decoder.start_from(network.inputs.vectors, vocabulary)
        self.head_prior = self.prior_class(vocabulary, settings)

    def labelled_loss(self, batch: Batch) -> Tensor:
        """The parsing loss − λ ELBO. That ELBO ignores the gold tree, as in the paper."""
        states, scores = self.network(batch)
        loss = self.parsing_loss(batch, states, scores)
        if self.settings.labelled_elbo:
            loss = loss - self.settings.labelled_elbo * self.elbo(batch, states, scores)
        return loss

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        states, scores = self.network(batch)
        return -self.elbo(batch, states, scores)

    def elbo(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        reconstruction, kl_z, kl_y = (term.sum() for term in self.terms(batch, states, scores))
        self.log(batch, train_reconstruction=reconstruction, train_kl_z=kl_z, train_kl_y=kl_y)
        return reconstruction - self.settings.beta_z * kl_z - self.settings.beta_y * kl_y

    def terms(self, batch: Batch, states: Tensor, scores: Tensor) -> Terms:
        """z is sampled once. The sum over heads is exact, because each word chooses its head alone."""
        log_q = scores.log_softmax(-1)  # [batch, dependent, head]
        q = log_q.exp() * batch.is_word[..., None]
        z, kl_z = self.sample_latents(batch, states)  # one z for each head
        reconstruction = (self.damped(q) * self.log_p_word(batch, z)).sum(-1)
        kl_y = (q * (log_q - self.log_head_prior(batch, z))).sum(-1)
        return Terms(reconstruction, kl_z, kl_y)

    def damped(self, q: Tensor) -> Tensor:
        """The head that best predicts a word need not be its syntactic head, so q gets only a share of the gradient."""
        return q.detach().lerp(q, self.settings.head_gradient)

    def log_p_word(self, batch: Batch, z: Tensor) -> Tensor:
        return self.decoder(z, batch.targets)

    def log_head_prior(self, batch: Batch, z: Tensor) -> Tensor:
        return self.head_prior(batch, lambda: self.running_average(batch)[1], z)

    @classmethod
    def has_own_prior(cls) -> bool:
        """Whether the class replaces the paper's uniform prior, in either of the two ways."""
        return cls.prior_class is not HeadPrior or cls.log_head_prior is not VAE.log_head_prior

    def sample_latents(self, batch: Batch, states: Tensor) -> tuple[Tensor, Tensor]:
        """z as [batch, position, latent], and its KL as [batch, position]."""
        context = self.latent_context(batch, states)
        if not self.posterior:
            return context, torch.zeros_like(context[..., 0])
        mean, log_variance = self.posterior(context)
        z, kl_z = sample_with_kl(mean, log_variance)
        return z, kl_z * batch.is_position

    def latent_context(self, batch: Batch, states: Tensor) -> Tensor:
        """What z_h knows of the sentence: all of it, the words up to h, or only word h (the paper's Table 6)."""
        if self.settings.context == "partial":
            return self.left_context(self.network.embed(batch))
        if self.settings.context == "none":
            return self.network.inputs.word_vectors(batch)
        return states

    def latent_means(self, states: Tensor) -> Tensor:
        return self.posterior(states)[0] if self.posterior else states

    def evidence(self, batch: Batch, states: Tensor) -> Tensor:
        return self.log_p_word(batch, self.latent_means(self.latent_context(batch, states)))

    # Signs that a posterior has collapsed to its prior, after which the raw text teaches nothing.

    @property
    def has_uniform_prior(self) -> bool:
        return type(self.head_prior) is HeadPrior and not self.has_own_prior()

    def cautions(self) -> list[str]:
        if self.has_uniform_prior or self.head_prior.is_part_of_q or self.settings.beta_y:
            return []
        return ["with beta_y=0, the prior over heads has no effect"]

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        means = []
        for batch in batches:
            states, scores = self.network(batch)
            reconstruction, kl_z, kl_y = (term.sum() for term in self.terms(batch, states, scores))
            entropy = torch.special.entr(scores.softmax(-1))[batch.is_word].sum()
            self.log(batch, reconstruction=reconstruction, unigram=self.decoder.by_frequency(batch))
            self.log(batch, kl_z=kl_z, kl_y=kl_y, head_entropy=entropy)
            means.append(self.latent_means(self.latent_context(batch, states))[batch.is_word])
        is_active = torch.cat(means).var(0, correction=0) > ACTIVE_VARIANCE
        return self.take_log() | {"active_units": int(is_active.sum())}

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        found = []
        # A prior that is part of q teaches the heads without z.
        needs_z = self.posterior and not self.head_prior.is_part_of_q
        if needs_z and (diagnosis["active_units"] == 0 or diagnosis["kl_z"] < 0.01):
            found.append("the posterior over z has collapsed to its prior; try a lower beta_z")
        # Heads that agree with a prior of knowledge are no concern.
        if self.has_uniform_prior and diagnosis["kl_y"] < 0.1 * (diagnosis["kl_y"] + diagnosis["head_entropy"]):
            found.append("the posterior over heads has collapsed to uniform; try a lower beta_y")
        return found
