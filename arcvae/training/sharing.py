"""One step on several CPU cores: each takes some of the sentences, and their gradients are added up."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from arcvae.core.device import THREAD
from arcvae.core.fit import Optimiser
from arcvae.core.method import Method
from arcvae.core.schedule import Loss, Step, Stream, TrainingData
from arcvae.methods.identity import is_built_in
from arcvae.parts.pretrained import pretrained_encoder
from arcvae.runtime import devices

MIN_SHARD_WORDS = 200  # below this, Python's overhead outweighs a second core


def optimiser_for(method: Method, data: TrainingData) -> Optimiser:
    if encoder := pretrained_encoder(method.network):
        # Its products are large enough for torch itself to share out.
        return TwoRateOptimiser(method, data) if encoder.transformer else Optimiser(method, data)
    if method.sums_over_sentences:
        return SharingOptimiser(method, data)
    return Optimiser(method, data)


class TwoRateOptimiser(Optimiser):
    """The weights of a pretrained encoder are a second group, with a lower learning rate."""

    def groups(self) -> list[dict[str, Any]]:
        encoder = pretrained_encoder(self.method.network)
        assert encoder
        pretrained = set(encoder.transformer.parameters())
        settings = self.method.settings
        return [
            {"params": [weight for weight in self.weights if weight not in pretrained], "lr": settings.learning_rate},
            {"params": [weight for weight in self.weights if weight in pretrained], "lr": settings.fine_tuning_rate},
        ]


class SharingOptimiser(Optimiser):
    def backward(self, loss: Loss, step: Step) -> Tensor:
        shards = self.split(step, devices.worker_count(self.device))
        if len(shards) == 1:
            return super().backward(loss, step)

        def work(task: tuple[Step, int]) -> tuple[Tensor, Sequence[Tensor | None]]:
            shard, seed = task
            with devices.own_generator(seed, for_any_code=not is_built_in(type(self.method))):
                value = torch.as_tensor(self.per_word(loss, shard))
            if not value.requires_grad:  # a user's loss may be nothing for a while
                return value, [None] * len(self.weights)
            return value.detach(), torch.autograd.grad(value, self.weights, allow_unused=True)

        seeds = torch.randint(2**32, [len(shards)], generator=THREAD.generator).tolist()
        results = devices.map_on_cores(work, list(zip(shards, seeds, strict=True)), self.device)
        values, gradients = zip(*results, strict=True)

        # The shards are added in a fixed order, so that runs repeat.
        for weight, *parts in zip(self.weights, *gradients, strict=True):
            used = [part for part in parts if part is not None]
            if used:
                # Autograd may give two weights the same tensor, so even a single part is copied.
                total = sum(used[1:], used[0]) if len(used) > 1 else used[0].clone()
                weight.grad = total.contiguous()
        return sum(values[1:], values[0])

    def split(self, step: Step, workers: int) -> list[Step]:
        """Smaller steps, each of one kind of sentence, that together make up `step`."""
        if workers == 1:
            return [step]
        labelled, unlabelled = step
        most = workers // 2 if labelled and unlabelled else workers
        shards: list[Step] = [(part, None) for part in _parts(self.data.labelled, labelled, most)]
        return shards + [(None, part) for part in _parts(self.data.unlabelled, unlabelled, most)]


def _parts(stream: Stream, batch: list[int] | None, most: int) -> list[list[int]]:
    if not batch:
        return []
    words = int(stream.corpus.lengths[batch].sum())
    count = max(1, min(most, len(batch), words // MIN_SHARD_WORDS))
    return [batch[first::count] for first in range(count)]
