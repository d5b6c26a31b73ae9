"""Figures and tables for notebooks and papers."""

from arcvae.views.curves import learning_curves
from arcvae.views.report import save_report
from arcvae.views.tables import table

__all__ = ["learning_curves", "save_report", "table"]
