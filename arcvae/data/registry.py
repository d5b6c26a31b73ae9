"""The treebanks that arcvae knows by name, from registry.csv. Each is pinned to a commit of Universal Dependencies."""

import csv
from dataclasses import dataclass
from pathlib import Path

PARTS = ("train", "dev", "test")


@dataclass(frozen=True)
class Release:
    repository: str
    commit: str
    licence: str
    credit: str
    stem: str  # files are named {stem}-ud-{part}.conllu
    blobs: dict[str, str]  # each part's Git object hash at that commit
    sentences: tuple[int, ...]  # in the training, development and test parts
    suffix: str = ""  # keeps an old release's folder apart from the current one's

    @property
    def folder(self) -> str:
        return self.repository + self.suffix


def _release(row: dict[str, str]) -> Release:
    blobs = {part: row[f"{part} blob"] for part in PARTS if row[f"{part} blob"]}
    sizes = tuple(int(row[part]) for part in PARTS)
    texts = {name: row[name] for name in ("repository", "commit", "licence", "credit", "stem", "suffix")}
    return Release(blobs=blobs, sentences=sizes, **texts)


# The rows of UD 2.0 are the versions of Wang & Tu, with the training sizes of their Table 1.
_TABLE = Path(__file__).with_suffix(".csv").read_text(encoding="utf-8")
RELEASES = {row["name"]: _release(row) for row in csv.DictReader(_TABLE.splitlines())}
