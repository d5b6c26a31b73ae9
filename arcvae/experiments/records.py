"""Where run records are kept: the user's folder, and the reports that ship with arcvae."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from arcvae.data.registry import RELEASES, Repository
from arcvae.data.treebanks import Treebank, find_local, part_files, treebank
from arcvae.experiments.profiles import as_flag
from arcvae.experiments.runs import DataKey
from arcvae.parsing.migration import read_record
from arcvae.runtime.errors import ArcvaeError, error_at
from arcvae.runtime.files import (
    RECORD_FORMAT,
    PathLike,
    as_path,
    atomically,
    file_hash,
    read_json,
    require_writable,
    shipped,
    write_json,
)

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
UNKNOWN = "unknown"  # in place of a hash, so that it matches no record
Record = dict[str, Any]


class Records:
    """Reads from `folder` and then from the shipped records. Writes to `folder` alone.

    With `retrain` every run is made again, and without `train` none is made.
    """

    def __init__(self, folder: PathLike, retrain: Any = False, train: Any = True) -> None:
        self.folder = as_path(folder, "runs_dir")
        self.retrain = as_flag("retrain", retrain)
        self.train = as_flag("train", train)
        if self.retrain and not self.train:
            raise ArcvaeError("retrain=true and train=false contradict each other")
        self.treebank = cache(treebank)
        self._folders = (self.folder, shipped("reports") / "runs")

    def find(self, name: str) -> Record | None:
        for folder in self._folders:
            if (folder / name).exists():
                return read_record(folder / name) | {"is_shipped": folder.resolve() == self._folders[-1].resolve()}
        return None

    def has(self, name: str) -> bool:
        return not self.retrain and any((folder / name).exists() for folder in self._folders)

    def require_writable(self) -> None:
        """Worth asking before training, since a run whose record cannot be saved is lost."""
        require_writable(self.folder / "record.json")

    def save(self, record: Record, files: Mapping[str, bytes]) -> None:
        """Any `files` go into a folder beside the record, in place of those from an earlier try."""
        path = self.folder / record["file"]
        if files:
            with atomically(path.with_suffix("")) as scratch:
                scratch.mkdir()
                for name, content in files.items():
                    (scratch / name).write_bytes(content)
                shutil.rmtree(path.with_suffix(""), ignore_errors=True)
        write_json(path, record)

    def kept(self, name: str) -> Path | None:
        """The folder with the model and the predictions of the run that is on record."""
        folder = (self.folder / name).with_suffix("")
        return folder if folder.is_dir() and (self.find(name) or {}).get("kept") else None

    def data_key(self, name: str, is_enough: Callable[[DataKey], bool]) -> DataKey:
        """For a known treebank that is not on disk, the manifest's key saves a download if it finds enough runs."""
        if name in RELEASES or (Repository.named(name) and not as_path(name).is_dir()):
            folder = find_local(name)
            if folder:
                states = [file.stat() for part in part_files(folder).values() for file in part]
                return _local_key(name, folder, *((state.st_mtime_ns, state.st_size) for state in states))
            entry = self._listed("treebanks", name)
            try:
                key = DataKey(**entry) if entry else DataKey(name, UNKNOWN, 0)
            except TypeError:
                raise error_at(MANIFEST, None, f"damaged: the entry of {name}") from None
            if not self.train or is_enough(key):
                return key
        return DataKey.of(self.treebank(name))

    def vectors_hash(self, file: PathLike | None) -> str | None:
        """If there is no such file, a manifest may know the hash of one of that name."""
        if file and not as_path(file, "vectors").exists():
            known = self._listed("vectors", str(file))
            if known or not self.train:
                return known or UNKNOWN
        return file_hash(file)

    def _listed(self, section: str, name: str) -> Any:
        """From a manifest beside either folder."""
        own, ours = (read_manifest(folder.parent)[section] for folder in self._folders)
        return own.get(name) or ours.get(name)


@cache
def _local_key(name: str, *state_of_its_files: object) -> DataKey:
    return DataKey.of(treebank(name))


