"""Tables from run records."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from arcvae.evaluation.paired import mean_interval


class Results:
    """The records of a grid. Every table is a pandas DataFrame."""

    def __init__(self, records: Sequence[dict[str, Any]]) -> None:
        self.records = list(records)

    def __repr__(self) -> str:
        return f"<Results of {len(self.records)} runs>"

    def runs(self) -> pd.DataFrame:
        """One row per run. Scores are on test data unless their name says otherwise."""
        return pd.DataFrame(
            _identity(record)
            | {
                "tags": record["test"]["tags"],
                "UAS": record["test"]["uas"],
                "LAS": record["test"]["las"],
                "UAS, predicted tags": record.get("test_untagged", {}).get("uas", math.nan),
                "dev UAS": record["dev"]["uas"],
                "best epoch": record["best"]["epoch"],
                "seconds": record["seconds"],
            }
            for record in self.records
        )

    def scores(self) -> pd.DataFrame:
        """Means over seeds, with the standard deviation of the test UAS."""
        groups = self.runs().groupby(["treebank", "method", "tags"], sort=False)
        table = groups[["UAS", "LAS", "UAS, predicted tags", "dev UAS"]].mean()
        table.insert(0, "seeds", groups.size())
        table.insert(2, "sd", groups["UAS"].std())
        return table.dropna(axis="columns", how="all").reset_index()

    def gains(self, baseline: str = "supervised") -> pd.DataFrame:
        """Each method's test UAS minus the baseline's with the same seed, with a 95% interval over seeds."""
        rows = []
        for name, runs in self.runs().groupby("treebank", sort=False):
            uas = runs.pivot(index="seed", columns="method", values="UAS")
            for method in runs["method"].unique() if baseline in uas else []:
                if method != baseline:
                    gains = (uas[method] - uas[baseline]).dropna().tolist()
                    mean, low, high = mean_interval(gains)
                    verdict = "gain" if low > 0 else "loss" if high < 0 else "inconclusive"
                    rows.append((name, method, ", ".join(f"{gain:+.2f}" for gain in gains), mean, low, high, verdict))
        return pd.DataFrame(rows, columns=["treebank", "method", "by seed", "gain", "low", "high", "verdict"])

    def curves(self) -> pd.DataFrame:
        """One row per evaluation during training."""
        return pd.DataFrame(_identity(record) | point for record in self.records for point in record["curve"])

    def health(self) -> pd.DataFrame:
        """Signs of posterior collapse in the weights that were kept, in nats per development word."""
        names = ["reconstruction", "unigram", "kl_z", "kl_y", "head_entropy", "active_units"]
        latent = (record for record in self.records if "active_units" in record["best"])
        return pd.DataFrame(_identity(record) | {name: record["best"][name] for name in names} for record in latent)

    def notes(self) -> list[str]:
        """What a reader of the tables must know about the data."""
        notes = []
        for record in self.records:
            bank = record["treebank"]
            split = f"{100 * bank['labelled']:g}% of the training sentences labelled, preset {record['preset']}"
            split += f", at most {record['settings']['epochs']} epochs"
            notes.append(f"{bank['name']}: " + "; ".join(filter(None, [bank["note"], split])))
        return list(dict.fromkeys(notes))


def _identity(record: dict[str, Any]) -> dict[str, Any]:
    return {"treebank": record["treebank"]["name"], "method": record["method"], "seed": record["seed"]}
