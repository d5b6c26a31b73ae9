"""All that a model's folder holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from arcvae.data.batches import Batch, Corpus, Indexer
from arcvae.data.sentence import Sentence
from arcvae.data.vocabulary import Vocabulary
from arcvae.methods import Method
from arcvae.parsing.decoding import Decoding
from arcvae.text.morphology import Morphology
from arcvae.text.tokeniser import Tokeniser


@dataclass(eq=False)
class Model:
    method: Method
    vocabulary: Vocabulary
    record: dict[str, Any] = field(default_factory=dict)
    temperatures: dict[str, float] = field(default_factory=dict)  # these two calibrate its confidence
    tail: float | None = None
    # What it has for text. Without these, rules split the text, and words are looked up as written.
    tokeniser: Tokeniser | None = None
    capitals: list[str] | None = None
    morphology: Morphology | None = None

    @property
    def device(self) -> torch.device:
        return next(self.method.parameters()).device

    @property
    def decoding(self) -> Decoding:
        settings = self.method.settings
        kind = settings.tree == "eisner", settings.single_root, settings.minimum_risk
        return Decoding(*kind, self.temperatures, self.tail)

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.vocabulary, self.capitals)

    def batch(self, sentences: Sequence[Sentence]) -> Batch:
        return Corpus(sentences, self.indexer).batch(np.arange(len(sentences)), self.device)
