"""What the lessons in notebooks/learn use besides the package itself."""

from arcvae.course.aids import arc_evidence, arc_prior, arc_scores, graphical_model, source, train
from arcvae.course.checking import check

__all__ = ["arc_evidence", "arc_prior", "arc_scores", "check", "graphical_model", "source", "train"]
