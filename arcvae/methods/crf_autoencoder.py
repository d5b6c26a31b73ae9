"""The neural CRF autoencoder that Wang & Tu (2020) compare with. docs/methods.md has the equations."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.methods.base import Method
from arcvae.methods.readings import word_size
from arcvae.model.decoder import WordDecoder
from arcvae.model.network import Network
from arcvae.model.settings import DecoderSettings
from arcvae.model.weights import start_from_vectors
from arcvae.runtime.settings import Weight
from arcvae.trees.distribution import TreeDistribution


class CRFAutoencoder(Method):
    """P(y | x) = exp s(y) / Z(s) over projective trees. Each word is generated from its head's embedding."""

    class Settings(Method.Settings, DecoderSettings):
        hard_em: bool = False
        evidence: Weight = 1.0

    projective = True

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return {} if preset == "paper" else {"alpha": 0.95, "evidence": 0.1, "minimum_risk": True}

    @classmethod
    def ignored_settings(cls, settings: Any) -> set[str]:
        return {"parse_loss"}

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.decoder = WordDecoder(word_size(network, "crf-ae"), vocabulary, settings)
        start_from_vectors(self.decoder.output.weight, network.inputs.vectors, vocabulary)

    def labelled_loss(self, batch: Batch) -> Tensor:
        """log Z(s) − s(y*) − λ r(y*). Only the gold tree fits the gold arcs, so their log Z is its score."""
        states, s = self.network(batch)
        joint = self._trees(self._plus_evidence(s, batch, self.settings.labelled_elbo), batch.lengths)
        loss = self._log_z_difference(s, joint.only(self._fits_gold(batch)).scores, batch)
        self.log(batch, labelled_loss=loss)
        return loss + self.naming_loss(batch, states)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """log Z(s) − log Z(s + r). Hard EM puts the best tree's score in place of the second sum."""
        _, s = self.network(batch)
        joint = self._trees(s + self.reconstruction(batch), batch.lengths)
        if self.settings.hard_em:
            loss = (self._trees(s, batch.lengths).log_partition - joint.score(joint.best)).sum()
        else:
            loss = self._log_z_difference(s, joint.scores, batch)
        self.log(batch, unlabelled_loss=loss)
        return loss

    def supervised_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """Trees are decoded with r, so the warm-up trains it too."""
        return self.whole_labelled_loss(labelled, unlabelled)

    def reconstruction(self, batch: Batch) -> Tensor:
        """r[m, h] = log p(x_m | x_h), as [batch, dependent, head]."""
        return self.decoder(self.network.inputs.word_vectors(batch), batch.targets)

    def evidence(self, batch: Batch, states: Tensor) -> Tensor:
        return self.reconstruction(batch)

    def decoding_scores(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        return self._plus_evidence(scores, batch, self.settings.evidence)

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        for batch in batches:
            unigram = self.decoder.unigram[batch.targets][batch.is_word].sum()
            self.log(batch, reconstruction=-self.unlabelled_loss(batch), unigram=unigram)
        return {name: mean for name, mean in self.take_log().items() if name != "unlabelled_loss"}

    def _plus_evidence(self, scores: Tensor, batch: Batch, weight: float) -> Tensor:
        return scores + weight * self.reconstruction(batch) if weight else scores

    def _fits_gold(self, batch: Batch) -> Tensor:
        """The arcs that give no word another head than its gold one.

        Words without a gold head are left free, and so are the fewest whose arcs keep the tree from being projective.
        """
        is_gold = batch.heads[..., None] == batch.positions
        is_free = self._trees(is_gold.float(), batch.lengths).best != batch.heads
        return is_gold | is_free[..., None]

    def _trees(self, scores: Tensor, lengths: Tensor) -> TreeDistribution:
        return TreeDistribution(scores, lengths, projective=True, single_root=self.settings.single_root)

    def _log_z_difference(self, first: Tensor, second: Tensor, batch: Batch) -> Tensor:
        """Σ log Z(first) − log Z(second), from one pass over the chart."""
        log_z = self._trees(torch.cat([first, second]), batch.lengths.repeat(2)).log_partition.view(2, -1)
        return (log_z[0] - log_z[1]).sum()
