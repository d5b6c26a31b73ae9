"""Grids of training runs, and their tables."""

from arcvae.experiments import published
from arcvae.experiments.grid import run_grid
from arcvae.experiments.profiles import profile_treebanks
from arcvae.experiments.results import Results
from arcvae.experiments.variants import Variant

__all__ = ["Results", "Variant", "profile_treebanks", "published", "run_grid"]
