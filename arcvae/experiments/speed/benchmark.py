"""Times every system on the same files, in turns, so that a busy machine slows them all alike."""

import os
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import torch

from arcvae.data.reading import read, write
from arcvae.data.treebanks import treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.experiments.execution.local import WORKER_ENVIRONMENT, local_places
from arcvae.experiments.profiles import choose_profile
from arcvae.experiments.speed import processes
from arcvae.methods import METHODS
from arcvae.methods.presets import Settings, preset_settings
from arcvae.runtime.devices import CPU, uses_bfloat16
from arcvae.runtime.errors import say
from arcvae.training.record import describe_machine, describe_sentences

SPEED_FORMAT = 1
TASKS = ("train", "parse")
CPU_BATCH_SIZES, GPU_BATCH_SIZES = (500, 1000, 2000, 4000), (2000, 5000, 10_000, 20_000)
ROUNDS, STEPS = 5, 20
TRAINING_SHARE = 0.2  # on a CPU


@dataclass(frozen=True)
class System:
    job: dict[str, Any]
    python: str = sys.executable
    script: str = "arcvae_worker.py"

    def start(self) -> closing[processes.Worker]:
        return closing(processes.Worker(self.python, self.script, self.job))

    def but(self, **changes: Any) -> "System":
        return replace(self, job=self.job | changes)

    def training(self, models: dict[str, tuple[str, Settings]]) -> "System":
        return self.but(models={name: (method, settings.model_dump()) for name, (method, settings) in models.items()})


def benchmark(profile: str, name: str, threads: int, supar_python: str, device: torch.device) -> dict[str, Any]:
    preset, brief, bank = choose_profile(profile).preset, profile == "smoke", treebank(name)
    (trees, raw), batch_sizes, environment = bank.split(TRAINING_SHARE), CPU_BATCH_SIZES, {}
    if device.type == "cuda":  # each worker sees the one card
        cards = os.environ.get("CUDA_VISIBLE_DEVICES")
        environment = {"CUDA_VISIBLE_DEVICES": cards.split(",")[device.index or 0] if cards else str(device.index or 0)}
        trees, batch_sizes = bank.train, GPU_BATCH_SIZES
    # SuPar has no tagger, and it parses faster with spanning trees than with Eisner.
    equal = preset_settings(preset, {"tagger": False, "characters": False, "tree": "mst", "precision": "float32"})
    rounds, few = (1, 1) if brief else (ROUNDS, 3)

    with tempfile.TemporaryDirectory() as scratch:
        job: dict[str, Any] = {"threads": threads, "device": device.type, "environment": environment}
        for part, sentences in {"train": trees, "raw": raw, "parse": bank.dev}.items():
            job |= {part: str(Path(scratch, f"{part}.conllu")), f"{part}_words": sum(map(len, sentences))}
            write(sentences, job[part])
        ours = System(job | {"output": os.devnull})

        systems = {}
        for precision in ("float32", "bfloat16")[: 1 + (uses_bfloat16(device, "auto") and not brief)]:
            parser = ours.training({"parser": ("supervised", equal.changed({"precision": precision}))})
            systems[f"arcvae, {precision}"] = parser.but(output=str(Path(scratch, precision)))
        if not brief:
            rival = System(job, processes.supar_python(supar_python), "supar_worker.py")
            systems["SuPar"] = rival.but(output=str(Path(scratch, "supar")), settings=equal.model_dump())
        rows = _compare(systems, batch_sizes[: 2 if brief else None], rounds)
        for row in rows:  # now, because the untrained workers that measure memory write over these files
            row["dev_uas"] = evaluate(bank.dev, read(systems[row["system"]].job["output"], "conllu")).uas
        for row in rows:
            with systems[row["system"]].start() as worker:
                worker.words_per_second(row["task"], row["batch_size"])
                row["peak_megabytes"] = worker.peak_megabytes()

        say("timing steps with the tagger, and with the ELBO")
        whole = preset_settings(preset, {"labelled_elbo": 1})
        models = {"parser alone": ("supervised", whole.changed({"tagger": False}))}
        models |= {method: (method, whole) for method in ("supervised", "vae")}
        with ours.training(models).start() as worker:
            passes = [[worker.words_per_second("train", whole.batch_size, m) for m in models] for _ in range(few + 1)]

        say("timing each method: on one core, alone, and as a grid")
        short = {"epoch_steps": 2 if brief else STEPS, "warmup_epochs": 1, "schedule": "mixed"}
        each = ours.training({method: (method, preset_settings(preset, short, method)) for method in METHODS})
        places = len(local_places(f"cuda:{device.index or 0}" if device.type == "cuda" else device.type))
        crews = {
            "one core": [each.but(threads=1, device=CPU.type, environment=WORKER_ENVIRONMENT)],
            "one run": [each],
            "a grid": [each.but(threads=1, environment=WORKER_ENVIRONMENT | environment)] * places,
        }
        methods = _crews(crews, few)

        say("measuring the memory of a VAE run")
        command = ["train", "--treebank", name, "--method", "vae", "--preset", preset]
        command += ["--set", "epochs=2", "--set", "warmup_epochs=0", "--out", str(Path(scratch, "model"))]
        run_megabytes = processes.measure_command(command + ["--set", "epoch_steps=2"] * brief, threads).peak_megabytes

    return {
        "format": SPEED_FORMAT,
        "machine": describe_machine(device, "auto") | {"threads": threads},
        "host": describe_machine(CPU, "auto")["processor"],
        "treebank": bank.name,
        "data": {"train": describe_sentences(trees), "parse": describe_sentences(bank.dev)},
        "preset": preset,
        "settings": equal.model_dump(),
        "rows": rows,
        "steps": {model: [speeds[number] for speeds in passes[1:]] for number, model in enumerate(models)},
        "methods": methods,
        "grid_workers": places,
        "run_megabytes": run_megabytes,
    }


