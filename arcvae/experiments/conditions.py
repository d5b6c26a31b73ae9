"""What sets runs apart, besides their place and their seed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from arcvae.experiments.claims import place_of
from arcvae.experiments.records import Record, given_name, system_of


def conditions_of(record: Record) -> dict[str, Any]:
    """A run's settings, and all else that was chosen for it."""
    bank = record["treebank"]
    vectors_hash = record.get("data", {}).get("vectors")
    return record.get("settings", {}) | {
        "method": record["method"],
        "class": record.get("class"),
        "data": bank.get("key", {}).get("hash"),
        "raw_tags": bank.get("raw_tags"),
        "vectors": vectors_hash and f"{bank.get('vectors', '')}#{vectors_hash[:6]}",
    }


def differing(records: Iterable[Record]) -> set[str]:
    """The conditions that have more than one value among these runs."""
    values = defaultdict(set)
    for record in records:
        for name, value in conditions_of(record).items():
            values[name].add(repr(value))
    return {name for name, found in values.items() if len(found) > 1}


def joined(first: Sequence[Record], second: Sequence[Record]) -> list[Record]:
    """The runs of two grids, each once.

    Where a name stands for two systems in one place, its runs get a "row" with what differs, as "vae alpha=0.2".
    """
    # What varies within a row was chosen by each seed's trees, as the kind of decoding is, and makes no new system.
    by_seed: set[str] = set()
    for grid in (first, second):
        by_seed.update(*_differing_by_name(grid, system_of).values())
    telling = _differing_by_name([*first, *second], given_name)

    runs: dict[Any, Record] = {}
    for record in [*first, *second]:
        name = given_name(record)
        conditions = conditions_of(record)
        changes = [f"{key}={conditions[key]}" for key in sorted(telling[name] - by_seed) if key in conditions]
        if changes:
            record = record | {"row": " ".join([name, *changes])}
        key = (system_of(record), place_of(record), record["seed"])
        runs[key] = max(runs.get(key, record), record, key=_preference)
    return list(runs.values())


def _differing_by_name(records: Sequence[Record], name_of: Callable[[Record], str]) -> dict[str, set[str]]:
    """For each name, the conditions that differ among its runs in some one place."""
    groups: dict[tuple[str, Any], list[Record]] = defaultdict(list)
    for record in records:
        groups[name_of(record), place_of(record)].append(record)
    found: dict[str, set[str]] = defaultdict(set)
    for (name, _), group in groups.items():
        found[name] |= differing(group)
    return found


def _preference(record: Record) -> tuple[Any, ...]:
    """Of two records of one run, the fuller or else the later is taken, in whichever order the grids are added."""
    date = record.get("machine", {}).get("date", "")
    return "test_by_length" in record, "kept" in record, date, record.get("seconds", 0)