class Measurements:
    """The records behind a report, of which `trained` are new.

    `failures` says why each failed run failed. `untrained` names the runs that were left out with `train=False`.
    """

    def __init__(
        self,
        records: Sequence[Record] = (),
        *,
        trained: int = 0,
        failures: Mapping[str, str] | None = None,
        untrained: Sequence[str] = (),
    ) -> None:
        self.records = list(records)
        self.trained = trained
        self.failures = dict(failures or {})
        self.untrained = list(untrained)

    def find_or_make(
        self, store: Records, name: str, file_name: Callable[[DataKey], str], make: Callable[[Treebank], Record]
    ) -> None:
        """Add one measurement on the treebank `name`. Unless it is on record, it is made in this process."""
        key = store.data_key(name, lambda key: store.has(file_name(key)))
        file = file_name(key)
        if store.train and not store.has(file):
            store.require_writable()
            store.save(make(store.treebank(name)) | {"format": RECORD_FORMAT, "file": file, "key": asdict(key)}, {})
            self.trained += 1
        record = store.find(file)
        if record:
            self.records.append(record)
        else:
            self.untrained.append(file)

    def notes(self) -> list[str]:
        """What a reader of the tables must know: where they come from, and what is missing."""
        notes = [self._provenance()] if self.records else []
        notes += [f"Failed, and left out: {title}: {cause}" for title, cause in self.failures.items()]
        if self.untrained:
            total = len(self.untrained) + len(self.records)
            notes.append(f"INCOMPLETE: {len(self.untrained)} of the {total} runs have not been trained.")
        return notes

    def caveat(self) -> str:
        """What must be said before any figure, if anything."""
        return ""

    def _provenance(self) -> str:
        def listed(template: str) -> list[str]:
            return sorted({template.format(**record["machine"]) for record in self.records})

        total = len({record.get("file") for record in self.records})
        if self.trained:
            origin = f"New runs: {self.trained} of {total}."
        else:
            origin = f"Redrawn from {counted(total, 'record')}, without training; retrain=true forces new runs."
        dates = listed("{date}")
        period = dates[0] if len(dates) == 1 else f"{dates[0]} to {dates[-1]}"
        hardware = "; ".join(listed("{processor}, {precision}, torch {torch}"))
        return f"{origin} Made by arcvae {', '.join(listed('{arcvae}'))} on {period}: {hardware}."


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def system_of(record: Record) -> str:
    """What a table calls the run's method."""
    return record.get("row") or given_name(record)


def arithmetic_of(record: Record) -> str:
    """Two runs with one seed are twins only if this is the same. Otherwise they drift apart as two seeds do."""
    machine = record.get("machine", {})
    return f"{machine.get('precision')} on {machine.get('device')}"


def are_mismatched(one: Record, other: Record) -> bool:
    """Whether two runs computed differently, although they asked for the same precision."""
    asked = {record.get("settings", {}).get("precision") for record in (one, other)}
    return len(asked) == 1 and arithmetic_of(one) != arithmetic_of(other)


def given_name(record: Record) -> str:
    """What the run's own grid called it."""
    return record.get("variant") or record["method"]


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = {"format": MANIFEST_FORMAT, "treebanks": {}, "vectors": {}, "pages": {}}
    if (folder / MANIFEST).exists():
        manifest |= read_json(folder / MANIFEST, MANIFEST_FORMAT)
    return manifest


def enter_in_manifest(page: Path, records: Sequence[Record], **entry: Any) -> None:
    """Name the records behind a page of tables, and the data behind those."""
    manifest = read_manifest(page.parent)
    for record in records:
        if "key" in record:
            manifest["treebanks"][record["key"]["name"]] = record["key"]
        elif "key" in record["treebank"]:
            bank = record["treebank"]
            manifest["treebanks"][bank["key"]["name"]] = bank["key"]
            if "vectors" in bank:
                manifest["vectors"][bank["vectors"]] = record["data"]["vectors"]
    files = dict.fromkeys(record["file"] for record in records if "file" in record)
    manifest["pages"][page.name] = entry | {"records": list(files)}
    write_json(page.parent / MANIFEST, manifest)
