"""What a method may say or do besides its losses. All of it is optional."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.methods.schedule import TrainingData


class Hooks(nn.Module):
    uses_unlabelled: ClassVar[bool] = True
    needs_trees: ClassVar[bool] = False
    projective: ClassVar[bool] = False  # whether its scores mean something only among projective trees
    sums_over_sentences: ClassVar[bool | None] = None  # whether cores may share a batch; see training/sharing.py

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        """A preset's loss weights and warm-up are the VAE's. A rival may have its own, but never its own encoder."""
        return {}

    @classmethod
    def ignored_settings(cls, settings: Any) -> set[str]:
        """Those that it inherits, but does not read."""
        return set()

    def cautions(self) -> list[str]:
        """What the user should be warned of before training."""
        return []

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        """For instance, to choose a new teacher."""

    def after_step(self) -> None:
        """For instance, to update a teacher."""

    def decoding_scores(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        """The arc scores from which trees are decoded."""
        return scores

    def evidence(self, batch: Batch, states: Tensor) -> Tensor | None:
        """r[m, h] = log p(x_m | head h), without noise, if the method generates each word from its head."""
        return None

    def latent_context(self, batch: Batch, states: Tensor) -> Tensor:
        """The states that `latent_means` reads."""
        return states

    def latent_means(self, states: Tensor) -> Tensor | None:
        """[batch, position, latent], if the method has a latent vector."""
        return None

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Measurements on development sentences, for the learning curve."""
        return {}

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        """What the user should be warned of, given `diagnose`'s result."""
        return []
