"""One step on several CPU cores: each takes some of the sentences, and their gradients are added up."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from arcvae.methods import Method
from arcvae.methods.identity import is_built_in, may_change_state, users_members
from arcvae.methods.schedule import Loss, Step, Stream, TrainingData
from arcvae.runtime import cores
from arcvae.training.step import Optimiser

MIN_SHARD_WORDS = 200  # below this, Python's overhead outweighs a second core
OUTSIDE_STEPS = {"before_epoch", "after_step", "decoding_scores", "diagnose", "concerns", "cautions", "preset_changes"}
WHOLE_STEPS = {"joint_loss", "supervised_loss", "phases"}


def take_step(optimiser: Optimiser, data: TrainingData, loss: Loss, step: Step) -> Tensor:
    """The loss per word, which stays on the device."""
    shards = split(optimiser.method, data, step, cores.worker_count(optimiser.device))
    if len(shards) == 1:
        value = optimiser.step(loss, *data.batches(step, optimiser.device))
    else:
        value = backward_on_cores(optimiser, data, loss, shards)
        optimiser.update()
    optimiser.method.after_step()
    return value


def split(method: Method, data: TrainingData, step: Step, workers: int) -> list[Step]:
    """Smaller steps, each of one kind of sentence, that together make up `step`."""
    kind: Any = type(method)
    # A pretrained encoder's products are large enough for torch itself to share out.
    if workers == 1 or method.network.inputs.pretrained or (unit := _unit(kind)) == "step":
        return [step]
    share = 1 if unit == "batch" else max(1, workers // sum(indices is not None for indices in step))

    def parts(stream: Stream, indices: np.ndarray | None) -> list[np.ndarray]:
        if indices is None:
            return []
        pieces = max(1, min(share, len(indices), stream.corpus.lengths[indices].sum() // MIN_SHARD_WORDS))
        return [indices[first::pieces] for first in range(pieces)]

    labelled, unlabelled = parts(data.labelled, step[0]), parts(data.unlabelled, step[1])
    return [*((part, None) for part in labelled), *((None, part) for part in unlabelled)]


@cache
def _unit(kind: Any) -> Literal["sentence", "batch", "step"]:
    """What must stay on one thread. Unless a user's class says, its loss may be no sum, or may share state."""
    if kind.sums_over_sentences is not None:
        return "sentence" if kind.sums_over_sentences else "step"
    members = ((name, inspect.unwrap(getattr(own, "__func__", own))) for name, own in users_members(kind))
    own = [(name, function) for name, function in members if inspect.isfunction(function) and name not in OUTSIDE_STEPS]
    if any(name in WHOLE_STEPS or (name != "__init__" and may_change_state(function)) for name, function in own):
        return "step"
    return "batch" if own else "sentence"


def backward_on_cores(optimiser: Optimiser, data: TrainingData, loss: Loss, shards: Sequence[Step]) -> Tensor:
    trained = [weight for weight in optimiser.averages if weight.requires_grad]

    def gradients(task: tuple[Step, int]) -> tuple[Tensor, Sequence[Tensor | None]]:
        batches = data.batches(task[0], optimiser.device)
        with cores.own_generator(task[1], for_any_code=not is_built_in(type(optimiser.method))):
            value = torch.as_tensor(optimiser.per_word(loss, *batches))
        if not value.requires_grad:  # a user's loss may be nothing for a while
            return value, [None] * len(trained)
        return value.detach(), torch.autograd.grad(value, trained, allow_unused=True)

    seeds = torch.randint(2**32, [len(shards)], generator=cores.THREAD.generator).tolist()
    results = cores.map_on_cores(gradients, list(zip(shards, seeds, strict=True)), optimiser.device)
    values, shares = zip(*results, strict=True)
    for weight, *parts in zip(trained, *shares, strict=True):  # in a fixed order, so that runs repeat
        if used := [part for part in parts if part is not None]:
            # A new tensor even from one part: autograd may give two weights the same one.
            weight.grad = (sum(used[1:], used[0]) if used[1:] else used[0].clone()).contiguous()
    return sum(values[1:], values[0])
