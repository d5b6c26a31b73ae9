"""Which batches each step of an epoch sees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from arcvae.data.batches import Batch, Corpus
from arcvae.model.network import Network
from arcvae.settings import Settings

# The sentence numbers of a step's labelled and unlabelled batch. Either may be absent.
Step = tuple[np.ndarray | None, np.ndarray | None]
Loss = Callable[[Batch | None, Batch | None], Tensor]


@dataclass(frozen=True)
class Phase:
    """A run of steps under one loss. The parser is scored on development data after each phase."""

    name: str
    steps: list[Step]
    loss: Loss


class Stream:
    """A corpus in shuffled batches, pass after pass."""

    def __init__(self, corpus: Corpus, size: int, max_sentences: int | None, rng: np.random.Generator) -> None:
        self.corpus, self._size, self._max_sentences, self._rng = corpus, size, max_sentences, rng
        self._endless = self._cycle()

    def one_pass(self) -> list[np.ndarray]:
        return self.corpus.group(self._size, self._max_sentences, self._rng)

    def take(self, count: int) -> list[np.ndarray]:
        return list(islice(self._endless, count))

    def _cycle(self) -> Iterator[np.ndarray]:
        while len(self.corpus):
            yield from self.one_pass()


class TrainingData:
    """Each stream has its own generator, so that with one seed all methods see the same labelled batches."""

    averaged: Network  # the loop sets it
    continued = False  # whether training starts from a trained model

    def __init__(self, labelled: Corpus, unlabelled: Corpus, settings: Settings, seed: int) -> None:
        labelled_rng, unlabelled_rng, self._rng = np.random.default_rng(seed).spawn(3)
        self.settings = settings
        self.labelled = Stream(labelled, settings.batch_size, settings.batch_sentences, labelled_rng)
        self.unlabelled = Stream(unlabelled, settings.unlabelled_batch_size, settings.batch_sentences, unlabelled_rng)
        batches = labelled.group(settings.batch_size, settings.batch_sentences)
        self.words_per_batch = float(labelled.lengths.sum()) / len(batches)

    def labelled_steps(self) -> list[Step]:
        paper = self.settings.schedule == "paper"
        batches = self.labelled.one_pass() if paper else self.labelled.take(self.settings.epoch_steps)
        return [(batch, None) for batch in batches]

    def joint_steps(self) -> list[Step]:
        """Under the mixed schedule, both kinds of batch in every step. Under the paper's, each batch once."""
        if self.settings.schedule == "mixed":
            count = self.settings.epoch_steps
            return list(zip(self.labelled.take(count), self.unlabelled.take(count), strict=True))
        steps = self.labelled_steps() + [(None, batch) for batch in self.unlabelled.one_pass()]
        return [steps[index] for index in self._rng.permutation(len(steps))]

    def batches(self, step: Step, device: torch.device) -> list[Batch | None]:
        sides = zip((self.labelled, self.unlabelled), step, strict=True)
        return [None if indices is None else stream.corpus.batch(indices, device) for stream, indices in sides]

    def split(self, step: Step, count: int, min_words: int) -> list[Step]:
        """About `count` smaller steps, each of one kind of sentence, that together make up `step`."""
        share = max(1, count // sum(indices is not None for indices in step))

        def parts(stream: Stream, indices: np.ndarray | None) -> list[np.ndarray]:
            if indices is None:
                return []
            pieces = max(1, min(share, len(indices), stream.corpus.lengths[indices].sum() // min_words))
            return [indices[first::pieces] for first in range(pieces)]

        labelled, unlabelled = parts(self.labelled, step[0]), parts(self.unlabelled, step[1])
        return [*((part, None) for part in labelled), *((None, part) for part in unlabelled)]
