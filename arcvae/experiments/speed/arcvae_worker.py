"""Our side of the benchmark. Each line of standard input asks for one pass; the answer is its words per second."""

import json
import sys
import time
from dataclasses import replace
from typing import Any

import torch

from arcvae.data.reading import read, write
from arcvae.experiments.trainee import Trainee
from arcvae.methods import METHODS
from arcvae.methods.presets import Settings
from arcvae.parsing.parser import Parser


def one_pass(job: dict[str, Any], trainee: Trainee, task: str, batch_size: int) -> int:
    """Parse the file, "train" once on the trees, or run an "epoch" as training does. Returns the words."""
    if task == "parse":
        parser = Parser(replace(trainee.model, method=trainee.optimiser.averaged))
        write(parser.parse(read(job["parse"]), batch_size=batch_size), job["output"])
        return job["parse_words"]
    trees, raw = trainee.data.labelled, trainee.data.unlabelled
    steps = (
        trainee.steps() if task == "epoch" else [(own, None) for own in trees.corpus.group(batch_size, rng=trees.rng)]
    )
    torch.stack(list(map(trainee.take, steps))).tolist()  # waits for a GPU to finish
    sides = [pair for step in steps for pair in zip((trees, raw), step, strict=True)]
    return sum(int(stream.corpus.lengths[indices].sum()) for stream, indices in sides if indices is not None)


def serve(job: dict[str, Any]) -> None:
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    kinds = {name: (METHODS[method], Settings(**settings)) for name, (method, settings) in job["models"].items()}
    split = read(job["train"]), read(job["raw"]) if any(kind.uses_unlabelled for kind, _ in kinds.values()) else []
    trainees = {name: Trainee(*own, split, torch.device(job["device"])) for name, own in kinds.items()}
    first = next(iter(trainees.values()))
    print(json.dumps(sum(parameter.numel() for parameter in first.model.method.parameters())), flush=True)
    for line in sys.stdin:
        (task, batch_size, name), started = json.loads(line), time.perf_counter()
        words = one_pass(job, trainees.get(name, first), task, batch_size)
        print(json.dumps(words / (time.perf_counter() - started)), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
