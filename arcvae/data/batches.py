"""Sentences as padded tensors. Position 0 is the root."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.data.sentence import Sentence
from arcvae.data.vocabulary import RESERVED, ROOT, UNKNOWN, Vocabulary, normalise, rows
from arcvae.runtime.devices import upload
from arcvae.text.spelling import plain, reader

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
    spellings: Tensor  # [form, character]
    lengths: Tensor  # [batch]: words, without the root
    host_lengths: Tensor  # the same on the CPU. Reading this and the next three never waits for a GPU
    word_count: int
    lacks_tags: bool
    sentences: Sequence[list[str]] = ()  # as read, for a pretrained encoder
    hidden: Tensor | None = None  # the words that `hiding` hid
    readings: dict[Any, Tensor] = field(default_factory=dict)  # a pretrained encoder's, shared with copies

    def __post_init__(self) -> None:
        self.positions = torch.arange(self.words.shape[1], device=self.words.device)  # [position]
        self.is_position = self.positions <= self.lengths[:, None]  # the root and the words, but not padding
        self.is_word = self.is_position & (self.positions > 0)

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

    def __init__(self, vocabulary: Vocabulary, capitals: Iterable[str] | None = None) -> None:
        """With `capitals`, even none, words are read in their plain spelling, and otherwise as written."""
        self.as_read = reader(capitals)
        tables = [rows(entries) for entries in (vocabulary.words, vocabulary.targets, vocabulary.pretrained)]
        if capitals is not None:  # an entry that was not learnt in its plain spelling answers for that too
            tables = [{plain(entry): row for entry, row in reversed(table.items())} | table for table in tables]
        self.words, self.targets, self.pretrained = tables
        self.characters = rows(vocabulary.characters)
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
    """Sentences as flat tables, which stay on the device: a batch is one upload of its places, and gathers."""

    def __init__(self, sentences: Sequence[Sentence], indexer: Indexer, with_trees: bool = False) -> None:
        self.lengths = np.array([len(sentence) for sentence in sentences], dtype=np.int64)
        self._words = [indexer.as_read(sentence.words) for sentence in sentences]
        self._starts = RESERVED + np.cumsum(self.lengths) - self.lengths
        forms: dict[str, int] = {}  # each distinct one is looked up once
        columns = [
            _flat(forms.setdefault(word, len(forms) + RESERVED) for words in self._words for word in words),
            _look_up(indexer.tags, (s.tags for s in sentences), UNKNOWN),
        ]
        if with_trees:
            columns.append(_flat(MISSING if head is None else head for s in sentences for head in s.heads))
            columns.append(_look_up(indexer.labels, (s.labels for s in sentences), MISSING))
        self._lacks_tags = np.array([None in sentence.tags for sentence in sentences])
        # The first two tokens stand for padding and the root.
        tokens = np.empty((len(columns), RESERVED + len(columns[0])), np.int32)
        tokens[:2, :RESERVED], tokens[2:, :RESERVED] = (UNKNOWN, ROOT), MISSING
        np.stack(columns, out=tokens[:, RESERVED:])
        form_rows = np.array([(UNKNOWN,) * 3, (ROOT,) * 3, *map(indexer.word_rows, forms)], np.int32).T
        self._tables = list(map(torch.from_numpy, (tokens, form_rows, indexer.spellings(["", "", *forms]))))

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch:
        tokens, form_rows, spellings = self._tables = [table.to(device) for table in self._tables]
        lengths = self.lengths[indices]
        offsets = np.arange(-1, lengths.max())
        grid = np.where(offsets < lengths[:, None], self._starts[indices, None] + offsets, UNKNOWN)
        grid[:, 0] = ROOT
        places = upload(torch.from_numpy(grid), device)

        forms, tags, *tree = tokens[:, places].long()
        heads, labels = tree or forms.new_full((2, *forms.shape), MISSING)
        words, pretrained, targets = form_rows[:, forms].long()
        if device.type == "cpu":
            spelt, spelling_rows = forms.unique(return_inverse=True)
        else:  # counting the distinct forms would make the host wait
            spelt, spelling_rows = forms.flatten(), torch.arange(forms.numel(), device=device).view_as(forms)
        return Batch(
            *(words, pretrained, targets, tags, heads, labels, spelling_rows, spellings[spelt].long()),
            lengths=(places >= RESERVED).sum(1),
            host_lengths=torch.from_numpy(lengths),
            word_count=int(lengths.sum()),
            lacks_tags=bool(self._lacks_tags[indices].any()),
            sentences=[self._words[index] for index in indices],
        )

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
