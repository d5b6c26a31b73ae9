"""Figures and tables for notebooks and papers."""

from arcvae.views.curves import learning_curves
from arcvae.views.tables import table

__all__ = ["learning_curves", "table"]
