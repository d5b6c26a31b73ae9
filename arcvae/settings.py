"""Every setting of a model and its training, and the presets. The defaults are preset `fast`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from arcvae.errors import ArcvaeError, unknown

# Known without loading torch.
METHOD_NAMES = ("supervised", "vae", "self-training", "crf-ae", "perturb-parse", "teacher-vae")
NEED_TREES = ("supervised", "self-training", "teacher-vae")
NEED_NO_TREES = tuple(name for name in METHOD_NAMES if name not in NEED_TREES)

Size = Annotated[int, Field(ge=1)]
Count = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """docs/settings.md explains each of these."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Inputs
    words: bool = True
    tags: bool = True
    characters: bool | Literal["auto"] = "auto"
    tagger: bool = True
    min_word_count: Size = 1
    word_size: Size = 64
    tag_size: Size = 32
    character_size: Size = 64
    tagger_size: Size = 64
    max_vectors: Size = 100_000
    text_vectors: Count | Literal["auto"] = 0
    pretrained_encoder: str = ""
    fine_tune: bool = False
    fine_tuning_rate: Annotated[float, Field(gt=0)] = 5e-5

    # Encoder and scorers
    encoder: Literal["bilstm", "attention"] = "bilstm"
    attention_heads: Size = 8
    layers: Size = 2
    lstm_size: Size = 128
    arc_size: Size = 128
    label_size: Size = 48
    scorer: Literal["biaffine", "additive"] = "biaffine"
    arc_bias: Literal["head", "scalar"] = "head"
    dropout: Rate = 0.25
    input_dropout: Rate = 0.1
    rare_word_dropout: Weight = 3.0

    # Decoding
    tree: Literal["auto", "eisner", "mst"] = "auto"
    max_crossing: Rate = 0.05
    single_root: bool = True
    minimum_risk: bool = False

    # The loss
    parse_loss: Literal["log", "probability"] = "log"
    label_weight: Weight = 1.0
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.5
    labelled_elbo: Weight = 0.0
    beta_z: Weight = 0.01
    beta_y: Weight = 0.0
    kl_z_per: Literal["position", "dependent"] = "position"
    self_attachment: bool = False
    head_gradient: Weight = 0.3

    # The latent variable and the decoder
    context: Literal["full", "partial", "none"] = "full"
    latent_size: Size = 64
    latent_hidden_size: Count = 0
    spread: Literal["log_variance", "variance", "deviation"] = "log_variance"
    root_latent: bool = True
    decoder_hidden_size: Count = 0
    decoder_size: Size = 64
    min_target_count: Size = 2
    max_targets: Size = 2000

    # The rival methods
    hard_em: bool = False
    evidence: Weight = 1.0
    sentence_latent: bool = True
    temperature: Annotated[float, Field(gt=0)] = 1.0
    messages: Literal["before", "after"] = "before"
    language_model_size: Size = 64

    # The teacher prior
    teacher_temperature: Annotated[float, Field(gt=0)] = 0.6
    hide_words: Rate = 0.3
    hide_tags: Rate = 0.3
    teach_relations: Weight = 0.5
    teach_tagger: Weight = 0.5
    guess_tags: Weight = 0.5
    reconstruction: Weight = 0.2

    # The schedule and the optimiser
    schedule: Literal["mixed", "paper"] = "mixed"
    epochs: Size = 10
    epoch_steps: Size = 150
    warmup_epochs: Count = 1
    patience: Size = 4
    batch_size: Size = 600
    unlabelled_batch_size: Size = 600
    batch_sentences: Size | None = None
    learning_rate: Annotated[float, Field(gt=0)] = 0.008
    adam_beta1: Rate = 0.9
    adam_beta2: Rate = 0.98
    clip: Annotated[float, Field(gt=0)] = 5.0
    averaging: Rate = 0.995
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A checked copy. Values may be strings, as they come from the command line."""
        for name in changes:
            if name not in Settings.model_fields:
                raise unknown("setting", name, Settings.model_fields)
        try:
            return Settings(**self.model_dump() | dict(changes))
        except ValidationError as error:
            fault = error.errors()[0]
            raise ArcvaeError(f"setting {fault['loc'][0]}={fault['input']!r}: {fault['msg']}") from None


PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {
        "word_size": 32,
        "tag_size": 16,
        "character_size": 32,
        "tagger_size": 24,
        "layers": 1,
        "lstm_size": 48,
        "arc_size": 48,
        "label_size": 24,
        "latent_size": 16,
        "decoder_size": 32,
        "language_model_size": 32,
        "max_targets": 1000,
        "dropout": 0.15,
        "input_dropout": 0.1,
        "epochs": 5,
        "epoch_steps": 40,
        "warmup_epochs": 1,
        "batch_size": 300,
        "unlabelled_batch_size": 300,
        "learning_rate": 0.008,
        "averaging": 0.9,
    },
    "fast": {},
    "best": {
        "characters": True,
        "word_size": 100,
        "character_size": 100,
        "tagger_size": 100,
        "layers": 3,
        "lstm_size": 300,
        "arc_size": 300,
        "label_size": 64,
        "dropout": 0.33,
        "learning_rate": 0.003,
        "epochs": 14,
        "epoch_steps": 300,
        "warmup_epochs": 3,
        "patience": 8,
    },
    "paper": {
        "characters": False,
        "word_size": 100,
        "tag_size": 25,
        "layers": 3,
        "lstm_size": 200,
        "arc_size": 200,
        "label_size": 100,
        "dropout": 0.33,
        "input_dropout": 0.33,
        "rare_word_dropout": 0.25,
        "tree": "eisner",
        "alpha": 0.8,
        "labelled_elbo": 1.0,
        "beta_z": 1.0,
        "beta_y": 1.0,
        "head_gradient": 1.0,
        "latent_size": 200,
        "latent_hidden_size": 200,
        "decoder_hidden_size": 200,
        "decoder_size": 100,
        "language_model_size": 100,
        "max_targets": 1_000_000,
        "schedule": "paper",
        "epochs": 150,
        "warmup_epochs": 0,
        "patience": 150,
        "batch_size": 5000,
        "unlabelled_batch_size": 5000,
        "batch_sentences": 32,
        "learning_rate": 0.002,
        "adam_beta2": 0.9,
        "averaging": 0.0,
    },
}

ATTENTION_LEARNING_RATE = 0.002  # it learns badly at the BiLSTM's

# The presets' loss weights and warm-up are the VAE's. The rivals have their own, but never their own encoder.
# `teacher-vae` also reads more, so its baselines must be given characters.
_OURS: dict[str, dict[str, Any]] = {
    "self-training": {"alpha": 0.8},
    "crf-ae": {"alpha": 0.95, "evidence": 0.1, "minimum_risk": True},
    "perturb-parse": {"labelled_elbo": 1.0, "messages": "after"},
    "teacher-vae": {"characters": True, "text_vectors": "auto"},
}
METHOD_CHANGES: dict[str, dict[str, dict[str, Any]]] = {  # by preset, then by method
    "tiny": _OURS,
    "fast": _OURS | {"teacher-vae": _OURS["teacher-vae"] | {"warmup_epochs": 3, "epochs": 14, "patience": 8}},
    "best": _OURS,
    "paper": {
        "self-training": {"warmup_epochs": 75},
        "teacher-vae": {"warmup_epochs": 10, "beta_z": 0.01, "labelled_elbo": 0},
        "perturb-parse": {"alpha": 0.5, "beta_z": 0.01, "latent_size": 100, "warmup_epochs": 6, "epochs": 30},
    },
}


def method_changes(preset: str, method: str) -> dict[str, Any]:
    return METHOD_CHANGES[preset].get(method, {})


def preset_settings(preset: str, changes: Mapping[str, Any] | None = None, method: str = "vae") -> Settings:
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    own = PRESETS[preset] | method_changes(preset, method)
    if (changes or {}).get("encoder") == "attention":
        own["learning_rate"] = ATTENTION_LEARNING_RATE
    return Settings(**own).changed(changes or {})
