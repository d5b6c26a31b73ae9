"""Algorithms on arc scores, which know nothing of words.

`scores` is [batch, dependent, head], with the root at position 0. `lengths` is [batch] and counts words.
Scores of padding, of self-attachment and of the root as a dependent are ignored. −inf forbids an arc.
"""

from arcvae.trees.decoding import best_tree
from arcvae.trees.relaxed import soft_tree
from arcvae.trees.sums import log_partition, marginals

__all__ = ["best_tree", "log_partition", "marginals", "soft_tree"]
