"""The baseline."""

from typing import Any

from arcvae.methods.base import Method


class Supervised(Method):
    """The parsing loss on the labelled sentences, and nothing else."""

    uses_unlabelled = False
    needs_trees = True

    @classmethod
    def ignored_settings(cls, settings: Any) -> set[str]:
        return {"alpha", "warmup_epochs", "unlabelled_batch_size"}
