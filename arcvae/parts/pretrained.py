"""A pretrained transformer as one more input: a vector for each word in its sentence."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from arcvae.core.batch import Batch, Vocabulary
from arcvae.core.device import coin, has_bfloat16, mixed_precision
from arcvae.core.method import refer_to
from arcvae.core.network import Inputs, Network, SharedDropout
from arcvae.parts import hugging_face
from arcvae.parts.reading import HubReader, Reader, hub_reader, recall

LEAST_DEVIATION = 0.01


def held_or_named(description: str, fine_tune: bool) -> tuple[str, Path | None]:
    """How a new network is to describe that encoder, and the folder of any weights that it must copy.

    It holds a copy of an encoder that it will change, and of one in a user's folder, which may go.
    """
    named = json.loads(description or "{}")
    if "sha256" not in named or (named["revision"] and not fine_tune):
        return description, None
    folder = hugging_face.locate(named)
    return json.dumps(hugging_face.describe(folder)), folder


class PretrainedEncoder(nn.Module):
    """`transformer` is the network's own copy. It has none of an encoder that stays as the hub has it."""

    def __init__(self, description: str, settings: Any) -> None:
        super().__init__()
        described = json.loads(description)
        self.transformer: Any = None
        if "sha256" in described:
            self.reader: Reader = hub_reader(description, settings.middle_layers)
        else:
            self.reader = Reader(described, settings.middle_layers)
            self.transformer = hugging_face.untrained(self.reader.config).requires_grad_(settings.fine_tune)
            # Most of the weights, of which a few trees would reach only a few rows.
            self.transformer.get_input_embeddings().requires_grad_(False)
        self.fine_tune = settings.fine_tune
        self.precision = settings.precision
        self.hidden_share = settings.hide_encoder

        size = self.reader.config.hidden_size
        self.mean = nn.Buffer(torch.zeros(size))
        self.deviation = nn.Buffer(torch.ones(size))
        self.dropout = SharedDropout(settings.encoder_dropout)
        self.projection = nn.Linear(size, settings.projection_size or settings.lstm_size)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.transformer:
            self.transformer.train(mode and self.fine_tune)
        return self

    def forward(self, batch: Batch) -> Tensor:
        return self.projection(self.vectors(batch))

    def vectors(self, batch: Batch) -> Tensor:
        """[batch, position, feature]. The root and hidden words have none. Tagger and parser share one reading."""
        reading = (id(self), torch.is_grad_enabled()) if self.fine_tune else self.reader
        if reading not in batch.cache:
            padded = pad_sequence(self.read(batch.sentences), batch_first=True).to(self.mean)
            batch.cache[reading] = nn.functional.pad((padded - self.mean) / self.deviation, (0, 0, 1, 0))
        is_seen = batch.is_word if batch.hidden is None else batch.is_word & ~batch.hidden
        if self.training and self.hidden_share:
            # In these sentences the network must do with its other inputs, so it learns to use those too.
            is_seen = is_seen & ~coin(self.hidden_share, is_seen[:, :1])
        return self.dropout(batch.cache[reading] * is_seen[..., None])

    def read(self, sentences: Sequence[list[str]]) -> list[Tensor]:
        """For each sentence, [word, feature]."""
        if isinstance(self.reader, HubReader):
            return recall(self.reader, self.reader.transformer(self.mean.device, self.precision), sentences)
        device = self.mean.device
        with mixed_precision(device, transformer_precision(device, self.precision)):
            if self.fine_tune:
                return self.reader.read(self.transformer, sentences)
            return recall(self.reader, self.transformer, sentences)

    def copy_from(self, folder: Path) -> None:
        self.transformer.load_state_dict(hugging_face.trained(folder, self.reader.config, torch.float32).state_dict())

    @torch.no_grad()
    def standardise(self, sentences: Sequence[list[str]]) -> None:
        """Give each feature mean 0 and deviation 1 on these sentences. A few are far larger than the rest."""
        vectors = torch.cat(self.read(sentences)).float()
        self.mean.copy_(vectors.mean(0))
        self.deviation.copy_(vectors.std(0, correction=0).clamp(min=LEAST_DEVIATION))


def transformer_precision(device: torch.device, precision: str) -> str:
    """Unlike the rest of the network, a transformer has large products, so "auto" rounds it on a GPU too."""
    if precision == "auto" and device.type == "cuda" and has_bfloat16(device):
        return "bfloat16"
    return "float32"  # which leaves it in the precision of the network around it


class InputsWithEncoder(Inputs):
    """The core's inputs, and the pretrained encoder's vectors beside them."""

    def __init__(self, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__(vocabulary, settings)
        self.pretrained = PretrainedEncoder(vocabulary.pretrained_encoder, settings)
        self.size += self.pretrained.projection.out_features

    def parts(self, batch: Batch) -> list[Tensor]:
        return [*super().parts(batch), self.pretrained(batch)]


def pretrained_encoder(network: Network) -> PretrainedEncoder | None:
    return getattr(network.inputs, "pretrained", None)


class PretrainedTagger(nn.Module):
    """A tagger's scores, plus what the pretrained encoder's vector says of the word."""

    encoder: PretrainedEncoder

    def __init__(self, tagger: nn.Module, encoder: PretrainedEncoder, tags: int) -> None:
        super().__init__()
        self.tagger = tagger
        self.output = nn.Linear(encoder.projection.in_features, tags)
        refer_to(self, "encoder", encoder)

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        return self.tagger(batch, vectors) + self.output(self.encoder.vectors(batch))
