"""A VAE whose generative half learns where heads are, so that it can parse.

Each word m picks a head h from a prior that reads the heads' z. Its form and tag are then generated from that z:

    p(h | m, z) = softmax_h (A z_h)[m − h]
    r[m, h]     = log p(x_m | z_h, side) + log p(tag_m | z_h, side)
    ELBO        = Σ_m Σ_h q(h | m) r[m, h]  −  β_z KL(q(z | x) ‖ N(0, I))  −  β_y Σ_m KL(q(· | m) ‖ p(· | m, z))
"""

import torch
from torch import Tensor, nn

from .batch import MISSING, RESERVED, Batch, Vocabulary
from .network import Network
from .settings import Weight
from .trees import FORBIDDEN
from .vae import VAE

MAX_OFFSET = 12  # a word that is farther from its head counts as this far
FROM_ROOT = 2 * MAX_OFFSET + 1  # the root stands nowhere, so its arcs have an entry of their own, after the offsets


class LearntPriorVAE(VAE):
    class Settings(VAE.Settings):
        evidence: Weight = 1.0

    sums_over_sentences = True

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.offsets = nn.Linear(self.z_size, FROM_ROOT + 1)
        self.to_right = nn.Linear(self.z_size, self.z_size)
        self.tag_decoder = nn.Linear(self.z_size, RESERVED + len(vocabulary.tags)) if settings.tags else None

    def labelled_loss(self, batch: Batch) -> Tensor:
        """The parsing loss − λ ELBO, with the gold tree in the place of q."""
        states, scores = self.network(batch)
        z, kl_z = self.sample_latents(batch, states)
        is_gold = batch.heads[..., None] == batch.positions  # [batch, dependent, head]
        elbo = (is_gold * self.log_joint(batch, z)).sum() - self.settings.beta_z * kl_z.sum()
        return self.parsing_loss(batch, states, scores) - self.settings.labelled_elbo * elbo

    def elbo(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        log_q = scores.log_softmax(-1)
        q = self.damped(log_q.exp() * batch.is_word[..., None])
        z, kl_z = self.sample_latents(batch, states)
        words = (q * self.log_p_word(batch, z)).sum()
        tags = (q * self.log_p_tag(batch, z)).sum()
        kl_y = (q * (log_q - self.log_head_prior(batch, z))).sum()
        self.log(batch, train_reconstruction=words, train_kl_z=kl_z.sum(), train_kl_y=kl_y)
        return words + tags - self.settings.beta_z * kl_z.sum() - self.settings.beta_y * kl_y

    def decoding_scores(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        """The encoder and the generative model both vote on each arc, since they make different mistakes.

        The words' term has no vote: it would cost a softmax over the vocabulary, and adds no accuracy.
        """
        if not self.settings.evidence:
            return scores
        z = self.latent_means(self.latent_context(batch, states))
        generative = self.log_head_prior(batch, z) + self.log_p_tag(batch, z)
        return torch.where(batch.may_be_head, scores + self.settings.evidence * generative, FORBIDDEN)

    # Each of these four is [batch, dependent, head].

    def log_joint(self, batch: Batch, z: Tensor) -> Tensor:
        """log p(h, x_m, tag_m | z)"""
        return self.log_head_prior(batch, z) + self.log_p_word(batch, z) + self.log_p_tag(batch, z)

    def log_head_prior(self, batch: Batch, z: Tensor) -> Tensor:
        heads = batch.positions[:, None]
        entries = (batch.positions - heads).clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET  # [head, dependent]
        entries = torch.where(heads == 0, FROM_ROOT, entries)
        scores = self.offsets(z).to(z.dtype).gather(-1, entries.expand(len(z), -1, -1)).mT
        return torch.where(batch.may_be_head, scores, FORBIDDEN).log_softmax(-1)

    def log_p_word(self, batch: Batch, z: Tensor) -> Tensor:
        on_left = self.decoder(z, batch.targets)
        on_right = self.decoder(self.to_right(z), batch.targets)
        return by_side(batch, on_left, on_right)

    def log_p_tag(self, batch: Batch, z: Tensor) -> Tensor:
        """A tag that is not given is summed out, which leaves a probability of 1."""
        if not self.tag_decoder:
            return z.new_zeros(())
        tags = batch.tags.clamp(min=0)[:, None].expand(-1, z.shape[1], -1)  # [batch, head, dependent]
        on_left = self.tag_decoder(z).log_softmax(-1, dtype=z.dtype).gather(-1, tags).mT
        on_right = self.tag_decoder(self.to_right(z)).log_softmax(-1, dtype=z.dtype).gather(-1, tags).mT
        return by_side(batch, on_left, on_right) * (batch.tags != MISSING)[..., None]


def by_side(batch: Batch, on_left: Tensor, on_right: Tensor) -> Tensor:
    """For each arc, the value for the side of the head on which the dependent stands."""
    is_left = batch.positions[:, None] < batch.positions
    return torch.where(is_left, on_left, on_right)
