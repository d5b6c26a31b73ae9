"""The generative story: each word draws a head from a prior, and is generated from that head's Gaussian z."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from .batch import RESERVED, Batch, Vocabulary, rows
from .device import THREAD
from .network import projection
from .settings import DecoderSettings, LatentSettings
from .trees import FORBIDDEN

LEAST_LOG_PRIOR = -30.0  # an arc that a prior rules out is dear, but the KL stays finite


class HeadPrior(nn.Module):
    """p(h | m), uniform as in the paper. For another prior, subclass this and write `scores`."""

    is_part_of_q: ClassVar[bool] = False  # whether the network adds these scores to its own

    def __init__(self, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.settings = settings

    def scores(self, batch: Batch) -> Tensor:
        """Log-probabilities up to a constant, in any shape that broadcasts to [batch, dependent, head]."""
        return torch.zeros((), device=batch.words.device)

    def scores_given_z(self, batch: Batch, z: Tensor) -> Tensor:
        """Write this in place of `scores` for a prior that reads z, which is [batch, position, latent]."""
        return self.scores(batch)

    def forward(self, batch: Batch, teachers_scores: Callable[[], Tensor], z: Tensor | None = None) -> Tensor:
        """log p(h | m). A prior that follows the averaged network calls `teachers_scores` for its arc scores."""
        scores = self.scores(batch) if z is None else self.scores_given_z(batch, z)
        scores = torch.where(batch.may_be_head, scores, FORBIDDEN)
        return scores.log_softmax(-1).clamp(min=LEAST_LOG_PRIOR)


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
    """The KL of each dimension from the standard normal."""
    return (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def sample_with_kl(mean: Tensor, log_variance: Tensor) -> tuple[Tensor, Tensor]:
    """z = μ + σ ⊙ ε, and its KL summed over the dimensions."""
    noise = torch.randn(mean.shape, generator=THREAD.generator, dtype=mean.dtype, device=mean.device)
    z = mean + (log_variance / 2).exp() * noise
    return z, gaussian_kl(mean, log_variance).sum(-1)


class WordDecoder(nn.Module):
    """p(x_m | z_h) = softmax(E · MLP(z_h) + b)[x_m]. For another decoder, subclass this and write `forward`."""

    def __init__(self, in_size: int, vocabulary: Vocabulary, settings: DecoderSettings) -> None:
        super().__init__()
        size = max(settings.decoder_size, vocabulary.pretrained_size)
        self.hidden = mlp(in_size, settings.decoder_hidden_size, size)
        self.output = nn.Linear(size, RESERVED + len(vocabulary.targets))

        # The bias starts at the words' frequencies, so z has only to explain what those do not.
        of_unknown_and_root = [max(vocabulary.other_targets, 1), 1]
        counts = torch.tensor([*of_unknown_and_root, *vocabulary.targets.values()], dtype=torch.float32)
        self.unigram = nn.Buffer((counts / counts.sum()).log(), persistent=False)
        self.output.bias.data.copy_(self.unigram)

    def forward(self, z: Tensor, targets: Tensor) -> Tensor:
        """log p(x_m | z_h), as [batch, dependent, head], from one vocabulary softmax for each head."""
        every_word = targets[:, None].expand(-1, z.shape[1], -1)  # [batch, head, dependent]
        return self.log_probabilities(z).gather(-1, every_word).mT

    def log_probabilities(self, z: Tensor) -> Tensor:
        """[batch, position, vocabulary]"""
        return self.output(self.hidden(z)).log_softmax(-1, dtype=self.output.weight.dtype)

    def by_frequency(self, batch: Batch) -> Tensor:
        """log p(x) under a model that knows only how common each word is: the score to beat."""
        return (self.unigram[batch.targets] * batch.is_word).sum()

    def start_from(self, vectors: Tensor, vocabulary: Vocabulary) -> None:
        """The output embeddings start from the encoder's frozen vectors, scaled to give logits of unit variance."""
        copy_vectors(self.output.weight, vectors / vectors.shape[1] ** 0.5, vocabulary)


def copy_vectors(table: Tensor, vectors: Tensor, vocabulary: Vocabulary) -> None:
    """Into a table with a row for each of the decoder's words, for the words that have a vector."""
    vector_rows = rows(vocabulary.pretrained)
    for word, row in rows(vocabulary.targets).items():
        if word in vector_rows:
            table.data[row, : vectors.shape[1]] = vectors[vector_rows[word]]


def mlp(in_size: int, hidden_size: int, out_size: int) -> nn.Sequential:
    if not hidden_size:
        return nn.Sequential(nn.Linear(in_size, out_size))
    return nn.Sequential(projection(in_size, hidden_size), nn.Linear(hidden_size, out_size))
