"""The scorers' public home, from which the lessons import them."""

from arcvae.model.additive import AdditiveArcScorer
from arcvae.model.network import ArcScorer, LabelScorer

__all__ = ["AdditiveArcScorer", "ArcScorer", "LabelScorer"]
