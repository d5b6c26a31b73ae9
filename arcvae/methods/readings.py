"""Other readings of Wang & Tu's z, and their variants with less context. A VAE with the defaults needs none."""

from dataclasses import dataclass
from typing import Any, Literal

from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.model.decoder import GaussianPosterior, sample_with_kl
from arcvae.model.language_model import RightwardLSTM
from arcvae.model.network import Network
from arcvae.model.settings import LatentSettings
from arcvae.runtime.errors import ArcvaeError


class ReadingSettings(LatentSettings):
    context: Literal["full", "partial", "none"] = "full"
    root_latent: bool = True
    kl_z_per: Literal["position", "dependent"] = "position"


@dataclass(frozen=True)
class OtherReading:
    settings: ReadingSettings

    def context(self, network: Network, left_context: Any, batch: Batch, states: Tensor) -> Tensor:
        """What z_h knows of the sentence: all of it, the words up to h, or only word h."""
        if self.settings.context == "partial":
            return left_context(network.embed(batch))
        return states if self.settings.context == "full" else network.inputs.word_vectors(batch)

    def sample(self, posterior: Any, batch: Batch, context: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
        z, kl = sample_with_kl(*posterior(context)) if posterior else (context, q.new_zeros(q.shape[:2]))
        if not self.settings.root_latent:  # the root then generates its dependent from the prior's mean
            z, kl = z * batch.is_word[..., None], kl * batch.is_word
        return z, kl * batch.is_position if self.settings.kl_z_per == "position" else (q * kl[:, None]).sum(-1)


def other_reading(settings: ReadingSettings) -> OtherReading | None:
    is_ours = (settings.context, settings.root_latent, settings.kl_z_per) == ("full", True, "position")
    return None if is_ours else OtherReading(settings)


def latent_modules(network: Network, settings: ReadingSettings) -> tuple[Any, Any, int]:
    """The LSTM of partial context and the posterior, each None where it is not needed, and the size of z."""
    if settings.context == "none":
        return None, None, word_size(network, "context=none")
    left_context = RightwardLSTM(network.inputs.size, network.state_size) if settings.context == "partial" else None
    return left_context, gaussian(network.state_size, settings), settings.latent_size


def gaussian(in_size: int, settings: LatentSettings) -> GaussianPosterior:
    return (GaussianPosterior if settings.spread == "log_variance" else _PositiveSpread)(in_size, settings)


class _PositiveSpread(GaussianPosterior):
    """The network predicts the variance or the deviation itself."""

    def __init__(self, in_size: int, settings: LatentSettings) -> None:
        super().__init__(in_size, settings)
        self.power = 1 if settings.spread == "variance" else 2

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = super().forward(states)
        return mean, self.power * (nn.functional.softplus(spread) + 1e-6).log()


def word_size(network: Network, user: str) -> int:
    if not network.inputs.words:
        raise ArcvaeError(f"{user} generates from word embeddings, so it needs the setting words=true")
    return network.inputs.word_size
