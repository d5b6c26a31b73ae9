"""The baseline."""

from arcvae.methods.base import Method


class Supervised(Method):
    """The parsing loss on the labelled sentences, and nothing else."""

    uses_unlabelled = False
