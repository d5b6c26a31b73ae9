"""From a preset and a user's changes to the settings of a method. The settings' defaults are preset `fast`."""

import inspect
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from arcvae.methods import CRFAutoencoder, Method, PerturbParse, TeacherVAE, method_class
from arcvae.methods.identity import describe_class, is_built_in
from arcvae.runtime.errors import ArcvaeError, unknown

PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {
        "word_size": 32,
        "tag_size": 16,
        "character_size": 32,
        "tagger_size": 24,
        "layers": 1,
        "lstm_size": 48,
        "arc_size": 48,
        "label_size": 24,
        "latent_size": 16,
        "decoder_size": 32,
        "language_model_size": 32,
        "max_targets": 1000,
        "dropout": 0.15,
        "input_dropout": 0.1,
        "epochs": 5,
        "epoch_steps": 40,
        "warmup_epochs": 1,
        "batch_size": 300,
        "unlabelled_batch_size": 300,
        "learning_rate": 0.008,
        "averaging": 0.9,
    },
    "fast": {},
    "best": {
        "characters": True,
        "word_size": 100,
        "character_size": 100,
        "tagger_size": 100,
        "layers": 3,
        "lstm_size": 300,
        "arc_size": 300,
        "label_size": 64,
        "dropout": 0.33,
        "learning_rate": 0.003,
        "epochs": 14,
        "epoch_steps": 300,
        "warmup_epochs": 3,
        "patience": 8,
    },
    "paper": {
        "characters": False,
        "word_size": 100,
        "tag_size": 25,
        "layers": 3,
        "lstm_size": 200,
        "arc_size": 200,
        "label_size": 100,
        "dropout": 0.33,
        "input_dropout": 0.33,
        "rare_word_dropout": 0.25,
        "tree": "eisner",
        "alpha": 0.8,
        "labelled_elbo": 1.0,
        "beta_z": 1.0,
        "beta_y": 1.0,
        "head_gradient": 1.0,
        "latent_size": 200,
        "latent_hidden_size": 200,
        "decoder_hidden_size": 200,
        "decoder_size": 100,
        "language_model_size": 100,
        "max_targets": 1_000_000,
        "schedule": "paper",
        "epochs": 150,
        "warmup_epochs": 0,
        "patience": 150,
        "batch_size": 5000,
        "unlabelled_batch_size": 5000,
        "batch_sentences": 32,
        "learning_rate": 0.002,
        "adam_beta2": 0.9,
        "averaging": 0.0,
    },
}

ATTENTION_LEARNING_RATE = 0.002  # it learns badly at the BiLSTM's


class Settings(TeacherVAE.Settings, CRFAutoencoder.Settings, PerturbParse.Settings):
    """Every built-in method's settings under their flat names, so that any run accepts and records them all."""


def settings_class(kind: type[Method]) -> type[Settings]:
    """With those that a user's class declares."""
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, Method.Settings)):
        raise ArcvaeError(f"{kind.__name__}.Settings must extend its parent's, as in: class Settings(VAE.Settings)")
    return Settings if is_built_in(kind.Settings) else _with_built_in(kind.Settings)


@cache
def _with_built_in(own: Any) -> type[Settings]:
    return type("Settings", (own, Settings), {})


def preset_settings(
    preset: str,
    changes: Mapping[str, Any] | None = None,
    method: str | type[Method] = "vae",
    profile: Mapping[str, Any] | None = None,
) -> Settings:
    """Each outranks those before it: the preset, the method, a grid's `profile`, a user's class, and `changes`."""
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    kind, changes = method_class(method), dict(changes or {})
    values = PRESETS[preset] | kind.preset_changes(preset) | dict(profile or {})
    if changes.get("encoder") == "attention":
        values["learning_rate"] = ATTENTION_LEARNING_RATE
    own = [part for part in kind.Settings.__mro__ if issubclass(part, Method.Settings) and not is_built_in(part)]
    declared = {name for part in own for name in inspect.get_annotations(part)}
    return settings_class(kind).of({name: values[name] for name in values.keys() - declared} | changes)


def ignored(kind: type[Method], settings: Settings, names: Iterable[str]) -> list[str]:
    """Those of `names` that the method never reads. A user's class may read any that it mentions."""
    read, code = kind.Settings.model_fields.keys() - kind.ignored_settings(settings), str(describe_class(kind))
    return [name for name in names if name not in read and not re.search(rf"\b{name}\b", code)]
