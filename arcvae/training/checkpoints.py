"""A run's whole state after each epoch, from which it goes on as if it had never stopped."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from arcvae import cores, storage
from arcvae.data.vocabulary import Vocabulary
from arcvae.errors import error_at, warn
from arcvae.files import CHECKPOINT_FORMAT, MODEL_FORMAT, PathLike, read_json
from arcvae.methods import METHODS, Method
from arcvae.settings import Settings
from arcvae.storage import CHECKPOINT, MODEL, Tensors, under
from arcvae.training.history import History
from arcvae.training.optimiser import Optimiser


def require_usable_folder(folder: PathLike, resume: bool) -> None:
    if not (resume and any(Path(folder, name).is_file() for name in (MODEL, CHECKPOINT))):
        storage.require_free_folder(folder)


def method_so_far(folder: PathLike) -> str | None:
    """The built-in method of the run in a folder, which may have been another release's default."""
    path, description = Path(folder), {}
    if (path / MODEL).is_file():
        description = read_json(path / MODEL, MODEL_FORMAT)
    elif (path / CHECKPOINT).is_file():
        description = storage.read_checkpoint(path, header_only=True)[1].get("model", {})
    return next((name for name in METHODS if isinstance(description, dict) and description.get("method") == name), None)


class Checkpoints:
    """`record` is the start of the run's record, which says what is trained on what."""

    def __init__(self, folder: PathLike, record: dict[str, Any]) -> None:
        self.folder, self.record = Path(folder), record
        self.exists = False

    def finished_model(self) -> tuple[Method, Vocabulary, dict[str, Any]] | None:
        if not (self.folder / MODEL).exists():
            return None
        method, vocabulary, record = storage.load_model(self.folder)
        self._require_same_run(record)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)
        return method, vocabulary, record

    def save(self, optimiser: Optimiser, history: History, vocabulary: Vocabulary) -> None:
        if not self.exists:  # another run may have taken the folder since this one began
            storage.require_free_folder(self.folder)
        streams, waiting = optimiser.data.state()
        parts = {
            "best": history.best_weights,
            "current": _unlike(history.best_weights, optimiser.method),
            "averaged": _unlike(history.best_weights, optimiser.averaged),
            "adam": optimiser.moments(),
            "random": {name: generator.get_state() for name, generator in _generators(optimiser.device).items()},
            "waiting": waiting,
        }
        header = {
            "format": CHECKPOINT_FORMAT,
            "model": storage.describe_model(optimiser.method),
            "vocabulary": asdict(vocabulary),
            "record": self.record | {"best": history.best, "curve": history.curve},
            "steps": optimiser.steps,
            "streams": streams,
        }
        tensors = {f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()}
        storage.remove_scraps(self.folder)
        storage.write_tensors(self.folder / CHECKPOINT, tensors, header)
        self.exists = True

    def restore(self, optimiser: Optimiser) -> History:
        """An empty history, if the run was stopped before its first checkpoint."""
        if not (self.folder / CHECKPOINT).exists():
            return History()
        tensors, header = storage.read_checkpoint(self.folder)
        record, best = header.get("record", {}), under("best/", tensors)
        self._require_same_run(record)
        try:
            optimiser.method.load_state_dict(best | under("current/", tensors))
            optimiser.averaged.load_state_dict(best | under("averaged/", tensors))
            optimiser.restore(header["steps"], under("adam/", tensors))
            optimiser.data.restore(header["streams"], under("waiting/", tensors))
            for name, generator in _generators(optimiser.device).items():
                generator.set_state(tensors.get(f"random/{name}", generator.get_state()))
            history, machine = History(record["curve"], record["best"], best), record["machine"]
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise storage.misfit(self.folder / CHECKPOINT, error) from None
        for name in ("device", "threads", "precision", "torch"):
            if machine.get(name) != (now := self.record["machine"][name]):
                warn(f"the run began with {name} {machine.get(name)}, not {now}: an unbroken one would end a bit apart")
        self.exists = True
        return history

    def finish(self, method: Method, vocabulary: Vocabulary, record: dict[str, Any]) -> None:
        storage.remove_scraps(self.folder)
        storage.write_model(self.folder, method, vocabulary, record)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)

    def _require_same_run(self, stored: Mapping[str, Any]) -> None:
        then, now = _identity(stored), _identity(self.record)
        for name in now:
            if then.get(name) != now[name]:
                change = "differs" if name.endswith(("data", "model")) else f"was {then.get(name)}, not {now[name]}"
                remedy = "resume with the same files and options, or choose a new folder"
                raise error_at(self.folder, None, f"holds another run: its {name} {change}; {remedy}")


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that the record lacks is newer than the record, and has its default."""
    settings = Settings().model_dump() | record.get("settings", {})
    return {
        "method": record.get("method"),
        "seed": record.get("seed"),
        "starting model": record.get("init"),
        **{f"{name} data": part for name, part in record.get("data", {}).items()},
        **{f"setting {name}": value for name, value in settings.items()},
    }


def _unlike(best: Mapping[str, Tensor], method: Method) -> Tensors:
    """Frozen weights can be large, so they are stored once."""
    weights = method.state_dict().items()
    return {name: tensor for name, tensor in weights if not torch.equal(tensor, best[name].to(tensor.device))}


def _generators(device: torch.device) -> dict[str, torch.Generator]:
    found = {"cpu": cores.generator() or torch.default_generator}
    if device.type == "cuda":
        found["cuda"] = torch.cuda.default_generators[device.index or 0]
    return found
