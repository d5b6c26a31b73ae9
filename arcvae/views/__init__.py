"""Figures for notebooks and papers."""

from arcvae.views.curves import learning_curves

__all__ = ["learning_curves"]
