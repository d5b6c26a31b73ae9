"""What each method's encoder, decoder and training step cost."""

from arcvae.experiments.timing.report import time_methods

__all__ = ["time_methods"]
