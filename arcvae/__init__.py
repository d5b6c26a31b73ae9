"""Semi-supervised dependency parsing with variational autoencoders."""

import os

import lazy_loader

from arcvae.runtime import VERSION as __version__  # noqa: F401

# Torch's idle threads spin by default, and two runs that share cores then slow each other tenfold or more.
# It reads this when it is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# What __init__.pyi names is imported on first use, so that reading and scoring files loads no torch.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names} - {"examples", "experiments", "methods", "trees", "views"})
