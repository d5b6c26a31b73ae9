"""Going on from a trained model: the settings that it hands on, and its weights in a larger vocabulary."""

from dataclasses import fields
from typing import Any

from arcvae.core.batch import RESERVED, Vocabulary
from arcvae.methods import WITH_LEARNT_PRIOR, Method, assemble, family
from arcvae.methods.identity import declared_settings
from arcvae.methods.settings import Settings, settings_class
from arcvae.parsing.parser import Parser
from arcvae.parts.assembly import PartSettings
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.presets import PRESETS, methods_changes

# These fix what the network reads and the shapes of its weights, so a continued model must keep them.
NETWORK_SETTINGS = {
    *("words", "tags", "characters", "soft_tags", "min_word_count", "word_size", "tag_size", "character_size"),
    *("layers", "lstm_size", "arc_size", "label_size", "single_root"),
    *PartSettings.model_fields.keys() - {"fine_tuning_rate", "encoder_dropout", "hide_encoder"},
}
# It keeps these too, unless it changes to a method that has values of its own for them.
METHOD_SETTINGS = {
    *("context", "latent_size", "latent_hidden_size", "decoder_size", "decoder_hidden_size"),
    *("min_target_count", "max_targets", "sentence_latent", "messages", "language_model_size"),
    *("hard_em", "minimum_risk"),
}


def preset_of(init: Parser | None) -> str:
    """The default preset. A model goes on under the one that suits its size."""
    preset = init.record.get("preset") if init else None
    return preset if preset in PRESETS else "fast"


def handed_on(init: Parser | None, kind: type[Method]) -> dict[str, Any]:
    """A model's sizes and choices. Its schedule, rates and loss weights come afresh from the preset."""
    if not init:
        return {}
    own = settings_class(kind).model_fields
    # Of what a user's class declares, the fractions are taken for weights, and the rest for sizes and choices.
    declared = declared_settings(kind.Settings) - Settings.model_fields.keys()
    names = METHOD_SETTINGS | {name for name in declared if own[name].annotation is not float}
    before = type(init.method)
    if family(before) != family(kind):
        preset = preset_of(init)
        names -= (methods_changes(before, preset) | methods_changes(kind, preset)).keys()
    names |= NETWORK_SETTINGS
    if init.settings.prior == "learnt" and kind not in WITH_LEARNT_PRIOR:
        names.remove("prior")
    if lacked_trees_for_a_tagger(init):
        names.remove("tagger")
    return init.settings.model_dump(include=names)


def lacked_trees_for_a_tagger(init: Parser) -> bool:
    trees = init.record.get("data", {}).get("labelled", {}).get("sentences")
    return trees == 0 and not init.record.get("continued") and not init.settings.tagger


def extended(earlier: Vocabulary, added: Vocabulary) -> Vocabulary:
    """Both vocabularies together, with each entry of `earlier` still in its row."""
    merged: dict[str, Any] = {}
    for entry in fields(Vocabulary):
        old = getattr(earlier, entry.name)
        new = getattr(added, entry.name)
        if isinstance(old, dict):
            merged[entry.name] = {key: max(old.get(key, 0), new.get(key, 0)) for key in old | new}
        elif isinstance(old, list):
            merged[entry.name] = list(dict.fromkeys(old + new))
        else:
            merged[entry.name] = max(old, new)
    return Vocabulary(**merged)


def continued(kind: type[Method], settings: Settings, vocabulary: Vocabulary, init: Parser) -> Method:
    """A method with the weights of `init`. New words, tags and relations lie after the old ones in each table."""
    if kind.encoder_class and kind.encoder_class.__name__ != type(init.method.network.encoder).__name__:
        raise ArcvaeError(f"cannot continue from that model: its encoder is not {kind.encoder_class.__name__}")
    vectors = init.method.network.inputs.vectors[RESERVED:]
    # With the old vocabulary, each weight must have exactly its old shape.
    shapes = {name: weight.shape for name, weight in assemble(kind, init.vocabulary, settings).state_dict().items()}
    method = assemble(kind, vocabulary, settings, vectors)
    weights = method.state_dict()
    is_akin = family(type(init.method)) == family(kind)  # two methods' decoders share only their names
    for name, old in init.method.state_dict().items():
        if name in weights and (is_akin or name.startswith("network.")):
            if shapes[name] != old.shape:
                raise ArcvaeError(f"cannot continue from that model with other sizes or inputs: {name} differs")
            weights[name][tuple(map(slice, old.shape))] = old
    return method
