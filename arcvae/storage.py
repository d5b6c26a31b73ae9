"""A model's folder: JSON and safetensors, with no pickle. docs/formats.md describes it.

While training goes on, the folder holds one checkpoint. It becomes a model when model.json appears.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from arcvae import files
from arcvae.data.vocabulary import Vocabulary
from arcvae.errors import ArcvaeError, error_at, warn
from arcvae.files import CHECKPOINT_FORMAT, MODEL_FORMAT, RECORD_FORMAT, PathLike, atomically, read_json, write_json
from arcvae.methods import METHODS, Method, Supervised, method_name
from arcvae.model.network import Network
from arcvae.settings import Settings

ENGLISH = Path(__file__).parent / "bundled" / "english"
MODEL, RECORD, CHECKPOINT = "model.json", "record.json", "checkpoint.safetensors"
Tensors = dict[str, Tensor]


def require_free_folder(folder: PathLike) -> None:
    """Refuse a place where saving would fail or destroy something. Worth asking before training."""
    path = Path(folder).resolve()
    try:
        if (path / MODEL).exists():
            raise error_at(folder, None, "already holds a model; choose a new folder, or remove this one")
        if (path / CHECKPOINT).exists():
            raise error_at(folder, None, "holds an unfinished run; continue it with --resume, or choose a new folder")
        if path.exists() and (not path.is_dir() or set(path.iterdir()) - set(_scraps(path))):
            raise error_at(folder, None, "already holds something else; choose a new or empty folder")
        nearest = next(place for place in (path, *path.parents) if place.exists())
    except OSError as error:
        raise error_at(folder, None, f"cannot be written: {error.strerror}") from None
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise error_at(folder, None, f"cannot be written: {nearest} is not a writable folder")


def _scraps(folder: Path) -> list[Path]:
    """What a killed process was writing."""
    return [file for file in folder.glob(f"{files.SCRATCH_PREFIX}*") if file.is_file()]


def remove_scraps(folder: PathLike) -> None:
    for file in _scraps(Path(folder)):
        with suppress(OSError):
            file.unlink()


def describe_model(method: Method) -> dict[str, Any]:
    return {
        "format": MODEL_FORMAT,
        "method": method_name(type(method)),
        "settings": method.settings.model_dump(),
        "temperatures": method.temperatures,
        "tail": method.tail,
    }


def save_model(
    folder: PathLike, method: Method, vocabulary: Vocabulary, record: dict[str, Any], half: bool = False
) -> None:
    """`half` rounds the weights to float16, which halves the file; they load as float32 all the same."""
    require_free_folder(folder)
    remove_scraps(folder)
    with atomically(folder) as scratch:
        write_model(scratch, method, vocabulary, record, half)


def write_model(
    folder: Path, method: Method, vocabulary: Vocabulary, record: dict[str, Any], half: bool = False
) -> None:
    weights = {name: tensor.half() if half else tensor for name, tensor in method.state_dict().items()}
    write_tensors(folder / "weights.safetensors", weights)
    write_json(folder / "vocabulary.json", {"format": MODEL_FORMAT} | asdict(vocabulary))
    if record:
        write_json(folder / RECORD, record)
    write_json(folder / MODEL, describe_model(method))


def write_tensors(file: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any] | None = None) -> None:
    # Cloned, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    own = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    metadata = {"arcvae": json.dumps(header, default=float)} if header else None
    with atomically(file) as scratch:
        scratch.write_bytes(safetensors.torch.save(own, metadata))


def read_tensors(file: Path, header_only: bool = False) -> tuple[Tensors, str]:
    """With the header. They are copies: Windows cannot replace a file that is still mapped."""
    try:
        with safetensors.safe_open(file, "pt") as stored:
            tensors = {name: stored.get_tensor(name).clone() for name in (() if header_only else stored.keys())}
            return tensors, (stored.metadata() or {}).get("arcvae", "{}")
    except (OSError, safetensors.SafetensorError) as error:
        raise error_at(file, None, f"missing, damaged or cut short ({error}); copy it again") from None


def read_checkpoint(folder: Path, header_only: bool = False) -> tuple[Tensors, dict[str, Any]]:
    tensors, header = read_tensors(folder / CHECKPOINT, header_only)
    return tensors, files.parse_json(header, folder / CHECKPOINT, CHECKPOINT_FORMAT)


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def misfit(folder: PathLike, error: Exception) -> ArcvaeError:
    return error_at(folder, None, f"damaged: its parts do not fit together ({' '.join(str(error).split())[:200]})")


def load_model(folder: PathLike) -> tuple[Method, Vocabulary, dict[str, Any]]:
    """An unfinished run opens as its best epoch so far."""
    folder = Path(folder)
    if (folder / MODEL).is_file():
        description, entries = (read_json(folder / name, MODEL_FORMAT) for name in (MODEL, "vocabulary.json"))
        record = read_json(folder / RECORD, RECORD_FORMAT) if (folder / RECORD).exists() else {}
        weights, _ = read_tensors(folder / "weights.safetensors")
    elif (folder / CHECKPOINT).is_file():
        tensors, header = read_checkpoint(folder)
        description, entries, record = (header.get(part, {}) for part in ("model", "vocabulary", "record"))
        weights = under("best/", tensors)
    else:
        raise error_at(folder, None, "not a model: expected a folder with model.json, as `arcvae train` writes")
    try:
        vocabulary = Vocabulary(**{name: value for name, value in entries.items() if name != "format"})
        method = _assemble(description, vocabulary, weights)
    except ArcvaeError as error:  # such as a missing extra, which is no damage
        raise error_at(folder, None, str(error)) from None
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise misfit(folder, error) from None
    if not (folder / MODEL).exists():
        warn(f"{folder}: its training is unfinished, so this is the best epoch so far")
    return method, vocabulary, record


def _assemble(description: Mapping[str, Any], vocabulary: Vocabulary, weights: Tensors) -> Method:
    """A model that a user's own method trained opens as a plain parser, without that class."""
    settings, kind = Settings(**description["settings"]), METHODS.get(description["method"])
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random state
        method = (kind or Supervised)(Network(vocabulary, settings), vocabulary, settings)
    method.load_state_dict({name: tensor for name, tensor in weights.items() if kind or name.startswith("network.")})
    method.temperatures = {tags: float(value) for tags, value in description.get("temperatures", {}).items()}
    method.tail = None if description.get("tail") is None else float(description["tail"])
    return method
