"""How long the arc posterior widget takes to answer, in the kernel."""

import time
from statistics import median
from typing import Any

import pandas as pd

from arcvae import examples, views
from arcvae.experiments.records import Record, Records
from arcvae.runtime.devices import CPU
from arcvae.runtime.files import PathLike
from arcvae.training.record import describe_machine

REDRAW_FORMAT = 1
WORDS, ROUNDS = 40, 15


def time_redraws(runs_dir: PathLike, retrain: Any) -> tuple[Record, pd.DataFrame]:
    record, _ = Records(runs_dir).find_or_make("widget-redraws.json", _measure, retrain)
    rows = [(action, 1000 * median(seconds), 1000 * max(seconds)) for action, seconds in record["seconds"].items()]
    return record, pd.DataFrame(rows, columns=["action", "median ms", "slowest ms"])


def _measure() -> Record:
    widget, words = views.arc_posterior(), [word for sentence in examples.sentences() for word in sentence.words]
    seconds: dict[str, list[float]] = {}
    for number in range(ROUNDS):
        actions: dict[str, dict[str, Any]] = {
            f"a new sentence of {WORDS} words": {"text": " ".join(words[WORDS * number :][:WORDS])},
            "a pinned arc": {"arc": (5, 30)},
            "the decoder's evidence": {"posterior": "evidence"},
            "the 20 best trees": {"trees": "best"},
        }
        for action, controls in actions.items():
            started = time.perf_counter()
            widget.set(**controls)
            seconds.setdefault(action, []).append(time.perf_counter() - started)
    return {"format": REDRAW_FORMAT, "machine": describe_machine(CPU, "auto"), "seconds": seconds}
