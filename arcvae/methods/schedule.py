"""Which batches each step of an epoch sees."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from arcvae.data.batches import Batch, Corpus
from arcvae.model.network import Network
from arcvae.runtime.settings import Checked, Count, Positive, Rate, Size, Weight

# The sentence numbers of a step's labelled and unlabelled batch. Either may be absent.
Step = tuple[np.ndarray | None, np.ndarray | None]
Loss = Callable[[Batch | None, Batch | None], Tensor]


class ScheduleSettings(Checked):
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.5
    schedule: Literal["mixed", "paper"] = "mixed"
    epochs: Size = 10
    epoch_steps: Size = 150
    warmup_epochs: Count = 1
    patience: Size = 4
    tolerance: Weight = 0.0
    batch_size: Size = 600
    unlabelled_batch_size: Size = 600
    batch_sentences: Size | None = None
    learning_rate: Positive = 0.008
    adam_beta1: Rate = 0.9
    adam_beta2: Rate = 0.98
    clip: Positive = 5.0
    averaging: Rate = 0.995
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


@dataclass(frozen=True)
class Phase:
    """A run of steps under one loss. The parser is scored on development data after each phase."""

    name: str
    steps: list[Step]
    loss: Loss


class Stream:
    """A corpus in shuffled batches, pass after pass."""

    def __init__(self, corpus: Corpus, size: int, max_sentences: int | None, rng: np.random.Generator) -> None:
        self.corpus, self._size, self._max_sentences, self.rng = corpus, size, max_sentences, rng
        self.waiting: deque[np.ndarray] = deque()  # the rest of the present pass

    def one_pass(self) -> list[np.ndarray]:
        return self.corpus.group(self._size, self._max_sentences, self.rng)

    def take(self, count: int) -> list[np.ndarray]:
        while len(self.waiting) < count and len(self.corpus):
            self.waiting.extend(self.one_pass())
        return [self.waiting.popleft() for _ in range(min(count, len(self.waiting)))]


class TrainingData:
    """Each stream has its own generator, so that with one seed all methods see the same labelled batches."""

    averaged: Network  # the method's `running_average`, for hooks that read it here
    continued = False  # whether training starts from a trained model

    def __init__(self, labelled: Corpus, unlabelled: Corpus, settings: ScheduleSettings, seed: int) -> None:
        labelled_rng, unlabelled_rng, self._rng = np.random.default_rng(seed).spawn(3)
        self.settings = settings
        self.labelled = Stream(labelled, settings.batch_size, settings.batch_sentences, labelled_rng)
        self.unlabelled = Stream(unlabelled, settings.unlabelled_batch_size, settings.batch_sentences, unlabelled_rng)
        self.has_trees = len(labelled) > 0
        leading = labelled if self.has_trees else unlabelled
        batches = leading.group(settings.batch_size, settings.batch_sentences)
        self.words_per_batch = float(leading.lengths.sum()) / len(batches)

    def labelled_steps(self) -> list[Step]:
        paper = self.settings.schedule == "paper"
        batches = self.labelled.one_pass() if paper else self.labelled.take(self.settings.epoch_steps)
        return [(batch, None) for batch in batches]

    def joint_steps(self) -> list[Step]:
        """Under the mixed schedule, both kinds of batch in every step. Under the paper's, each batch once."""
        if self.settings.schedule == "mixed":
            count = self.settings.epoch_steps
            return list(zip_longest(self.labelled.take(count), self.unlabelled.take(count)))
        steps = self.labelled_steps() + [(None, batch) for batch in self.unlabelled.one_pass()]
        return [steps[index] for index in self._rng.permutation(len(steps))]

    def batches(self, step: Step, device: torch.device) -> list[Batch | None]:
        sides = zip((self.labelled, self.unlabelled), step, strict=True)
        return [None if indices is None else stream.corpus.batch(indices, device) for stream, indices in sides]

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """The generators' states, and the batches that wait: each stream's sentence numbers, and where to cut them."""
        waiting = {}
        for name, stream in self._streams().items():
            waiting[name] = torch.from_numpy(np.concatenate([np.zeros(0, np.int64), *stream.waiting]))
            waiting[f"{name}_sizes"] = torch.tensor(list(map(len, stream.waiting)), dtype=torch.int64)
        return {name: rng.bit_generator.state for name, rng in self._generators().items()}, waiting

    def restore(self, generators: Mapping[str, Any], waiting: Mapping[str, Tensor]) -> None:
        for name, rng in self._generators().items():
            rng.bit_generator.state = generators[name]
        for name, stream in self._streams().items():
            stream.waiting = deque(np.split(waiting[name].numpy(), waiting[f"{name}_sizes"].numpy().cumsum())[:-1])

    def _streams(self) -> dict[str, Stream]:
        return {"labelled": self.labelled, "unlabelled": self.unlabelled}

    def _generators(self) -> dict[str, np.random.Generator]:
        return {name: stream.rng for name, stream in self._streams().items()} | {"order": self._rng}
