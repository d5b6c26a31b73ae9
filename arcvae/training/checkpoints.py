"""A run's folder. After each epoch it gets the run's whole state, from which to go on as if nothing had stopped."""

from collections import deque
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor

from arcvae.core.fit import History, Optimiser
from arcvae.core.method import Method
from arcvae.core.schedule import Stream, TrainingData
from arcvae.data.tokens import Splitter
from arcvae.methods import METHODS
from arcvae.methods.settings import Settings
from arcvae.parsing import storage
from arcvae.parsing.migration import Tensors, comparable
from arcvae.parsing.parser import Parser
from arcvae.parsing.storage import CHECKPOINT, Stored, under
from arcvae.runtime.errors import error_at, warn
from arcvae.runtime.files import MODEL_FORMAT, PathLike, as_path
from arcvae.training.observers import Observer


class RunFolder(Observer):
    """Without a path, nothing is written."""

    def __init__(self, path: PathLike | None = None, resume: bool = False) -> None:
        self.path = None if path is None else as_path(path, "out")
        self.begun = Stored.read(self.path) if self.path and resume else None  # what an earlier try at this run left
        self.has_checkpoint = self.begun is not None
        self.was_finished = self.begun is not None and self.begun.is_finished
        if self.path and not self.begun:
            storage.require_free_folder(self.path)

    def _asked_run(self) -> Mapping[str, Any]:
        """The record of the run that was asked for, although its rival without an encoder may have been kept."""
        record = self.begun.record if self.begun else {}
        return record.get("chosen_over", record)

    def begun_method(self) -> str | None:
        name = self._asked_run().get("method")
        return name if name in METHODS else None

    def begun_defaults(self) -> dict[str, Any]:
        """The settings that the run began with, and that nobody asked for."""
        record = self._asked_run()
        names = Settings.model_fields.keys() - record.get("changed", ())
        return {name: value for name, value in record.get("settings", {}).items() if name in names}

    def begun_tokeniser(self) -> Splitter | None:
        """It is not learnt again, since an edited comment among the trees could change how the raw text is split."""
        return self.begun.tokeniser() if self.begun else None

    def require_same_run(self, record: Mapping[str, Any]) -> None:
        """`record` is the start of this run's record. What the stored one does not say is taken on trust."""
        if not self.begun:
            return
        then = _identity(comparable(dict(self._asked_run())))
        for name, now in _identity(record).items():
            if name in then and then[name] != now:
                is_hash = name.endswith(("data", "model", "code"))
                change = "differs" if is_hash else f"was {then[name]}, not {now}"
                if name.endswith("code"):
                    change += ", or a value that it names does, or its source is in no file or cell"
                raise error_at(
                    self.path,
                    None,
                    f"holds another run: its {name} {change}; resume with the same files and options, "
                    "or choose a new folder, and give this one as --init to build on it",
                )

    def _require_still_ours(self, path: Path) -> None:
        """Another run may have taken the folder since this one began, or have finished there."""
        if not self.has_checkpoint or (path / storage.MODEL).exists():
            storage.require_free_folder(path)

    def after_epoch(self, history: History) -> None:
        if not self.path:
            return
        self._require_still_ours(self.path)
        parser = self.parser
        optimiser = self.optimiser
        groups = {
            "best": history.best_weights,
            "current": _unlike(history.best_weights, optimiser.method),
            "averaged": _unlike(history.best_weights, optimiser.averaged),
            "adam": _moments(optimiser),
            "random": {name: generator.get_state() for name, generator in _generators(optimiser.device).items()},
            "waiting": _waiting(optimiser.data),
        }
        tensors = {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}
        header = storage.describe(parser) | {
            "format": MODEL_FORMAT,
            "record": parser.record | {"best": history.best, "curve": history.curve},
            "steps": optimiser.steps,
            "streams": {name: random.getstate() for name, random in _shufflers(optimiser.data).items()},
        }
        storage.remove_scraps(self.path)
        storage.write_tensors(self.path / CHECKPOINT, tensors, header)
        self.has_checkpoint = True

    def restore(self, optimiser: Optimiser, machine: Mapping[str, Any]) -> History:
        """An empty history, if the run has no checkpoint yet."""
        if not self.begun:
            return History()
        tensors = self.begun.tensors
        record = self.begun.record
        best = under("best/", tensors)
        with storage.unpacking(self.begun.folder):
            optimiser.method.load_state_dict(best | under("current/", tensors))
            optimiser.averaged.load_state_dict(best | under("averaged/", tensors))
            optimiser.steps = self.begun.parts["steps"]
            _restore_moments(optimiser, under("adam/", tensors))
            _restore_order(optimiser.data, self.begun.parts["streams"], under("waiting/", tensors))
            for name, generator in _generators(optimiser.device).items():
                generator.set_state(tensors.get(f"random/{name}", generator.get_state()))
            for name in ("device", "threads", "precision", "torch"):
                then = record["machine"].get(name)
                if then != machine[name]:
                    warn(f"the run began with {name} {then}, not {machine[name]}: its result may differ a little")
            return History(record["curve"], record["best"], best)

    def finish(self, parser: Parser) -> None:
        """Put the model in place of the checkpoint."""
        if not self.path:
            return
        if not self.was_finished:
            self._require_still_ours(self.path)
            storage.remove_scraps(self.path)
            storage.write(self.path, parser)
        (self.path / CHECKPOINT).unlink(missing_ok=True)


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    data = record.get("data", {})
    found = {
        "method": record.get("method"),
        "seed": record.get("seed"),
        "use of a starting model": record.get("continued"),
        "vectors data": data.get("vectors"),
        **{f"setting {name}": value for name, value in record.get("settings", {}).items()},
    }
    optional = {
        "class's code": record.get("class"),
        "starting model": record.get("init"),
        "preset": record.get("preset"),
        **{f"{name} data": part for name, part in data.items()},
    }
    return {name: value for name, value in optional.items() if value is not None} | found


