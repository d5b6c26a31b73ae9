"""A pretrained transformer as one more input: a vector for each word in its sentence."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from arcvae.core.batch import Batch, Vocabulary
from arcvae.core.device import upload
from arcvae.core.method import refer_to
from arcvae.core.network import Inputs, Network
from arcvae.parts import hugging_face

MAX_REMEMBERED = 2**28  # numbers: 1 GB
MAX_PIECES = 8192  # in one call of the transformer, padding included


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
        self.pieces = hugging_face.WordPieces(described)
        self._memory = _Memory()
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
        if reading not in batch.cache:
            vectors = self.read(batch.sentences) if self.fine_tune else self._recall(batch.sentences)
            padded = nn.functional.pad(pad_sequence(vectors, batch_first=True), (0, 0, 1, 0))
            batch.cache[reading] = padded.to(self.projection.weight)
        padded = batch.cache[reading]
        return padded if batch.hidden is None else padded * ~batch.hidden[..., None]

    def _recall(self, sentences: Sequence[list[str]]) -> list[Tensor]:
        keys = list(map(tuple, sentences))
        missing = [key for key in dict.fromkeys(keys) if key not in self._memory]
        new = {}
        if missing:
            with torch.no_grad():
                new = dict(zip(missing, self.read(list(map(list, missing))), strict=True))
        if self._memory.room > 0:
            self._memory.update(new)
            self._memory.room -= sum(vectors.numel() for vectors in new.values())
        return [new[key] if key in new else self._memory[key] for key in keys]

    def read(self, sentences: Sequence[list[str]]) -> list[Tensor]:
        """For each sentence, [word, feature]. A long one is read in overlapping windows."""
        cutter = self.pieces
        device = self.projection.weight.device
        words = [cutter.split(sentence) for sentence in sentences]
        windows = []
        answers = []  # for each window, the places of the pieces that it answers for
        for sentence in words:
            pieces = list(chain.from_iterable(sentence))
            for start, own in cutter.windows(len(pieces)):
                windows.append(cutter.opening + pieces[start : start + cutter.room] + cutter.closing)
                shift = len(cutter.opening) - start
                answers.append(slice(own.start + shift, own.stop + shift))

        by_window: dict[int, Tensor] = {}
        for group in _groups_of_like_length(windows):
            by_window.update(zip(group, self._states([windows[number] for number in group]), strict=True))
        states = torch.cat([by_window[number][places] for number, places in enumerate(answers)])  # [piece, feature]

        counts = upload(torch.tensor([len(word) for sentence in words for word in sentence]), device)
        owners = torch.arange(len(counts), device=device).repeat_interleave(counts, output_size=len(states))
        means = states.new_zeros(len(counts), states.shape[1]).index_add(0, owners, states) / counts[:, None]
        return list(means.split(list(map(len, sentences))))

    def _states(self, windows: Sequence[list[int]]) -> Tensor:
        """[window, piece, feature]: the mean over the transformer's layers."""
        ids = pad_sequence(list(map(torch.tensor, windows)), batch_first=True, padding_value=-1)
        ids = upload(ids, self.projection.weight.device)
        padding = getattr(self.transformer.config, "pad_token_id", None) or 0
        output = self.transformer(
            input_ids=ids.masked_fill(ids < 0, padding), attention_mask=(ids >= 0).long(), output_hidden_states=True
        )
        layers = [nn.functional.layer_norm(layer, layer.shape[-1:]) for layer in output.hidden_states]
        return (sum(layers[1:], layers[0]) / len(layers)).float()


def _groups_of_like_length(windows: Sequence[list[int]]) -> list[list[int]]:
    """The windows' numbers, longest first, in groups of at most MAX_PIECES when padded.

    A batch holds sentences with like numbers of words, but their numbers of pieces may be far apart.
    """
    groups: list[list[int]] = []
    width = MAX_PIECES + 1
    for number in sorted(range(len(windows)), key=lambda number: -len(windows[number])):
        length = len(windows[number])
        if 2 * length < width or (len(groups[-1]) + 1) * width > MAX_PIECES:
            groups.append([])
            width = length
        groups[-1].append(number)
    return groups


class InputsWithEncoder(Inputs):
    """The core's inputs, and the pretrained encoder's vectors beside them."""

    def __init__(self, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__(vocabulary, settings)
        self.pretrained = PretrainedEncoder(vocabulary.pretrained_encoder, settings.lstm_size, settings.fine_tune)
        self.size += settings.lstm_size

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
