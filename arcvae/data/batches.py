"""Sentences as padded tensors. Position 0 is the root."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.data.sentence import Sentence
from arcvae.data.vocabulary import RESERVED, ROOT, UNKNOWN, Vocabulary, normalise, rows

MISSING = -1  # a tag, head or label that is not given
MAX_PADDING = 0.15  # of a full batch; it ends a batch early where lengths are far apart
SPELLING_WIDTH = 12  # a word's first 4 and last 6 characters, between two boundary marks


@dataclass
class Batch:
    """Tensors are [batch, position], unless their comment says otherwise."""

    words: Tensor
    pretrained: Tensor  # rows of the pretrained vectors
    targets: Tensor  # rows of the decoder's vocabulary
    tags: Tensor
    heads: Tensor
    labels: Tensor
    forms: Tensor  # rows of `spellings`
    spellings: Tensor  # [distinct forms, character]
    lengths: Tensor  # [batch]: words, without the root
    word_count: int  # plain Python values, so that reading them never waits for a GPU
    lacks_tags: bool
    sentences: Sequence[list[str]] = ()  # as written, for a pretrained encoder
    hidden: Tensor | None = None  # the words that `hiding` hid

    @cached_property
    def positions(self) -> Tensor:
        return torch.arange(self.words.shape[1], device=self.words.device)

    @cached_property
    def is_position(self) -> Tensor:
        """True for the root and the words, false for padding."""
        return self.positions <= self.lengths[:, None]

    @cached_property
    def is_word(self) -> Tensor:
        return self.is_position & (self.positions > 0)

    def hiding(self, words: Tensor, tags: Tensor) -> "Batch":
        """The same sentences with those words, spellings included, and those tags unknown. The targets stay."""
        return replace(
            self,
            words=self.words.masked_fill(words, UNKNOWN),
            pretrained=self.pretrained.masked_fill(words, UNKNOWN),
            forms=self.forms.masked_fill(words, len(self.spellings)),
            spellings=torch.nn.functional.pad(self.spellings, (0, 0, 0, 1), value=UNKNOWN),
            tags=self.tags.masked_fill(tags, UNKNOWN),
            hidden=words,
        )


class Indexer:
    """A vocabulary's look-up tables."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.words, self.targets = rows(vocabulary.words), rows(vocabulary.targets)
        self.pretrained, self.characters = rows(vocabulary.pretrained), rows(vocabulary.characters)
        self.tags = {None: MISSING} | rows(vocabulary.tags)
        self.labels: dict[str | None, int] = {None: MISSING} | rows(vocabulary.labels, start=0)

    def word_rows(self, form: str) -> tuple[int, int, int]:
        word = normalise(form)
        pretrained = self.pretrained.get(form) or self.pretrained.get(word, UNKNOWN)
        return self.words.get(word, UNKNOWN), pretrained, self.targets.get(word, UNKNOWN)

    def spellings(self, forms: Sequence[str]) -> np.ndarray:
        """[form, character]. The root's row marks both ends of a word, and pads it."""
        kept = [form if len(form) <= SPELLING_WIDTH - 2 else form[:4] + form[-6:] for form in forms]
        columns, grid = np.arange(SPELLING_WIDTH), np.full((len(forms), SPELLING_WIDTH), ROOT, dtype=np.int32)
        inside = (columns > 0) & (columns <= _flat(map(len, kept))[:, None])
        grid[inside] = _look_up(self.characters, kept, UNKNOWN)
        return grid


class Corpus:
    """Sentences as flat arrays, from which any batch is one gather. Each distinct form is looked up once."""

    def __init__(self, sentences: Sequence[Sentence], indexer: Indexer, with_trees: bool = False) -> None:
        self.lengths = np.array([len(sentence) for sentence in sentences], dtype=np.int64)
        self._words = [sentence.words for sentence in sentences]
        self._starts = np.cumsum(self.lengths) - self.lengths
        forms: dict[str, int] = {}
        self._forms = _flat(forms.setdefault(w, len(forms) + RESERVED) for s in sentences for w in s.words)
        self._rows = np.array([(UNKNOWN,) * 3, (ROOT,) * 3, *map(indexer.word_rows, forms)])
        self._spellings = indexer.spellings(["", "", *forms])
        self._tags = _look_up(indexer.tags, (s.tags for s in sentences), UNKNOWN)
        if with_trees:
            self._heads = _flat(MISSING if head is None else head for s in sentences for head in s.heads)
            self._labels = _look_up(indexer.labels, (s.labels for s in sentences), MISSING)
        else:
            self._heads = self._labels = np.broadcast_to(MISSING, self._forms.shape)

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch:
        lengths = self.lengths[indices]
        positions = np.arange(lengths.max() + 1)
        is_word = (positions > 0) & (positions <= lengths[:, None])
        flat = (self._starts[indices, None] + positions - 1)[is_word]

        def padded(values: np.ndarray, root: int, padding: int) -> np.ndarray:
            grid = np.full(is_word.shape, padding, dtype=np.int64)
            grid[:, 0], grid[is_word] = root, values[flat]
            return grid

        forms = padded(self._forms, ROOT, UNKNOWN)
        distinct, form_rows = np.unique(forms, return_inverse=True)
        words, pretrained, targets = np.moveaxis(self._rows[forms], -1, 0)
        tags = padded(self._tags, ROOT, UNKNOWN)
        arrays = {
            "words": words,
            "pretrained": pretrained,
            "targets": targets,
            "tags": tags,
            "heads": padded(self._heads, MISSING, MISSING),
            "labels": padded(self._labels, MISSING, MISSING),
            "forms": form_rows.reshape(forms.shape),
            "spellings": self._spellings[distinct],
            "lengths": lengths,
        }
        tensors = {name: _to_device(array, device) for name, array in arrays.items()}
        sentences = [self._words[index] for index in indices]
        return Batch(**tensors, word_count=len(flat), lacks_tags=bool((tags == MISSING).any()), sentences=sentences)

    def group(
        self, padded_size: int, max_sentences: int | None = None, rng: np.random.Generator | None = None
    ) -> list[np.ndarray]:
        """Every sentence once, in batches of like length and at most `padded_size` positions.

        With `rng`, lengths are jittered so that batch mates change, and the batches are shuffled.
        """
        jitter = rng.uniform(0.96, 1.04, len(self)) if rng else 1
        order = np.argsort(self.lengths * jitter, kind="stable")
        groups, start, width, filled = [], 0, 0, 0
        for end, length in enumerate(self.lengths[order].tolist()):
            count, width = end - start, max(width, length + 1)
            full = (count + 1) * width > padded_size or count == max_sentences
            if count and (full or count * width - filled > MAX_PADDING * padded_size):
                groups.append(order[start:end])
                start, width, filled = end, length + 1, 0
            filled += length + 1
        if len(self):
            groups.append(order[start:])
        return [groups[i] for i in rng.permutation(len(groups))] if rng else groups


def _flat(values: Iterator[int]) -> np.ndarray:
    return np.fromiter(values, dtype=np.int32)


def _look_up(table: dict[Any, int], groups: Iterable[Iterable[Any]], default: int) -> np.ndarray:
    return _flat(map(table.get, chain.from_iterable(groups), repeat(default)))


def _to_device(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array, dtype=np.int64))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
