"""Turns what earlier releases stored into today's format as it is read. No other code knows of older files.

A model or checkpoint comes here as its JSON parts by name, and its tensors by name. There is one function for each
step of the format's version.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from arcvae.data.overlap import Seen
from arcvae.data.sentence import Sentence
from arcvae.data.spelling import plain
from arcvae.data.splits import fingerprint
from arcvae.methods import METHODS, Method
from arcvae.methods.settings import Settings
from arcvae.runtime.errors import warn
from arcvae.runtime.files import RECORD_FORMAT, PathLike, read_json

Parts = dict[str, Any]
Tensors = dict[str, Tensor]

# Format 1 had a setting for each of these readings of Wang & Tu. Only the one given here is left.
_READINGS = {
    "spread": "log_variance",
    "arc_bias": "head",
    "kl_z_per": "position",
    "root_latent": True,
    "parse_loss": "log",
    "self_attachment": False,
}
_AFFIX_WEIGHT = re.compile(r"(.*network\.tagger(?:\.tagger)?)\.(table\.weight|from_vectors)(/.*)?")


def read_record(file: PathLike) -> dict[str, Any]:
    record = read_json(file, RECORD_FORMAT)
    return _record_from_1(record) if record["format"] == 1 else record


def upgrade(version: int, parts: Parts, tensors: Tensors, folder: PathLike) -> None:
    """Changes `parts` and `tensors` in place."""
    if version == 1:
        _model_from_1(parts, tensors, folder)
        if "streams" in parts:
            _checkpoint_from_1(parts, tensors)
    if version <= 2:
        _model_from_2(parts, tensors)


def make_room(method: Method, weights: Tensors) -> None:
    """Give a method the modules for any weights that only an upgraded model has."""
    if "posterior.spread.power" in weights:
        posterior: Any = method.posterior
        posterior.spread = _PositiveSpread(*posterior.spread)


def comparable(record: dict[str, Any]) -> dict[str, Any]:
    """A stored run's record, without the hashes that would come out differently for the same run today."""
    outdated = record.get("outdated", ())
    data = {name: part for name, part in record.get("data", {}).items() if f"{name} data" not in outdated}
    return record | {"data": data, "init": None if "starting model" in outdated else record.get("init")}


def read_seen(parts: Parts) -> Seen:
    stored = parts["seen"]
    trained = frozenset(stored["trained"].split())
    held_out = frozenset(stored["held_out"].split())
    words = frozenset(stored.get("familiar_words", ()))
    is_complete = bool(stored.get("is_complete", True))
    if is_complete and not words:
        return Seen(trained, held_out)
    dev_hash = (parts.get("record") or {}).get("data", {}).get("dev", {}).get("hash")
    return _SeenByWords(trained, held_out, words, is_complete, dev_hash)


@dataclass(frozen=True)
class _SeenByWords(Seen):
    """Format 1 did not list its trees, so any sentence that has only their words may have been among them."""

    words: frozenset[str] = field(default=frozenset(), repr=False)
    is_complete: bool = True  # false if rare words were left out, so that any sentence at all may have been
    dev_hash: str | None = None

    def was_trained_on(self, sentence: Sentence) -> bool:
        is_familiar = all(plain(word).lower() in self.words for word in sentence.words)
        return super().was_trained_on(sentence) or (is_familiar and not self.was_held_out(sentence))

    def unseen(self, trees: Sequence[Sentence]) -> list[Sentence]:
        if fingerprint(trees) == self.dev_hash:
            return list(trees)
        return [tree for tree in super().unseen(trees) if self.is_complete or self.was_held_out(tree)]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"familiar_words": sorted(self.words), "is_complete": self.is_complete}


def _record_from_1(record: dict[str, Any]) -> dict[str, Any]:
    record = record | {"format": 2}
    if "method" in record and "settings" in record and "curve" in record:  # and not a benchmark's
        record["settings"] = _settings_from_1(record["settings"], record.get("reads_text", False))
    if "test_calibration" in record and "tail" not in record:
        record["test_calibration"] = record["test_calibration"] | {"way": "by temperature alone"}
    return record


def _settings_from_1(settings: dict[str, Any], reads_text: bool) -> dict[str, Any]:
    kept = {name: value for name, value in settings.items() if name not in _READINGS}
    text = dict.fromkeys(("tokeniser", "plain_spellings", "morphology"), reads_text)
    # A setting that was not stored came later, and its class's default does what was done before it.
    return Settings().model_dump() | kept | text


