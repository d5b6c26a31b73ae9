"""Training's second stage, where the defaults are chosen.

Each of these outranks those before it:

1. the value in the setting's class,
2. the preset,
3. the method's changes to the preset,
4. the defaults that a user's class declares,
5. what a model to continue from hands on,
6. the schedule for a network that started from the multilingual base, which is in base.py,
7. a gentler schedule, if a model to continue from knows much more than the trees,
8. the changes that the caller asks for. A grid's profile and variants are such changes.

Last, what depends on the trees is settled.
"""

import math
import re
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from arcvae.core.settings import ScheduleSettings
from arcvae.data.checks import crossing_share
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.methods import (
    NEED_NO_TREES,
    WITH_LEARNT_PRIOR,
    HeadPrior,
    LearntPriorVAE,
    Method,
    TeacherPrior,
    family,
    method_class,
    method_name,
)
from arcvae.methods.identity import declared_settings, describe_class
from arcvae.methods.settings import CommonSettings, Settings, TextSettings, settings_class
from arcvae.parsing.parser import Parser
from arcvae.pipeline.prepare import Data
from arcvae.runtime.errors import ArcvaeError, unknown
from arcvae.training.base import base_schedule, can_start_from_base, has_tags

_BY_SETTING: dict[str, dict[str, Any]] = {
    "characters": {"best": True, "paper": False},
    "base": {"fast": True},
    "cross_validation": {"fast": True},
    "affix_tagger": {"fast": True, "best": True},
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
    "tolerance": {"fast": 1.5, "best": 1.5},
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
PRESETS["pretrained"] = PRESETS["fast"] | {
    "pretrained_encoder": "FacebookAI/xlm-roberta-base",
    "encoder_on_trial": True,
    "tuning_steps": 360,
    "fine_tuning_rate": 1e-4,
    "pretrained_tagger": True,
    "tags": False,
    "dropout": 0.33,
    "learning_rate": 0.002,
    "epochs": 6,
    "patience": 6,
}
IN_EVERY_PRESET = dict.fromkeys(("tokeniser", "plain_spellings", "morphology", "valid_trees", "clean_dev"), True)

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

# Training goes on gently if the trees have under this share of the words that the model learnt from,
# and the model parses them at least this well.
FEW_TREES_SHARE = 0.5
SAME_LANGUAGE_UAS = 60
NEW_NAMES_SHARE = 0.005  # of the words: so many with a tag or relation that the model lacks are no slips
NEW_NAMES_STEPS = 0.4  # of the usual number; a new tag or relation starts from nothing, and fewer do not teach it

# What `words_only=True` stands for. The papers' systems have none of these parts.
WORDS_ONLY = {
    "tokeniser": False,
    "plain_spellings": False,
    "morphology": False,
    "valid_trees": False,
    "affix_tagger": False,
    "base": False,
    "cross_validation": False,
    "encoder_on_trial": False,
    "tolerance": 0,
}


class Plan(NamedTuple):
    kind: type[Method]
    preset: str
    settings: Settings


def resolve(
    method: str | type[Method] | None, preset: str | None, changes: Mapping[str, Any], data: Data, init: Parser | None
) -> Plan:
    preset = preset or preset_of(init)
    kind = method_class(method or _default_method(preset, changes, data, init))
    if preset == "pretrained" and init and not init.settings.pretrained_encoder:
        raise ArcvaeError("a model to continue from keeps its inputs, so preset pretrained cannot add an encoder to it")

    settings = preset_settings(preset, handed_on(init, kind) | dict(changes), kind, has_trees=bool(data.trees))
    has_base = init.settings.base and bool(data.trees) if init else can_start_from_base(settings, data)
    if kind.needs_trees and not (data.trees or (has_base and family(kind) == "teacher-vae")):
        raise ArcvaeError(f"{method_name(kind)} needs trees; without any, choose from {NEED_NO_TREES}")
    if has_base:
        settings = settings.changed(without_declared(base_schedule(kind, data), kind) | dict(changes))
    gentler = _gentler(settings, data, init)
    settings = settings.changed(without_declared(gentler, kind) | dict(changes) | {"base": has_base})
    settings = settings.changed(_from_data(settings, kind, data, init))
    _require_workable(settings, kind, init)
    return Plan(kind, preset, settings)


def _default_method(preset: str, changes: Mapping[str, Any], data: Data, init: Parser | None) -> str:
    if not data.raw:
        return "supervised"
    if data.trees:
        return "teacher-vae"
    # Without trees, only the base can be the teacher.
    has_base = not init and can_start_from_base(preset_settings(preset, changes, "teacher-vae"), data)
    return "teacher-vae" if has_base else "vae"


def preset_settings(
    preset: str, changes: Mapping[str, Any] | None = None, method: str | type[Method] = "vae", has_trees: bool = True
) -> Settings:
    """The settings as far as they are known without the data."""
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    kind = method_class(method)
    changes = dict(changes or {})

    values = IN_EVERY_PRESET | PRESETS[preset] | _methods_changes(kind, preset)
    if changes.get("encoder") == "attention":
        values |= ATTENTION
    if issubclass(kind, LearntPriorVAE) or changes.get("prior") == "learnt":
        values |= LEARNT_PRIOR
        if family(kind) == "teacher-vae":
            values |= LEARNT_PRIOR_WITH_TEACHER
    elif family(kind) == "vae" and hasattr(kind, "prior_class"):
        if kind.prior_class is not HeadPrior:
            values |= OWN_PRIOR
        elif changes.get("prior") == "rules":
            values |= RULES_BESIDE_TREES if has_trees else RULES_ALONE
    own_class = settings_class(kind)
    return own_class.of(without_declared(values, kind) | changes)


def text_settings(preset: str | None, changes: Mapping[str, Any], init: Parser | None = None) -> TextSettings:
    """These are the same for all methods, so they are known before the data is read."""
    values = IN_EVERY_PRESET | PRESETS.get(preset or preset_of(init), {}) | dict(changes)
    if values.get("pretrained_encoder") or (init and init.settings.pretrained_encoder):
        values["cross_validation"] = False  # each trial would have to run a large transformer
    return Settings.of({name: values[name] for name in values.keys() & TextSettings.model_fields})


def without_declared(defaults: Mapping[str, Any], kind: type[Method]) -> dict[str, Any]:
    """Where a user's class declares a setting, its own default counts."""
    declared = declared_settings(kind.Settings)
    return {name: value for name, value in defaults.items() if name not in declared}


def _methods_changes(kind: type[Method], preset: str) -> dict[str, Any]:
    by_preset = BY_METHOD.get(family(kind), {})
    return by_preset.get(preset, by_preset.get("other", {}))


def preset_of(init: Parser | None) -> str:
    """The default preset. A model goes on under the one that suits its size."""
    preset = init.record.get("preset") if init else None
    return preset if preset in PRESETS else "fast"


def handed_on(init: Parser | None, kind: type[Method]) -> dict[str, Any]:
    """A model's sizes and choices. Not its schedule, no weight or rate, and nothing that the data should decide."""
    if not init:
        return {}
    left = {*ScheduleSettings.model_fields, *TextSettings.model_fields, "tree"}
    before = type(init.method)
    if family(before) != family(kind):
        # Each method has choices of its own, but a network cannot change what it reads.
        preset = preset_of(init)
        left |= (_methods_changes(before, preset) | _methods_changes(kind, preset)).keys() - _TEACHERS_INPUTS.keys()
    if init.settings.prior == "learnt" and kind not in WITH_LEARNT_PRIOR:
        left.add("prior")
    if _lacked_trees_for_a_tagger(init):
        left.add("tagger")
    kept = settings_class(kind).model_fields.keys() - left
    values = init.settings.model_dump()
    return {name: value for name, value in values.items() if name in kept and not isinstance(value, float)}


def _lacked_trees_for_a_tagger(init: Parser) -> bool:
    trees = init.record.get("data", {}).get("labelled", {}).get("sentences")
    return trees == 0 and not init.record.get("continued") and not init.settings.tagger


def _gentler(settings: Settings, data: Data, init: Parser | None) -> dict[str, Any]:
    """Changes for a few trees that are added to a model of many, which a full schedule would make forget those.

    The usual round has all the earlier trees again, and needs none. Nor does a model of another language.
    """
    if not (init and data.trees) or _lacked_trees_for_a_tagger(init):
        return {}
    share = sum(map(len, data.trees)) / max(sum(init.vocabulary.words.values()), 1)
    if share >= FEW_TREES_SHARE:
        return {}
    sample = evenly_spaced(data.trees, 200)
    if evaluate(sample, init.parse([tree.words for tree in sample])).uas < SAME_LANGUAGE_UAS:
        return {}

    scale = share**0.5
    changes: dict[str, Any] = {"learning_rate": round(settings.learning_rate * scale, 6)}
    known = {None, *init.vocabulary.tags, *init.vocabulary.labels}
    is_new = [not known.issuperset(names) for tree in sample for names in zip(tree.tags, tree.labels, strict=True)]
    if fmean(is_new) >= NEW_NAMES_SHARE:
        scale = max(scale, NEW_NAMES_STEPS)
    changes["epoch_steps"] = math.ceil(settings.epoch_steps * scale)
    if settings.tree == "auto" and init.settings.tree == "mst":
        changes["tree"] = "mst"  # the earlier trees showed that arcs cross, whatever these few show
    return changes


def _from_data(settings: Settings, kind: type[Method], data: Data, init: Parser | None) -> dict[str, Any]:
    found: dict[str, Any] = {"cross_validation": bool(data.judged)}
    if not data.trees:
        found["warmup_epochs"] = 0
    if not init:
        is_tagged = has_tags(data.trees or data.raw)
        found["tags"] = settings.tags and (is_tagged or settings.base)
        # Only trees train a tagger. With neither trees nor tags, the base's has to do.
        found["tagger"] = settings.tagger and (bool(data.trees) if is_tagged else settings.base)
    elif not init.settings.tagger:
        found["tagger"] = settings.tagger and has_tags(data.trees)
    if init or not (data.dev and settings.pretrained_encoder):
        found["encoder_on_trial"] = False  # there is nothing to choose, or nothing to choose by
    if settings.characters == "auto":
        found["characters"] = settings.base or not found.get("tags", settings.tags)
    if settings.tree == "auto":
        if data.trees or not init:
            arcs_cross = crossing_share(data.trees) > settings.max_crossing
        else:
            arcs_cross = init.settings.tree == "mst"
        found["tree"] = "mst" if arcs_cross and not kind.projective else "eisner"
    return found


def _require_workable(settings: Settings, kind: type[Method], init: Parser | None) -> None:
    if not (settings.words or settings.tags or settings.characters or settings.pretrained_encoder):
        raise ArcvaeError("the model has no input: turn on words, characters, or tags if the trees have any")
    if kind not in WITH_LEARNT_PRIOR and issubclass(kind, LearntPriorVAE) != (settings.prior == "learnt"):
        raise ArcvaeError("prior=learnt is for vae and teacher-vae, and is the only prior of a LearntPriorVAE")
    if settings.fine_tune and not settings.pretrained_encoder:
        raise ArcvaeError("fine_tune needs a pretrained_encoder to tune")
    if init and settings.pretrained_encoder != init.settings.pretrained_encoder:
        raise ArcvaeError("a model to continue from keeps its own pretrained_encoder, or its lack of one")
    if family(kind) == "self-training" and not (settings.warmup_epochs or init):
        raise ArcvaeError("self-training needs a supervised parser to start from: set warmup_epochs to 1 or more")
    if not settings.words and (family(kind) == "crf-ae" or settings.context == "none"):
        raise ArcvaeError("crf-ae and context=none generate from word embeddings, so they need the setting words=true")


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
