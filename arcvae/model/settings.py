"""The settings of the networks. The defaults are preset `fast`."""

from typing import Literal

from arcvae.runtime.settings import Checked, Count, Positive, Rate, Size, Weight


class NetworkSettings(Checked):
    # Inputs
    words: bool = True
    tags: bool = True
    characters: bool | Literal["auto"] = "auto"
    tagger: bool = True
    affix_tagger: bool = False
    min_word_count: Size = 1
    word_size: Size = 64
    tag_size: Size = 32
    character_size: Size = 64
    tagger_size: Size = 64
    max_vectors: Size = 100_000
    text_vectors: Count | Literal["auto"] = 0
    pretrained_encoder: str = ""
    fine_tune: bool = False
    tuning_steps: Count = 0
    pretrained_tagger: bool = False
    fine_tuning_rate: Positive = 5e-5

    # Encoder and scorers
    encoder: Literal["bilstm", "attention"] = "bilstm"
    attention_heads: Size = 8
    layers: Size = 2
    lstm_size: Size = 128
    arc_size: Size = 128
    label_size: Size = 48
    scorer: Literal["biaffine", "additive"] = "biaffine"
    arc_bias: Literal["head", "scalar"] = "head"
    self_attachment: bool = False
    prior: Literal["uniform", "rules"] = "uniform"
    dropout: Rate = 0.25
    input_dropout: Rate = 0.1
    rare_word_dropout: Weight = 3.0

    # Decoding
    tree: Literal["auto", "eisner", "mst"] = "auto"
    max_crossing: Rate = 0.05
    single_root: bool = True
    minimum_risk: bool = False


class DecoderSettings(Checked):
    decoder_hidden_size: Count = 0
    decoder_size: Size = 64
    min_target_count: Size = 2
    max_targets: Size = 2000
    labelled_elbo: Weight = 0.0


class LatentSettings(Checked):
    latent_size: Size = 64
    latent_hidden_size: Count = 0
    spread: Literal["log_variance", "variance", "deviation"] = "log_variance"
    beta_z: Weight = 0.01