def _unlike(best: Mapping[str, Tensor], method: Method) -> Tensors:
    """Frozen weights can be large, so they are stored once."""
    weights = method.state_dict().items()
    return {name: tensor for name, tensor in weights if not torch.equal(tensor, best[name].to(tensor.device))}


def _moments(optimiser: Optimiser) -> Tensors:
    """Adam's state, by the names of the parameters."""
    moments = {}
    for name, weight in optimiser.method.named_parameters():
        for key, value in optimiser.adam.state.get(weight, {}).items():
            moments[f"{name}/{key}"] = value
    return moments


def _restore_moments(optimiser: Optimiser, moments: Tensors) -> None:
    names = {weight: name for name, weight in optimiser.method.named_parameters()}
    weights = [weight for group in optimiser.adam.param_groups for weight in group["params"]]
    by_number = {number: under(f"{names[weight]}/", moments) for number, weight in enumerate(weights)}
    state = {number: own for number, own in by_number.items() if own}
    optimiser.adam.load_state_dict(optimiser.adam.state_dict() | {"state": state})


def _streams(data: TrainingData) -> dict[str, Stream]:
    return {"labelled": data.labelled, "unlabelled": data.unlabelled}


def _shufflers(data: TrainingData) -> dict[str, Random]:
    return {"labelled": data.labelled.random, "unlabelled": data.unlabelled.random, "order": data.random}


def _waiting(data: TrainingData) -> Tensors:
    """The batches left in each stream's pass: their sentence numbers in one row, and the size of each."""
    found = {}
    for name, stream in _streams(data).items():
        found[name] = torch.tensor(list(chain.from_iterable(stream.waiting)), dtype=torch.long)
        found[f"{name}_sizes"] = torch.tensor(list(map(len, stream.waiting)), dtype=torch.long)
    return found


def _restore_order(data: TrainingData, states: Mapping[str, Any], waiting: Tensors) -> None:
    for name, random in _shufflers(data).items():
        version, numbers, spare = states[name]
        random.setstate((version, tuple(numbers), spare))  # JSON has made a list of the tuple
    for name, stream in _streams(data).items():
        batches = waiting[name].split(waiting[f"{name}_sizes"].tolist())
        stream.waiting = deque(batch.tolist() for batch in batches)


def _generators(device: torch.device) -> dict[str, torch.Generator]:
    found = {"cpu": torch.default_generator}
    if device.type == "cuda":
        found["cuda"] = torch.cuda.default_generators[device.index or 0]
    return found
