"""The VAE with a teacher's tree marginals as its prior over heads. docs/methods.md has the equations."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from arcvae import trees
from arcvae.data.batches import MISSING, Batch
from arcvae.data.vocabulary import RESERVED, Vocabulary
from arcvae.methods.base import cross_entropy
from arcvae.methods.schedule import TrainingData
from arcvae.methods.vae import VAE
from arcvae.model import noise
from arcvae.model.network import Network
from arcvae.settings import Settings
from arcvae.trees.chart import tempered


class TeacherVAE(VAE):
    """The teacher is the running average of the network. It reads the clean sentence, the student a corrupted one."""

    _teacher: tuple[Network]  # in a tuple, so that it is neither trained nor saved

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.tag_guesser = nn.Linear(network.state_size, len(vocabulary.tags)) if settings.tags else None

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        self._teacher = (data.averaged,)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """The teacher's heads, relations and tags, and whatever was hidden, all from the corrupted sentence."""
        settings, student, (teacher,) = self.settings, self.network, self._teacher
        with torch.no_grad():
            clean, teachers_tags = teacher.tagged(batch)
            teachers_states, teachers_scores = teacher(clean)
            prior = self.prior(teachers_scores, batch)
            heads = prior.argmax(-1)
            teachers_labels = teacher.labels(teachers_states, heads)

        hidden = noise.coin(settings.hide_words, batch.words) & batch.is_word
        untagged = noise.coin(settings.hide_tags, batch.words) & batch.is_word
        corrupted = clean.hiding(hidden, untagged)
        states, scores = student(corrupted)

        loss = -(prior * scores.log_softmax(-1)).sum()
        self.log(batch, teacher_arc_loss=loss)
        if settings.teach_relations:
            loss = loss + settings.teach_relations * self.imitate(teachers_labels, student.labels(states, heads), batch)
        if settings.teach_tagger and student.tagger and teachers_tags is not None:
            students_tags = student.tagger(corrupted, student.inputs.vectors)
            loss = loss + settings.teach_tagger * self.imitate(teachers_tags, students_tags, batch)
        if settings.guess_tags and self.tag_guesser:
            answers = (clean.tags - RESERVED).clamp(min=MISSING).masked_fill(~untagged, MISSING)
            loss = loss + settings.guess_tags * cross_entropy(self.tag_guesser(states), answers)
        if settings.reconstruction:
            terms = self.terms(corrupted, states, scores)
            elbo = (terms.reconstruction * hidden).sum() - settings.beta_z * terms.kl_z.sum()
            loss = loss - settings.reconstruction * elbo
        return loss

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        """None: the teacher carries what the raw text teaches, whether or not z collapses."""
        return []

    def prior(self, scores: Tensor, batch: Batch) -> Tensor:
        """p̄, as [batch, dependent, head]."""
        sharpened = tempered(scores, self.settings.teacher_temperature)
        return trees.marginals(sharpened, batch.lengths, projective=False, single_root=self.settings.single_root)

    def imitate(self, teachers: Tensor, students: Tensor, batch: Batch) -> Tensor:
        """−Σ p̄ log q over each word's classes, from scores that are [batch, position, class]."""
        target = (teachers / self.settings.teacher_temperature).softmax(-1, dtype=torch.float32)
        return -((target * students.log_softmax(-1, dtype=torch.float32)).sum(-1) * batch.is_word).sum()
