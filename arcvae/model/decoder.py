"""The generative half of the VAE: a Gaussian z for each position, from which a head generates its dependents."""

import torch
from torch import Tensor, nn

from arcvae.data.vocabulary import RESERVED, ROOT, UNKNOWN, Vocabulary, rows
from arcvae.model import noise
from arcvae.model.layers import mlp
from arcvae.settings import Settings


class GaussianPosterior(nn.Module):
    """q(z_h | x): a diagonal Gaussian from each position's state."""

    def __init__(self, in_size: int, settings: Settings) -> None:
        super().__init__()
        self.mean = mlp(in_size, settings.latent_hidden_size, settings.latent_size)
        self.spread = mlp(in_size, settings.latent_hidden_size, settings.latent_size)
        self.reading = settings.spread

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log-variance, each [batch, position, latent]."""
        mean, spread = self.mean(states), self.spread(states)
        dtype = torch.promote_types(mean.dtype, torch.float32)
        mean, spread = mean.to(dtype), spread.to(dtype)
        if self.reading == "log_variance":
            return mean, spread
        log_spread = (nn.functional.softplus(spread) + 1e-6).log()
        return mean, log_spread if self.reading == "variance" else 2 * log_spread


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Of each dimension, from the standard normal."""
    return (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def sample_with_kl(mean: Tensor, log_variance: Tensor) -> tuple[Tensor, Tensor]:
    """One reparameterised sample of a diagonal Gaussian, and its KL from the standard normal."""
    z = mean + (log_variance / 2).exp() * noise.normal(mean)
    return z, gaussian_kl(mean, log_variance).sum(-1)


class WordDecoder(nn.Module):
    """p(x_m | z_h) = softmax(E · MLP(z_h) + b)[x_m]."""

    unigram: Tensor

    def __init__(self, in_size: int, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        size = max(settings.decoder_size, vocabulary.pretrained_size)
        self.hidden = mlp(in_size, settings.decoder_hidden_size, size)
        self.output = nn.Linear(size, RESERVED + len(vocabulary.targets))
        counts = torch.tensor([0] * RESERVED + list(vocabulary.targets.values()), dtype=torch.float32)
        counts[UNKNOWN], counts[ROOT] = max(vocabulary.other_targets, 1), 1
        self.register_buffer("unigram", (counts / counts.sum()).log(), persistent=False)
        self.output.bias.data.copy_(self.unigram)  # so z has only to explain what frequency does not

    def start_from(self, vectors: Tensor, vocabulary: Vocabulary) -> None:
        """Encoder and decoder start from the same vectors, but are not tied."""
        pretrained, size = rows(vocabulary.pretrained), vectors.shape[1]
        for row, word in enumerate(vocabulary.targets, RESERVED):
            if word in pretrained:  # scaled so that the first logits have unit variance
                self.output.weight.data[row, :size] = vectors[pretrained[word]] / size**0.5

    def log_probabilities(self, z: Tensor) -> Tensor:
        """[batch, position, vocabulary]"""
        return self.output(self.hidden(z)).log_softmax(-1, dtype=self.output.weight.dtype)

    def forward(self, z: Tensor, targets: Tensor) -> Tensor:
        """r[m, h] = log p(x_m | z_h), as [batch, dependent, head], from one vocabulary softmax per head."""
        return self.log_probabilities(z).gather(-1, targets[:, None].expand(-1, z.shape[1], -1)).mT
