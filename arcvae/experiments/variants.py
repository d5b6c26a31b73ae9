"""A row of a table: a method, with the settings that set it apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from arcvae.methods import METHODS, method_class, method_name
from arcvae.runtime.errors import unknown


@dataclass(frozen=True)
class Variant:
    """`method` is a built-in method's name or a subclass of `arcvae.Method`. `settings` outrank the grid's."""

    name: str
    method: Any
    settings: Mapping[str, Any] = field(default_factory=dict)


WEAKENED = {"scorer": "additive", "tags": False, "tagger": False, "characters": False}
PRINTED_LOSS = {"alpha": 0.2, "beta_z": 1, "beta_y": 1, "labelled_elbo": 1, "head_gradient": 1}

VARIANTS = {
    variant.name: variant
    for variant in [
        *(Variant(name, name) for name in METHODS),
        Variant("crf-ae-hard", "crf-ae", {"hard_em": True}),
        Variant("weak-supervised", "supervised", WEAKENED),
        Variant("weak-vae", "vae", WEAKENED),
        Variant("weak-perturb-parse", "perturb-parse", WEAKENED),
        Variant("weak-perturb-parse-no-z", "perturb-parse", WEAKENED | {"sentence_latent": False}),
        Variant("vae-partial-context", "vae", {"context": "partial"}),
        Variant("vae-no-context", "vae", {"context": "none"}),
        Variant("vae-printed-loss", "vae", PRINTED_LOSS),
        Variant("text-vectors", "supervised", {"text_vectors": 32}),
    ]
}


def as_variant(given: Any) -> Variant:
    """From a variant, a class, or a name with any settings after it, as in "vae beta_z=1 alpha=0.2"."""
    if isinstance(given, Variant):
        base = as_variant(given.method)
        return Variant(given.name, base.method, {**base.settings, **given.settings})
    if not isinstance(given, str):
        name = method_name(method_class(given))
        return Variant(name, name) if name in METHODS else Variant(given.__name__, given)
    name, *changes = given.split() or [given]
    if name not in VARIANTS or not all("=" in change for change in changes):
        raise unknown("method", given, VARIANTS)
    base = VARIANTS[name]
    return Variant(given, base.method, {**base.settings, **dict(change.split("=", 1) for change in changes)})
