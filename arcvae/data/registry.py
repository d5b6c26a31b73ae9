"""The names of treebanks: a short one from registry.csv, which is pinned to a commit, or any repository's of UD."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

PARTS = ("train", "dev", "test")
UD_VERSION = "2.17"  # the release of Universal Dependencies that a repository's name stands for
_REPOSITORY = re.compile(r"(UD_[A-Za-z_]+-[A-Za-z0-9]+)(?:@(\d+\.\d+))?")


@dataclass(frozen=True)
class Release:
    repository: str
    commit: str  # empty for a treebank that is in no repository, and so cannot be downloaded
    licence: str
    credit: str
    stem: str  # files are named {stem}-ud-{part}.conllu
    blobs: dict[str, str]  # each part's Git object hash at that commit
    sentences: tuple[int, ...]  # in the training, development and test parts
    suffix: str = ""  # keeps an old release's folder apart from the current one's

    @property
    def folder(self) -> str:
        return self.repository + self.suffix

    @property
    def language(self) -> str:
        return self.repository.partition("_")[2].partition("-")[0].replace("_", " ")


@dataclass(frozen=True)
class Repository:
    """Named as `UD_German-GSD`, or with a release of its own as `UD_German-GSD@2.14`."""

    name: str
    version: str

    @staticmethod
    def named(name: str) -> "Repository | None":
        found = _REPOSITORY.fullmatch(name)
        return Repository(found[1], found[2] or UD_VERSION) if found else None

    @property
    def folder(self) -> str:
        return f"{self.name}-{self.version}"


def _release(row: dict[str, str]) -> Release:
    blobs = {part: row[f"{part} blob"] for part in PARTS if row[f"{part} blob"]}
    sizes = tuple(int(row[part]) for part in PARTS)
    texts = {name: row[name] for name in ("repository", "commit", "licence", "credit", "stem", "suffix")}
    return Release(blobs=blobs, sentences=sizes, **texts)


# The rows of UD 2.0 are the versions of Wang & Tu, with the training sizes of their Table 1.
_TABLE = Path(__file__).with_suffix(".csv").read_text(encoding="utf-8")
RELEASES = {row["name"]: _release(row) for row in csv.DictReader(_TABLE.splitlines())}
