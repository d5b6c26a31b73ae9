"""The stopwatch. Within a round all contenders take turns on the same batches, so that load slows them alike."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae import trees
from arcvae.data.batches import Batch, Corpus
from arcvae.data.sentence import Sentence
from arcvae.data.splits import Split
from arcvae.experiments.trainee import Trainee
from arcvae.methods import VAE, Method, PerturbParse, method_class
from arcvae.methods.presets import Settings
from arcvae.model.decoder import sample_with_kl
from arcvae.runtime.cores import one_thread
from arcvae.runtime.devices import choose_device
from arcvae.runtime.files import PathLike
from arcvae.training.record import describe_machine

Work = Callable[[], object]
Structure = Callable[[Tensor, Tensor], Tensor]

STRUCTURES: dict[str, Structure] = {
    "arc-factored": lambda scores, lengths: scores.softmax(-1),
    "CRF": lambda scores, lengths: trees.log_partition(scores, lengths, projective=True),
    "relaxed Eisner": lambda scores, lengths: trees.soft_tree(scores, lengths),
}


class Stopwatch:
    """Each measurement is a list of seconds, one per round."""

    def __init__(self, split: Split, vectors: PathLike | None, device: str, rounds: int) -> None:
        self._split, self._vectors, self._device, self._rounds = split, vectors, choose_device(device), rounds

    def measure(
        self, settings: Settings, methods: Mapping[str, tuple[Any, Settings]], lengths: Sequence[int], steps: int
    ) -> dict[str, Any]:
        with one_thread(), torch.random.fork_rng(devices=[self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(1)
            return {
                "machine": describe_machine(self._device, settings.precision),
                "settings": settings.model_dump(),
                **self._parts(settings, lengths, steps),
                "steps": self._steps(methods, steps),
            }

    def _parts(self, settings: Settings, lengths: Sequence[int], steps: int) -> dict[str, Any]:
        """Seconds per sentence, forward and backward, at each length and on the treebank's own sentences."""
        trainee = self._prepare(VAE, settings)
        vae, data, indexer = trainee.model.method, trainee.data, trainee.model.indexer
        autoregressive = self._prepare(PerturbParse, settings.changed({"sentence_latent": False})).model.method
        words = [pair for sentence in self._split[1] for pair in zip(sentence.words, sentence.tags, strict=True)]
        groups = {"treebank": [data.unlabelled.corpus.batch(i, self._device) for i in data.unlabelled.take(steps)]}
        for length in lengths:  # what the words say does not matter here, so the text is cut to length
            count = max(settings.unlabelled_batch_size // length, 1)
            pieces = ([words[(n * length + i) % len(words)] for i in range(length)] for n in range(count))
            corpus = Corpus([Sentence(*map(list, zip(*piece, strict=True))) for piece in pieces], indexer)
            groups[str(length)] = [corpus.batch(np.arange(count), self._device)] * max(steps // 8, 1)
        parts: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
        for name, batches in groups.items():
            sentences = sum(len(batch.lengths) for batch in batches)
            turns = [_contenders(vae, autoregressive, batch) for batch in batches]
            for (part, kind), seconds in self._race(turns).items():
                parts[part][kind][name] = [total / sentences for total in seconds]
        return {"parts": parts}

    def _steps(self, methods: Mapping[str, tuple[Any, Settings]], steps: int) -> dict[str, list[float]]:
        """Seconds per whole training step: batching, both losses, the update and the average."""
        turns: list[dict[str, Work]] = [{} for _ in range(steps)]
        for name, (kind, settings) in methods.items():
            trainee = self._prepare(method_class(kind), settings.changed({"schedule": "mixed", "epoch_steps": steps}))
            for turn, step in zip(turns, trainee.steps(), strict=True):
                turn[name] = partial(trainee.take, step)
        return {name: [total / steps for total in seconds] for name, seconds in self._race(turns).items()}

    def _prepare(self, kind: type[Method], settings: Settings) -> Any:
        return Trainee(kind, settings, self._split, self._device, self._vectors)

    def _race(self, turns: Sequence[Mapping[Any, Work]]) -> dict[Any, list[float]]:
        for work in turns[0].values():  # a first call compiles and allocates
            work()
        seconds = {name: [0.0] * self._rounds for name in turns[0]}
        for number in range(self._rounds):
            for turn in turns:
                for name, work in turn.items():
                    started = self._now()
                    work()
                    seconds[name][number] += self._now() - started
        return seconds

    def _now(self) -> float:
        if self._device.type != "cpu":
            getattr(torch, self._device.type).synchronize()
        return time.perf_counter()


def _contenders(vae: VAE, autoregressive: PerturbParse, batch: Batch) -> dict[tuple[str, str], Work]:
    states, scores = (tensor.detach().requires_grad_() for tensor in vae.network(batch))
    q = scores.softmax(-1).detach().requires_grad_()

    def encoder(structure: Structure) -> None:
        structure(vae.network(batch)[1], batch.lengths).square().sum().backward()

    def structure_alone(structure: Structure) -> None:
        structure(scores, batch.lengths).square().sum().backward()

    def our_decoder() -> None:
        assert vae.posterior
        (q * vae.decoder(sample_with_kl(*vae.posterior(states))[0], batch.targets)).sum().backward()

    parts = {"encoder": encoder, "after the arc scores": structure_alone}
    return {
        **{(part, name): partial(work, own) for part, work in parts.items() for name, own in STRUCTURES.items()},
        ("decoder", "arc-factored"): our_decoder,
        ("decoder", "autoregressive"): lambda: autoregressive.autoencoding_loss(batch, q).backward(),
    }
