"""The arc-factored variational autoencoder of Wang & Tu (2020). docs/methods.md has the equations."""

from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.methods import collapse, priors, readings
from arcvae.methods.base import Method
from arcvae.model.decoder import HeadPrior, WordDecoder, sample_with_kl
from arcvae.model.network import Network
from arcvae.model.settings import DecoderSettings
from arcvae.model.weights import start_from_vectors
from arcvae.runtime.settings import Weight


class Terms(NamedTuple):  # each is [batch, position], and zero in padding
    reconstruction: Tensor
    kl_z: Tensor
    kl_y: Tensor
    head_entropy: Tensor


class VAE(Method):
    class Settings(Method.Settings, DecoderSettings, readings.ReadingSettings):
        beta_y: Weight = 0.0
        head_gradient: Weight = 0.3

    prior_class: ClassVar[type[HeadPrior]] = HeadPrior
    decoder_class: ClassVar[type[WordDecoder]] = WordDecoder

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return {} if cls.prior_class is HeadPrior else {"beta_y": 1.0}  # or a new prior would count for nothing

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.left_context, self.posterior, z_size = readings.latent_modules(network, settings)
        self.decoder = self.decoder_class(z_size, vocabulary, settings)
        self.head_prior = priors.chosen(self.prior_class, network)(vocabulary, settings)
        self._other_reading = readings.other_reading(settings)
        start_from_vectors(self.decoder.output.weight, network.inputs.vectors, vocabulary)

    def labelled_loss(self, batch: Batch) -> Tensor:
        """The parsing loss − λ ELBO. That ELBO ignores the gold tree, as in the paper."""
        states, scores = self.network(batch)
        loss, weight = self.parsing_loss(batch, states, scores), self.settings.labelled_elbo
        return loss - weight * self.elbo(batch, states, scores) if weight else loss

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        return -self.elbo(batch, *self.network(batch))

    def elbo(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        reconstruction, kl_z, kl_y, _ = (term.sum() for term in self.terms(batch, states, scores))
        self.log(batch, train_reconstruction=reconstruction, train_kl_z=kl_z, train_kl_y=kl_y)
        return reconstruction - self.settings.beta_z * kl_z - self.settings.beta_y * kl_y

    def terms(self, batch: Batch, states: Tensor, scores: Tensor) -> Terms:
        """One sample of z; the sum over heads is exact, because each word chooses its head alone."""
        log_q = scores.log_softmax(-1)  # [batch, dependent, head]
        q = log_q.exp() * batch.is_word[..., None]
        damped_q = q.detach().lerp(q, self.settings.head_gradient)  # q's value, with a share of its gradient
        log_prior = self.log_head_prior(batch)
        z, kl_z = self.sample_latents(batch, self.latent_context(batch, states), q)  # one z for each head
        reconstruction = (damped_q * self.log_p_word(batch, z)).sum(-1)
        kl_y = (q * (log_q - log_prior)).sum(-1)
        return Terms(reconstruction, kl_z, kl_y, head_entropy=-(q * log_q).sum(-1))

    def sample_latents(self, batch: Batch, context: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
        if self._other_reading:
            return self._other_reading.sample(self.posterior, batch, context, q)
        z, kl_z = sample_with_kl(*self.posterior(context))
        return z, kl_z * batch.is_position

    def log_p_word(self, batch: Batch, z: Tensor) -> Tensor:
        return self.decoder(z, batch.targets)

    def log_head_prior(self, batch: Batch) -> Tensor:
        return self.head_prior(batch, self.network.may_be_head(batch), lambda: self.running_average(batch)[1])

    def latent_context(self, batch: Batch, states: Tensor) -> Tensor:
        other = self._other_reading
        return other.context(self.network, self.left_context, batch, states) if other else states

    def latent_means(self, states: Tensor) -> Tensor:
        return self.posterior(states)[0] if self.posterior else states

    def evidence(self, batch: Batch, states: Tensor) -> Tensor:
        return self.log_p_word(batch, self.latent_means(self.latent_context(batch, states)))

    cautions, diagnose, concerns = collapse.cautions, collapse.diagnose, collapse.concerns
