"""Differentiable perturb-and-parse (Corro & Titov 2019). docs/methods.md has the equations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from torch import Tensor

from arcvae import trees
from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.methods import readings
from arcvae.methods.base import Method
from arcvae.methods.schedule import Phase, TrainingData
from arcvae.model.decoder import sample_with_kl
from arcvae.model.encoder import select
from arcvae.model.language_model import LanguageModelSettings, RightwardLSTM, TreeLanguageModel
from arcvae.model.network import Network
from arcvae.model.settings import LatentSettings
from arcvae.model.weights import start_from_vectors
from arcvae.runtime.settings import Positive
from arcvae.trees.relaxed import gumbel


class PerturbParse(Method):
    """A sentence is generated from a whole tree and, with `sentence_latent`, one Gaussian vector z."""

    class Settings(Method.Settings, LanguageModelSettings, LatentSettings):
        sentence_latent: bool = True
        temperature: Positive = 1.0

    projective = True

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        published = {"alpha": 0.5, "beta_z": 0.01, "latent_size": 100, "warmup_epochs": 6, "epochs": 30}
        return published if preset == "paper" else {"labelled_elbo": 1.0, "messages": "after"}

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        size, has_z = settings.language_model_size, settings.sentence_latent
        self.generator = TreeLanguageModel(vocabulary, settings, settings.latent_size if has_z else 0)
        start_from_vectors(self.generator.decoder.output.weight, network.inputs.vectors, vocabulary)
        start_from_vectors(self.generator.words.weight, network.inputs.vectors, vocabulary, is_output=False)
        if has_z:
            self.summary = RightwardLSTM(self.generator.words.embedding_dim, size)
            self.posterior = readings.gaussian(size, settings)

    def labelled_loss(self, batch: Batch) -> Tensor:
        loss = self.parsing_loss(batch, *self.network(batch))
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
        return trees.soft_tree(perturbed, batch.lengths, temperature=self.settings.temperature)

    def autoencoding_loss(self, batch: Batch, tree: Tensor) -> Tensor:
        """−log p(x | T, z) + β_z KL_z. The KL of the tree has weight zero."""
        reconstruction, kl_z = self.terms(batch, tree)
        self.log(batch, train_reconstruction=reconstruction, train_kl_z=kl_z)
        return self.settings.beta_z * kl_z - reconstruction

    def terms(self, batch: Batch, tree: Tensor) -> tuple[Tensor, Tensor]:
        z, kl_z = tree.new_zeros(len(tree), 0), tree.new_zeros(())
        if self.settings.sentence_latent:
            last_state = select(self.summary(self.generator.words(batch.targets)), batch.lengths[:, None])[:, 0]
            z, kl_z = sample_with_kl(*self.posterior(last_state))
        log_p = self.generator(batch.targets, tree, z).gather(-1, batch.targets[..., None]).squeeze(-1)
        return (log_p * batch.is_word).sum(), kl_z.sum()

    def phases(self, epoch: int, data: TrainingData) -> Iterator[Phase]:
        """After a third of the warm-up the decoder learns from gold trees, so that it knows what arcs are for."""
        warmup = self.settings.warmup_epochs
        if epoch > warmup:
            yield Phase("joint", data.joint_steps(), self.joint_loss)
        else:
            phase = Phase("supervised", data.labelled_steps(), self.supervised_loss)
            yield phase if 3 * epoch <= warmup else replace(phase, loss=self.whole_labelled_loss)

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        for batch in batches:
            reconstruction, kl_z = self.terms(batch, self.sample_tree(batch))
            unigram = self.generator.decoder.unigram[batch.targets][batch.is_word].sum()
            self.log(batch, reconstruction=reconstruction, kl_z=kl_z, unigram=unigram)
        return self.take_log()
