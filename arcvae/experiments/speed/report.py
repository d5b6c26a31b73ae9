"""The benchmark, measured or on record, and its tables."""

from functools import partial
from statistics import median
from typing import Any

import pandas as pd

from arcvae.experiments.profiles import as_number, one_treebank
from arcvae.experiments.records import Record, find_or_measure, provenance
from arcvae.experiments.speed.benchmark import benchmark
from arcvae.experiments.speed.redraws import time_redraws
from arcvae.runtime.devices import choose_device
from arcvae.runtime.files import PathLike


def measure_speed(
    profile: str = "laptop",
    *,
    treebanks: Any = None,
    threads: int = 2,
    device: str = "cpu",
    supar_python: str = "",
    runs_dir: PathLike = "runs",
    retrain: bool = False,
) -> "SpeedReport":
    """Words per second and peak memory, unless on record. Profile "smoke" is brief, without SuPar."""
    name, threads = one_treebank(profile, treebanks), as_number("threads", threads, int)
    chosen = choose_device(device)
    identity = [name, threads] + [str(chosen)] * (chosen.type != "cpu")
    measure = partial(benchmark, profile, name, threads, supar_python, chosen)
    speed = SpeedReport(*find_or_measure(runs_dir, f"speed {profile}", name, identity, measure, retrain))
    redraws, speed.redraws = time_redraws(runs_dir, retrain)
    speed.records.append(redraws)
    return speed


class SpeedReport:
    def __init__(self, record: Record, fresh: bool = True) -> None:
        self.record, self.records, self._fresh = record, [record], fresh
        self.redraws = pd.DataFrame()  # of the widgets

    def notes(self) -> list[str]:
        return [provenance([self.record], self._fresh), self.conditions(), self.memory()]

    def conditions(self) -> str:
        record = self.record
        machine, data, sizes = record["machine"], record["data"], record["settings"]
        bfloat16 = "has" if machine["precision"] == "bfloat16" else "lacks"
        place = f"{machine['threads']} threads on a processor" if machine["device"] == "cpu" else "One GPU"
        host = "" if machine["device"] == "cpu" else f" Its host is {record['host']}."
        return (
            f"{place} that {bfloat16} bfloat16.{host} "
            f"Training on {data['train']['words']:,} words of {record['treebank']} and parsing its "
            f"{data['parse']['words']:,} development words, at the sizes of preset {record['preset']}: "
            f"a {sizes['layers']}×{sizes['lstm_size']} BiLSTM over words and gold tags."
        )

    def throughput(self) -> pd.DataFrame:
        """Medians over the rounds. A ratio is taken within each round, where both met the same load."""
        rival = {row["task"]: row["speeds"] for row in self.record["rows"] if row["system"] == "SuPar"}
        return pd.DataFrame(
            {
                "task": row["task"],
                "system": row["system"],
                "words/s": round(median(row["speeds"])),
                **({"× SuPar": _ratio(row["speeds"], rival[row["task"]])} if rival else {}),
                "best batch": row["batch_size"],
                "peak MB": round(row["peak_megabytes"]),
                "parameters": row["parameters"],
                "dev UAS": round(row["dev_uas"], 2),
            }
            for row in self.record["rows"]
        )

    def steps(self) -> pd.DataFrame:
        """Training steps on the same batches, at the preset's batch size."""
        steps = self.record["steps"]
        return pd.DataFrame(
            {"step": name, "words/s": round(median(speeds)), "cost, × supervised": _ratio(steps["supervised"], speeds)}
            for name, speeds in steps.items()
        )

    def methods(self) -> pd.DataFrame:
        """Words per second of each method's own training, and of parsing."""
        grid = f"a grid of {self.record.get('grid_workers')}"
        return pd.DataFrame(
            {"task": task}
            | {grid if crew == "a grid" else crew: round(median(speeds)) for crew, speeds in crews.items()}
            | {"grid, × one core": _ratio(crews["a grid"], crews["one core"])}
            for task, crews in self.record.get("methods", {}).items()
        )

    def memory(self) -> str:
        peak = f"{self.record['run_megabytes']:,.0f} MB"
        return f"Two epochs of VAE training on {self.record['treebank']} peak at {peak}."


def _ratio(numerators: list[float], denominators: list[float]) -> str:
    """The median, with the range over rounds."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
