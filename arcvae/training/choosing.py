"""A run's settings, from its preset, any model to continue from, the user's changes and the trees."""

from collections.abc import Mapping, Sequence
from typing import Any

from arcvae.data.checks import crossing_share
from arcvae.data.sentence import Sentence
from arcvae.methods import Method, family
from arcvae.methods.presets import PRESETS, Settings, preset_settings, settings_class
from arcvae.methods.schedule import ScheduleSettings
from arcvae.parsing.model import Model
from arcvae.runtime.errors import ArcvaeError


def preset_of(earlier: Model | None) -> str:
    """The default: a model goes on under the preset that suits its size."""
    preset = earlier.record.get("preset") if earlier else None
    return preset if preset in PRESETS else "fast"


def architecture(earlier: Model | None, kind: type[Method]) -> dict[str, Any]:
    """The settings that a model hands on: its sizes and choices, but not its schedule, nor any weight or rate."""
    if not earlier:
        return {}
    before, left = type(earlier.method), set(ScheduleSettings.model_fields)
    if family(before) != family(kind):  # each method has choices of its own, but a network cannot change what it reads
        own = before.preset_changes(preset_of(earlier)) | kind.preset_changes(preset_of(earlier))
        left |= own.keys() - {"characters", "text_vectors"}
    kept, values = settings_class(kind).model_fields.keys() - left, earlier.method.settings.model_dump()
    return {name: value for name, value in values.items() if name in kept and not isinstance(value, float)}


def for_text(preset: str, earlier: Model | None) -> dict[str, Any]:
    """What helps with few trees and untagged text. The papers' runs have neither, so no preset has them."""
    if preset in ("tiny", "paper"):
        return {}
    return {"tolerance": 1.5} | ({} if earlier else {"affix_tagger": True})


def as_begun(stored: Mapping[str, Any], preset: str) -> dict[str, Any]:
    """A run whose record has no "class" chose some settings by other rules, and resumes with those that it has."""
    differs = stored.get("continued") or (stored.get("preset"), stored.get("method")) == ("paper", "teacher-vae")
    return stored["settings"] if differs and "class" not in stored and stored["preset"] in (None, preset) else {}


def choose_settings(
    kind: type[Method],
    preset: str,
    changes: Mapping[str, Any],
    earlier: Model | None,
    trees: Sequence[Sentence],
    raw: Sequence[Sentence],
) -> Settings:
    if preset == "pretrained" and earlier and not earlier.method.settings.pretrained_encoder:
        raise ArcvaeError("a model to continue from keeps its inputs, so preset pretrained cannot add an encoder to it")
    chosen = preset_settings(preset, architecture(earlier, kind) | dict(changes), kind, has_trees=bool(trees))
    if not trees:
        chosen = chosen.changed({"warmup_epochs": 0} | ({} if earlier else {"tagger": False}))
    return resolve(chosen, trees or raw, kind.projective) if trees or not earlier else chosen


def resolve(settings: Settings, labelled: Sequence[Sentence], projective: bool = False) -> Settings:
    """Settle the settings that depend on the trees."""
    has_tags = any(any(sentence.tags) for sentence in labelled)
    tags = settings.tags and has_tags
    characters = not tags if settings.characters == "auto" else settings.characters
    if not (settings.words or tags or characters or settings.pretrained_encoder):
        raise ArcvaeError("the model has no input: turn on words, characters, or tags if the trees have any")
    if settings.fine_tune and not settings.pretrained_encoder:
        raise ArcvaeError("fine_tune needs a pretrained_encoder to tune")
    tree = settings.tree
    if tree == "auto":
        tree = "mst" if not projective and crossing_share(labelled) > settings.max_crossing else "eisner"
    tagger = settings.tagger and has_tags
    return settings.changed({"tags": tags, "tagger": tagger, "characters": characters, "tree": tree})
