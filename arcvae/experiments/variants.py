"""A row of a table: a method, with the settings that set it apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from arcvae.experiments.profiles import as_list
from arcvae.methods import METHODS, WITH_LEARNT_PRIOR, Method, method_class, method_name
from arcvae.methods.settings import Settings, settings_class
from arcvae.runtime.errors import ArcvaeError, unknown, warn
from arcvae.training.presets import ignored, preset_settings, without_declared


@dataclass(frozen=True)
class Variant:
    """`method` is a built-in method's name or a subclass of `arcvae.Method`. `settings` outrank the grid's."""

    name: str
    method: Any
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> type[Method]:
        return method_class(self.method)

    def changed(self, name: str, settings: Mapping[str, Any]) -> "Variant":
        return Variant(name, self.method, {**self.settings, **settings})

    def resolve(self, preset: str, profile: Mapping[str, Any] | None = None, has_trees: bool = True) -> Settings:
        """Every setting of its runs. `profile` has a profile's changes to the preset."""
        changes = without_declared(profile or {}, self.kind) | dict(self.settings)
        return preset_settings(preset, changes, self.kind, has_trees)

    def declared(self) -> set[str]:
        """The settings that it can be given."""
        return set(settings_class(self.kind).model_fields)

    def read(self, preset: str) -> set[str]:
        """The settings that make a difference to it."""
        return self.declared() - set(ignored(self.kind, self.resolve(preset), self.declared()))


WEAKENED = {"scorer": "additive", "tags": False, "tagger": False, "characters": False}
LEARNT = {"prior": "learnt"}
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
        Variant("learnt-vae", "vae", LEARNT),
        Variant("learnt-teacher-vae", "teacher-vae", LEARNT),
        Variant("weak-learnt-vae", "vae", WEAKENED | LEARNT),
        Variant("learnt-vae-partial-context", "vae", LEARNT | {"context": "partial"}),
        Variant("learnt-vae-no-context", "vae", LEARNT | {"context": "none"}),
        Variant("text-vectors", "supervised", {"text_vectors": 32}),
    ]
}


def as_variant(given: Any) -> Variant:
    """From a variant, a class, or a name with any settings after it, as in "vae beta_z=1 alpha=0.2"."""
    if isinstance(given, Variant):
        return as_variant(given.method).changed(given.name, given.settings)
    if not isinstance(given, str):
        name = method_name(method_class(given))
        if given in WITH_LEARNT_PRIOR.values():
            return VARIANTS[f"learnt-{name}"]
        return Variant(name, name) if name in METHODS else Variant(given.__name__, given)
    name, _, changes = given.strip().partition(" ")
    if ":" in name:
        return as_variant(method_class(name)).changed(given, as_settings(changes))
    if name not in VARIANTS:
        raise unknown("method", given, VARIANTS)
    return VARIANTS[name].changed(given, as_settings(changes))


def as_settings(given: Mapping[str, Any] | str | None) -> dict[str, Any]:
    """Papermill passes them as one string, such as "alpha=0.2 beta_z=0.1". Commas may stand between them too."""
    if not isinstance(given, str):
        return dict(given or {})
    changes = given.replace(",", " ").split()
    if not all("=" in change for change in changes):
        raise ArcvaeError(f'settings are written as in "alpha=0.2 beta_z=0.1", not {given!r}')
    return dict(change.split("=", 1) for change in changes)


def as_variants(methods: Any) -> list[Variant]:
    variants: dict[str, Variant] = {}
    for variant in map(as_variant, as_list(methods)):
        if variants.setdefault(variant.name, variant) != variant:
            raise ArcvaeError(f"two different methods are called {variant.name!r}")
    if not variants:
        raise ArcvaeError("name at least one method")
    return list(variants.values())


def with_shared_settings(variants: list[Variant], shared: Mapping[str, Any], preset: str) -> list[Variant]:
    """A value that one method reads may go to its baselines too, without a warning."""
    declared = {name for variant in variants for name in variant.declared()}
    merged = []
    given = set()
    used = set()
    for variant in variants:
        of_others = declared - variant.declared()
        settings = {name: value for name, value in shared.items() if name not in of_others} | dict(variant.settings)
        read = replace(variant, settings=settings).read(preset)
        # What a method never reads is no part of its run, and so none of its key.
        merged.append(replace(variant, settings={name: value for name, value in settings.items() if name in read}))
        given |= {f"{name}={value}" for name, value in settings.items()}
        used |= {f"{name}={value}" for name, value in settings.items() if name in read}
    if given != used:
        warn(f"each method that is given these settings ignores them: {', '.join(sorted(given - used))}")
    return merged
