"""The settings that `arcvae.train` adds to a preset: its parts for text, and all that depends on the data."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.methods import Method, method_class
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser
from arcvae.pipeline.base import base_schedule, can_start_from_base
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.continuing import handed_on, lacked_trees_for_a_tagger
from arcvae.training.plan import Data, Plan
from arcvae.training.presets import preset_settings, without_declared

# The papers' systems have none of these, and `words_only` does without them.
FOR_TEXT = {"tokeniser": True, "plain_spellings": True, "morphology": True, "valid_trees": True}
_FROM_BASE = {"affix_tagger": True, "tolerance": 1.5, "base": True, "cross_validation": True}
FOR_FEW_TREES: dict[str, dict[str, Any]] = {
    "fast": _FROM_BASE,
    "best": {"affix_tagger": True, "tolerance": 1.5},
    "pretrained": _FROM_BASE | {"encoder_on_trial": True},
}

# Training goes on gently if the trees have under this share of the words that the model learnt from,
# and the model parses them at least this well.
FEW_TREES_SHARE = 0.5
SAME_LANGUAGE_UAS = 60
NEW_NAMES_SHARE = 0.005  # of the words: so many with a tag or relation that the model lacks are no slips
NEW_NAMES_STEPS = 0.4  # of the usual number; a new tag or relation starts from nothing, and fewer do not teach it


class Request:
    """What the caller of `train` has chosen. A misspelt name is refused here, before any data is read."""

    def __init__(
        self,
        method: str | type[Method] | None,
        preset: str,
        changes: Mapping[str, Any],
        init: Parser | None = None,
        words_only: bool = False,
    ) -> None:
        self.method = method
        self.preset = preset
        self.changes = dict(changes)
        self.init = init
        self.words_only = words_only
        # These say how to prepare the data. The default methods agree on that.
        self.settings = self.resolve(method_class(method or "teacher-vae"), {})
        if preset == "pretrained" and init and not init.settings.pretrained_encoder:
            raise ArcvaeError("a model to continue from keeps its inputs, so preset pretrained cannot add an encoder")

    def resolve(self, kind: type[Method], suggested: Mapping[str, Any], has_trees: bool = True) -> Settings:
        """Our suggestions go in as the caller's changes do, and give way to those."""
        parts = {} if self.words_only else FOR_TEXT | FOR_FEW_TREES.get(self.preset, {})
        ours = without_declared({"clean_dev": True, **parts, **suggested}, kind) | handed_on(self.init, kind)
        return preset_settings(self.preset, ours | self.changes, kind, has_trees)


def suggest(request: Request, data: Data) -> Plan:
    """The method, if none was named, and the start and the schedule that suit this data."""
    init = request.init
    has_trees = bool(data.trees)
    has_base = init.settings.base and has_trees if init else can_start_from_base(request.settings, data)
    kind = method_class(request.method or _default_method(data, has_base))
    if kind.encoder_class:
        has_base = False  # its weights are for a BiLSTM

    schedule = base_schedule(kind, data, bool(request.settings.pretrained_encoder)) if has_base else {}
    if init:
        schedule = schedule | _gentler(request.resolve(kind, schedule, has_trees), data, init)
    settings = request.resolve(kind, schedule, has_trees)

    # The record says what was done, whatever was asked for.
    has_rival = settings.encoder_on_trial and bool(data.trees and settings.pretrained_encoder and not init)
    return Plan(kind, request.preset, settings.changed({"base": has_base, "encoder_on_trial": has_rival}), init=init)


def _default_method(data: Data, has_base: bool) -> str:
    if not data.raw:
        return "supervised"
    # Without trees, only the base can be the teacher.
    return "teacher-vae" if data.trees or has_base else "vae"


def _gentler(settings: Settings, data: Data, init: Parser) -> dict[str, Any]:
    """Changes for a few trees that are added to a model of many, which a full schedule would make forget those.

    The usual round has all the earlier trees again, and needs none. Nor does a model of another language.
    """
    if not data.trees or lacked_trees_for_a_tagger(init):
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
