"""The VAE with a teacher's tree marginals as its prior over heads. docs/methods.md has the equations."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from arcvae.data.batches import MISSING, Batch
from arcvae.data.vocabulary import RESERVED, Vocabulary
from arcvae.methods.base import cross_entropy
from arcvae.methods.vae import VAE
from arcvae.model.decoder import LEAST_LOG_PRIOR, HeadPrior
from arcvae.model.encoder import coin
from arcvae.model.network import Network
from arcvae.runtime.settings import Positive, Rate, Weight
from arcvae.trees.chart import tempered
from arcvae.trees.distribution import TreeDistribution


class TeacherPrior(HeadPrior):
    """p̄: the marginals over all trees under the running average of the network, sharpened."""

    settings: "TeacherVAE.Settings"

    @torch.no_grad()
    def forward(self, batch: Batch, may_be_head: Tensor, teachers_scores: Callable[[], Tensor]) -> Tensor:
        sharpened = tempered(teachers_scores(), self.settings.teacher_temperature)
        trees = TreeDistribution(sharpened, batch.lengths, projective=False, single_root=self.settings.single_root)
        return trees.marginals.log().clamp(min=LEAST_LOG_PRIOR)


class TeacherVAE(VAE):
    """The teacher reads the clean sentence, and the student a corrupted one."""

    class Settings(VAE.Settings):
        teacher_temperature: Positive = 0.6
        hide_words: Rate = 0.3
        hide_tags: Rate = 0.3
        teach_relations: Weight = 0.5
        teach_tagger: Weight = 0.5
        guess_tags: Weight = 0.5
        reconstruction: Weight = 0.2

    prior_class = TeacherPrior
    needs_trees = True

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        """It reads more than the other methods, so its baselines must be given characters."""
        if preset == "paper":  # which averages nothing, and would leave no teacher
            return {"warmup_epochs": 10, "beta_z": 0.01, "labelled_elbo": 0, "averaging": 0.995}
        longer = {"warmup_epochs": 3, "epochs": 14, "patience": 8} if preset == "fast" else {}
        return {"characters": True, "text_vectors": "auto"} | longer

    @classmethod
    def ignored_settings(cls, settings: Any) -> set[str]:
        return set() if settings.labelled_elbo else {"beta_y"}

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.tag_guesser = nn.Linear(network.state_size, len(vocabulary.tags)) if settings.tags else None
        self._uniform = HeadPrior(vocabulary, settings)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """The teacher's heads, relations and tags, and whatever was hidden, all from the corrupted sentence."""
        settings, student, teacher = self.settings, self.network, self.running_average
        with torch.no_grad():
            clean, teachers_tags = teacher.tagged(batch)
            teachers_states, teachers_scores = teacher(clean)
            prior = self.prior(teachers_scores, batch)
            heads = prior.argmax(-1)
            teachers_labels = teacher.labels(teachers_states, heads)

        is_hidden_word = coin(settings.hide_words, batch.words) & batch.is_word
        is_hidden_tag = coin(settings.hide_tags, batch.words) & batch.is_word
        corrupted = clean.hiding(is_hidden_word, is_hidden_tag)
        states, scores = student(corrupted)

        loss = -(prior * scores.log_softmax(-1)).sum()
        self.log(batch, teacher_arc_loss=loss)
        if settings.teach_relations:
            loss = loss + settings.teach_relations * self.imitate(teachers_labels, student.labels(states, heads), batch)
        if settings.teach_tagger and student.tagger and teachers_tags is not None:
            students_tags, lacks_tag = student.tagger(corrupted, student.inputs.vectors), batch.tags == MISSING
            loss = loss + settings.teach_tagger * (self._surprise(teachers_tags, students_tags) * lacks_tag).sum()
        if settings.guess_tags and self.tag_guesser:
            answers = torch.where(is_hidden_tag, clean.tags - RESERVED, MISSING)
            loss = loss + settings.guess_tags * cross_entropy(self.tag_guesser(states), answers)
        if settings.reconstruction:
            terms = self.terms(corrupted, states, scores)
            elbo = (terms.reconstruction * is_hidden_word).sum() - settings.beta_z * terms.kl_z.sum()
            loss = loss - settings.reconstruction * elbo
        return loss

    def prior(self, scores: Tensor, batch: Batch) -> Tensor:
        """p̄, as [batch, dependent, head], given the teacher's scores."""
        may_be_head = self.network.may_be_head(batch)
        return self.head_prior(batch, may_be_head, lambda: scores).exp() * (may_be_head & batch.is_word[..., None])

    def log_head_prior(self, batch: Batch) -> Tensor:
        """The prior has its own term above, so the ELBO's KL of heads stays the paper's."""
        return self._uniform(batch, self.network.may_be_head(batch), None)

    def imitate(self, teachers: Tensor, students: Tensor, batch: Batch) -> Tensor:
        return (self._surprise(teachers, students) * batch.is_word).sum()

    def _surprise(self, teachers: Tensor, students: Tensor) -> Tensor:
        """−Σ p̄ log q at each position, from scores that are [batch, position, class]."""
        target = (teachers / self.settings.teacher_temperature).softmax(-1, dtype=torch.float32)
        return -(target * students.log_softmax(-1, dtype=torch.float32)).sum(-1)

    def cautions(self) -> list[str]:
        return [] if self.settings.averaging else ["with averaging=0, the teacher is the student itself; try 0.995"]

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        """None: the teacher carries what the raw text teaches, whether or not z collapses."""
        return []
