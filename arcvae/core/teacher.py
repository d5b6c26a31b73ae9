"""The default method: a VAE whose prior over heads comes from a teacher, the running average of its own network.

The teacher reads the clean sentence, and the student a corrupted one. docs/reference/methods.md has the equations.
"""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from .batch import MISSING, RESERVED, Batch, Vocabulary
from .decoder import LEAST_LOG_PRIOR, HeadPrior
from .device import coin
from .learnt_prior import LearntPriorVAE
from .method import cross_entropy
from .network import Network
from .settings import Positive, Rate, Weight
from .trees import marginals, tempered
from .vae import VAE


class TeacherPrior(HeadPrior):
    """p̄: the marginals over all trees under the running average of the network, sharpened."""

    @torch.no_grad()
    def forward(self, batch: Batch, teachers_scores: Callable[[], Tensor], z: Tensor | None = None) -> Tensor:
        sharpened = tempered(teachers_scores(), self.settings.teacher_temperature)
        return marginals(sharpened, batch.lengths, self.settings.single_root).log().clamp(min=LEAST_LOG_PRIOR)


class TeacherVAE(VAE):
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
    sums_over_sentences = True

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.tag_guesser = nn.Linear(network.state_size, len(vocabulary.tags)) if settings.tags else None
        self.uniform_prior = HeadPrior(vocabulary, settings)
        if self.prior_class.scores_given_z is not HeadPrior.scores_given_z:
            raise TypeError("a prior that takes the teacher's place is given no z; use it in a subclass of VAE")

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """From the corrupted sentence, the student predicts the teacher's answers and whatever was hidden."""
        settings = self.settings
        student = self.network
        teacher = self.running_average

        with torch.no_grad():
            clean, teachers_tags = teacher.tagged(batch)
            teachers_states, teachers_scores = teacher(clean)
            prior = self.prior(teachers_scores, batch)  # [batch, dependent, head]
            heads = prior.argmax(-1)
            teachers_labels = teacher.labels(teachers_states, heads)

        is_hidden_word = coin(settings.hide_words, batch.words) & batch.is_word
        is_hidden_tag = coin(settings.hide_tags, batch.words) & batch.is_word
        corrupted = clean.hiding(is_hidden_word, is_hidden_tag)
        states, scores = student(corrupted)
        log_q = scores.log_softmax(-1)

        loss = -(prior * log_q).sum()
        self.log(batch, teacher_arc_loss=loss)
        if settings.teach_relations:
            students_labels = student.labels(states, heads)
            loss = loss + settings.teach_relations * self.imitate(teachers_labels, students_labels, batch.is_word)
        if settings.teach_tagger and teachers_tags is not None:
            students_tags = student.tag_scores(corrupted)
            loss = loss + settings.teach_tagger * self.imitate(teachers_tags, students_tags, batch.tags == MISSING)
        if settings.guess_tags and self.tag_guesser:
            hidden_tags = torch.where(is_hidden_tag, clean.tags - RESERVED, MISSING)
            loss = loss + settings.guess_tags * cross_entropy(self.tag_guesser(states), hidden_tags)
        if settings.reconstruction:
            z, kl_z = self.sample_latents(corrupted, states)
            generated = self.generated(clean, z, prior, log_q.exp() * is_hidden_word[..., None])
            loss = loss - settings.reconstruction * (generated - settings.beta_z * kl_z.sum())
        return loss

    def generated(self, clean: Batch, z: Tensor, prior: Tensor, q_of_hidden: Tensor) -> Tensor:
        """How well the student's z explains the sentence. Only hidden words count, so z cannot copy them."""
        return (self.damped(q_of_hidden) * self.log_p_word(clean, z)).sum()

    def prior(self, teachers_scores: Tensor, batch: Batch) -> Tensor:
        """p̄, as [batch, dependent, head]."""
        is_arc = batch.may_be_head & batch.is_word[..., None]
        return self.head_prior(batch, lambda: teachers_scores).exp() * is_arc

    def imitate(self, teachers: Tensor, students: Tensor, is_counted: Tensor) -> Tensor:
        """−Σ p̄ log q over the counted positions, from scores that are [batch, position, class]."""
        target = (teachers / self.settings.teacher_temperature).softmax(-1, dtype=torch.float32)
        surprise = -(target * students.log_softmax(-1, dtype=torch.float32)).sum(-1)
        return (surprise * is_counted).sum()

    def log_head_prior(self, batch: Batch, z: Tensor) -> Tensor:
        """The teacher has its own term in the loss, so the ELBO's KL over heads stays the paper's."""
        return self.uniform_prior(batch, None)

    def cautions(self) -> list[str]:
        found = []
        if not self.settings.averaging:
            found.append("with averaging=0, the teacher is the student itself; try 0.995")
        is_overridden = type(self).log_head_prior is not TeacherVAE.log_head_prior
        if is_overridden and not isinstance(self, LearntPriorVAE):
            found.append("log_head_prior has no effect on what a TeacherVAE learns from raw text; set prior_class")
        return found

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        """None: the teacher carries what the raw text teaches, whether or not z collapses."""
        return []


class LearntPriorTeacherVAE(LearntPriorVAE, TeacherVAE):
    """The generative model with a learnt prior. It learns the gold trees, and on raw text the teacher's."""

    class Settings(TeacherVAE.Settings, LearntPriorVAE.Settings):
        pass

    sums_over_sentences = True

    def generated(self, clean: Batch, z: Tensor, prior: Tensor, q_of_hidden: Tensor) -> Tensor:
        return (prior * self.log_joint(clean, z)).sum()
