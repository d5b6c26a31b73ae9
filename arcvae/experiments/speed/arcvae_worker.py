"""Our side of the benchmark. Each line of standard input asks for one pass; the answer is its words per second."""

import json
import sys
import time
from typing import Any

import numpy as np
import torch

import arcvae
from arcvae.data.batches import Corpus
from arcvae.methods import METHODS
from arcvae.methods.presets import Settings
from arcvae.methods.schedule import Step, TrainingData
from arcvae.parsing.model import Model
from arcvae.parsing.parser import Parser
from arcvae.training.building import build
from arcvae.training.choosing import resolve
from arcvae.training.sharing import take_step
from arcvae.training.step import Optimiser


class Trainee:
    def __init__(self, job: dict[str, Any], method: str, values: dict[str, Any]) -> None:
        torch.manual_seed(1)
        kind, trees = METHODS[method], arcvae.read(job["train"])
        raw, settings = arcvae.read(job["raw"]) if kind.uses_unlabelled else [], resolve(Settings(**values), trees)
        model = build(kind, settings, trees, raw)
        self.job, self.method, self.rng = job, model.method.to(job["device"]), np.random.default_rng(1)
        self.data = TrainingData(Corpus(trees, model.indexer, with_trees=True), Corpus(raw, model.indexer), settings, 1)
        self.optimiser = Optimiser(self.method, self.data.words_per_batch)
        self.parser = Parser(Model(self.optimiser.averaged, model.vocabulary))
        self.method.before_epoch(1, self.data)

    def train(self, batch_size: int) -> int:
        """One pass over the trees."""
        return self._take([(batch, None) for batch in self.data.labelled.corpus.group(batch_size, rng=self.rng)])

    def epoch(self, _: int) -> int:
        """As training runs it, with raw text in each step if the method uses any."""
        return self._take(self.data.joint_steps())

    def parse(self, batch_size: int) -> int:
        arcvae.write(self.parser.parse(arcvae.read(self.job["parse"]), batch_size=batch_size), self.job["output"])
        return self.job["parse_words"]

    def _take(self, steps: list[Step]) -> int:
        losses = [take_step(self.optimiser, self.data, self.method.joint_loss, step) for step in steps]
        torch.stack(losses).tolist()  # waits for a GPU to finish
        sides = [pair for step in steps for pair in zip((self.data.labelled, self.data.unlabelled), step, strict=True)]
        return sum(int(stream.corpus.lengths[indices].sum()) for stream, indices in sides if indices is not None)


def serve(job: dict[str, Any]) -> None:
    torch.set_num_threads(job["threads"])
    trainees = {name: Trainee(job, *model) for name, model in job["models"].items()}
    first = next(iter(trainees.values()))
    print(json.dumps(sum(parameter.numel() for parameter in first.method.parameters())), flush=True)
    for line in sys.stdin:
        task, batch_size, name = json.loads(line)
        started = time.perf_counter()
        words = getattr(trainees.get(name, first), task)(batch_size)
        print(json.dumps(words / (time.perf_counter() - started)), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
