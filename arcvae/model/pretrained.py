"""A pretrained transformer as one more input: a vector for each word in its sentence."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from arcvae.data.batches import Batch
from arcvae.model import hugging_face
from arcvae.runtime.devices import upload

MAX_REMEMBERED = 2**28  # numbers: 1 GB


class _Memory(dict[tuple[str, ...], Tensor]):
    """A frozen encoder's vectors by sentence. Training reads each sentence many times, in each copy of the network."""

    room = 0

    def __deepcopy__(self, memo: Any) -> "_Memory":
        return self


class PretrainedEncoder(nn.Module):
    """A word's vector is the mean over its pieces and over all layers, since syntax lies in the middle ones."""

    def __init__(self, description: str, size: int, fine_tune: bool) -> None:
        super().__init__()
        described = json.loads(description)
        self.transformer: Any = hugging_face.untrained(described["config"])
        self.projection = nn.Linear(self.transformer.config.hidden_size, size)
        self.pieces, self._memory = hugging_face.WordPieces(described), _Memory()
        self.set_tuning(fine_tune)

    def set_tuning(self, fine_tune: bool) -> None:
        self.fine_tune = fine_tune
        self.transformer.requires_grad_(fine_tune)
        # Most of the weights, of which a few trees would reach only a few rows.
        self.transformer.get_input_embeddings().requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.transformer.train(mode and self.fine_tune)
        return self

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Only for training, so that parsing takes the same memory however much it reads."""
        self._memory.room = MAX_REMEMBERED
        try:
            yield
        finally:
            self._memory.room = 0
            self._memory.clear()

    def forward(self, batch: Batch) -> Tensor:
        return self.projection(self.vectors(batch))

    def vectors(self, batch: Batch) -> Tensor:
        """[batch, position, feature]. The root and hidden words have none. Tagger and parser share one reading."""
        reading = (id(self), torch.is_grad_enabled()) if self.fine_tune else id(self._memory)
        if reading not in batch.readings:
            vectors = self.read(batch.sentences) if self.fine_tune else self._recall(batch.sentences)
            padded = nn.functional.pad(pad_sequence(vectors, batch_first=True), (0, 0, 1, 0))
            batch.readings[reading] = padded.to(self.projection.weight)
        padded = batch.readings[reading]
        return padded if batch.hidden is None else padded * ~batch.hidden[..., None]

    def _recall(self, sentences: Sequence[list[str]]) -> list[Tensor]:
        memory, keys = self._memory, list(map(tuple, sentences))
        missing = [key for key in dict.fromkeys(keys) if key not in memory]
        with torch.no_grad():
            new = dict(zip(missing, self.read(list(map(list, missing))) if missing else [], strict=True))
        if memory.room > 0:
            memory.update(new)
            memory.room -= sum(vectors.numel() for vectors in new.values())
        return [new[key] if key in new else memory[key] for key in keys]

    def read(self, sentences: Sequence[list[str]]) -> list[Tensor]:
        """For each sentence, [word, feature]. A long one is read in overlapping windows."""
        cutter, device = self.pieces, self.projection.weight.device
        words = [cutter.split(sentence) for sentence in sentences]
        rows: list[Tensor] = []  # the windows
        kept = []  # the row and place that answers for each piece
        for pieces in (list(chain.from_iterable(sentence)) for sentence in words):
            for start, own in cutter.windows(len(pieces)):
                kept += [(len(rows), len(cutter.opening) + piece - start) for piece in own]
                rows.append(torch.tensor(cutter.opening + pieces[start : start + cutter.room] + cutter.closing))
        ids = upload(pad_sequence(rows, batch_first=True, padding_value=-1), device)
        padding = getattr(self.transformer.config, "pad_token_id", None) or 0
        output = self.transformer(
            input_ids=ids.masked_fill(ids < 0, padding), attention_mask=(ids >= 0).long(), output_hidden_states=True
        )
        layers = [nn.functional.layer_norm(layer, layer.shape[-1:]) for layer in output.hidden_states]
        states = (sum(layers[1:], layers[0]) / len(layers))[tuple(upload(torch.tensor(kept), device).T)].float()

        counts = upload(torch.tensor([len(word) for sentence in words for word in sentence]), device)
        owners = torch.arange(len(counts), device=device).repeat_interleave(counts, output_size=len(kept))
        means = states.new_zeros(len(counts), states.shape[1]).index_add(0, owners, states) / counts[:, None]
        return list(means.split(list(map(len, sentences))))


class PretrainedTagger(nn.Module):
    """A tagger's scores, plus what the pretrained encoder's vector says of the word."""

    def __init__(self, tagger: nn.Module, encoder: PretrainedEncoder, tags: int) -> None:
        super().__init__()
        self.tagger, self.output = tagger, nn.Linear(encoder.projection.in_features, tags)
        vars(self)["encoder"] = encoder  # not as a submodule, or its weights would be stored twice

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        return self.tagger(batch, vectors) + self.output(vars(self)["encoder"].vectors(batch))
