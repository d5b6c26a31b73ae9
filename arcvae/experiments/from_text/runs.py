"""The runs of the experiment `raw_text`: each is found on record, or else made in this process."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from arcvae.data.treebanks import Treebank, treebank
from arcvae.experiments.from_text.case import few_trees
from arcvae.experiments.from_text.ours import run_arcvae
from arcvae.experiments.from_text.picks import simulate
from arcvae.experiments.from_text.udpipe import run_udpipe
from arcvae.experiments.profiles import as_flag, as_list, as_number
from arcvae.experiments.records import Record, Records, provenance
from arcvae.experiments.runs import DataKey, record_name
from arcvae.runtime.devices import choose_device
from arcvae.runtime.errors import unknown
from arcvae.runtime.files import RECORD_FORMAT, PathLike
from arcvae.training.record import describe_machine

SYSTEMS = ("udpipe", "arcvae", "pretrained", "picks")
TEXT_VERSION = 1  # raise it when a change alters what our runs learn or pick
PICKED_WORDS = 2000


class TextRuns:
    """`settings` changes ours. The simulation of picks starts from half of the trees."""

    def __init__(
        self, trees: Any, settings: Mapping[str, Any], device: str, runs_dir: PathLike, retrain: Any, train: Any
    ) -> None:
        self.trees, self._settings, self._device = as_number("trees", trees, int), dict(settings), device
        self._store, self._retrain, self._train = (
            Records(runs_dir),
            as_flag("retrain", retrain),
            as_flag("train", train),
        )
        self.records: list[Record] = []
        self.untrained: list[str] = []
        self._fresh, self._bank = 0, cache(treebank)

    def add(self, system: str, treebanks: Any, seeds: Any) -> None:
        if system not in SYSTEMS:
            raise unknown("system", system, SYSTEMS)
        for name in map(str, as_list(treebanks)):
            key = self._store.known_key(name, self._retrain, self._train) or DataKey.of(self._bank(name))
            for seed in (as_number("a seed", seed, int) for seed in as_list(seeds)):
                ours = {} if system == "udpipe" else {"version": TEXT_VERSION, "settings": self._settings}
                file = record_name(f"{key.name} {system} from text seed {seed}", [key.hash, self.trees, seed, ours])
                self._find(file, partial(self._make, system, name, key, seed))

    def notes(self) -> list[str]:
        count = len(self.untrained)
        missing = [f"INCOMPLETE: {count} runs are not on record; train=true makes them."] * bool(count)
        return missing + ([provenance(self.records, self._fresh)] if self.records else [])

    def _find(self, file: str, make: Callable[[], Record]) -> None:
        if self._train or self._store.find(file):
            record, is_new = self._store.find_or_make(file, make, self._retrain and self._train)
            self.records.append(record)
            self._fresh += is_new
        else:
            self.untrained.append(file)

    def _make(self, system: str, name: str, key: DataKey, seed: int) -> Record:
        bank: Treebank = self._bank(name)
        device = choose_device("cpu" if system == "udpipe" else self._device)
        if system == "udpipe":
            found = run_udpipe(few_trees(bank, self.trees, seed))
        elif system == "picks":
            found = simulate(bank, seed, self.trees // 2, PICKED_WORDS, self._settings, self._device)
        else:
            preset = "pretrained" if system == "pretrained" else None
            case = few_trees(bank, self.trees, seed)
            found = run_arcvae(case, preset=preset, settings=self._settings, seed=seed, device=self._device)
        machine = describe_machine(device, "float32" if system == "udpipe" else "auto")
        data = {"name": key.name, "key": asdict(key), "trees": self.trees}
        return {"format": RECORD_FORMAT, "system": system, "treebank": data, "seed": seed, "machine": machine} | found
