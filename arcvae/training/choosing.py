"""A run's settings, from its preset or an earlier model, the user's changes and the trees."""

from collections.abc import Mapping, Sequence
from typing import Any

from arcvae.data.checks import crossing_share
from arcvae.data.sentence import Sentence
from arcvae.errors import ArcvaeError
from arcvae.methods import Method, family
from arcvae.parser import Parser
from arcvae.settings import PRESETS, Settings, method_changes, preset_settings


def choose_settings(
    kind: type[Method],
    preset: str | None,
    changes: Mapping[str, Any],
    earlier: Parser | None,
    trees: Sequence[Sentence],
    raw: Sequence[Sentence],
) -> Settings:
    """Without a preset, they start from those of the `earlier` model."""
    if earlier:  # methods differ in these, but a trained network cannot change what it reads
        changes = earlier.settings.model_dump(include={"characters", "text_vectors"}) | dict(changes)
    if earlier and not preset:
        chosen = continued_settings(earlier, family(kind)).changed(changes)
    else:
        chosen = preset_settings(preset or "fast", changes, family(kind))
    if not trees:
        chosen = chosen.changed({"warmup_epochs": 0} | ({} if earlier else {"tagger": False}))
    return resolve(chosen, trees or raw, kind.projective) if trees or not earlier else chosen


def continued_settings(earlier: Parser, method: str) -> Settings:
    """A model's settings, but for the loss weights that another method has of its own."""
    before, preset = family(type(earlier._method)), earlier.record.get("preset")
    if before == method:
        return earlier.settings
    preset = preset if preset in PRESETS else "fast"
    own, defaults = method_changes(preset, before) | method_changes(preset, method), preset_settings(preset, {}, method)
    return earlier.settings.changed({name: getattr(defaults, name) for name in own})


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
    return settings.changed(
        {"tags": tags, "tagger": settings.tagger and has_tags, "characters": characters, "tree": tree}
    )
