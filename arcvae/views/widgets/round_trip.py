"""The terms of a VAE's objective for one sentence, word by word and without noise."""

from collections.abc import Collection

import numpy as np
import torch

from arcvae.core.batch import UNKNOWN
from arcvae.core.decoder import gaussian_kl
from arcvae.methods import VAE, LearntPriorVAE, TeacherPrior
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError

UNLIKELY = 0.01


class RoundTrip:
    """Tables are [words, words + 1], and `z` and `kl_z` have the root at 0. The decoder reads the mean of z."""

    @torch.no_grad()
    def __init__(self, parse: Parse) -> None:
        encoding = parse.encoding
        batch = encoding.batch
        vae = encoding.method
        if not isinstance(vae, VAE) or encoding.z is None or encoding.evidence is None:
            raise ArcvaeError(
                "this view needs a parser trained by 'vae' or 'teacher-vae'; this one has no such decoder"
            )
        scores = torch.from_numpy(encoding.scores[None]).to(batch.words.device)
        self.q = _words(scores.softmax(-1))
        self.z = encoding.z
        self.log_p = encoding.evidence[1:].astype(float)
        self.rare = [word for word, row in enumerate(batch.targets[0].tolist()) if word and row == UNKNOWN]
        self.kl_z = np.zeros(len(self.z))
        if vae.posterior:
            self.kl_z = (
                gaussian_kl(*vae.posterior(vae.latent_context(batch, encoding.states)))[0].sum(-1).numpy(force=True)
            )
        z = scores.new_tensor(self.z[None])
        self.log_prior = _words(vae.log_head_prior(batch, z).expand_as(scores))
        if isinstance(vae, LearntPriorVAE):
            self.log_p += _words(vae.log_p_tag(batch, z).expand_as(scores))
        self._beta_y = vae.settings.beta_y
        # A saved network is the running average, and so is its own teacher.
        teacher = TeacherPrior(vae.vocabulary, vae.settings)
        self.teacher = np.exp(_words(teacher(batch, lambda: scores)))

    def reconstruction(self, q: np.ndarray) -> np.ndarray:
        """Each word's cost, under any choice of heads."""
        return -(q * self.log_p).sum(1)

    def kl_heads(self, q: np.ndarray) -> np.ndarray:
        return kl(q, self.log_prior)

    def loss(self, q: np.ndarray) -> np.ndarray:
        """The part of each word's loss that depends on its head."""
        return self.reconstruction(q) + self._beta_y * self.kl_heads(q)

    def place_costs(self) -> np.ndarray:
        """What the loss charges for each head before the word is guessed: does the prior expect a dependent there?"""
        return -self._beta_y * self.log_prior

    def head_costs(self) -> np.ndarray:
        """A word's loss, were it certain of each head in turn. It cannot be its own head."""
        costs = self.place_costs() - self.log_p
        np.fill_diagonal(costs[:, 1:], np.inf)
        return costs

    def cheap_unlikely_heads(self) -> tuple[int, int]:
        """Of the heads to which q gives under 1%: how many would lower the loss, and how many there are."""
        costs = self.head_costs()
        is_unlikely = (self.q < UNLIKELY) & np.isfinite(costs)
        is_cheap = costs < self.loss(self.q)[:, None]
        return int((is_unlikely & is_cheap).sum()), int(is_unlikely.sum())


@torch.no_grad()
def students_scores(parse: Parse, hidden: Collection[int]) -> torch.Tensor:
    """The encoder's s as [dependent, head], with the root at 0, when those words and their tags cannot be read."""
    batch = parse.encoding.batch
    network = parse.encoding.method.network
    is_hidden = torch.isin(batch.positions, batch.positions.new_tensor(list(hidden)))[None]
    tagged, _ = network.tagged(batch)
    _, scores = network(tagged.hiding(is_hidden, is_hidden))
    return scores[0].cpu()


def kl(q: np.ndarray, log_p: np.ndarray) -> np.ndarray:
    """Of each row."""
    return np.where(q > 1e-9, q * (np.log(q.clip(1e-9)) - log_p), 0).sum(1).clip(0)


def _words(table: torch.Tensor) -> np.ndarray:
    return table[0, 1:].numpy(force=True).astype(float)  # in NumPy, since Apple's GPUs have no float64
