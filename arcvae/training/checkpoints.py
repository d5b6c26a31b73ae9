"""A run's whole state after each epoch, from which it goes on as if it had never stopped."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from arcvae.methods import Method
from arcvae.methods.presets import Settings
from arcvae.methods.schedule import TrainingData
from arcvae.parsing import storage
from arcvae.parsing.model import Model
from arcvae.parsing.storage import CHECKPOINT, MODEL, Tensors, under
from arcvae.runtime.errors import error_at, warn
from arcvae.runtime.files import CHECKPOINT_FORMAT, PathLike
from arcvae.training.history import History
from arcvae.training.step import Optimiser


def require_usable_folder(folder: PathLike, resume: bool) -> None:
    if not (resume and any(Path(folder, name).is_file() for name in (MODEL, CHECKPOINT))):
        storage.require_free_folder(folder)


class Checkpoints:
    """`record` is the start of the run's record, which says what is trained on what."""

    def __init__(self, folder: PathLike, record: dict[str, Any]) -> None:
        self.folder, self.record = Path(folder), record
        self.exists = False

    def finished_model(self, kind: type[Method]) -> Model | None:
        if not (self.folder / MODEL).exists():
            return None
        self._require_same_run(storage.stored_run(self.folder))
        model = storage.load_model(self.folder, kind)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)
        return model

    def save(self, model: Model, optimiser: Optimiser, data: TrainingData, history: History) -> None:
        if not self.exists:  # another run may have taken the folder since this one began
            storage.require_free_folder(self.folder)
        streams, waiting = data.state()
        parts = {
            "best": history.best_weights,
            "current": _unlike(history.best_weights, optimiser.method),
            "averaged": _unlike(history.best_weights, optimiser.averaged),
            "adam": _moments(optimiser),
            "random": {name: generator.get_state() for name, generator in _generators(optimiser.device).items()},
            "waiting": waiting,
        }
        header = {
            "format": CHECKPOINT_FORMAT,
            "model": storage.describe_model(model),
            "vocabulary": asdict(model.vocabulary),
            "text": storage.describe_text(model),
            "record": self.record | {"best": history.best, "curve": history.curve},
            "steps": optimiser.steps,
            "streams": streams,
        }
        tensors = {f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()}
        storage.remove_scraps(self.folder)
        storage.write_tensors(self.folder / CHECKPOINT, tensors, header)
        self.exists = True

    def restore(self, optimiser: Optimiser, data: TrainingData) -> History:
        """An empty history, if the run was stopped before its first checkpoint."""
        if not (self.folder / CHECKPOINT).exists():
            return History()
        tensors, header = storage.read_checkpoint(self.folder)
        record, best = header.get("record", {}), under("best/", tensors)
        self._require_same_run(record)
        try:
            optimiser.method.load_state_dict(best | under("current/", tensors))
            optimiser.averaged.load_state_dict(best | under("averaged/", tensors))
            optimiser.steps = header["steps"]
            _restore_moments(optimiser, under("adam/", tensors))
            data.restore(header["streams"], under("waiting/", tensors))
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

    def finish(self, model: Model) -> None:
        storage.remove_scraps(self.folder)
        storage.write_model(self.folder, model)
        (self.folder / CHECKPOINT).unlink(missing_ok=True)

    def _require_same_run(self, stored: Mapping[str, Any]) -> None:
        # A record without "class" cannot say which version of a user's class began it.
        then, now = _identity({"class": self.record["class"], **stored}), _identity(self.record)
        for name in now:
            if then.get(name) != now[name]:
                is_hash = name.endswith(("data", "model", "code"))
                change = "differs" if is_hash else f"was {then.get(name)}, not {now[name]}"
                remedy = "resume with the same files and options, or choose a new folder"
                raise error_at(self.folder, None, f"holds another run: its {name} {change}; {remedy}")


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that the record lacks is newer than the record, and has its default."""
    settings = Settings().model_dump() | record.get("settings", {})
    return {
        "method": record.get("method"),
        "class's code": record["class"],
        "seed": record.get("seed"),
        "starting model": record.get("init"),
        **{f"{name} data": part for name, part in record.get("data", {}).items()},
        **{f"setting {name}": value for name, value in settings.items()},
    }


def _moments(optimiser: Optimiser) -> Tensors:
    """Adam's state, by the names of the parameters."""
    named, state = optimiser.method.named_parameters(), optimiser.adam.state
    return {f"{name}/{key}": value for name, weight in named for key, value in state.get(weight, {}).items()}


def _restore_moments(optimiser: Optimiser, moments: Tensors) -> None:
    adam, names = optimiser.adam, {weight: name for name, weight in optimiser.method.named_parameters()}
    ordered = [under(f"{names[weight]}/", moments) for group in adam.param_groups for weight in group["params"]]
    adam.load_state_dict(adam.state_dict() | {"state": {number: own for number, own in enumerate(ordered) if own}})


def _unlike(best: Mapping[str, Tensor], method: Method) -> Tensors:
    """Frozen weights can be large, so they are stored once."""
    weights = method.state_dict().items()
    return {name: tensor for name, tensor in weights if not torch.equal(tensor, best[name].to(tensor.device))}


def _generators(device: torch.device) -> dict[str, torch.Generator]:
    found = {"cpu": torch.default_generator}
    if device.type == "cuda":
        found["cuda"] = torch.cuda.default_generators[device.index or 0]
    return found
