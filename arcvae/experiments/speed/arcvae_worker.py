"""Our side of the benchmark. Each line of standard input asks for one pass; the answer is its words per second."""

import json
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from arcvae.data.reading import read, write
from arcvae.experiments.stopwatch import Trainee, seconds_of
from arcvae.methods import Supervised
from arcvae.methods.settings import Settings


def serve(job: dict[str, Any]) -> None:
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    device = torch.device(job["device"])
    trainee = Trainee(Supervised, Settings(**job["settings"]), (read(job["train"]), []), device)
    print(sum(parameter.numel() for parameter in trainee.method.parameters()), flush=True)

    def train(batch_size: int) -> None:
        trees = trainee.data.labelled
        trees.size = batch_size
        trainee.take([(indices, None) for indices in trees.one_pass()])

    def parse(batch_size: int) -> None:
        parser = replace(trainee.parser, method=trainee.optimiser.averaged)
        write(parser.parse(read(job["parse"]), batch_size=batch_size), job["output"])

    for line in sys.stdin:
        task, batch_size = json.loads(line)
        one_pass = partial(train if task == "train" else parse, batch_size)
        print(job[f"{task}_words"] / seconds_of(one_pass, device), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
