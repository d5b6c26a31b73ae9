"""How large an experiment is."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from arcvae.runtime.errors import ArcvaeError, unknown, warn

LARGE_LABELLED_WORDS = 10_000


@dataclass(frozen=True)
class Profile:
    preset: str
    treebanks: tuple[str, ...]
    seeds: tuple[int, ...]
    settings: dict[str, Any] = field(default_factory=dict)  # changes to the preset
    few_trees: dict[str, Any] = field(default_factory=dict)  # further changes below LARGE_LABELLED_WORDS
    few_trees_vae: dict[str, Any] = field(default_factory=dict)  # and those for the VAE alone
    alphas: dict[str, float] = field(default_factory=dict)  # by language, for Wang & Tu's systems
    english_vectors: str = ""  # a file; other languages learn theirs from the text

    def changes(self, method: str, language: str, labelled_words: float) -> dict[str, Any]:
        changes = dict(self.settings)
        if labelled_words < LARGE_LABELLED_WORDS:
            changes |= self.few_trees
            if method == "vae":
                changes |= self.few_trees_vae
        if language in self.alphas and method != "perturb-parse":
            changes["alpha"] = self.alphas[language]
        return changes


PROFILES = {
    "smoke": Profile("tiny", ("synthetic",), (1, 2), {"epochs": 3, "epoch_steps": 15}),
    "demo": Profile(
        "tiny",
        ("fr_sequoia",),
        (1,),
        {"characters": True, "lstm_size": 64, "arc_size": 64, "tagger_size": 32, "max_targets": 500, "dropout": 0.25}
        | {"epochs": 8, "epoch_steps": 90, "warmup_epochs": 2, "patience": 8, "averaging": 0.98}
        | {"batch_size": 250, "unlabelled_batch_size": 400},
    ),
    # Gold tags need no tagger. No run stops early, so that every method reads the same unlabelled batches.
    # The inputs are named, since teacher-vae would otherwise read spellings and vectors that its baseline lacks.
    "laptop": Profile(
        "fast",
        ("en_ewt", "fr_sequoia", "de_lit", "it_partut", "es_gsd", "hi_pud", "sv_talbanken"),
        (1, 2, 3),
        {
            "characters": "auto",
            "text_vectors": 0,
            "tagger": False,
            "tree": "eisner",
            "warmup_epochs": 3,
            "patience": 10,
        },
        few_trees={"epoch_steps": 100, "batch_size": 400},
        few_trees_vae={"alpha": 0.8},
    ),
    "paper": Profile(
        "paper",
        ("en_ewt", "fr_sequoia", "de_gsd_2.0", "it_isdt_2.0", "es_gsd_2.0", "hi_hdtb_2.0", "sv_talbanken_2.0"),
        (1, 2, 3),
        alphas={"English": 0.2, "French": 0.2, "Spanish": 0.9},
    ),
}
PROFILES["converged"] = replace(
    PROFILES["laptop"],
    settings=PROFILES["laptop"].settings | {"epochs": 60, "patience": 6, "text_vectors": "auto"},
    english_vectors="glove.6B.50d.subset.txt",
)
# Its treebanks are about as large as the paper's.
PROFILES["large"] = replace(PROFILES["converged"], treebanks=("en_ewt", "fr_udt", "de_udt", "es_udt", "sv_talbanken"))

_LANGUAGES = {
    "English": {"en", "ptb", "penn", "wsj"},
    "French": {"fr", "ftb", "spmrl"},
    "German": {"de"},
    "Italian": {"it"},
    "Spanish": {"es"},
    "Hindi": {"hi"},
    "Swedish": {"sv"},
}


def language_of(treebank: str) -> str:
    """Which of the papers' languages a treebank's or folder's name suggests, or "" for none."""
    words = re.findall("[a-z]+", treebank.lower()) or [""]
    for language in _LANGUAGES:
        if language.lower() in words:
            return language
    return next((language for language, codes in _LANGUAGES.items() if words[0] in codes), "")


def choose_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    return PROFILES[name]


def profile_treebanks(profile: str, *languages: str) -> list[str]:
    """A profile's treebanks of those languages, or all of them if it has none."""
    names = choose_profile(profile).treebanks
    return [name for name in names if language_of(name) in languages] or list(names)


def one_treebank(profile: str, treebanks: Any) -> str:
    """For a benchmark: the first that is named, or else the profile's first."""
    name, *others = as_list(treebanks) or choose_profile(profile).treebanks[:1]
    if others:
        warn(f"a benchmark takes one treebank: {name}")
    return str(name)


def as_list(value: Any) -> list[Any]:
    """A notebook parameter as a list. Papermill passes "a,b" as one string, and "1" as one number."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, list | tuple | range):
        return list(value)
    return [] if value is None else [value]


def as_number(name: str, value: Any, kind: type[int] | type[float]) -> Any:
    try:
        return kind(str(value))
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise ArcvaeError(f"{name} must be {wanted}, not {value!r}") from None


def as_numbers(name: str, values: Any, kind: type[int] | type[float]) -> list[Any]:
    """Each of them once."""
    return list(dict.fromkeys(as_number(name, value, kind) for value in as_list(values)))


def as_flag(name: str, value: Any) -> bool:
    """Papermill passes "false" as a string, which would count as true."""
    if str(value).lower() not in ("true", "false", "1", "0"):
        raise ArcvaeError(f"{name} must be true or false, not {value!r}")
    return str(value).lower() in ("true", "1")
