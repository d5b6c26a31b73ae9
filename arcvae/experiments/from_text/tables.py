"""The tables of the experiment `raw_text`."""

from collections.abc import Sequence
from math import nan
from statistics import median

import pandas as pd

from arcvae.evaluation.paired import mean_interval
from arcvae.experiments.records import Record

LANGUAGES = {"fr_sequoia": "French", "it_partut": "Italian", "wo_wtb": "Wolof", "ta_ttb": "Tamil"}
NAMES = {"udpipe": "UDPipe 1", "arcvae": "arcvae", "pretrained": "arcvae, pretrained"}
COLUMNS = ["words", "sentences", "UPOS", "features", "lemmas", "UAS", "LAS", "LAS on gold words", "core minutes"]


def _language(record: Record) -> str:
    return LANGUAGES.get(name := record["treebank"]["name"], name)


def scores(records: Sequence[Record]) -> pd.DataFrame:
    """By language and system, the mean over seeds. Sentences are scored from running text, and the rest from lines."""
    rows = [
        (
            *(_language(record), NAMES[record["system"]], record["lines"]["Words"], record["prose"]["Sentences"]),
            *(record["lines"][name] for name in ("UPOS", "UFeats", "Lemmas", "UAS", "LAS")),
            *(record["gold_words"]["LAS"], record["core_seconds"] / 60),
        )
        for record in records
        if record["system"] in NAMES
    ]
    frame = pd.DataFrame(rows, columns=["language", "system", *COLUMNS]).astype(dict.fromkeys(COLUMNS, float))
    return frame.groupby(["language", "system"], as_index=False).mean()


def lead(table: pd.DataFrame, column: str, system: str = "arcvae", over: str = "UDPipe 1") -> pd.DataFrame:
    """A row for each language that has both systems, and then their mean, as `aim` takes them."""
    both = table.pivot(index="language", columns="system", values=column).reindex(columns=[system, over])
    leads = (both[system] - both[over]).dropna()
    rows = [(language, value, nan, nan) for language, value in leads.items()]
    rows += [(f"mean of {len(leads)} languages", *mean_interval(leads.tolist()))] if rows else []
    return pd.DataFrame(rows, columns=["data", "ours", "low", "high"])


def least(leads: pd.DataFrame) -> pd.DataFrame:
    return leads.iloc[:-1].astype({"ours": float}).nsmallest(1, "ours")


def picks(records: Sequence[Record]) -> pd.DataFrame:
    """LAS, and the median length of the sentences taken, for each simulated round."""
    rows = [
        {"language": _language(record), "seed": record["seed"], **record["las"]}
        | {f"length of {name}": median(record["lengths"][f"{name}, fewer"] or [0]) for name in ("picks", "random")}
        for record in records
        if record["system"] == "picks"
    ]
    columns = [
        "language",
        "seed",
        "before",
        "picks, fewer",
        "random, fewer",
        "random",
        "length of picks",
        "length of random",
    ]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:], float))


def slowdown(records: Sequence[Record]) -> pd.DataFrame:
    """How many times as long parsing takes from text as from words, with the slowest language last."""
    timed = [(_language(record), record["parse_seconds"]) for record in records if "parse_seconds" in record]
    rows = [(language, median(own["text"]) / median(own["words"]), nan, nan) for language, own in timed]
    return pd.DataFrame(sorted(rows, key=lambda row: row[1]), columns=["data", "ours", "low", "high"])
