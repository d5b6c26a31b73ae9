"""The stored model: a folder of JSON and safetensors, with no pickle. docs/formats.md describes it."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from arcvae.data.vocabulary import Vocabulary
from arcvae.errors import error_at
from arcvae.files import MODEL_FORMAT, RECORD_FORMAT, PathLike, atomically, read_json, write_json
from arcvae.methods import METHODS, Method, Supervised, method_name
from arcvae.model.network import Network
from arcvae.settings import Settings

ENGLISH = Path(__file__).parent / "bundled" / "english"


def require_free_folder(folder: PathLike) -> None:
    """Refuse a place where saving would fail or destroy something. Worth asking before training."""
    path = Path(folder).resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        held = "a model" if (path / "model.json").exists() else "something else"
        raise error_at(folder, None, f"already holds {held}; choose a new folder, or remove this one")
    parent = next(parent for parent in path.parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise error_at(folder, None, f"cannot be written: {parent} is not a writable folder")


def save_model(
    folder: PathLike, method: Method, vocabulary: Vocabulary, record: dict[str, Any], half: bool = False
) -> None:
    """`half` rounds the weights to float16, which halves the file; they load as float32 all the same."""
    require_free_folder(folder)
    # Cloned, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    weights = {name: tensor.cpu().contiguous().clone() for name, tensor in method.state_dict().items()}
    weights = {name: tensor.half() for name, tensor in weights.items()} if half else weights
    description = {"method": method_name(type(method)), "settings": method.settings.model_dump()}
    with atomically(folder) as scratch:
        write_json(scratch / "model.json", {"format": MODEL_FORMAT} | description)
        write_json(scratch / "vocabulary.json", {"format": MODEL_FORMAT} | asdict(vocabulary))
        if record:
            write_json(scratch / "record.json", record)
        (scratch / "weights.safetensors").write_bytes(safetensors.torch.save(weights))


def load_model(folder: PathLike) -> tuple[Method, Vocabulary, dict[str, Any]]:
    """A model that a user's own method trained opens as a plain parser, without that class."""
    folder = Path(folder)
    if not (folder / "model.json").is_file():
        raise error_at(folder, None, "not a model: expected a folder with model.json, as `arcvae train` writes")
    description = read_json(folder / "model.json", MODEL_FORMAT)
    entries = read_json(folder / "vocabulary.json", MODEL_FORMAT)
    record = read_json(folder / "record.json", RECORD_FORMAT) if (folder / "record.json").exists() else {}
    try:
        weights = safetensors.torch.load_file(folder / "weights.safetensors")
    except (OSError, safetensors.SafetensorError) as error:
        raise error_at(folder / "weights.safetensors", None, f"missing, damaged or cut short ({error})") from None
    try:
        settings = Settings(**description["settings"])
        vocabulary = Vocabulary(**{name: value for name, value in entries.items() if name != "format"})
        if description["method"] not in METHODS:
            weights = {name: tensor for name, tensor in weights.items() if name.startswith("network.")}
        with torch.random.fork_rng(devices=[]):  # loading must not move the caller's random state
            method = METHODS.get(description["method"], Supervised)(Network(vocabulary, settings), vocabulary, settings)
        method.load_state_dict(weights)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        detail = " ".join(str(error).split())[:200]
        raise error_at(folder, None, f"damaged: its files do not fit together ({detail})") from None
    return method, vocabulary, record
