"""What the experiments `raw_text` and `few_trees` run: arcvae in several ways, and a simulated round of annotation."""

import random
import time
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arcvae.data.reading import read, write
from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out
from arcvae.data.surface import text_of
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.experiments.records import Record
from arcvae.experiments.stopwatch import in_turns, seconds_of
from arcvae.parsing.parser import Parser, load
from arcvae.pipeline.benchmark.case import few_trees, judge, written
from arcvae.pipeline.train import train
from arcvae.runtime.devices import choose_device
from arcvae.training.base_weights import base_model
from arcvae.training.record import describe_machine

PICKED_WORDS = 2000
FEWER_WORDS = 1600
# One short supervised epoch, so that no choice of epoch adds noise.
PICKS_SETTINGS = {"characters": True, "epochs": 1, "epoch_steps": 350, "batch_size": 400, "averaging": 0.99}


def run_arcvae(bank: Treebank, count: int | None, seed: int, **options: Any) -> Record:
    """Through the calls that a user makes. `options` are those of `train`."""
    trees, others = few_trees(bank, count, seed)
    lines = list(map(text_of, others))
    started = time.process_time()
    parser = train(trees, lines, seed=seed, **options)
    record = parser.record | {"core_seconds": time.process_time() - started}

    def parse(given: Any) -> str:
        return written(parser.parse(given))

    if trees and lines and "preset" not in options:
        record["parse_seconds"] = _parsing_times(parser, lines, options["device"])
    return record | judge(bank.test, parse, parse, parse)


def run_from_scratch(bank: Treebank, count: int | None, seed: int, settings: dict[str, Any], device: str) -> Record:
    changes = settings | {"base": False, "cross_validation": False}
    return run_arcvae(bank, count, seed, settings=changes, device=device)


def run_with_encoder(bank: Treebank, count: int | None, seed: int, settings: dict[str, Any], device: str) -> Record:
    return run_arcvae(bank, count, seed, preset="pretrained", settings=settings, device=device)


def run_tagged(bank: Treebank, count: int, seed: int, settings: dict[str, Any], device: str) -> Record:
    """With gold words and tags, in the raw text and in the test part. The multilingual model is scored beside it."""
    trees, others = few_trees(bank, count, seed)
    raw = [tree.unlabelled() for tree in others]
    # This is the default's parser, without the cross-validation that would follow it.
    parser = train(trees, raw, dev=[], seed=seed, settings=settings, device=device)

    def scores(model: Parser) -> dict[str, Any]:
        parses = model.parse([tree.unlabelled() for tree in bank.test])
        return evaluate(bank.test, parses, punctuation=bank.scores_punctuation).summary()

    return parser.record | {"test": scores(parser), "test_base_alone": scores(base_model())}


def _parsing_times(parser: Parser, lines: list[str], device: str) -> dict[str, list[float]]:
    """For those lines of text, and for a CoNLL-U file of their bare words."""
    with TemporaryDirectory() as folder:
        parser.save(folder)
        words = Path(folder, "words.conllu")
        write([Sentence(parse.words) for parse in parser.parse(lines)], words)

        def seconds(from_text: bool) -> float:
            fresh = load(folder, device)  # so that the tokeniser's caches are empty
            return seconds_of(lambda: written(fresh.parse(lines if from_text else read(words))))

        return in_turns({"text": partial(seconds, True), "words": partial(seconds, False)}, rounds=3)


def run_picks(bank: Treebank, count: int, seed: int, settings: dict[str, Any], device: str) -> Record:
    """LAS on bare test words with half of the trees, and then with more. True trees stand for the corrections."""
    first, others = few_trees(bank, count // 2, seed)
    given = {tuple(tree.words) for tree in first}
    pool = {tuple(tree.words): tree for tree in others if tuple(tree.words) not in given}
    trees, dev = hold_out(first)
    fit = partial(
        train, dev=dev, settings=PICKS_SETTINGS | settings, seed=seed, device=device, progress=False, words_only=True
    )
    parser = fit(trees)
    picks = [pool[tuple(parse.words)] for parse in parser.least_confident(list(pool), PICKED_WORDS)]
    shuffled = random.Random(seed).sample(list(pool.values()), len(pool))
    additions = {
        "picks, fewer": _within(picks, FEWER_WORDS),
        "random, fewer": _within(shuffled, FEWER_WORDS),
        "random": _within(shuffled, PICKED_WORDS),
    }
    parsers = {"before": parser} | {name: fit(trees + more) for name, more in additions.items()}
    return {
        "machine": describe_machine(choose_device(device), "auto"),
        "las": {name: evaluate(bank.test, own.parse(bank.test, retag=True)).las for name, own in parsers.items()},
        "lengths": {name: list(map(len, more)) for name, more in additions.items()},
    }


def _within(trees: list[Sentence], words: int) -> list[Sentence]:
    """The first of them, as long as that many words last."""
    return [tree for tree, total in zip(trees, accumulate(map(len, trees)), strict=True) if total <= words]
