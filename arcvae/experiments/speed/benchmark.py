"""Times every system on the same files, in turns, so that a busy machine slows them all alike."""

import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

import arcvae
from arcvae.devices import has_fast_bfloat16
from arcvae.experiments.profiles import choose_profile
from arcvae.experiments.speed import processes
from arcvae.experiments.speed.report import SPEED_FORMAT
from arcvae.settings import Settings, preset_settings
from arcvae.training.progress import Progress
from arcvae.training.record import describe_machine, describe_sentences

TASKS = ("train", "parse")
BATCH_SIZES = (500, 1000, 2000, 4000)
ROUNDS = 5
TRAINING_SHARE = 0.2


@dataclass(frozen=True)
class System:
    python: str
    script: str
    job: dict[str, Any]

    def start(self) -> closing[processes.Worker]:
        return closing(processes.Worker(self.python, self.script, self.job))


def benchmark(profile: str, name: str, threads: int, supar_python: str) -> dict[str, Any]:
    size, brief, progress = choose_profile(profile), profile == "smoke", Progress(True)
    bank = arcvae.treebank(name)
    trees, raw = bank.split(TRAINING_SHARE)
    # SuPar has no tagger, and it parses faster with spanning trees than with Eisner.
    equal = preset_settings(size.preset, {"tagger": False, "characters": False, "tree": "mst", "precision": "float32"})
    batch_sizes, rounds = (BATCH_SIZES[:2], 1) if brief else (BATCH_SIZES, ROUNDS)

    with tempfile.TemporaryDirectory() as scratch:
        job: dict[str, Any] = {"threads": threads, "method": "supervised", "settings": equal.model_dump()}
        for part, sentences in {"train": trees, "raw": raw, "parse": bank.dev}.items():
            job |= {part: str(Path(scratch, f"{part}.conllu")), f"{part}_words": sum(map(len, sentences))}
            arcvae.write(sentences, job[part])

        def ours(title: str, settings: Settings, method: str = "supervised") -> System:
            own = {"settings": settings.model_dump(), "method": method, "output": str(Path(scratch, title))}
            return System(sys.executable, "arcvae_worker.py", job | own)

        systems = {"arcvae, float32": ours("float32", equal)}
        if has_fast_bfloat16(torch.device("cpu")):
            systems["arcvae, bfloat16"] = ours("bfloat16", equal.changed({"precision": "bfloat16"}))
        if not brief:
            own = {"output": str(Path(scratch, "supar"))}
            systems["SuPar"] = System(processes.supar_python(supar_python), "supar_worker.py", job | own)
        rows = _compare(systems, batch_sizes, rounds, progress)
        # Scored now, because the untrained workers that measure memory write over these files.
        dev_uas = {
            title: arcvae.evaluate(bank.dev, arcvae.read(system.job["output"], "conllu")).uas
            for title, system in systems.items()
        }
        for row in rows:
            row["dev_uas"] = dev_uas[row["system"]]
            with systems[row["system"]].start() as worker:
                worker.words_per_second(row["task"], row["batch_size"])
                row["peak_megabytes"] = worker.peak_megabytes()

        progress.say("timing steps with the tagger, and with the ELBO")
        preset = preset_settings(size.preset, {"labelled_elbo": 1})
        steps = {"parser alone": ours("alone", preset.changed({"tagger": False}))}
        steps |= {method: ours(method, preset, method) for method in ("supervised", "vae")}
        step_speeds = _step_speeds(steps, preset.batch_size, rounds)

        progress.say("measuring the memory of a VAE run")
        command = ["train", "--treebank", name, "--method", "vae", "--preset", size.preset]
        command += ["--set", "epochs=2", "--set", "warmup_epochs=0", "--out", str(Path(scratch, "model"))]
        command += ["--set", "epoch_steps=2"] * brief
        run_megabytes = processes.measure_command(command, threads).peak_megabytes

    return {
        "format": SPEED_FORMAT,
        "machine": describe_machine(torch.device("cpu"), "auto") | {"threads": threads},
        "treebank": bank.name,
        "data": {"train": describe_sentences(trees), "parse": describe_sentences(bank.dev)},
        "preset": size.preset,
        "settings": equal.model_dump(),
        "rows": rows,
        "steps": step_speeds,
        "run_megabytes": run_megabytes,
    }


def _compare(
    systems: dict[str, System], batch_sizes: tuple[int, ...], rounds: int, progress: Progress
) -> list[dict[str, Any]]:
    """Find each system's best batch size, then time it afresh. The training passes train the model that parses."""
    rows: list[dict[str, Any]] = []
    with ExitStack() as stack:
        workers = {name: stack.enter_context(system.start()) for name, system in systems.items()}
        for task in TASKS:
            progress.say(f"timing: {task}")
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


def _step_speeds(systems: dict[str, System], batch_size: int, rounds: int) -> dict[str, list[float]]:
    """The workers share a seed, so in each round they all see the same batches."""
    with ExitStack() as stack:
        workers = {name: stack.enter_context(system.start()) for name, system in systems.items()}
        passes = [
            {name: w.words_per_second("train", batch_size) for name, w in workers.items()}
            for _ in range(min(rounds, 3) + 1)
        ]
    return {name: [speeds[name] for speeds in passes[1:]] for name in systems}
