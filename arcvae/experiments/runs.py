"""A run before it is trained: what decides its result, and so what its record is called. Nothing here loads torch."""

import hashlib
import inspect
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from arcvae.data.splits import fingerprint
from arcvae.data.treebanks import Treebank
from arcvae.experiments.variants import lineage
from arcvae.settings import Settings

# Raise it when a change to the code, or to a default of Settings, alters what a run learns beyond rounding.
TRAINING_VERSION = 2


@dataclass(frozen=True)
class DataKey:
    """Enough of a treebank to find its runs. A manifest keeps it, so that tables redraw without the treebank."""

    name: str
    hash: str
    training_words: int

    @staticmethod
    def of(bank: Treebank) -> "DataKey":
        parts = [fingerprint(part) for part in (bank.train, bank.dev, bank.test)]
        return DataKey(bank.name, _digest(parts), sum(map(len, bank.train)))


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

    @cached_property
    def file_name(self) -> str:
        identity = {
            "version": TRAINING_VERSION,
            "method": method_key(self.method),
            # Without the defaults, so that a new setting leaves the keys of earlier runs alone.
            "settings": self.settings.model_dump(exclude_defaults=True),
            "data": [self.data.hash, self.labelled, self.raw_tags, self.vectors_hash],
            "seed": self.seed,
            "by_length": self.by_length,
            **({"trees": self.trees} if self.trees else {}),
        }
        return record_name(f"{self.data.name} {lineage(self.method)[0]} seed {self.seed}", identity)


def record_name(title: str, identity: Any) -> str:
    return re.sub(r"\W+", "-", f"{title} {_digest(identity)}") + ".json"


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def method_key(method: Any) -> Any:
    """A name, or a class's source. A class in a notebook cell has no source file, but its functions have source."""
    if isinstance(method, str):
        return method
    kinds = [kind for kind in method.__mro__ if not kind.__module__.startswith(("torch.", "builtins"))]
    own = [kind for kind in kinds if not kind.__module__.startswith("arcvae.")]
    members = [(name, value) for kind in own for name, value in vars(kind).items()]
    sources = [(name, _source(value)) for name, value in members if name[:2] != "__" or callable(value)]
    return [[kind.__name__ for kind in kinds], sources]


def _source(member: Any) -> Any:
    """A function's source, and what is loaded: its file may have been edited since, and its constants set elsewhere."""
    function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "__func__", member))
    if not inspect.isfunction(function):
        return repr(member)
    try:
        source = inspect.getsource(function)
    except OSError:
        source = ""
    outside = inspect.getclosurevars(function)
    values: dict[Any, Any] = {**outside.globals, **outside.nonlocals, **dict(enumerate(function.__defaults__ or ()))}
    constants = sorted(repr(item) for item in values.items() if isinstance(item[1], int | float | str))
    return [source, _compiled(function.__code__), constants]


def _compiled(code: Any) -> Any:
    if not inspect.iscode(code):
        return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)
    return [code.co_code.hex(), code.co_names, list(map(_compiled, code.co_consts))]
