"""From a preset and a user's changes to the settings of a method. The settings' defaults are preset `fast`."""

import inspect
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from arcvae.methods import CRFAutoencoder, HeadPrior, Method, PerturbParse, TeacherPrior, TeacherVAE, method_class
from arcvae.methods.identity import describe_class, is_built_in
from arcvae.runtime.errors import ArcvaeError, unknown

_BY_SETTING: dict[str, dict[str, Any]] = {
    "characters": {"best": True, "paper": False},
    "word_size": {"tiny": 32, "best": 100, "paper": 100},
    "tag_size": {"tiny": 16, "paper": 25},
    "character_size": {"tiny": 32, "best": 100},
    "tagger_size": {"tiny": 24, "best": 100},
    "layers": {"tiny": 1, "best": 3, "paper": 3},
    "lstm_size": {"tiny": 48, "best": 300, "paper": 200},
    "arc_size": {"tiny": 48, "best": 300, "paper": 200},
    "label_size": {"tiny": 24, "best": 64, "paper": 100},
    "dropout": {"tiny": 0.15, "best": 0.33, "paper": 0.33},
    "input_dropout": {"tiny": 0.1, "paper": 0.33},
    "rare_word_dropout": {"paper": 0.25},
    "tree": {"paper": "eisner"},
    "alpha": {"paper": 0.8},
    "labelled_elbo": {"paper": 1.0},
    "beta_z": {"paper": 1.0},
    "beta_y": {"paper": 1.0},
    "head_gradient": {"paper": 1.0},
    "latent_size": {"tiny": 16, "paper": 200},
    "latent_hidden_size": {"paper": 200},
    "decoder_hidden_size": {"paper": 200},
    "decoder_size": {"tiny": 32, "paper": 100},
    "language_model_size": {"tiny": 32, "paper": 100},
    "max_targets": {"tiny": 1000, "paper": 1_000_000},
    "schedule": {"paper": "paper"},
    "epochs": {"tiny": 5, "best": 14, "paper": 150},
    "epoch_steps": {"tiny": 40, "best": 300},
    "warmup_epochs": {"tiny": 1, "best": 3, "paper": 0},
    "patience": {"best": 8, "paper": 150},
    "batch_size": {"tiny": 300, "paper": 5000},
    "unlabelled_batch_size": {"tiny": 300, "paper": 5000},
    "batch_sentences": {"paper": 32},
    "learning_rate": {"tiny": 0.008, "best": 0.003, "paper": 0.002},
    "adam_beta2": {"paper": 0.9},
    "averaging": {"tiny": 0.9, "paper": 0.0},
}
PRESETS = {
    preset: {name: values[preset] for name, values in _BY_SETTING.items() if preset in values}
    for preset in ("tiny", "fast", "best", "paper")
}
PRESETS["pretrained"] = {
    "pretrained_encoder": "FacebookAI/xlm-roberta-base",
    "tuning_steps": 360,
    "fine_tuning_rate": 1e-4,
    "pretrained_tagger": True,
    "tags": False,
    "dropout": 0.33,
    "learning_rate": 0.002,
    "epochs": 6,
    "patience": 6,
}
ATTENTION_LEARNING_RATE = 0.002  # it learns badly at the BiLSTM's
RULES_BESIDE_TREES = {"beta_y": 0.1}  # more would hold the parser to the rules where the trees know better
RULES_ALONE = {"beta_y": 1.0, "beta_z": 1.0, "epochs": 2}  # the ELBO as printed, which soon has nothing to add


class Settings(TeacherVAE.Settings, CRFAutoencoder.Settings, PerturbParse.Settings):
    """Every built-in method's settings under their flat names, so that any run accepts and records them all."""


def settings_class(kind: type[Method]) -> type[Settings]:
    """With those that a user's class declares."""
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, Method.Settings)):
        raise ArcvaeError(f"{kind.__name__}.Settings must extend its parent's, as in: class Settings(VAE.Settings)")
    return Settings if is_built_in(kind.Settings) else _with_built_in(kind.Settings)


@cache
def _with_built_in(own: Any) -> type[Settings]:
    return type("Settings", (own, Settings), {"__reduce__": lambda self: (_unpickle, (own, self.model_dump()))})


def _unpickle(own: Any, values: dict[str, Any]) -> Settings:
    return _with_built_in(own)(**values)


def preset_settings(
    preset: str,
    changes: Mapping[str, Any] | None = None,
    method: str | type[Method] = "vae",
    profile: Mapping[str, Any] | None = None,
    has_trees: bool = True,
) -> Settings:
    """Each outranks those before it: the preset, the method, a grid's `profile`, a user's class, and `changes`."""
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    kind, changes = method_class(method), dict(changes or {})
    values = PRESETS[preset] | kind.preset_changes(preset) | dict(profile or {})
    if changes.get("encoder") == "attention":
        values["learning_rate"] = ATTENTION_LEARNING_RATE
    if changes.get("prior") == "rules" and getattr(kind, "prior_class", None) is HeadPrior:
        values |= RULES_BESIDE_TREES if has_trees else RULES_ALONE
    own = [part for part in kind.Settings.__mro__ if issubclass(part, Method.Settings) and not is_built_in(part)]
    declared = {name for part in own for name in inspect.get_annotations(part)}
    return settings_class(kind).of({name: values[name] for name in values.keys() - declared} | changes)


def ignored(kind: type[Method], settings: Settings, names: Iterable[str]) -> list[str]:
    """Those of `names` that the method never reads. A user's class may read any that it mentions."""
    read, code = kind.Settings.model_fields.keys() - kind.ignored_settings(settings), str(describe_class(kind))
    read |= {"teacher_temperature"} if getattr(kind, "prior_class", None) is TeacherPrior else set()
    return [name for name in names if name not in read and not re.search(rf"\b{name}\b", code)]
