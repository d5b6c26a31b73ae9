"""Where run records are kept: the user's folder, and the reports that ship with arcvae."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from arcvae.data.registry import RELEASES
from arcvae.data.treebanks import find_local, part_files, treebank
from arcvae.experiments.profiles import as_flag
from arcvae.experiments.runs import DataKey, record_name
from arcvae.runtime.errors import error_at
from arcvae.runtime.files import RECORD_FORMAT, PathLike, file_hash, read_json, shipped, write_json

MANIFEST, MANIFEST_FORMAT = "manifest.json", 1
Record = dict[str, Any]


class Records:
    """Reads from `folder` and then from the shipped records. Writes to `folder` alone."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._folders = (self.folder, shipped("reports") / "runs")
        self._found: dict[str, Record] = {}

    def find(self, name: str) -> Record | None:
        file = next((folder / name for folder in self._folders if (folder / name).exists()), None)
        if file and name not in self._found:
            self._found[name] = read_json(file, RECORD_FORMAT)
        return self._found.get(name)

    def save(self, name: str, record: Record) -> None:
        write_json(self.folder / name, record)
        self._found.pop(name, None)

    def find_or_make(self, name: str, make: Callable[[], Record], again: Any) -> tuple[Record, bool]:
        """The record, and whether it is new."""
        if not as_flag("retrain", again) and (found := self.find(name)):
            return found, False
        self.save(name, record := make() | {"file": name})
        return record, True

    def kept(self, name: str) -> Path | None:
        """The folder with the model and the predictions of the run that is on record."""
        folder = (self.folder / name).with_suffix("")
        return folder if (self.find(name) or {}).get("kept") and folder.is_dir() else None

    def known_key(self, name: str, retrain: bool, train: bool = True) -> DataKey | None:
        """Without reading the treebank, if that can be avoided. A manifest stands in for one that is not on disk."""
        if name not in RELEASES or retrain:
            return None
        if folder := find_local(name):
            files = [file for part in part_files(folder).values() for file in part]
            return _local_key(name, *((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files))
        return self.data_key(name) or (None if train else DataKey(name, "unknown", 0))  # which no run has

    def data_key(self, name: str) -> DataKey | None:
        """From a manifest beside either folder."""
        for folder in self._folders:
            if entry := read_manifest(folder.parent)["treebanks"].get(name):
                try:
                    return DataKey(**entry)
                except TypeError:
                    raise error_at(folder.parent / MANIFEST, None, f"damaged: the entry of {name}") from None
        return None

    def vectors_hash(self, file: PathLike | None, required: bool) -> str | None:
        """If there is no such file, a manifest may know the hash of one of that name."""
        if not file or Path(file).exists():
            return file_hash(file)
        for folder in self._folders:
            if known := read_manifest(folder.parent)["vectors"].get(str(file)):
                return str(known)
        return file_hash(file) if required else "unknown"  # the former refuses the missing file


@cache
def _local_key(name: str, *state_of_its_files: object) -> DataKey:
    return DataKey.of(treebank(name))


def shipped_runs_of_class(name: str) -> list[Record]:
    """By the class's name, since the key of a class that is not built in differs from one Python to the next."""
    files = (shipped("reports") / "runs").glob(f"*-class-{name}-seed-*.json")
    return [read_json(file, RECORD_FORMAT) for file in sorted(files)]


def read_manifest(folder: Path) -> dict[str, Any]:
    empty = {"format": MANIFEST_FORMAT, "treebanks": {}, "vectors": {}, "pages": {}}
    return empty | read_json(folder / MANIFEST, MANIFEST_FORMAT) if (folder / MANIFEST).exists() else empty


def enter_in_manifest(page: Path, records: Sequence[Record], **entry: Any) -> None:
    """Name the records behind a page of tables, and the data behind those."""
    manifest = read_manifest(page.parent)
    runs = [record for record in records if "training_version" in record]
    keys = [run["treebank"]["key"] for run in runs] + [record["key"] for record in records if "key" in record]
    manifest["treebanks"] |= {key["name"]: key for key in keys}
    manifest["vectors"] |= {r["treebank"]["vectors"]: r["data"]["vectors"] for r in runs if "vectors" in r["treebank"]}
    files = list(dict.fromkeys(record["file"] for record in records if "file" in record))
    manifest["pages"][page.name] = entry | {"records": files}
    write_json(page.parent / MANIFEST, manifest)


def find_or_measure(
    runs_dir: PathLike, title: str, name: str, identity: list[Any], measure: Callable[[], Record], again: Any
) -> tuple[Record, bool]:
    """A benchmark on the treebank `name`, and whether it is new. Other data of that name are measured apart."""
    records, again = Records(runs_dir), as_flag("retrain", again)
    key = records.known_key(name, again)
    if not (key and records.find(record_name(title, [*identity, key.hash]))):
        key = DataKey.of(treebank(name))
    return records.find_or_make(
        record_name(title, [*identity, key.hash]), lambda: measure() | {"key": asdict(key)}, again
    )


def system_of(record: Record) -> str:
    """What a table calls the run's method."""
    return record.get("variant") or record["method"]


def provenance(records: Sequence[Record], fresh: int) -> str:
    """Whether the records are new, and what made them."""
    machines, total = [record["machine"] for record in records], len({record.get("file") for record in records})
    versions = ", ".join(sorted({machine["arcvae"] for machine in machines}))
    training = ", ".join(sorted({str(r["training_version"]) for r in records if "training_version" in r}))
    hardware = "; ".join(dict.fromkeys(f"{m['processor']}, {m['precision']}, torch {m['torch']}" for m in machines))
    dates = sorted({machine["date"] for machine in machines})
    if not fresh:
        origin = f"Redrawn from {total} record{'s' * (total > 1)}, without training; retrain=true forces new runs."
    else:
        origin = f"{fresh} of {total} runs are new, and the others on record." if fresh < total else "All runs are new."
    return (
        f"{origin} Made by arcvae {versions}{f' (training code {training})' * bool(training)} "
        f"on {' to '.join(dict.fromkeys([dates[0], dates[-1]]))}: {hardware}."
    )
