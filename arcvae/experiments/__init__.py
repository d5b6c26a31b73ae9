"""Grids of training runs, and their tables."""

from arcvae.experiments.grid import run_grid
from arcvae.experiments.results import Results

__all__ = ["Results", "run_grid"]
