"""Figures and tables for notebooks and papers."""

from arcvae.views.curves import learning_curves
from arcvae.views.figures import claims_figure, lengths_figure, save_figure, timing_figure
from arcvae.views.report import Report
from arcvae.views.tables import save_table, table

__all__ = [
    "Report",
    "claims_figure",
    "learning_curves",
    "lengths_figure",
    "save_figure",
    "save_table",
    "table",
    "timing_figure",
]
