"""One run: train on part of a treebank, then score its test part once."""

import hashlib
import inspect
import json
from typing import Any

from arcvae.data.splits import fingerprint
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.methods import METHODS, method_class
from arcvae.parser import Parser
from arcvae.settings import preset_settings
from arcvae.training.record import describe_sentences, file_hash
from arcvae.training.train import train

TRAINING_VERSION = 1  # raise it when a change to the code alters what a run learns


def train_on_treebank(treebank: Treebank, labelled: float, raw_tags: str, *, seed: int, **options: Any) -> Parser:
    """`options` are those of `train`. The parser's record gains the test scores."""
    parser = train(*treebank.split(labelled, seed, raw_tags), dev=treebank.dev, seed=seed, **options)
    record = parser.record
    record["treebank"] = {"name": treebank.name, "note": treebank.note, "labelled": labelled, "raw_tags": raw_tags}
    record["data"]["test"] = describe_sentences(treebank.test)
    scores = evaluate(treebank.test, parser.parse(treebank.test))
    record["test"] = scores.summary() | {"counts": scores.counts}
    if scores.tags == "gold" and parser.settings.tagger:
        record["test_untagged"] = evaluate(treebank.test, parser.parse(treebank.test, retag=True)).summary()
    return parser


def run_key(treebank: Treebank, labelled: float, raw_tags: str, **options: Any) -> str:
    """A hash of all that decides a run's result."""
    method = method_class(options["method"])
    # A class in a notebook cell has no source file, but its functions have source.
    own = [kind for kind in method.__mro__ if not kind.__module__.startswith(("arcvae.", "torch.", "builtins"))]
    members = [
        (name, value) for kind in own for name, value in vars(kind).items() if name[:2] != "__" or callable(value)
    ]
    identity = {
        "version": TRAINING_VERSION,
        "method": [kind.__name__ for kind in method.__mro__ if kind in own or kind in METHODS.values()],
        "source": [(name, _source(value)) for name, value in members],
        "settings": preset_settings(options["preset"], options["settings"]).model_dump(),
        "data": [fingerprint(part) for part in (treebank.train, treebank.dev, treebank.test)],
        "split": [labelled, raw_tags],
        "vectors": file_hash(options["vectors"]),
        "seed": options["seed"],
    }
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]


def _source(member: Any) -> str:
    try:
        return inspect.getsource(member)
    except (OSError, TypeError):
        return repr(member)
