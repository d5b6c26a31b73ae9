"""The three layers of settings. The preset comes first, the method changes it, and the caller has the last word."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from arcvae.methods import VAE, LearntPriorVAE, Method, TeacherPrior, family, method_class
from arcvae.methods.identity import declared_settings, describe_class
from arcvae.methods.settings import CommonSettings, Settings, settings_class
from arcvae.runtime.errors import unknown

# Each lists where it differs from the values in the settings' classes, which are those of "fast".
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
        "dropout": 0.15,
        "input_dropout": 0.1,
        "latent_size": 16,
        "decoder_size": 32,
        "language_model_size": 32,
        "max_targets": 1000,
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
        "epochs": 14,
        "epoch_steps": 300,
        "warmup_epochs": 3,
        "patience": 8,
        "learning_rate": 0.003,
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
    "pretrained": {
        "pretrained_encoder": "FacebookAI/xlm-roberta-base",
        "middle_layers": True,
        "projection_size": 256,
        "pretrained_tagger": True,
        "encoder_dropout": 0.3,
        "hide_encoder": 0.5,
        "learning_rate": 0.003,
    },
}

# A preset's loss weights and warm-up are the VAE's. Under a preset that a method does not list, it takes "other".
_TEACHERS_INPUTS = {"characters": True, "text_vectors": "auto"}
BY_METHOD: dict[str, dict[str, dict[str, Any]]] = {
    "teacher-vae": {
        "fast": _TEACHERS_INPUTS | {"warmup_epochs": 3, "epochs": 14, "patience": 8},
        "paper": {"warmup_epochs": 10, "beta_z": 0.01, "labelled_elbo": 0, "averaging": 0.995},
        "other": _TEACHERS_INPUTS,
    },
    "self-training": {"paper": {"warmup_epochs": 75}, "other": {"alpha": 0.8}},
    "crf-ae": {"paper": {}, "other": {"alpha": 0.95, "evidence": 0.1, "minimum_risk": True}},
    "perturb-parse": {
        "paper": {"alpha": 0.5, "beta_z": 0.01, "latent_size": 100, "warmup_epochs": 6, "epochs": 30},
        "other": {"labelled_elbo": 1.0, "messages": "after"},
    },
}
OWN_PRIOR = {"beta_y": 1.0}  # or a user's prior would count for nothing
LEARNT_PRIOR = {"prior": "learnt", "beta_y": 1.0, "labelled_elbo": 0.5, "evidence": 0.5}
# Its generative model guesses the hidden tags, so the student need not.
LEARNT_PRIOR_WITH_TEACHER = {"labelled_elbo": 0.3, "reconstruction": 0.3, "guess_tags": 0.0}
ATTENTION = {"learning_rate": 0.002}  # it learns badly at the BiLSTM's rate
RULES_BESIDE_TREES = {"beta_y": 0.1}  # more would hold the parser to the rules where the trees know better
RULES_ALONE = {"beta_y": 1.0, "beta_z": 1.0, "epochs": 2}  # the ELBO as printed, which soon has nothing to add


def preset_settings(
    preset: str, changes: Mapping[str, Any] | None = None, method: str | type[Method] = "vae", has_trees: bool = True
) -> Settings:
    """All three layers. Where a user's class declares a setting, its default is part of the method's layer."""
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    kind = method_class(method)
    changes = dict(changes or {})
    values = PRESETS[preset] | methods_changes(kind, preset) | _for_chosen_parts(kind, changes, has_trees)
    return settings_class(kind).of(without_declared(values, kind) | changes)


def methods_changes(kind: type[Method], preset: str) -> dict[str, Any]:
    by_preset = BY_METHOD.get(family(kind), {})
    return by_preset.get(preset, by_preset.get("other", {}))


def _for_chosen_parts(kind: type[Method], changes: Mapping[str, Any], has_trees: bool) -> dict[str, Any]:
    """The rest of the method's layer: what suits its encoder and its prior."""
    values: dict[str, Any] = dict(ATTENTION) if changes.get("encoder") == "attention" else {}
    if issubclass(kind, LearntPriorVAE) or changes.get("prior") == "learnt":
        values |= LEARNT_PRIOR
        if family(kind) == "teacher-vae":
            values |= LEARNT_PRIOR_WITH_TEACHER
    elif issubclass(kind, VAE) and family(kind) == "vae":
        if kind.has_own_prior():
            values |= OWN_PRIOR
        elif changes.get("prior") == "rules":
            values |= RULES_BESIDE_TREES if has_trees else RULES_ALONE
    return values


def without_declared(defaults: Mapping[str, Any], kind: type[Method]) -> dict[str, Any]:
    declared = declared_settings(kind.Settings)
    return {name: value for name, value in defaults.items() if name not in declared}


def ignored(kind: type[Method], settings: Settings, names: Iterable[str]) -> list[str]:
    """Those of `names` that the method never reads. A user's class may read any that its source mentions."""
    read = {*CommonSettings.model_fields, *kind.Settings.model_fields}
    read |= set(re.findall(r"\w+", str(describe_class(kind))))
    if getattr(kind, "prior_class", None) is TeacherPrior:
        read.add("teacher_temperature")
    if settings.prior == "learnt":
        read.add("evidence")
    if not kind.uses_unlabelled:
        read -= {"alpha", "warmup_epochs", "unlabelled_batch_size"}
    if family(kind) == "teacher-vae" and (settings.prior == "learnt" or not settings.labelled_elbo):
        read.remove("beta_y")
    return [name for name in names if name not in read]
