"""How long the widgets take to answer a control, in the kernel."""

import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import pandas as pd

from arcvae import examples, views
from arcvae.experiments.records import Record, Records
from arcvae.parsing.parser import load
from arcvae.runtime.devices import CPU
from arcvae.runtime.files import PathLike
from arcvae.training.record import describe_machine

REDRAW_FORMAT = 1
WORDS, ROUNDS = 25, 15


def time_redraws(runs_dir: PathLike, retrain: Any) -> tuple[Record, pd.DataFrame]:
    record, _ = Records(runs_dir).find_or_make("widget-redraws.json", _measure, retrain)
    rows = [(action, 1000 * median(seconds), 1000 * max(seconds)) for action, seconds in record["seconds"].items()]
    return record, pd.DataFrame(rows, columns=["action", "median ms", "slowest ms"])


def _measure() -> Record:
    seconds: dict[str, list[float]] = {}
    for action, widget, controls in _actions():
        started = time.perf_counter()
        widget.set(**controls)
        seconds.setdefault(action, []).append(time.perf_counter() - started)
    warm = {action: own[1:] for action, own in seconds.items()}  # the first round loads the compiled algorithms
    return {"format": REDRAW_FORMAT, "machine": describe_machine(CPU, "auto"), "seconds": warm}


def _actions() -> Iterator[tuple[str, Any, dict[str, Any]]]:
    words = [word for sentence in examples.sentences() for word in sentence.words]
    sentences = [words[WORDS * number :][:WORDS] for number in range(ROUNDS + 1)]
    trip, arcs, soft, space = (
        views.Autoencoder(),
        views.arc_posterior(),
        views.perturb_and_parse(),
        views.latent_space(),
    )
    brief = {"epochs": 20, "epoch_steps": 2}
    monitor = views.training_monitor(None, sentences, treebank="synthetic", settings=brief).start().wait()
    pair = views.comparison(monitor.parser or "english", "english", load("english").parse(sentences))
    for number, sentence in enumerate(sentences):
        typed = {"text": " ".join(sentence)}
        yield f"Autoencoder: a new sentence of {WORDS} words", trip, {"show": "autoencoder"} | typed
        yield "Autoencoder: another head", trip, {"arc": (5, 20)}
        yield "Autoencoder: a hidden word", trip, {"hide": [3]}
        yield f"Arcs: a new sentence of {WORDS} words", arcs, {"show": "arcs"} | typed
        yield "Arcs: a pin", arcs, {"arc": (5, 20)}
        yield "Arcs: with the decoder", arcs, {"posterior": "evidence"}
        yield "Arcs: the second-best tree", arcs, {"rank": 1}
        yield "Arcs: the 20th-best tree", arcs, {"rank": 19}
        yield "Arcs: a random tree", arcs, {"trees": "samples"}
        yield "Arcs: the table", arcs, {"show": "table"}
        yield f"Perturb: a new sentence of {WORDS} words", soft, typed
        yield "Perturb: a step of the chart", soft, {"step": 10}
        yield "Latent: a search", space, {"search": sentence[1]}
        yield "Latent: a chosen word", space, {"point": number}
        yield "Monitor: an earlier snapshot", monitor, {"snapshot": number}
        yield "Comparison: another sentence", pair, {"sentence": number}
