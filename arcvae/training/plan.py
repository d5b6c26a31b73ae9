"""What a run learns from, and how: its `Data` and its `Plan`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor

from arcvae.data.checks import crossing_share
from arcvae.data.overlap import without
from arcvae.data.sentence import Sentence
from arcvae.data.tags import unusable_tags, without_tags
from arcvae.data.tokens import Splitter
from arcvae.methods import NEED_NO_TREES, WITH_LEARNT_PRIOR, LearntPriorVAE, Method, family, method_name
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser
from arcvae.runtime.devices import CPU
from arcvae.runtime.errors import ArcvaeError, say, warn
from arcvae.runtime.files import PathLike


@dataclass(frozen=True)
class Data:
    trees: Sequence[Sentence]
    raw: Sequence[Sentence] = ()
    dev: Sequence[Sentence] = ()
    tokeniser: Splitter | None = None  # the one that split the raw text, which the parser keeps
    related: Sequence[Sentence] = ()  # trees of another language, which only the network learns from
    drafts: Sequence[Sentence] = ()  # another parser's trees, which are trained on if there are no real ones


class WordVectors(NamedTuple):
    words: list[str]
    table: Tensor  # [word, size]


@dataclass(frozen=True)
class Plan:
    kind: type[Method]
    preset: str
    settings: Settings
    seed: int = 1
    device: torch.device = CPU
    init: Parser | None = None  # a model to continue from
    vectors: PathLike | WordVectors | None = None
    asked: frozenset[str] = frozenset()  # the settings that the caller chose


def gather(labelled: Sequence[Sentence], text: Iterable[Sentence], kept_out: Sequence[Sentence] = ()) -> Data:
    """The trees, and as raw text all that lacks a whole tree, apart from any repeats of `kept_out`."""
    trees = [sentence for sentence in labelled if sentence.has_heads]
    headless = [sentence for sentence in labelled if not sentence.has_heads]
    partial = [tree for tree in trees if None in tree.heads]
    if headless:
        say(f"{len(headless):,} training sentences have no tree and count as unlabelled")
    if partial:
        say(f"{len(partial):,} trees lack some heads, so their sentences count as unlabelled too")
    raw = list(map(_compact, without(chain(text, headless, partial), kept_out)))
    if not (trees or raw):
        raise ArcvaeError("the training data has no sentences")

    unusable, cause = unusable_tags(raw, {tag for tree in trees for tag in tree.tags if tag})
    if unusable:
        warn(f"the tags of the unlabelled text are unlike those of the trees: {cause}; they count as missing")
        raw = [_compact(without_tags(sentence, unusable)) for sentence in raw]
    return Data(trees, raw)


def _compact(sentence: Sentence) -> Sentence:
    """Only words and tags, so that no tree is left, and a million sentences fit in memory."""
    blank = _blank(len(sentence))
    return Sentence(sentence.words, sentence.tags if any(sentence.tags) else blank, blank, blank)


@cache
def _blank(length: int) -> list[Any]:
    return [None] * length


def has_tags(sentences: Sequence[Sentence]) -> bool:
    return any(any(sentence.tags) for sentence in sentences)


def usable(data: Data, plan: Plan) -> Data:
    """The data with such raw text as the method can use."""
    kind = plan.kind
    settings = plan.settings
    if kind.uses_unlabelled and not data.raw:
        warn(f"{method_name(kind)} was given no unlabelled text, so it uses the words of the labelled sentences")
        return replace(data, raw=[tree.unlabelled() for tree in data.trees])
    if data.raw and not (kind.uses_unlabelled or plan.vectors or settings.text_vectors or settings.prior == "rules"):
        say(f"{method_name(kind)} training leaves the {len(data.raw):,} unlabelled sentences unused")
        return replace(data, raw=[])
    return data


def settled(plan: Plan, data: Data) -> Plan:
    """With "auto" replaced by a value, and with the inputs that the data lacks turned off."""
    settings = plan.settings
    init = plan.init
    found: dict[str, Any] = {}
    if not data.trees:
        found["warmup_epochs"] = 0
    if not init:
        is_tagged = has_tags(data.trees or data.raw)
        found["tags"] = settings.tags and (is_tagged or settings.base)
        # Only trees train a tagger. With neither trees nor tags, the base's has to do.
        found["tagger"] = settings.tagger and (bool(data.trees) if is_tagged else settings.base)
    elif not init.settings.tagger:
        found["tagger"] = settings.tagger and has_tags(data.trees)
    if settings.characters == "auto":
        found["characters"] = settings.base or not found.get("tags", settings.tags)
    if settings.tree == "auto":
        if data.trees or not init:
            arcs_cross = crossing_share(data.trees) > settings.max_crossing
        else:
            arcs_cross = init.settings.tree == "mst"
        found["tree"] = "mst" if arcs_cross and not plan.kind.projective else "eisner"
    plan = replace(plan, settings=settings.changed(found))
    _require_workable(plan, data)
    return plan


def _require_workable(plan: Plan, data: Data) -> None:
    kind = plan.kind
    settings = plan.settings
    init = plan.init
    if kind.needs_trees and not (data.trees or (data.drafts and family(kind) == "teacher-vae")):
        raise ArcvaeError(f"{method_name(kind)} needs trees; without any, choose from {NEED_NO_TREES}")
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
