"""Which parts a network has, and how they are handed to the core."""

from typing import Any, Literal

from torch import nn

from arcvae.core.batch import Vocabulary
from arcvae.core.network import ArcScorer, BiLSTM, Inputs, Network
from arcvae.core.settings import Checked, Count, Positive, Rate, Size
from arcvae.parts.additive import AdditiveArcScorer
from arcvae.parts.attention import SelfAttention
from arcvae.parts.pretrained import InputsWithEncoder, PretrainedTagger
from arcvae.parts.rules import NetworkWithRules
from arcvae.parts.taggers import Tagger, TwoTaggers


class PartSettings(Checked):
    encoder: Literal["bilstm", "attention"] = "bilstm"
    attention_heads: Size = 8
    scorer: Literal["biaffine", "additive"] = "biaffine"
    prior: Literal["uniform", "rules", "learnt"] = "uniform"
    base: bool = False

    tagger: bool = True
    tagger_size: Size = 64
    affix_tagger: bool = False

    max_vectors: Size = 100_000
    text_vectors: Count | Literal["auto"] = 0

    pretrained_encoder: str = ""
    pretrained_tagger: bool = False
    middle_layers: bool = False
    projection_size: Count = 0
    encoder_dropout: Rate = 0.0
    hide_encoder: Rate = 0.0
    fine_tune: bool = False
    fine_tuning_rate: Positive = 5e-5
    encoder_on_trial: bool = False


def build_network(vocabulary: Vocabulary, settings: Any) -> Network:
    inputs = (InputsWithEncoder if vocabulary.pretrained_encoder else Inputs)(vocabulary, settings)

    sizes = (inputs.size, settings.lstm_size, settings.layers, settings.dropout)
    if settings.encoder == "attention":
        encoder: nn.Module = SelfAttention(*sizes, settings.attention_heads)
    else:
        encoder = BiLSTM(*sizes)

    scorer = AdditiveArcScorer if settings.scorer == "additive" else ArcScorer
    arcs = scorer(2 * settings.lstm_size, settings)

    network = NetworkWithRules if settings.prior == "rules" else Network
    return network(vocabulary, settings, inputs, encoder, arcs, _build_tagger(vocabulary, settings, inputs))


def _build_tagger(vocabulary: Vocabulary, settings: Any, inputs: Inputs) -> nn.Module | None:
    if not settings.tagger:
        return None
    tagger: nn.Module = Tagger(vocabulary, settings)
    if settings.affix_tagger:
        tagger = TwoTaggers(tagger, vocabulary)
    if settings.pretrained_tagger and isinstance(inputs, InputsWithEncoder):
        tagger = PretrainedTagger(tagger, inputs.pretrained, len(vocabulary.tags))
    return tagger
