"""Copying a multilingual model's weights into a new network, which has other words and may have other names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from arcvae.core.batch import RESERVED, UNKNOWN, Vocabulary, rows
from arcvae.core.network import CharacterEncoder, Network
from arcvae.data.sentence import universal
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser, open_stored, read_stored
from arcvae.parsing.storage import BUNDLED, Stored
from arcvae.parts.pretrained import PretrainedTagger, pretrained_encoder
from arcvae.parts.taggers import Tagger
from arcvae.runtime.devices import CPU

NEW_INPUT_SCALE = 0.3  # the weights for inputs that the base lacks start small, so they do not drown what it knows


@cache
def _stored(has_encoder: bool) -> Stored:
    return read_stored(BUNDLED["multilingual" if has_encoder else "universal"])


@cache
def base_model(has_encoder: bool = False) -> Parser:
    return open_stored(_stored(has_encoder), CPU, None)


def base_settings(has_encoder: bool) -> dict[str, Any]:
    """Unlike the model itself, these need no download."""
    return Settings().model_dump() | _stored(has_encoder).parts["model"]["settings"]


def with_base_names(vocabulary: Vocabulary, base: Vocabulary) -> Vocabulary:
    """With the base's characters, tags and relations too, since a few trees lack many of those."""
    names = ("characters", "tags", "labels", "root_labels", "word_labels")
    merged = {name: sorted({*getattr(vocabulary, name), *getattr(base, name)}) for name in names}
    return replace(vocabulary, **merged)  # type: ignore[arg-type]


@torch.no_grad()
def copy_base(network: Network, vocabulary: Vocabulary, base: Parser) -> None:
    """Give a new network the base's weights. Rows of its tables are matched by name."""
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
    _copy_lstm(network.encoder, source.encoder, first_input=network.inputs.word_size if network.inputs.words else 0)
    _copy(network.arcs, source.arcs)
    _copy(network.labels.dependent, source.labels.dependent)
    _copy(network.labels.head, source.labels.head)
    _copy_outputs(network.labels.bilinear, source.labels.bilinear, labels, len(vocabulary.labels), len(known.labels))
    _copy_outputs(network.labels.linear, source.labels.linear, labels, len(vocabulary.labels), len(known.labels))

    encoder = pretrained_encoder(network)
    known_encoder = pretrained_encoder(source)
    if encoder and known_encoder:
        # The transformer's own weights are no part of the base.
        encoder.load_state_dict(known_encoder.state_dict(), strict=False)

    outputs = _matched(vocabulary.tags, known.tags, 0)
    for kind in (Tagger, PretrainedTagger):
        tagger = _part(network, kind)
        known_tagger = _part(source, kind)
        if tagger and known_tagger:
            _copy_outputs(tagger.output, known_tagger.output, outputs, len(vocabulary.tags), len(known.tags))
            if kind is Tagger:
                _copy_tagger(tagger, known_tagger, characters)


def _part(network: Network, kind: type[nn.Module]) -> Any:
    return next((module for module in network.modules() if isinstance(module, kind)), None)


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
