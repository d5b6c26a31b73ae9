"""The terms of a VAE's objective for one sentence, word by word and without noise."""

from collections.abc import Collection

import numpy as np
import torch

from arcvae.data.vocabulary import UNKNOWN
from arcvae.methods import VAE, TeacherPrior
from arcvae.model.decoder import gaussian_kl
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError


class RoundTrip:
    """Tables are [words, words + 1], and `z` and `kl_z` have the root at 0. The decoder reads the mean of z."""

    @torch.no_grad()
    def __init__(self, parse: Parse) -> None:
        self._encoding = encoding = parse.encoding
        if not isinstance(vae := encoding.model.method, VAE):
            raise ArcvaeError(
                "this view needs a parser trained by 'vae' or 'teacher-vae'; this one has no such decoder"
            )
        assert encoding.z is not None and encoding.evidence is not None
        self._vae, self.z, self.log_p = vae, encoding.z, encoding.evidence[1:].astype(float)
        self.q = torch.from_numpy(encoding.scores[1:]).double().softmax(-1).numpy()
        self._log_prior = _words(vae.log_head_prior(encoding.batch).expand(1, *encoding.scores.shape))
        self.rare = [word for word, row in enumerate(encoding.batch.targets[0].tolist()) if word and row == UNKNOWN]
        context = vae.latent_context(encoding.batch, encoding.states)
        kl_z = gaussian_kl(*vae.posterior(context))[0].sum(-1) if vae.posterior else torch.zeros(len(self.z))
        self.kl_z = kl_z.cpu().numpy()

    def reconstruction(self, q: np.ndarray) -> np.ndarray:
        """Each word's cost, under any choice of heads."""
        return -(q * self.log_p).sum(1)

    def kl_heads(self, q: np.ndarray) -> np.ndarray:
        return kl(q, self._log_prior)

    @torch.no_grad()
    def teacher(self) -> np.ndarray:
        """A saved network is the running average, and so is its own teacher."""
        batch, scores = self._encoding.batch, torch.from_numpy(self._encoding.scores[None])
        prior = TeacherPrior(self._encoding.model.vocabulary, self._vae.settings)
        return np.exp(_words(prior(batch, self._vae.network.may_be_head(batch), lambda: scores.to(batch.words.device))))

    @torch.no_grad()
    def student(self, hidden: Collection[int]) -> np.ndarray:
        """log q, when those words and their tags cannot be read."""
        batch, network = self._encoding.batch, self._vae.network
        is_hidden = torch.isin(batch.positions, batch.positions.new_tensor(list(hidden)))[None]
        return _words(network(network.tagged(batch)[0].hiding(is_hidden, is_hidden))[1].log_softmax(-1))


def kl(q: np.ndarray, log_p: np.ndarray) -> np.ndarray:
    """Of each row."""
    return np.where(q > 1e-9, q * (np.log(q.clip(1e-9)) - log_p), 0).sum(1).clip(0)


def _words(table: torch.Tensor) -> np.ndarray:
    return table[0, 1:].cpu().double().numpy()
