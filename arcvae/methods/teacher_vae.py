"""The VAE with a teacher's tree marginals as its prior over heads. docs/methods.md has the equations."""

from dataclasses import replace

import torch
from torch import Tensor

from arcvae import trees
from arcvae.data.batches import Batch
from arcvae.methods.schedule import TrainingData
from arcvae.methods.vae import VAE
from arcvae.model import noise
from arcvae.model.network import Network


class TeacherVAE(VAE):
    """The teacher is the running average of the network. It reads the clean sentence, the student a corrupted one."""

    _teacher: tuple[Network]  # in a tuple, so that it is neither trained nor saved

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        self._teacher = (data.averaged,)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """−Σ p̄ log q + λ (−Σ q r + β_z KL_z), where only the hidden words are reconstructed."""
        settings, (teacher,) = self.settings, self._teacher
        if teacher.inputs.tags:
            batch = replace(batch, tags=teacher.complete_tags(batch), lacks_tags=False)
        prior = self.prior(batch)
        hidden, untagged = (
            noise.coin(p, batch.words) & batch.is_word for p in (settings.hide_words, settings.hide_tags)
        )
        corrupted = batch.hiding(hidden, untagged)
        states, scores = self.network(corrupted)
        loss = -(prior * scores.log_softmax(-1)).sum()
        self.log(batch, teacher_arc_loss=loss)
        if settings.reconstruction:
            terms = self.terms(corrupted, states, scores)
            elbo = (terms.reconstruction * hidden).sum() - settings.beta_z * terms.kl_z.sum()
            loss = loss - settings.reconstruction * elbo
        return loss

    @torch.no_grad()
    def prior(self, batch: Batch) -> Tensor:
        """p̄, as [batch, dependent, head]."""
        scores = self._teacher[0](batch)[1] / self.settings.teacher_temperature
        return trees.marginals(scores, batch.lengths, projective=False, single_root=self.settings.single_root)
