"""Times every system on the same files. A job is a dictionary that tells a worker what to build and to read."""

import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import torch

from arcvae.core.device import has_bfloat16
from arcvae.data.reading import read, write
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.experiments.execution.local import seeing_only
from arcvae.experiments.profiles import as_number, choose_profile, one_treebank
from arcvae.experiments.records import Measurements, Record, Records
from arcvae.experiments.runs import record_name
from arcvae.experiments.speed.processes import install_supar, started
from arcvae.experiments.stopwatch import in_turns
from arcvae.experiments.variants import Variant
from arcvae.runtime.devices import CPU, choose_device
from arcvae.runtime.errors import say
from arcvae.runtime.files import PathLike
from arcvae.training.record import describe_machine, describe_sentences

Job = dict[str, Any]
CPU_BATCH_SIZES = (500, 1000, 2000, 4000)
GPU_BATCH_SIZES = (2000, 5000, 10_000, 20_000)
CPU_TRAINING_SHARE = 0.2
# SuPar has no tagger, and it parses faster with spanning trees than with Eisner.
LIKE_SUPAR = Variant("", "vae", {"tagger": False, "characters": False, "tree": "mst", "precision": "float32"})


def measure_speed(
    profile: str = "laptop",
    *,
    treebanks: Any = None,
    threads: int = 2,
    device: str = "cpu",
    supar_python: str = "",
    runs_dir: PathLike = "runs",
    retrain: bool = False,
) -> "Speeds":
    """Words per second and peak memory, unless on record. Profile "smoke" is brief, without SuPar."""
    name = one_treebank(profile, treebanks)
    threads = as_number("threads", threads, int)
    chosen = choose_device(device)
    identity = [name, threads] if chosen.type == "cpu" else [name, threads, str(chosen)]
    measure = partial(_measure, profile, threads, chosen, supar_python)
    speeds = Speeds()
    store = Records(runs_dir, retrain)
    speeds.find_or_make(store, name, lambda key: record_name(f"speed {profile}", [*identity, key.hash]), measure)
    return speeds


def _measure(profile: str, threads: int, device: torch.device, supar_python: str, bank: Treebank) -> Record:
    preset = choose_profile(profile).preset
    is_brief = profile == "smoke"
    settings = LIKE_SUPAR.resolve(preset).model_dump()
    job: Job = {"python": sys.executable, "script": "arcvae_worker.py", "settings": settings}
    job |= {"threads": threads, "device": device.type, "environment": {"CUDA_VISIBLE_DEVICES": ""}}
    trees, _ = bank.split(CPU_TRAINING_SHARE)
    batch_sizes = CPU_BATCH_SIZES[:2] if is_brief else CPU_BATCH_SIZES
    if device.type == "cuda":
        job["environment"] = seeing_only(device.index or 0)
        trees = bank.train
        batch_sizes = GPU_BATCH_SIZES

    with tempfile.TemporaryDirectory() as scratch:
        for task, sentences in {"train": trees, "parse": bank.dev}.items():
            job[task] = str(Path(scratch, f"{task}.conllu"))
            job[f"{task}_words"] = sum(map(len, sentences))
            write(sentences, job[task])
        systems = {"arcvae, float32": job}
        if not is_brief:
            if has_bfloat16(device):
                systems["arcvae, bfloat16"] = job | {"settings": settings | {"precision": "bfloat16"}}
            systems["SuPar"] = job | {"python": supar_python or install_supar(), "script": "supar_worker.py"}
        for name, system in systems.items():
            system["output"] = str(Path(scratch, name))
        rows = _compare(systems, batch_sizes, bank, rounds=1 if is_brief else 5)

    return {
        "machine": describe_machine(device, "auto") | {"threads": threads},
        "host": describe_machine(CPU, "auto")["processor"],
        "treebank": bank.name,
        "data": {"train": describe_sentences(trees), "parse": describe_sentences(bank.dev)},
        "preset": preset,
        "settings": settings,
        "rows": rows,
    }


def _compare(systems: dict[str, Job], batch_sizes: tuple[int, ...], bank: Treebank, rounds: int) -> list[Record]:
    """Find each system's best batch size, then time it afresh. The training passes train the model that parses."""
    rows = []
    with ExitStack() as stack:
        workers = {name: stack.enter_context(started(job)) for name, job in systems.items()}
        for task in ("train", "parse"):
            say(f"timing: {task}")
            best = {}
            for name, worker in workers.items():
                one_pass = partial(worker.words_per_second, task)
                one_pass(batch_sizes[0])  # a first pass compiles and allocates
                best[name] = max(batch_sizes, key=one_pass)
            contenders = {name: partial(workers[name].words_per_second, task, best[name]) for name in workers}
            for name, speeds in in_turns(contenders, rounds).items():
                row = {"system": name, "task": task, "batch_size": best[name], "speeds": speeds}
                rows.append(row | {"parameters": workers[name].parameters})
    scores = {name: evaluate(bank.dev, read(job["output"], "conllu")).uas for name, job in systems.items()}
    for row in rows:
        row["dev_uas"] = scores[row["system"]]
        with started(systems[row["system"]]) as worker:
            worker.words_per_second(row["task"], row["batch_size"])
            row["peak_megabytes"] = worker.peak_megabytes()
    return rows


class Speeds(Measurements):
    """Figures are medians over the rounds. A ratio is taken within each round, where both met the same load."""

    def notes(self) -> list[str]:
        conditions = (
            "Device {machine[device]}, with {machine[threads]} threads of {host}. "
            "Training on {data[train][words]:,} words of {treebank} and parsing its {data[parse][words]:,} "
            "development words, at the sizes of preset {preset}: "
            "a {settings[layers]}×{settings[lstm_size]} BiLSTM over words and gold tags."
        )
        return [*super().notes(), conditions.format(**self.records[0])]

    def throughput(self) -> pd.DataFrame:
        rows = self.records[0]["rows"]
        rival = {row["task"]: row["speeds"] for row in rows if row["system"] == "SuPar"}
        table = pd.DataFrame(
            {
                "task": row["task"],
                "system": row["system"],
                "words/s": round(median(row["speeds"])),
                "× SuPar": _ratio(row["speeds"], rival[row["task"]]) if rival else None,
                "best batch": row["batch_size"],
                "peak MB": round(row["peak_megabytes"]),
                "parameters": row["parameters"],
                "dev UAS": round(row["dev_uas"], 2),
            }
            for row in rows
        )
        return table.dropna(axis="columns")


def _ratio(numerators: list[float], denominators: list[float]) -> str:
    """The median, with the range over rounds."""
    ratios = np.divide(numerators, denominators)
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
