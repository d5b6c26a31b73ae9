"""Tables from the record of a benchmark."""

from statistics import median
from typing import Any

import pandas as pd

from arcvae.files import PathLike, write_json, write_text

SPEED_FORMAT = 1


class SpeedReport:
    def __init__(self, record: dict[str, Any]) -> None:
        self.record = record

    def conditions(self) -> str:
        record = self.record
        machine, data, sizes = record["machine"], record["data"], record["settings"]
        bfloat16 = "has" if machine["precision"] == "bfloat16" else "lacks"
        return (
            f"{machine['processor']}, which {bfloat16} bfloat16; {machine['threads']} threads; "
            f"torch {machine['torch']}; arcvae {machine['arcvae']}; {machine['date']}. "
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

    def memory(self) -> str:
        peak = f"{self.record['run_megabytes']:,.0f} MB"
        return f"`arcvae train --treebank {self.record['treebank']} --method vae`, run for two epochs, peaks at {peak}."

    def save(self, stem: PathLike) -> None:
        """Write the record as STEM.json and the tables as STEM.md."""
        write_json(f"{stem}.json", self.record)
        parts = [
            "# Speed",
            "Written by `notebooks/experiments/speed.ipynb`, which gives the method.",
            self.conditions(),
        ]
        parts += [table.to_markdown(index=False, intfmt=",") for table in (self.throughput(), self.steps())]
        write_text(f"{stem}.md", "\n\n".join([*parts, self.memory()]) + "\n")


def _ratio(numerators: list[float], denominators: list[float]) -> str:
    """The median, with the range over rounds."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
