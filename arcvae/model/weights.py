"""Weights that start from other weights."""

import copy
from typing import TypeVar

from torch import Tensor, nn

from arcvae.data.vocabulary import RESERVED, Vocabulary, rows

M = TypeVar("M", bound=nn.Module)


def copy_parameters(module: M) -> M:
    """A copy that shares whatever is frozen, since that can be large."""
    frozen = [*module.buffers(), *(parameter for parameter in module.parameters() if not parameter.requires_grad)]
    shared = [*frozen, *(part.vocabulary for part in module.modules() if hasattr(part, "vocabulary"))]
    twin = copy.deepcopy(module, {id(item): item for item in shared})
    for part in twin.modules():
        if isinstance(part, nn.RNNBase):
            part.flatten_parameters()  # copying undoes cuDNN's layout
    return twin


def start_from_vectors(table: Tensor, vectors: Tensor, vocabulary: Vocabulary, is_output: bool = True) -> None:
    """A decoder's table of words starts from the encoder's vectors, but is not tied to them."""
    pretrained, size = rows(vocabulary.pretrained), vectors.shape[1]
    for row, word in enumerate(vocabulary.targets, RESERVED):
        if word in pretrained:  # an output is scaled so that the first logits have unit variance
            table.data[row, :size] = vectors[pretrained[word]] / (size**0.5 if is_output else 1)
