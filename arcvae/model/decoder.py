"""The generative story: each word draws a head from a prior, and is generated from that head's Gaussian z."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import RESERVED, ROOT, UNKNOWN, Vocabulary
from arcvae.model.network import projection
from arcvae.model.settings import DecoderSettings, LatentSettings, NetworkSettings
from arcvae.runtime.cores import THREAD
from arcvae.trees.chart import FORBIDDEN

LEAST_LOG_PRIOR = -30.0  # an arc that a prior rules out is dear, but the KL stays finite


class HeadPrior(nn.Module):
    """p(h | m), uniform as in the paper. For another prior, subclass this and write `scores`."""

    def __init__(self, vocabulary: Vocabulary, settings: NetworkSettings) -> None:
        super().__init__()
        self.vocabulary, self.settings = vocabulary, settings

    def scores(self, batch: Batch) -> Tensor:
        """Log-probabilities up to a constant, in any shape that broadcasts to [batch, dependent, head]."""
        return torch.zeros((), device=batch.words.device)

    def forward(self, batch: Batch, may_be_head: Tensor, teachers_scores: Callable[[], Tensor]) -> Tensor:
        """log p(h | m)"""
        return torch.where(may_be_head, self.scores(batch), FORBIDDEN).log_softmax(-1).clamp(min=LEAST_LOG_PRIOR)


class GaussianPosterior(nn.Module):
    """q(z_h | x): a diagonal Gaussian from each position's state."""

    def __init__(self, in_size: int, settings: LatentSettings) -> None:
        super().__init__()
        self.mean = mlp(in_size, settings.latent_hidden_size, settings.latent_size)
        self.spread = mlp(in_size, settings.latent_hidden_size, settings.latent_size)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log-variance, each [batch, position, latent], and never in half precision."""
        dtype = torch.promote_types(states.dtype, torch.float32)
        return self.mean(states).to(dtype), self.spread(states).to(dtype)


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Of each dimension, from the standard normal."""
    return (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def sample_with_kl(mean: Tensor, log_variance: Tensor) -> tuple[Tensor, Tensor]:
    noise = torch.randn(mean.shape, generator=THREAD.generator, dtype=mean.dtype, device=mean.device)
    return mean + (log_variance / 2).exp() * noise, gaussian_kl(mean, log_variance).sum(-1)


class WordDecoder(nn.Module):
    """p(x_m | z_h) = softmax(E · MLP(z_h) + b)[x_m]. For another decoder, subclass this and write `forward`."""

    def __init__(self, in_size: int, vocabulary: Vocabulary, settings: DecoderSettings) -> None:
        super().__init__()
        size = max(settings.decoder_size, vocabulary.pretrained_size)
        self.hidden = mlp(in_size, settings.decoder_hidden_size, size)
        self.output = nn.Linear(size, RESERVED + len(vocabulary.targets))
        counts = torch.tensor([0] * RESERVED + list(vocabulary.targets.values()), dtype=torch.float32)
        counts[UNKNOWN], counts[ROOT] = max(vocabulary.other_targets, 1), 1
        self.unigram = nn.Buffer((counts / counts.sum()).log(), persistent=False)
        self.output.bias.data.copy_(self.unigram)  # so z has only to explain what frequency does not

    def log_probabilities(self, z: Tensor) -> Tensor:
        """[batch, position, vocabulary]"""
        return self.output(self.hidden(z)).log_softmax(-1, dtype=self.output.weight.dtype)

    def forward(self, z: Tensor, targets: Tensor) -> Tensor:
        """log p(x_m | z_h), as [batch, dependent, head], from one vocabulary softmax per head."""
        return self.log_probabilities(z).gather(-1, targets[:, None].expand(-1, z.shape[1], -1)).mT


def mlp(in_size: int, hidden_size: int, out_size: int) -> nn.Sequential:
    hidden = [projection(in_size, hidden_size)] if hidden_size else []
    return nn.Sequential(*hidden, nn.Linear(hidden_size or in_size, out_size))
