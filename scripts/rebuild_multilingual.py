"""Rebuilds the model "multilingual", which ships in the package: python scripts/rebuild_multilingual.py POOL FOLDER.

It is the model "universal" with a frozen XLM-R as one more input, trained further on the same POOL.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from rebuild_universal import SETTINGS as UNIVERSAL_SETTINGS
from rebuild_universal import HidingLetters, read_pool, store
from torch import Tensor

from arcvae.core.batch import MISSING, Batch, Vocabulary
from arcvae.core.device import coin
from arcvae.core.network import Network
from arcvae.parsing import storage
from arcvae.parts.reading import remembering
from arcvae.pipeline.train import train
from arcvae.runtime.devices import one_thread
from arcvae.training.base_weights import base_model, copy_base

SETTINGS: dict[str, Any] = UNIVERSAL_SETTINGS | {
    "pretrained_encoder": "FacebookAI/xlm-roberta-base",
    "middle_layers": True,
    "projection_size": 256,
    "pretrained_tagger": True,
    "soft_tags": True,
    "encoder_dropout": 0.15,
    "input_dropout": 0.1,
    "epochs": 12,
    "epoch_steps": 600,
    "learning_rate": 0.002,
    "averaging": 0.999,
}
# The shares of the sentences that come without XLM-R's vectors, and of the others that come with their true tags.
WITHOUT_ENCODER = 0.15
WITH_TAGS = 0.2
POOL_NUMBERS = 2**30  # room for the vectors of the whole pool, so that XLM-R reads it once


class OverEncoder(HidingLetters):
    """The parser mostly reads the tagger's guesses, so that it learns how far to trust them."""

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__(network, vocabulary, settings)
        copy_base(network, vocabulary, base_model())

    def labelled_loss(self, batch: Batch) -> Tensor:
        sentences = batch.words[:, :1]
        lacks_encoder = coin(WITHOUT_ENCODER, sentences)
        has_tags = lacks_encoder | coin(WITH_TAGS, sentences)
        batch = replace(self.with_letters_hidden(batch), hidden=lacks_encoder & batch.is_word)
        given_tags = torch.where(batch.is_word & ~has_tags, MISSING, batch.tags)
        states, scores = self.network(replace(batch, tags=given_tags, lacks_tags=True))
        return self.parsing_loss(batch, states, scores)


def rebuild(pool: Path, folder: Path, settings: dict[str, Any] = SETTINGS) -> None:
    storage.require_free_folder(folder)
    treebanks, trees = read_pool(pool)
    with one_thread(), remembering(POOL_NUMBERS):
        trained = train(trees, dev=[], method=OverEncoder, settings=settings, skip_bad=True, words_only=True)
    # With a list of capitals, even an empty one, curly quotes and other look-alikes are read as the plain ones.
    store(folder, replace(trained, capitals=[]), treebanks, trees)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]), Path(sys.argv[2]))
