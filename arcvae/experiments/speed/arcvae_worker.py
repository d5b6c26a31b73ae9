"""Our side of the benchmark. Each line of standard input asks for one pass; the answer is its seconds."""

import json
import sys
import time
from typing import Any

import numpy as np
import torch

import arcvae
from arcvae.data.batches import Corpus, Indexer
from arcvae.methods import method_class
from arcvae.methods.schedule import TrainingData
from arcvae.parser import Parser
from arcvae.settings import Settings
from arcvae.training.building import build
from arcvae.training.choosing import resolve
from arcvae.training.optimiser import Optimiser


def serve(job: dict[str, Any]) -> None:
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    trees, rng = arcvae.read(job["train"]), np.random.default_rng(1)
    settings = resolve(Settings(**job["settings"]), trees)
    raw = arcvae.read(job["raw"]) if job["method"] == "vae" else []  # gives the decoder its full vocabulary
    method, vocabulary = build(method_class(job["method"]), settings, trees, raw)
    indexer = Indexer(vocabulary)
    corpus = Corpus(trees, indexer, with_trees=True)
    optimiser = Optimiser(method, TrainingData(corpus, Corpus([], indexer), settings, seed=1))
    parser = Parser(optimiser.averaged, vocabulary)
    print(json.dumps(sum(parameter.numel() for parameter in method.parameters())), flush=True)

    for line in sys.stdin:
        task, batch_size = json.loads(line)
        started = time.perf_counter()
        if task == "train":
            for indices in corpus.group(batch_size, rng=rng):
                optimiser.step(method.joint_loss, (indices, None))
        else:
            arcvae.write(parser.parse(arcvae.read(job["parse"]), batch_size=batch_size), job["output"])
        print(json.dumps(time.perf_counter() - started), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
