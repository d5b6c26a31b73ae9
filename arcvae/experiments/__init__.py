"""Grids of training runs, and their tables."""

from arcvae.experiments import published
from arcvae.experiments.grid import run_grid
from arcvae.experiments.results import Results

__all__ = ["Results", "published", "run_grid"]
