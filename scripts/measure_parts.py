"""Does each optional part of training help? One small experiment for each, scored on development trees.

    python scripts/measure_parts.py reports/parts.json

It takes half an hour on one core. Each figure is one run's LAS on the gold words, without their tags.
"""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import arcvae
from arcvae import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.data.surface import text_of
from arcvae.parsing.parser import Parser
from arcvae.pipeline.benchmark.case import few_trees
from arcvae.runtime.devices import CPU
from arcvae.runtime.files import RECORD_FORMAT, write_json
from arcvae.training.record import describe_machine

TREES = 30
RELATED_TREES = 2000
RELATIVES = {"it_partut": ["fr_sequoia", "es_gsd"], "wo_wtb": [], "ta_ttb": []}

train = partial(arcvae.train, dev=[], device="cpu", progress=False)


def las(parser: Parser, dev: Sequence[Sentence]) -> float:
    return round(arcvae.evaluate(dev, parser.parse([tree.words for tree in dev])).las, 2)


def with_few_trees(name: str) -> dict[str, float]:
    """The default, with one part changed at a time. The other training sentences are the raw text."""
    bank = arcvae.treebank(name)
    trees, others = few_trees(bank, TREES, seed=1)
    raw = list(map(text_of, others))
    first = train(trees, raw)
    found = {"default": las(first, bank.dev)}
    for setting in ("affix_tagger", "soft_tags"):
        found[f"{setting}=false"] = las(train(trees, raw, settings={setting: False}), bank.dev)
    for relative in RELATIVES[name]:
        related = arcvae.treebank(relative).train[:RELATED_TREES]
        found[f"related {relative}"] = las(train(trees, raw, related=related), bank.dev)

    more = [*trees, *evenly_spaced(others, TREES)]
    found["second round, afresh"] = las(train(more, raw), bank.dev)
    found["second round, with init"] = las(train(more, raw, init=first), bank.dev)
    return found


def from_english() -> dict[str, float]:
    """Fifty trees from the first half of the development part are added, and the second half scores the model."""
    dev = arcvae.treebank("en_ewt").dev
    half = len(dev) // 2
    added = evenly_spaced(dev[:half], 50)
    full = {"learning_rate": 0.008, "epoch_steps": 150}
    return {
        "before": las(arcvae.load("english"), dev[half:]),
        "gentle": las(train(added, init="english"), dev[half:]),
        "full schedule": las(train(added, init="english", settings=full), dev[half:]),
    }


if __name__ == "__main__":
    record: dict[str, Any] = {"format": RECORD_FORMAT, "machine": describe_machine(CPU, "auto")}
    for treebank in RELATIVES:
        record[treebank] = with_few_trees(treebank)
        write_json(sys.argv[1], record)
    record["en_ewt"] = from_english()
    write_json(sys.argv[1], record)
