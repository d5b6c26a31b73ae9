"""The neural CRF autoencoder that Wang & Tu (2020) compare with. docs/reference/methods.md has the equations."""

from collections.abc import Iterable

from torch import Tensor

from arcvae.core.batch import Batch, Vocabulary
from arcvae.core.decoder import WordDecoder
from arcvae.core.method import Method
from arcvae.core.network import Network
from arcvae.core.settings import DecoderSettings, Weight
from arcvae.trees.distribution import TreeDistribution


class CRFAutoencoder(Method):
    """P(y | x) = exp s(y) / Z(s) over projective trees. Each word is generated from its head's embedding."""

    class Settings(Method.Settings, DecoderSettings):
        hard_em: bool = False
        evidence: Weight = 1.0

    projective = True
    sums_over_sentences = True

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.decoder = WordDecoder(network.inputs.word_size, vocabulary, settings)
        self.decoder.start_from(network.inputs.vectors, vocabulary)

    def labelled_loss(self, batch: Batch) -> Tensor:
        """log Z(s) − s(y*) − λ r(y*). Only the gold tree fits the gold arcs, so their log Z is its score."""
        states, s = self.network(batch)
        joint = self._trees(self._plus_evidence(s, batch, self.settings.labelled_elbo), batch)
        gold = joint.only(self._fits_gold(batch))
        loss = (self._trees(s, batch).log_partition - gold.log_partition).sum()
        self.log(batch, labelled_loss=loss)
        return loss + self.naming_loss(batch, states)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """log Z(s) − log Z(s + r). Hard EM puts the best tree's score in place of the second sum."""
        _, s = self.network(batch)
        joint = self._trees(s + self.reconstruction(batch), batch)
        explained = joint.score(joint.best) if self.settings.hard_em else joint.log_partition
        loss = (self._trees(s, batch).log_partition - explained).sum()
        self.log(batch, unlabelled_loss=loss)
        return loss

    def supervised_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """Trees are decoded with r, so the warm-up trains it too."""
        assert labelled
        return self.labelled_loss(labelled)

    def reconstruction(self, batch: Batch) -> Tensor:
        """r[m, h] = log p(x_m | x_h), as [batch, dependent, head]."""
        return self.decoder(self.network.inputs.word_vectors(batch), batch.targets)

    def evidence(self, batch: Batch, states: Tensor) -> Tensor:
        return self.reconstruction(batch)

    def decoding_scores(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        return self._plus_evidence(scores, batch, self.settings.evidence)

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        for batch in batches:
            self.log(batch, reconstruction=-self.unlabelled_loss(batch), unigram=self.decoder.by_frequency(batch))
        return {name: mean for name, mean in self.take_log().items() if name != "unlabelled_loss"}

    def _plus_evidence(self, scores: Tensor, batch: Batch, weight: float) -> Tensor:
        return scores + weight * self.reconstruction(batch) if weight else scores

    def _fits_gold(self, batch: Batch) -> Tensor:
        """The arcs that give no word another head than its gold one.

        Words without a gold head are left free, and so are the fewest whose arcs keep the tree from being projective.
        """
        is_gold = batch.heads[..., None] == batch.positions
        is_free = self._trees(is_gold.float(), batch).best != batch.heads
        return is_gold | is_free[..., None]

    def _trees(self, scores: Tensor, batch: Batch) -> TreeDistribution:
        return TreeDistribution(scores, batch.lengths, projective=True, single_root=self.settings.single_root)
