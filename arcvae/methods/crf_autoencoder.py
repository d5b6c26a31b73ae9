"""The neural CRF autoencoder that Wang & Tu (2020) compare with. docs/methods.md has the equations."""

from collections.abc import Iterable

import torch
from torch import Tensor

from arcvae import trees
from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.methods.base import Method
from arcvae.model.decoder import WordDecoder
from arcvae.model.network import Network
from arcvae.settings import Settings
from arcvae.trees.chart import FORBIDDEN


class CRFAutoencoder(Method):
    """P(y | x) = exp s(y) / Z(s) over projective trees. Each word is generated from its head's embedding."""

    projective = True

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(network, vocabulary, settings)
        self.decoder = WordDecoder(network.inputs.require_word_size("crf-ae"), vocabulary, settings)
        self.decoder.start_from(network.inputs.vectors, vocabulary)

    def labelled_loss(self, batch: Batch) -> Tensor:
        """log Z(s) − s(y*) − λ r(y*). Only the gold tree survives the mask, so its log Z is its score."""
        states, s = self.network(batch)
        joint = self._plus_evidence(s, batch, self.settings.labelled_elbo)
        gold = joint.masked_fill(self._contradicts_gold(batch), FORBIDDEN)
        loss = self._log_z_difference(s, gold, batch)
        self.log(batch, labelled_loss=loss)
        return loss + self.naming_loss(batch, states)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """log Z(s) − log Z(s + r). Hard EM puts the best tree's score in place of the second sum."""
        _, s = self.network(batch)
        joint = s + self.reconstruction(batch)
        if self.settings.hard_em:
            best = joint.gather(-1, self._best_tree(joint, batch)[..., None]).squeeze(-1)
            loss = self._log_z(s, batch.lengths).sum() - best.masked_fill(~batch.is_word, 0).sum()
        else:
            loss = self._log_z_difference(s, joint, batch)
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

    def _contradicts_gold(self, batch: Batch) -> Tensor:
        """Arcs that give a word another head than its gold one.

        Words without a gold head are left free, and so are the fewest whose arcs keep the tree from being projective.
        """
        is_gold = batch.heads[..., None] == batch.positions
        is_kept = self._best_tree(is_gold.float(), batch) == batch.heads
        return is_kept[..., None] & ~is_gold

    def _best_tree(self, scores: Tensor, batch: Batch) -> Tensor:
        return trees.best_tree(scores, batch.lengths, projective=True, single_root=self.settings.single_root)

    def _log_z(self, scores: Tensor, lengths: Tensor) -> Tensor:
        return trees.log_partition(scores, lengths, projective=True, single_root=self.settings.single_root)

    def _log_z_difference(self, first: Tensor, second: Tensor, batch: Batch) -> Tensor:
        """Σ log Z(first) − log Z(second), from one pass over the chart."""
        log_z = self._log_z(torch.cat([first, second]), batch.lengths.repeat(2)).view(2, -1)
        return (log_z[0] - log_z[1]).sum()
