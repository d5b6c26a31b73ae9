"""All the runs in a folder, whichever grids trained them."""

import pandas as pd

from arcvae.experiments.conditions import conditions_of, differing
from arcvae.experiments.results import Results
from arcvae.parsing.migration import read_record
from arcvae.runtime.errors import error_at
from arcvae.runtime.files import PathLike, as_path


def read_runs(folder: PathLike = "runs") -> pd.DataFrame:
    """A row for each run, as in `Results.runs`, with a column for each setting in which the runs differ."""
    records = [read_record(file) for file in sorted(as_path(folder).glob("*-seed-*.json"))]
    records = [record for record in records if "test_other_punctuation" in record]  # and not a benchmark's
    if not records:
        raise error_at(folder, None, "holds no records of a grid's runs")
    runs = Results(records).runs()

    conditions = pd.DataFrame(map(conditions_of, records))
    names = differing(records) - {"method"}
    if conditions["data"].groupby(runs["treebank"]).nunique().max() <= 1:
        names -= {"data"}  # its hash says no more than the treebank's name
    settings = conditions[sorted(names)].rename(columns=lambda name: f"setting {name}" if name in runs else name)
    machines = pd.DataFrame(record["machine"] for record in records)[["device", "precision", "date"]]
    origins = machines.rename(columns={"precision": "trained in"}).assign(file=[record["file"] for record in records])
    return pd.concat([runs.loc[:, :"seed"], settings, runs.loc[:, "tags":], origins], axis="columns")
