"""Starting from the multilingual model in the package, which has learnt Universal Dependencies from other languages."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from arcvae.core.batch import RESERVED, UNKNOWN, Vocabulary, rows
from arcvae.core.network import CharacterEncoder, Network
from arcvae.data.overlap import MIN_TELLING_WORDS
from arcvae.data.sentence import Sentence, universal
from arcvae.data.splits import evenly_spaced
from arcvae.data.tags import UNIVERSAL, tag_counts
from arcvae.methods import Method
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser, load
from arcvae.parsing.storage import BUNDLED
from arcvae.parsing.ud_rules import has_ud_relations
from arcvae.parts.rules import LEAST_UNIVERSAL
from arcvae.parts.taggers import Tagger
from arcvae.runtime.errors import ArcvaeWarning
from arcvae.training.prepare import Data

# A network can take the base's weights only if it agrees with the base in these settings.
SHAPE = (
    "tags",
    "encoder",
    "scorer",
    "pretrained_encoder",
    "layers",
    "lstm_size",
    "arc_size",
    "label_size",
    "tag_size",
    "character_size",
    "tagger_size",
)

# The changes to the preset. Smaller steps keep what the base knows, and a few trees need fewer of them.
MANY_WORDS = 10_000
WITH_MANY_TREES: dict[str, Any] = {"learning_rate": 0.004}
WITH_FEW_TREES = WITH_MANY_TREES | {"epochs": 8, "epoch_steps": 100, "warmup_epochs": 2, "averaging": 0.99}
WITHOUT_TEXT = WITH_FEW_TREES | {"learning_rate": 0.002, "epoch_steps": 50}
# On tagged text the base knows more than a handful of trees can teach, and dwelling on them would make it forget.
HANDFUL_WORDS = 500
WITH_A_HANDFUL = WITH_FEW_TREES | {"learning_rate": 0.002, "alpha": 0.2, "epochs": 5, "warmup_epochs": 1}
# The tolerance keeps the last epoch, so that development trees do not choose one.
WITHOUT_TREES = WITH_A_HANDFUL | {"epochs": 3, "epoch_steps": 50, "warmup_epochs": 0, "tolerance": 100}
WITHOUT_TREES |= {"teacher_temperature": 0.3, "hide_tags": 0.5}

MAX_DRAFTS = 1500
CHANCE_REPEATS = 0.02  # the share of a treebank's sentences that another treebank may happen to have too
NEW_INPUT_SCALE = 0.3  # the weights for inputs that the base lacks start small, so they do not drown what it knows


@cache
def base_model() -> Parser:
    return load(BUNDLED["universal"], "cpu")


def can_start_from_base(settings: Settings, data: Data) -> bool:
    """Whether the network has the base's shape, and the data is in the base's scheme and new to it."""
    if not settings.base or settings.characters is False or settings.prior == "rules":
        return False
    if any(getattr(settings, name) != getattr(base_model().settings, name) for name in SHAPE):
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


def has_tags(sentences: Sequence[Sentence]) -> bool:
    return any(any(sentence.tags) for sentence in sentences)


def _universal_share(sentences: Sequence[Sentence]) -> float:
    """Of the tags that are given."""
    counts = tag_counts(sentences)
    return sum(counts[tag] for tag in UNIVERSAL) / max(counts.total(), 1)


def base_schedule(kind: type[Method], data: Data) -> dict[str, Any]:
    words = sum(map(len, data.trees))
    if not words:
        return WITHOUT_TREES
    if words >= MANY_WORDS:
        return WITH_MANY_TREES
    if not kind.uses_unlabelled:
        return WITHOUT_TEXT
    if words < HANDFUL_WORDS and all(any(sentence.tags) for sentence in data.raw):
        return WITH_A_HANDFUL
    return WITH_FEW_TREES


def drafts_of(raw: Sequence[Sentence]) -> list[Sentence]:
    """The base's parses of some of the text. Without such an anchor, a teacher that follows its student drifts away."""
    with warnings.catch_warnings(action="ignore", category=ArcvaeWarning):  # training warns of missing tags itself
        parses = base_model().parse(evenly_spaced(raw, MAX_DRAFTS))
    return [Sentence(parse.words, parse.tags, parse.heads, parse.labels) for parse in parses]


