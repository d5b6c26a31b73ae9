"""A model's folder: JSON and safetensors, with no pickle. docs/reference/formats.md describes it.

While training goes on, the folder holds one checkpoint. It becomes a model when model.json appears.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from arcvae.core.batch import Vocabulary
from arcvae.data.tokens import Splitter
from arcvae.methods import METHODS, Method, Supervised, assemble, method_name
from arcvae.methods.identity import class_key, is_built_in
from arcvae.methods.settings import CommonSettings, settings_class
from arcvae.parsing import migration
from arcvae.parsing.migration import Parts, Tensors
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import (
    MODEL_FORMAT,
    SCRATCH_PREFIX,
    PathLike,
    as_path,
    atomically,
    parse_json,
    read_json,
    write_json,
)
from arcvae.runtime.lookup import from_pipeline

BUNDLED = {name: Path(__file__).parents[1] / "bundled" / name for name in ("english", "universal", "multilingual")}
MODEL = "model.json"
RECORD = "record.json"
WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"
PARTS = ("vocabulary", "text", "seen", "record", "model")  # in the order in which they are written
STEPS = {"rules": "model", "morphology": "text"}  # in the order in which they run, each with the part that describes it


def require_free_folder(folder: PathLike) -> None:
    """Refuse a place where saving would fail or destroy something. Worth asking before training."""
    path = as_path(folder).resolve()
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
    return [file for file in folder.glob(f"{SCRATCH_PREFIX}*") if file.is_file()]


def remove_scraps(folder: PathLike) -> None:
    for file in _scraps(as_path(folder)):
        with suppress(OSError):
            file.unlink()


def describe(parser: Any) -> Parts:
    """All of a `Parser` but its weights."""
    kind = type(parser.method)
    has_own_modules = not all(is_built_in(type(module)) for module in parser.method.network.modules())
    model = {
        "method": method_name(kind),
        "class": None if is_built_in(kind) else parser.record.get("class"),
        "needs_class": not is_built_in(kind)
        and (has_own_modules or kind.decoding_scores is not Method.decoding_scores),
        "settings": parser.settings.model_dump(mode="json"),
        "temperatures": parser.temperatures,
        "tail": parser.tail,
        "rules": [],
    }
    text = {
        "tokeniser": parser.tokeniser and parser.tokeniser.to_json(),
        "capitals": parser.capitals,
        "morphology": None,
    }
    parts = {
        "model": model,
        "vocabulary": asdict(parser.vocabulary),
        "text": text,
        "seen": parser.seen.to_json(),
        "record": parser.record,
    }
    for step in parser.steps.values():
        step.describe(parts)
    return parts


def save(folder: PathLike, parser: Any, half: bool = False) -> None:
    """`half` rounds the weights to float16, which halves the file. They load as float32 all the same."""
    require_free_folder(folder)
    remove_scraps(folder)
    with atomically(folder) as scratch:
        write(scratch, parser, half)


def write(folder: Path, parser: Any, half: bool = False) -> None:
    weights = parser.method.state_dict()
    write_tensors(folder / WEIGHTS, halved(weights) if half else weights)
    for step in parser.steps.values():
        step.write_weights(folder)
    parts = describe(parser)
    for name in PARTS:
        write_json(folder / f"{name}.json", {"format": MODEL_FORMAT} | parts[name])


def halved(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: tensor.half() for name, tensor in tensors.items()}


def write_tensors(file: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any] | None = None) -> None:
    # Cloned, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    own = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    metadata = {"arcvae": json.dumps(header, default=float)} if header else None
    with atomically(file) as scratch:
        scratch.write_bytes(safetensors.torch.save(own, metadata))


def read_tensors(file: Path) -> tuple[Tensors, str]:
    """With the header. They are copies, since Windows cannot replace a file that is still mapped."""
    try:
        with safetensors.safe_open(file, "pt") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name).clone() for name in names}, (stored.metadata() or {}).get(
                "arcvae", ""
            )
    except (OSError, safetensors.SafetensorError) as error:
        raise error_at(file, None, f"missing, damaged or cut short ({error}); copy it again") from None


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


@contextmanager
def unpacking(folder: PathLike) -> Iterator[None]:
    """Whatever goes wrong with files that could be read, the user hears that they are damaged."""
    try:
        yield
    except ArcvaeError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        if isinstance(error, KeyError) and error.args[0] in PARTS:
            cause = f"{error.args[0]}.json is missing"
        raise error_at(folder, None, f"damaged: its parts do not fit together ({cause})") from None


@dataclass
class Stored:
    """What a folder holds, in today's format. An unfinished run opens as its best epoch so far."""

    folder: Path
    parts: Parts
    tensors: Tensors
    is_finished: bool

    @staticmethod
    def read(folder: PathLike) -> "Stored | None":
        """None if the folder has neither a model nor a checkpoint."""
        folder = as_path(folder)
        is_finished = (folder / MODEL).is_file()
        if is_finished:
            files = {name: folder / f"{name}.json" for name in PARTS}
            parts = {name: read_json(file, MODEL_FORMAT) for name, file in files.items() if file.exists()}
            version = parts["model"]["format"]
            tensors, _ = read_tensors(folder / WEIGHTS)
        elif (folder / CHECKPOINT).is_file():
            tensors, header = read_tensors(folder / CHECKPOINT)
            parts = parse_json(header, folder / CHECKPOINT, MODEL_FORMAT)
            version = parts["format"]
        else:
            return None
        with unpacking(folder):
            migration.upgrade(version, parts, tensors, folder)
        return Stored(folder, parts, tensors, is_finished)

    @property
    def record(self) -> dict[str, Any]:
        return self.parts.get("record") or {}

    def is_of(self, kind: type[Method]) -> bool:
        """Whether that class, as it is now, trained this model."""
        with unpacking(self.folder):
            model = self.parts["model"]
            return model["method"] == method_name(kind) and model["class"] in (None, class_key(kind))

    def tokeniser(self) -> Splitter | None:
        with unpacking(self.folder):
            described = self.parts["text"].get("tokeniser")
            return described and from_pipeline("tokeniser").from_json(described)

    def fields(self, kind: type[Method] | None) -> dict[str, Any]:
        """Those of its `Parser`. `kind` is a user's class, without which only the network is read."""
        # Building modules draws random numbers, and loading must not move the caller's generator.
        with unpacking(self.folder), torch.random.fork_rng(devices=[]):
            model = self.parts["model"]
            text = self.parts["text"]
            steps = [name for name, part in STEPS.items() if self.parts[part].get(name)]
            return {
                "method": self._method(kind).eval(),
                "record": self.record,
                "temperatures": {tags: float(value) for tags, value in model["temperatures"].items()},
                "tail": model["tail"] and float(model["tail"]),
                "tokeniser": self.tokeniser(),
                "capitals": text.get("capitals") and list(map(str, text["capitals"])),
                "steps": {name: from_pipeline(name).read(self.parts, self.folder) for name in steps},
                "seen": migration.read_seen(self.parts),
            }

    def _method(self, kind: type[Method] | None) -> Method:
        model = self.parts["model"]
        name = model["method"]
        if kind and not self.is_of(kind):
            warn(f"{self.folder}: it was trained by {name}, and the class given differs, so parses may too")
        if not kind and model["needs_class"]:
            remedy = f"pass it as arcvae.load(folder, method={name.removeprefix('class ')})"
            warn(f"{self.folder}: {name} decides how this model parses, and is missing here; {remedy}")

        vocabulary = Vocabulary(**{key: value for key, value in self.parts["vocabulary"].items() if key != "format"})
        weights = self.tensors if self.is_finished else under("best/", self.tensors)
        try:
            return _filled(kind or METHODS.get(name), vocabulary, model["settings"], weights)
        except ArcvaeError as error:  # such as a missing extra, which is no damage
            raise error_at(self.folder, None, str(error)) from None
        except RuntimeError:
            if (kind and not is_built_in(kind)) or model["needs_class"]:
                raise error_at(self.folder, None, f"its weights need {name}, as in training") from None
            raise


def _filled(kind: type[Method] | None, vocabulary: Vocabulary, stored: Mapping[str, Any], weights: Tensors) -> Method:
    known = settings_class(kind or Supervised)
    try:
        settings = known(**{name: stored[name] for name in stored.keys() & known.model_fields})
    except ValueError:
        if kind:
            raise
        # The missing class may have given one of the other methods' settings a type of its own.
        settings = known(**{name: stored[name] for name in stored.keys() & CommonSettings.model_fields})
    method = assemble(kind or Supervised, vocabulary, settings)
    if kind:
        migration.make_room(method, weights)
        method.load_state_dict(weights)
    else:
        method.network.load_state_dict(under("network.", weights))
    return method
