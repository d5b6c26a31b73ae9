"""Which sentences each step of an epoch sees."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from random import Random

import torch
from torch import Tensor

from .batch import Batch, Corpus
from .settings import ScheduleSettings

JITTER = 0.04  # lengths are scaled by up to this share before they are sorted, so that batch mates change

# The sentence numbers of a step's labelled batch and of its unlabelled batch. Either may be absent.
Step = tuple[list[int] | None, list[int] | None]
Loss = Callable[[Batch | None, Batch | None], Tensor]


@dataclass(frozen=True)
class Phase:
    """A run of steps under one loss. The parser is scored on development data after each phase."""

    name: str
    steps: list[Step]
    loss: Loss

    @property
    def reads_raw_text(self) -> bool:
        return any(unlabelled for _, unlabelled in self.steps)


@dataclass
class TrainingClock:
    """The steps that have been taken, for a loss that changes with time. A resumed run goes on counting."""

    steps: int = 0
    warmup_steps: int | None = None  # known once the warm-up has ended

    @property
    def steps_after_warmup(self) -> int:
        return 0 if self.warmup_steps is None else self.steps - self.warmup_steps


class Stream:
    """A corpus in shuffled batches, pass after pass."""

    def __init__(self, corpus: Corpus, size: int, max_sentences: int | None, random: Random) -> None:
        self.corpus = corpus
        self.size = size
        self.max_sentences = max_sentences
        self.random = random
        self.waiting: deque[list[int]] = deque()  # the rest of the present pass

    def one_pass(self) -> list[list[int]]:
        jitter = torch.tensor([self.random.uniform(1 - JITTER, 1 + JITTER) for _ in range(len(self.corpus))])
        groups = self.corpus.group(self.size, self.max_sentences, jitter)
        self.random.shuffle(groups)
        return groups

    def take(self, count: int) -> list[list[int]]:
        if not len(self.corpus):
            return []
        while len(self.waiting) < count:
            self.waiting.extend(self.one_pass())
        return [self.waiting.popleft() for _ in range(count)]


class TrainingData:
    """Each stream has its own random numbers, so that with one seed all methods see the same labelled batches."""

    def __init__(self, labelled: Corpus, unlabelled: Corpus, settings: ScheduleSettings, seed: int) -> None:
        self.settings = settings
        self.has_trees = len(labelled) > 0
        most = settings.batch_sentences
        self.labelled = Stream(labelled, settings.batch_size, most, Random(f"labelled {seed}"))
        self.unlabelled = Stream(unlabelled, settings.unlabelled_batch_size, most, Random(f"unlabelled {seed}"))
        self.random = Random(f"order {seed}")

        leading = labelled if self.has_trees else unlabelled
        self.words_per_batch = int(leading.lengths.sum()) / len(leading.group(settings.batch_size, most))

    def labelled_steps(self) -> list[Step]:
        if self.settings.schedule == "paper":
            batches = self.labelled.one_pass()
        else:
            batches = self.labelled.take(self.settings.epoch_steps)
        return [(batch, None) for batch in batches]

    def joint_steps(self) -> list[Step]:
        """The mixed schedule has both kinds of batch in every step. The paper's has each batch once, on its own."""
        if self.settings.schedule == "mixed":
            count = self.settings.epoch_steps
            return list(zip_longest(self.labelled.take(count), self.unlabelled.take(count)))
        steps = self.labelled_steps() + [(None, batch) for batch in self.unlabelled.one_pass()]
        self.random.shuffle(steps)
        return steps

    def batches(self, step: Step, device: torch.device) -> tuple[Batch | None, Batch | None]:
        labelled, unlabelled = step
        return (
            self.labelled.corpus.batch(labelled, device) if labelled else None,
            self.unlabelled.corpus.batch(unlabelled, device) if unlabelled else None,
        )
