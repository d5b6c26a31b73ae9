"""`arcvae.train` on a share of a treebank, with scores on its test part."""

from functools import cache
from typing import Any

from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.experiments.scoring import add_test_scores, split_of
from arcvae.methods.identity import digest
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.parsing.storage import BUNDLED, RECORD, WEIGHTS
from arcvae.pipeline import base, suggest
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.train import train
from arcvae.runtime.files import as_path, file_hash, write_json


def train_and_test(
    treebank: Treebank,
    labelled: float,
    raw_tags: str,
    *,
    seed: int,
    by_length: bool = False,
    trees: int = 0,
    **options: Any,
) -> tuple[Parser, list[Parse]]:
    """A parser whose record has the test scores, and its parses of that part. `options` are those of `train`.

    With `trees`, in place of the share `labelled`, that many are all there are, and they must score the parser too.
    """
    split = split_of(treebank, labelled, raw_tags, seed, trees)
    if base.base_has_learnt(treebank.test):
        options["settings"] = {"base": False} | dict(options.get("settings") or {})
    parser = train(split.labelled, split.raw, dev=None if trees else treebank.dev, seed=seed, **options)

    parses = add_test_scores(parser, treebank, split, by_length)
    if from_text := HeldOut([(parser, treebank.test)]).from_text():
        scores = evaluate(*from_text, punctuation=treebank.scores_punctuation, full=True)
        parser.record["test_from_text"] = scores.summary()
    if options.get("out"):
        write_json(as_path(options["out"]) / RECORD, parser.record)
    return parser, parses


@cache
def identity() -> str:
    """A hash of what such a run depends on besides its settings: the bundled weights, and all our suggestions."""
    weights = [file_hash(folder / WEIGHTS) for name, folder in BUNDLED.items() if name != "english"]
    return digest([weights, base.SCHEDULES, suggest.FOR_TEXT, suggest.FOR_FEW_TREES])
