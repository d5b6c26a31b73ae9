"""Differentiable perturb-and-parse (Corro & Titov 2019). docs/reference/methods.md has the equations."""

from collections.abc import Iterable, Iterator
from typing import Literal

import torch
from torch import Tensor, nn

from arcvae.core.batch import RESERVED, Batch, Vocabulary
from arcvae.core.decoder import GaussianPosterior, WordDecoder, copy_vectors, sample_with_kl
from arcvae.core.method import Method
from arcvae.core.network import Network, RightwardLSTM, SharedDropout, select
from arcvae.core.schedule import Phase, TrainingData
from arcvae.core.settings import DecoderSettings, LatentSettings, Positive, Size
from arcvae.trees.relaxed import gumbel, soft_tree


class PerturbParse(Method):
    """A sentence is generated from a whole tree and, with `sentence_latent`, one Gaussian vector z."""

    class Settings(Method.Settings, DecoderSettings, LatentSettings):
        sentence_latent: bool = True
        temperature: Positive = 1.0
        language_model_size: Size = 64
        messages: Literal["before", "after"] = "before"

    projective = True
    sums_over_sentences = True

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.generator = TreeLanguageModel(vocabulary, settings)
        self.generator.decoder.start_from(network.inputs.vectors, vocabulary)
        copy_vectors(self.generator.words.weight, network.inputs.vectors, vocabulary)
        if settings.sentence_latent:
            self.summary = RightwardLSTM(self.generator.words.embedding_dim, settings.language_model_size)
            self.posterior = GaussianPosterior(settings.language_model_size, settings)

    def labelled_loss(self, batch: Batch) -> Tensor:
        loss = super().labelled_loss(batch)
        if self.settings.labelled_elbo:
            gold_tree = (batch.heads[..., None] == batch.positions).to(loss.dtype)
            loss = loss + self.settings.labelled_elbo * self.autoencoding_loss(batch, gold_tree)
        return loss

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        return self.autoencoding_loss(batch, self.sample_tree(batch))

    def sample_tree(self, batch: Batch) -> Tensor:
        """Perturb each arc's score, in training only, and parse softly."""
        _, scores = self.network(batch)
        perturbed = scores + gumbel(scores) if self.training else scores
        return soft_tree(perturbed, batch.lengths, temperature=self.settings.temperature)

    def autoencoding_loss(self, batch: Batch, tree: Tensor) -> Tensor:
        """−log p(x | T, z) + β_z KL_z. The KL of the tree has weight zero."""
        reconstruction, kl_z = self.terms(batch, tree)
        self.log(batch, train_reconstruction=reconstruction, train_kl_z=kl_z)
        return self.settings.beta_z * kl_z - reconstruction

    def terms(self, batch: Batch, tree: Tensor) -> tuple[Tensor, Tensor]:
        if self.settings.sentence_latent:
            states = self.summary(self.generator.words(batch.targets))
            last_state = select(states, batch.lengths[:, None])[:, 0]
            z, kl_z = sample_with_kl(*self.posterior(last_state))
        else:
            z = tree.new_zeros(len(tree), 0)
            kl_z = tree.new_zeros(())
        log_p = self.generator(batch.targets, tree, z).gather(-1, batch.targets[..., None]).squeeze(-1)
        return (log_p * batch.is_word).sum(), kl_z.sum()

    def phases(self, epoch: int, data: TrainingData) -> Iterator[Phase]:
        """After a third of the warm-up the decoder learns from gold trees, so that it knows what arcs are for."""
        if epoch > self.settings.warmup_epochs:
            yield Phase("joint", data.joint_steps(), self.joint_loss)
        elif 3 * epoch > self.settings.warmup_epochs:
            yield Phase("supervised", data.labelled_steps(), self._with_gold_trees)
        else:
            yield Phase("supervised", data.labelled_steps(), self.supervised_loss)

    def _with_gold_trees(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        assert labelled
        return self.labelled_loss(labelled)

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        for batch in batches:
            reconstruction, kl_z = self.terms(batch, self.sample_tree(batch))
            unigram = self.generator.decoder.by_frequency(batch)
            self.log(batch, reconstruction=reconstruction, kl_z=kl_z, unigram=unigram)
        return self.take_log()


class TreeLanguageModel(nn.Module):
    """The decoder: a left-to-right LSTM, then one graph convolution over the arcs that join each word to earlier ones.

    g_m = tanh(A o_m + Σ_{h<m} T[m, h] B o_h + Σ_{d<m} T[d, m] C o_d), where o_m has read the words before m.
    """

    def __init__(self, vocabulary: Vocabulary, settings: PerturbParse.Settings) -> None:
        super().__init__()
        size = settings.language_model_size
        z_size = settings.latent_size if settings.sentence_latent else 0
        self.messages = settings.messages
        self.words = nn.Embedding(RESERVED + len(vocabulary.targets), max(size, vocabulary.pretrained_size))
        self.reader = RightwardLSTM(self.words.embedding_dim + z_size, size)
        self.first_state = nn.Parameter(torch.zeros(size))
        self.dropout = SharedDropout(settings.dropout)
        self.own = nn.Linear(size, size)
        self.from_head = nn.Linear(size, size)
        self.from_dependent = nn.Linear(size, size)
        self.decoder = WordDecoder(size, vocabulary, settings)

    def forward(self, targets: Tensor, tree: Tensor, z: Tensor) -> Tensor:
        """log p(· | earlier words, tree, z), as [batch, position, vocabulary].

        `tree` is [batch, dependent, head], and may be soft. `z` is [batch, latent].
        """
        inputs = torch.cat([self.words(targets), z[:, None].expand(-1, targets.shape[1], -1)], -1)
        after = self.dropout(self.reader(inputs))  # each state has read its own word
        before = torch.cat([self.first_state.expand(len(after), 1, -1), after[:, :-1]], 1)
        source = before if self.messages == "before" else after
        heads = tree.tril(-1) @ self.from_head(source)
        dependents = tree.mT.tril(-1) @ self.from_dependent(source)
        return self.decoder.log_probabilities((self.own(before) + heads + dependents).tanh())
