"""A run before it is trained: what decides its result, and so what its record is called."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from arcvae.data.splits import fingerprint
from arcvae.data.treebanks import Treebank
from arcvae.methods import method_class, method_name
from arcvae.methods.identity import class_key, digest
from arcvae.methods.settings import Settings, TextSettings
from arcvae.runtime.files import PathLike
from arcvae.runtime.lookup import from_pipeline

# Raise it when a change to the code, or to a default of Settings, alters what a run learns beyond rounding.
TRAINING_VERSION = 2
PIPELINE_SETTINGS = (*TextSettings.model_fields, "base", "encoder_on_trial")


@dataclass(frozen=True)
class DataKey:
    """Enough of a treebank to find its runs. A manifest keeps it, so that tables redraw without the treebank."""

    name: str
    hash: str
    training_words: int

    @staticmethod
    def of(bank: Treebank) -> "DataKey":
        parts = [fingerprint(part) for part in (bank.train, bank.dev, bank.test)]
        return DataKey(bank.name, digest(parts), sum(map(len, bank.train)))


@dataclass(frozen=True)
class Run:
    data: DataKey
    labelled: float
    raw_tags: str
    method: Any  # a built-in method's name, or a user's class
    preset: str
    settings: Settings
    vectors_hash: str | None
    seed: int
    by_length: bool = False  # whether the record also counts arcs by length
    trees: int = 0  # in all, in place of the labelled share and the development part
    asked: frozenset[str] = frozenset()  # the settings that the profile or the user gave
    as_train: bool = False  # whether it has all that `arcvae.train` adds to a preset

    # These are no part of its key.
    variant: str = ""  # its row in a table
    title: str = ""  # its name in messages
    vectors: PathLike | None = None

    def __post_init__(self) -> None:
        # Both are found here, where the source of a class from a notebook can be read, and travel with the run.
        _ = self.class_key, self.file_name

    @cached_property
    def class_key(self) -> str | None:
        return class_key(method_class(self.method))

    @property
    def needs_pipeline(self) -> bool:
        """Whether `arcvae.train` must train it, because it has a part that the papers' systems lack."""
        return self.as_train or any(getattr(self.settings, name) for name in PIPELINE_SETTINGS)

    @cached_property
    def file_name(self) -> str:
        identity = {
            "version": TRAINING_VERSION,
            "method": self.class_key or self.method,
            # Without the defaults, so that a new setting leaves the keys of earlier runs alone.
            "settings": self.settings.model_dump(exclude_defaults=True, mode="json"),
            "data": [self.data.hash, self.labelled, self.raw_tags, self.vectors_hash],
            "seed": self.seed,
            "by_length": self.by_length,
        }
        if self.trees:
            identity["trees"] = self.trees
        if self.needs_pipeline:  # which chooses what was not asked for by the data
            identity["pipeline"] = [from_pipeline("on_treebank").identity(), self.as_train, sorted(self.asked)]
        return record_name(f"{self.data.name} {method_name(method_class(self.method))} seed {self.seed}", identity)


def record_name(title: str, identity: Any) -> str:
    return re.sub(r"\W+", "-", f"{title} {digest(identity)}") + ".json"


def method_key(method: Any) -> Any:
    return method if isinstance(method, str) else class_key(method)