def with_base_names(vocabulary: Vocabulary) -> Vocabulary:
    """With the base's characters, tags and relations too, since a few trees lack many of those."""
    base = base_model().vocabulary
    names = ("characters", "tags", "labels", "root_labels", "word_labels")
    merged = {name: sorted({*getattr(vocabulary, name), *getattr(base, name)}) for name in names}
    return replace(vocabulary, **merged)  # type: ignore[arg-type]


@torch.no_grad()
def copy_base(network: Network, vocabulary: Vocabulary) -> None:
    """Give a new network the base's weights. Rows of its tables are matched by name."""
    base = base_model()
    known = base.vocabulary
    source = base.method.network
    characters = _matched(vocabulary.characters, known.characters, RESERVED)
    tags = _matched(vocabulary.tags, known.tags, RESERVED)
    # A subtype, such as nmod:poss, starts as its universal relation.
    labels = _matched([universal(label) for label in vocabulary.labels], known.labels, 0)

    assert network.inputs.characters and source.inputs.characters
    assert network.inputs.tags and source.inputs.tags
    _copy_characters(network.inputs.characters, source.inputs.characters, characters)
    _copy_rows(network.inputs.tags.weight, source.inputs.tags.weight, tags)
    # The base has no words, and they come first among the inputs.
    _copy_lstm(network.encoder, source.encoder, first_input=network.inputs.size - source.inputs.size)
    _copy(network.arcs, source.arcs)
    _copy(network.labels.dependent, source.labels.dependent)
    _copy(network.labels.head, source.labels.head)
    _copy_outputs(network.labels.bilinear, source.labels.bilinear, labels, len(vocabulary.labels), len(known.labels))
    _copy_outputs(network.labels.linear, source.labels.linear, labels, len(vocabulary.labels), len(known.labels))

    tagger = next((module for module in network.modules() if isinstance(module, Tagger)), None)
    if tagger:
        assert isinstance(source.tagger, Tagger)
        _copy_tagger(tagger, source.tagger, characters)
        outputs = _matched(vocabulary.tags, known.tags, 0)
        _copy_outputs(tagger.output, source.tagger.output, outputs, len(vocabulary.tags), len(known.tags))


def _copy_tagger(tagger: Tagger, source: Tagger, characters: dict[int, int]) -> None:
    # To the base every word is unknown.
    tagger.words.table.weight[:RESERVED] = source.words.table.weight
    tagger.words.table.weight[RESERVED:] = source.words.table.weight[UNKNOWN]
    _copy_characters(tagger.characters, source.characters, characters)
    _copy_lstm(tagger.encoder, source.encoder, first_input=0)


def _copy_characters(encoder: CharacterEncoder, source: CharacterEncoder, characters: dict[int, int]) -> None:
    # The letters of a new script start as unknown ones, which the base has learnt to expect.
    encoder.table.weight[:] = source.table.weight[UNKNOWN]
    _copy_rows(encoder.table.weight, source.table.weight, characters)
    _copy(encoder.filters, source.filters)


def _matched(names: Sequence[str], known: Sequence[str], reserved: int) -> dict[int, int]:
    """From each row of a new table to the base's row of that name, if it has one."""
    known_rows = rows(known, reserved)
    named = {row: known_rows[name] for row, name in enumerate(names, reserved) if name in known_rows}
    return {row: row for row in range(reserved)} | named


def _copy(module: nn.Module, source: nn.Module) -> None:
    module.load_state_dict(source.state_dict())


def _copy_rows(table: Tensor, source: Tensor, matched: dict[int, int]) -> None:
    table[list(matched)] = source[list(matched.values())]


def _copy_outputs(layer: nn.Linear, source: nn.Linear, matched: dict[int, int], classes: int, known: int) -> None:
    """For a layer that has one block of outputs for each class."""
    _copy_rows(layer.weight.view(classes, -1), source.weight.view(known, -1), matched)
    _copy_rows(layer.bias.view(classes, -1), source.bias.view(known, -1), matched)


def _copy_lstm(encoder: nn.Module, source: nn.Module, first_input: int) -> None:
    """The first layer may have more inputs than the base's. Those of the base begin at `first_input`."""
    for weight, known in zip(encoder.parameters(), source.parameters(), strict=True):
        if weight.shape == known.shape:
            weight[:] = known
        else:
            weight.mul_(NEW_INPUT_SCALE)
            weight[:, first_input : first_input + known.shape[1]] = known