def _compare(systems: dict[str, System], batch_sizes: tuple[int, ...], rounds: int) -> list[dict[str, Any]]:
    """Find each system's best batch size, then time it afresh. The training passes train the model that parses."""
    rows: list[dict[str, Any]] = []
    with ExitStack() as stack:
        workers = {name: stack.enter_context(system.start()) for name, system in systems.items()}
        for task in TASKS:
            say(f"timing: {task}")
            found: dict[str, dict[str, Any]] = {}
            for name, worker in workers.items():
                worker.words_per_second(task, batch_sizes[0])  # a first pass compiles and allocates
                search = {size: worker.words_per_second(task, size) for size in batch_sizes}
                found[name] = {"system": name, "task": task, "parameters": worker.parameters, "search": search}
                found[name] |= {"batch_size": max(search, key=search.__getitem__), "speeds": []}
            for _ in range(rounds):
                for name, row in found.items():
                    row["speeds"].append(workers[name].words_per_second(task, row["batch_size"]))
            rows += found.values()
    return rows


def _crews(crews: dict[str, list[System]], rounds: int) -> dict[str, dict[str, list[float]]]:
    """By task and crew, each round's words per second. A crew's workers run at once, and their speeds add up."""
    tasks = {method: ("epoch", 0, method) for method in METHODS} | {"parsing": ("parse", 0, "supervised")}
    speeds: dict[str, dict[str, list[float]]] = {name: {crew: [] for crew in crews} for name in tasks}
    with ExitStack() as stack:
        started = {crew: [stack.enter_context(system.start()) for system in own] for crew, own in crews.items()}
        for name, number, (crew, workers) in product(tasks, range(rounds + 1), started.items()):
            for worker in workers:
                worker.ask(*tasks[name])
            total = sum(worker.answer() for worker in workers)
            speeds[name][crew] += [total] if number else []  # a first pass compiles and allocates
    return speeds
