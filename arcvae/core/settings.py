"""The core's settings, typed and checked. docs/reference/settings.md explains each one."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Size = Annotated[int, Field(ge=1)]
Count = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class NetworkSettings(Checked):
    words: bool = True
    tags: bool = True
    characters: bool | Literal["auto"] = "auto"
    min_word_count: Size = 1
    word_size: Size = 64
    tag_size: Size = 32
    character_size: Size = 64
    layers: Size = 2
    lstm_size: Size = 128
    arc_size: Size = 128
    label_size: Size = 48
    dropout: Rate = 0.25
    input_dropout: Rate = 0.1
    rare_word_dropout: Weight = 3.0
    single_root: bool = True
    soft_tags: bool = False

    @property
    def reads_characters(self) -> bool:
        """With "auto", spellings take the place of missing tags."""
        return not self.tags if self.characters == "auto" else self.characters


class DecoderSettings(Checked):
    decoder_hidden_size: Count = 0
    decoder_size: Size = 64
    min_target_count: Size = 2
    max_targets: Size = 2000
    labelled_elbo: Weight = 0.0


class LatentSettings(Checked):
    latent_size: Size = 64
    latent_hidden_size: Count = 0
    beta_z: Weight = 0.01


class ScheduleSettings(Checked):
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.5
    schedule: Literal["mixed", "paper"] = "mixed"
    epochs: Size = 10
    epoch_steps: Size = 150
    warmup_epochs: Count = 1
    patience: Size = 4
    tolerance: Weight = 0.0
    batch_size: Size = 600
    unlabelled_batch_size: Size = 600
    batch_sentences: Size | None = None
    learning_rate: Positive = 0.008
    adam_beta1: Rate = 0.9
    adam_beta2: Rate = 0.98
    clip: Positive = 5.0
    averaging: Rate = 0.995
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
