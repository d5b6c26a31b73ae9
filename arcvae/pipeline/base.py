"""When training starts from the multilingual model in the package, and on what schedule."""

from collections.abc import Sequence
from typing import Any

from arcvae.data.overlap import MIN_TELLING_WORDS
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.data.tags import UNIVERSAL, has_ud_relations, tag_counts
from arcvae.methods import Method
from arcvae.methods.settings import Settings
from arcvae.parts.rules import LEAST_UNIVERSAL
from arcvae.runtime.errors import reporting
from arcvae.training.base_weights import base_model, base_settings
from arcvae.training.plan import Data, has_tags

# A network can take the base's weights only if it agrees with the base in these settings.
SHAPE = (
    *("tags", "encoder", "scorer", "layers", "lstm_size", "arc_size", "label_size"),
    *("tag_size", "character_size", "tagger_size", "pretrained_encoder", "middle_layers", "projection_size"),
)

MANY_WORDS = 10_000
VERY_FEW_WORDS = 2000
HANDFUL_WORDS = 500

# The changes to the preset. Smaller steps keep what the base knows, and a few trees need fewer of them.
# With few trees the tagger errs often, so the parser should know where it hesitates.
_FEW = {"epochs": 8, "epoch_steps": 100, "warmup_epochs": 2, "averaging": 0.99, "soft_tags": True}
# On tagged text the base knows more than a handful of trees can teach, and dwelling on them would make it forget.
_HANDFUL = _FEW | {"learning_rate": 0.002, "alpha": 0.2, "epochs": 5, "warmup_epochs": 1}
_NONE = {"epochs": 3, "epoch_steps": 50, "warmup_epochs": 0, "teacher_temperature": 0.3, "hide_tags": 0.5}
SCHEDULES: dict[str, dict[str, Any]] = {
    "many trees": {"learning_rate": 0.004},
    "few trees": _FEW | {"learning_rate": 0.004},
    "no text": _FEW | {"learning_rate": 0.002, "epoch_steps": 50},
    "a handful": _HANDFUL,
    "no trees": _HANDFUL | _NONE,
}
# Over XLM-R the base already parses the language, so it takes still smaller and fewer steps.
_OVER_ENCODER = {"learning_rate": 0.002, "hide_encoder": 0.0, "soft_tags": True}
_BRIEF = _OVER_ENCODER | {"epochs": 6, "epoch_steps": 100, "warmup_epochs": 2, "averaging": 0.99}
SCHEDULES |= {
    "encoder, many trees": _OVER_ENCODER,
    "encoder, few trees": _BRIEF,
    "encoder, very few trees": _BRIEF | {"epoch_steps": 50, "averaging": 0.98},
}

MAX_DRAFTS = 1500
CHANCE_REPEATS = 0.02  # the share of a treebank's sentences that another treebank may happen to have too


def can_start_from_base(settings: Settings, data: Data) -> bool:
    """Whether the network has the base's shape, and the data is in the base's scheme and new to it."""
    if not settings.base or settings.characters is False or settings.prior == "rules":
        return False
    known = base_settings(bool(settings.pretrained_encoder))
    if any(getattr(settings, name) != known[name] for name in SHAPE):
        return False
    if not data.trees:
        return not has_tags(data.raw) or _universal_share(data.raw) >= LEAST_UNIVERSAL
    if base_has_learnt(data.trees) or base_has_learnt(data.dev):
        return False
    return has_ud_relations(data.trees) and _universal_share(data.trees) >= LEAST_UNIVERSAL


def base_has_learnt(sentences: Sequence[Sentence]) -> bool:
    """Whether these come from one of its own treebanks. A start from it would then flatter every score on them."""
    sample = evenly_spaced([sentence for sentence in sentences if len(sentence) >= MIN_TELLING_WORDS], 1000)
    return sum(map(base_model().seen.was_trained_on, sample)) > max(CHANCE_REPEATS * len(sample), 1)


def _universal_share(sentences: Sequence[Sentence]) -> float:
    """Of the tags that are given."""
    counts = tag_counts(sentences)
    return sum(counts[tag] for tag in UNIVERSAL) / max(counts.total(), 1)


def base_schedule(kind: type[Method], data: Data, has_encoder: bool) -> dict[str, Any]:
    words = sum(map(len, data.trees))
    if not words:
        return SCHEDULES["no trees"]
    if words >= MANY_WORDS:
        return SCHEDULES["encoder, many trees" if has_encoder else "many trees"]
    if has_encoder:
        return SCHEDULES["encoder, very few trees" if words < VERY_FEW_WORDS else "encoder, few trees"]
    if not kind.uses_unlabelled:
        return SCHEDULES["no text"]
    if words < HANDFUL_WORDS and all(any(sentence.tags) for sentence in data.raw):
        return SCHEDULES["a handful"]
    return SCHEDULES["few trees"]


def drafts_of(raw: Sequence[Sentence], has_encoder: bool) -> list[Sentence]:
    """The base's parses of some of the text. Without such an anchor, a teacher that follows its student drifts away."""
    with reporting(on_warning=lambda message: None):  # training warns of missing tags itself
        parses = base_model(has_encoder).parse(evenly_spaced(raw, MAX_DRAFTS))
    return [Sentence(parse.words, parse.tags, parse.heads, parse.labels) for parse in parses]
