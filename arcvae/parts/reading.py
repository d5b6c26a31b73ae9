"""How a pretrained transformer reads sentences, and gives a vector for each word."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from arcvae.core.device import has_bfloat16, upload
from arcvae.parts import hugging_face

MAX_REMEMBERED = 2**29  # numbers: 1 GB
MAX_PIECES = 8192  # in one call of the transformer, padding included
LEAST_FILLED = 0.8  # a shorter window than this share of the longest goes to another call


class Reader:
    """A word's vector is the mean over its pieces and over the layers, each normalised.

    Syntax lies in the middle layers. With `middle_layers` only those count, and the later ones are never run.
    """

    def __init__(self, description: hugging_face.Description, middle_layers: bool) -> None:
        self.pieces = hugging_face.WordPieces(description)
        self.config = hugging_face.configuration(description)
        self.first_layer = 0
        if middle_layers:
            self.first_layer = self.config.num_hidden_layers // 3
            self.config.num_hidden_layers -= self.first_layer

    def __deepcopy__(self, memo: Any) -> "Reader":
        return self  # it is large, and never changes

    def read(self, transformer: Any, sentences: Sequence[list[str]]) -> list[Tensor]:
        """For each sentence, [word, feature]. A long one is read in overlapping windows."""
        cutter = self.pieces
        device = transformer.device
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
            states = self._states(transformer, [windows[number] for number in group])
            by_window.update(zip(group, states, strict=True))
        states = torch.cat([by_window[number][places] for number, places in enumerate(answers)])  # [piece, feature]

        counts = upload(torch.tensor([len(word) for sentence in words for word in sentence]), device)
        owners = torch.arange(len(counts), device=device).repeat_interleave(counts, output_size=len(states))
        means = states.new_zeros(len(counts), states.shape[1]).index_add(0, owners, states) / counts[:, None]
        return list(means.split(list(map(len, sentences))))

    def _states(self, transformer: Any, windows: Sequence[list[int]]) -> Tensor:
        """[window, piece, feature]: the mean over the layers."""
        ids = pad_sequence(list(map(torch.tensor, windows)), batch_first=True, padding_value=-1)
        ids = upload(ids, transformer.device)
        padding = getattr(self.config, "pad_token_id", None) or 0
        output = transformer(
            input_ids=ids.masked_fill(ids < 0, padding), attention_mask=(ids >= 0).long(), output_hidden_states=True
        )
        counted = output.hidden_states[self.first_layer :]
        layers = [nn.functional.layer_norm(layer.float(), layer.shape[-1:]) for layer in counted]
        return sum(layers[1:], layers[0]) / len(layers)


def _groups_of_like_length(windows: Sequence[list[int]]) -> list[list[int]]:
    """The windows' numbers, longest first, in groups of at most MAX_PIECES when padded.

    A batch holds sentences with like numbers of words, but their numbers of pieces may be far apart.
    """
    groups: list[list[int]] = []
    width = 0
    for number in sorted(range(len(windows)), key=lambda number: -len(windows[number])):
        length = len(windows[number])
        if not groups or length < LEAST_FILLED * width or (len(groups[-1]) + 1) * width > MAX_PIECES:
            groups.append([])
            width = length
        groups[-1].append(number)
    return groups


class HubReader(Reader):
    """It has the frozen transformer, which is then no part of any network, checkpoint or saved model."""

    def __init__(self, description: str, middle_layers: bool) -> None:
        self._arguments = (description, middle_layers)
        self._folder = hugging_face.locate(json.loads(description))
        super().__init__(hugging_face.describe(self._folder), middle_layers)
        self._transformers: dict[tuple[torch.device, torch.dtype], nn.Module] = {}
        self._loading = threading.Lock()  # several threads parse at once

    def __reduce__(self) -> tuple[Any, ...]:
        return hub_reader, self._arguments

    def transformer(self, device: torch.device, precision: str) -> nn.Module:
        is_rounded = has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
        dtype = torch.bfloat16 if is_rounded else torch.float32
        with self._loading:
            if (device, dtype) not in self._transformers:
                self._transformers[device, dtype] = hugging_face.trained(self._folder, self.config, dtype).to(device)
            return self._transformers[device, dtype]


@cache
def hub_reader(description: str, middle_layers: bool) -> HubReader:
    """All the parsers that name an encoder share it."""
    return HubReader(description, middle_layers)


class _Memory:
    """What frozen encoders have read. Training meets each sentence many times, and in several networks."""

    def __init__(self) -> None:
        self.vectors: dict[tuple[Reader, tuple[str, ...]], Tensor] = {}
        self.room = 0
        self.users = 0


_MEMORY = _Memory()


@contextmanager
def remembering(room: int = MAX_REMEMBERED) -> Iterator[None]:
    """Only for training, so that parsing takes the same memory however much it reads. The outermost call counts."""
    if not _MEMORY.users:
        _MEMORY.room = room
    _MEMORY.users += 1
    try:
        yield
    finally:
        _MEMORY.users -= 1
        if not _MEMORY.users:
            _MEMORY.room = 0
            _MEMORY.vectors = {}


@torch.no_grad()
def recall(reader: Reader, transformer: Any, sentences: Sequence[list[str]]) -> list[Tensor]:
    """As `reader.read`, for a frozen transformer. Vectors are rounded to float16, so that twice as many are kept."""
    known = _MEMORY.vectors
    keys = [(reader, tuple(words)) for words in sentences]
    missing = [key for key in dict.fromkeys(keys) if key not in known]
    new = {}
    if missing:
        read = reader.read(transformer, [list(words) for _, words in missing])
        new = {key: vectors.half() for key, vectors in zip(missing, read, strict=True)}
    if _MEMORY.room > 0:
        known.update(new)
        _MEMORY.room -= sum(vectors.numel() for vectors in new.values())
    return [(new[key] if key in new else known[key]).to(transformer.device) for key in keys]