def _model_from_1(parts: Parts, tensors: Tensors, folder: PathLike) -> None:
    model = parts["model"]
    vocabulary = parts["vocabulary"]
    readings = _READINGS | model["settings"]
    if not model.get("text"):
        parts["text"] = {}
    model["settings"] = _settings_from_1(model["settings"], bool(parts["text"]))
    if parts.get("record"):
        record = _record_from_1(parts["record"])
        # Weights are laid out and raw text is split a little otherwise today, so their hashes tell nothing.
        outdated = ["starting model"]
        if record.get("reads_text"):
            outdated.append("unlabelled data")
        # A class's key was made another way too. Nor is it known which settings were asked for.
        parts["record"] = record | {"outdated": outdated, "class": None, "changed": []}
    model["class"] = None
    model.setdefault("needs_class", model["method"] not in METHODS)
    model.setdefault("temperatures", {})
    model.setdefault("tail", None)
    model["rules"] = []

    if parts["text"].get("tokeniser"):
        parts["text"]["tokeniser"] |= {"lexicon": {}, "forms": []}
    if parts["text"].get("morphology"):
        parts["text"]["morphology"]["words"] = sum(vocabulary["words"].values())

    # It did not list its trees. But it knows all their words, unless the rare ones were left out.
    is_complete = model["settings"].get("min_word_count", 1) == 1
    words = [plain(word) for word in vocabulary["words"]] if is_complete else []
    parts["seen"] = {"trained": "", "held_out": "", "familiar_words": words, "is_complete": is_complete}

    for name in list(tensors):
        _rename_affix_weight(name, tensors)
        _keep_reading(name, tensors, readings)
    if readings["self_attachment"] or not readings["root_latent"]:
        warn(f"{folder}: self_attachment and root_latent are gone; it parses as it did, but its likelihoods differ")


def _rename_affix_weight(name: str, tensors: Tensors) -> None:
    """The affix tagger's votes were [row, vote × tag], and are [row, tag, vote], so that a tag can be added."""
    found = _AFFIX_WEIGHT.fullmatch(name)
    if not found:
        return
    tagger, weight, moment = found.groups("")
    tensor = tensors.pop(name)
    if tensor.dim() == 2:  # and not Adam's count of steps
        tensor = tensor.unflatten(1, (3, tensor.shape[1] // 3)).mT.contiguous()
    tensors[f"{tagger}.{weight.replace('table.weight', 'affixes')}{moment}"] = tensor


def _keep_reading(name: str, tensors: Tensors, readings: dict[str, Any]) -> None:
    """Add the weights with which today's modules compute what the other readings did."""
    if name.endswith("network.arcs.bilinear.weight") and readings["arc_bias"] == "scalar":
        tensors[name.removesuffix("weight") + "bias"] = torch.zeros(len(tensors[name]))
    found = re.fullmatch(r"((?:\w+/)?posterior\.spread)\.\d\.bias", name)
    if found and readings["spread"] != "log_variance":
        tensors[f"{found[1]}.power"] = torch.tensor(1.0 if readings["spread"] == "variance" else 2.0)


class _PositiveSpread(nn.Sequential):
    """Layers that predict the variance or the deviation itself. This turns that into the log-variance."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        self.power = nn.Buffer(torch.zeros(()))

    def forward(self, states: Tensor) -> Tensor:
        return self.power * (nn.functional.softplus(super().forward(states).float()) + 1e-6).log()


def _checkpoint_from_1(parts: Parts, tensors: Tensors) -> None:
    # NumPy's generators ordered the batches. Their states seed ours, and each stream starts a new pass.
    parts["streams"] = {name: Random(str(state)).getstate() for name, state in parts["streams"].items()}
    for name in tensors:
        if name.startswith("waiting/"):
            tensors[name] = tensors[name][:0]


def _model_from_2(parts: Parts, tensors: Tensors) -> None:
    """A pretrained encoder's vectors were not standardised. A stage of fine-tuning has left only its weights."""
    for name, weight in list(tensors.items()):
        if name.endswith("inputs.pretrained.projection.weight"):
            encoder = name.removesuffix("projection.weight")
            tensors[f"{encoder}mean"] = torch.zeros(weight.shape[1])
            tensors[f"{encoder}deviation"] = torch.ones(weight.shape[1])
    # A run that is resumed must not take the newer settings from its preset.
    record = parts.get("record") or {}
    for run in (record, record.get("chosen_over", {})):
        if "settings" in run:
            run["settings"] = Settings().model_dump() | run["settings"]
            run["settings"].pop("tuning_steps", None)
