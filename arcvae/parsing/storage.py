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

from arcvae.data.vocabulary import Vocabulary
from arcvae.methods import METHODS, Method, Supervised, method_class, method_name
from arcvae.methods.identity import class_key, is_built_in
from arcvae.methods.presets import settings_class
from arcvae.model.network import Network
from arcvae.parsing.model import Model
from arcvae.runtime import files
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import MODEL_FORMAT, RECORD_FORMAT, PathLike, atomically, read_json, write_json
from arcvae.text.morphology import Morphology
from arcvae.text.tokeniser import Tokeniser

ENGLISH = Path(__file__).parents[1] / "bundled" / "english"
MODEL, RECORD, CHECKPOINT = "model.json", "record.json", "checkpoint.safetensors"
TEXT, MORPHOLOGY = "text.json", "morphology.safetensors"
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


def describe_model(model: Model) -> dict[str, Any]:
    kind = type(model.method)
    changes_parses = kind.decoding_scores is not Method.decoding_scores or not all(
        is_built_in(type(part)) for part in model.method.network.modules()
    )
    return {
        "format": MODEL_FORMAT,
        "method": method_name(kind),
        **({} if is_built_in(kind) else {"class": class_key(kind), "needs_class": changes_parses}),
        "settings": model.method.settings.model_dump(mode="json"),
        "temperatures": model.temperatures,
        "tail": model.tail,
        **({"text": True} if describe_text(model) else {}),
    }


def describe_text(model: Model) -> dict[str, Any]:
    parts = {
        "tokeniser": model.tokeniser and model.tokeniser.to_json(),
        "capitals": model.capitals,
        "morphology": model.morphology and model.morphology.describe(),
    }
    return {name: part for name, part in parts.items() if part is not None}


def _add_text(model: Model, text: Mapping[str, Any], folder: Path) -> None:
    model.tokeniser = Tokeniser.from_json(text["tokeniser"]) if "tokeniser" in text else None
    model.capitals = list(map(str, text["capitals"])) if "capitals" in text else None
    if "morphology" in text:
        with torch.random.fork_rng(devices=[]):
            model.morphology = Morphology(**text["morphology"]).requires_grad_(False)
        model.morphology.load_state_dict(read_tensors(folder / MORPHOLOGY)[0])


def save_model(folder: PathLike, model: Model, half: bool = False) -> None:
    """`half` rounds the weights to float16, which halves the file; they load as float32 all the same."""
    require_free_folder(folder)
    remove_scraps(folder)
    with atomically(folder) as scratch:
        write_model(scratch, model, half)


def write_model(folder: Path, model: Model, half: bool = False) -> None:
    weights = {name: tensor.half() if half else tensor for name, tensor in model.method.state_dict().items()}
    write_tensors(folder / "weights.safetensors", weights)
    write_json(folder / "vocabulary.json", {"format": MODEL_FORMAT} | asdict(model.vocabulary))
    if text := describe_text(model):
        write_json(folder / TEXT, {"format": MODEL_FORMAT} | text)
    if model.morphology:
        write_tensors(folder / MORPHOLOGY, {name: own.half() for name, own in model.morphology.state_dict().items()})
    if model.record:
        write_json(folder / RECORD, model.record)
    write_json(folder / MODEL, describe_model(model))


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
    return tensors, files.parse_json(header, folder / CHECKPOINT, files.CHECKPOINT_FORMAT)


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def misfit(folder: PathLike, error: Exception) -> ArcvaeError:
    return error_at(folder, None, f"damaged: its parts do not fit together ({' '.join(str(error).split())[:200]})")


def stored_run(folder: PathLike) -> dict[str, Any]:
    """The record of the model or checkpoint in a folder, if there is one."""
    path, record = Path(folder), None
    if (path / MODEL).is_file():
        record = read_json(path / RECORD, RECORD_FORMAT) if (path / RECORD).exists() else None
    elif (path / CHECKPOINT).is_file():
        record = read_checkpoint(path, header_only=True)[1].get("record")
    return record if isinstance(record, dict) else {}


def load_model(folder: PathLike, kind: type[Method] | None = None) -> Model:
    """An unfinished run opens as its best epoch so far."""
    folder, kind = Path(folder), kind and method_class(kind)
    if (folder / MODEL).is_file():
        description, entries = (read_json(folder / name, MODEL_FORMAT) for name in (MODEL, "vocabulary.json"))
        weights, _ = read_tensors(folder / "weights.safetensors")
        text = read_json(folder / TEXT, MODEL_FORMAT) if description.get("text") else {}
    elif (folder / CHECKPOINT).is_file():
        tensors, header = read_checkpoint(folder)
        description, entries, weights = header.get("model", {}), header.get("vocabulary", {}), under("best/", tensors)
        text = header.get("text", {})
    else:
        raise error_at(folder, None, "not a model: expected a folder with model.json, as `arcvae train` writes")
    record = stored_run(folder)
    try:
        vocabulary = Vocabulary(**{name: value for name, value in entries.items() if name != "format"})
        if doubt := _doubt_of_class(description, kind):
            warn(f"{folder}: {doubt}")
        model = Model(_assemble(description, kind, vocabulary, weights), vocabulary, record)
        model.temperatures = {tags: float(value) for tags, value in description.get("temperatures", {}).items()}
        model.tail = None if description.get("tail") is None else float(description["tail"])
        _add_text(model, text, folder)
    except ArcvaeError as error:  # such as a missing extra, which is no damage
        raise error_at(folder, None, str(error)) from None
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        if kind or (isinstance(description, dict) and description.get("needs_class")):
            raise error_at(folder, None, f"its weights need {description.get('method')}, as in training") from None
        raise misfit(folder, error) from None
    if not (folder / MODEL).exists():
        warn(f"{folder}: its training is unfinished, so this is the best epoch so far")
    return model


def _doubt_of_class(description: Mapping[str, Any], kind: type[Method] | None) -> str:
    """A model that does not say whether it needs its class may."""
    name, needs = description["method"], description.get("needs_class")
    if kind:
        is_same = method_name(kind) == name and description.get("class") in (None, class_key(kind))
        return "" if is_same else f"it was trained by {name}, and the class given differs, so parses may too"
    if name in METHODS or needs is False:
        return ""
    remedy = f"pass it as arcvae.load(folder, method={name.removeprefix('class ')})"
    return f"{name} {'decides' if needs else 'may decide'} how this model parses, and is missing here; {remedy}"


def _assemble(description: Mapping[str, Any], kind: Any, vocabulary: Vocabulary, weights: Tensors) -> Method:
    """Without the class that trained it, only the network is read."""
    kind, stored = kind or METHODS.get(description["method"]), description["settings"]
    known = settings_class(kind or Supervised)
    try:
        settings = known(**{name: stored[name] for name in stored.keys() & known.model_fields})
    except ValueError:  # the missing class may have given one of the other methods' settings a type of its own
        settings = known(**{name: stored[name] for name in stored if kind or name in Method.Settings.model_fields})
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random state
        method = (kind or Supervised)(Network(vocabulary, settings), vocabulary, settings)
    method.load_state_dict({name: tensor for name, tensor in weights.items() if kind or name.startswith("network.")})
    return method
