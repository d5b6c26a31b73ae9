"""A VAE whose decoder generates tags, trained beside the runs of main_results for the notebook `decoder`.

    python scripts/tag_decoder.py GLOVE_FILE

The notebook reads every record in reports/runs that has this class's name, so delete the earlier ones first.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from arcvae.core.batch import RESERVED, Batch
from arcvae.experiments import run_grid
from arcvae.methods import VAE

TRUE_HEADS_WEIGHT = 0.5


class Remedied(VAE):
    """It generates a dependent's tag from its head's z and its side, and learns that from the true heads too."""

    sums_over_sentences = True

    def __init__(self, network: Any, vocabulary: Any, settings: Any) -> None:
        super().__init__(network, vocabulary, settings)
        self.to_right = nn.Linear(settings.latent_size, settings.latent_size)
        self.tag_decoder = nn.Linear(settings.latent_size, RESERVED + len(vocabulary.tags))

    def log_p_word(self, batch: Batch, z: Tensor) -> Tensor:
        is_left = batch.positions[:, None] < batch.positions
        return torch.where(is_left, self._log_p_tag(batch, z), self._log_p_tag(batch, self.to_right(z)))

    def _log_p_tag(self, batch: Batch, z: Tensor) -> Tensor:
        tags = batch.tags.clamp(min=0)[:, None].expand(-1, z.shape[1], -1)
        return self.tag_decoder(z).float().log_softmax(-1).gather(-1, tags).mT

    def labelled_loss(self, batch: Batch) -> Tensor:
        states, scores = self.network(batch)
        loss = self.parsing_loss(batch, states, scores)
        true_heads = (batch.heads[..., None] == batch.positions).float()
        z, kl_z = self.sample_latents(batch, states)
        reconstruction = ((true_heads * self.log_p_word(batch, z)).sum(-1) * batch.is_word).sum()
        return loss - TRUE_HEADS_WEIGHT * (reconstruction - self.settings.beta_z * kl_z.sum())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    runs_dir = Path(__file__).parents[1] / "reports/runs"
    run_grid("converged", methods=[Remedied], english_vectors=sys.argv[1], runs_dir=runs_dir)
