"""Algorithms on arc scores, which know nothing of words.

`scores` is [batch, dependent, head], with the root at position 0. `lengths` is [batch] and counts words.
Scores of padding, of self-attachment and of the root as a dependent are ignored. −inf forbids an arc.
"""

from arcvae.trees.inference import best_tree, log_partition, marginals
from arcvae.trees.relaxed import soft_tree

__all__ = ["best_tree", "log_partition", "marginals", "soft_tree"]
