"""From sentences to tensors: the vocabulary, a corpus of row numbers, and padded batches of it."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, Protocol

import torch
from torch import Tensor

from .device import upload

# Every table of inputs starts with two reserved rows. Padding shares a row with unknown words: it is always masked.
UNKNOWN = 0
ROOT = 1
RESERVED = 2
MISSING = -1  # a tag, head or relation that is not given
SPELLING_WIDTH = 12  # a word's first 4 and last 6 characters, between two boundary marks
MAX_PADDING = 0.15  # as a share of a full batch; it ends a batch early where lengths are far apart


class Sentence(Protocol):
    """One value for each word, or None where it is unknown. Words count from 1, and head 0 is the root."""

    words: list[str]
    tags: list[str | None]
    heads: list[int | None]
    labels: list[str | None]


@dataclass(frozen=True)
class Vocabulary:
    """Inputs come from labelled sentences alone, since a word that no tree trains would keep a random embedding."""

    words: dict[str, int] = field(default_factory=dict)  # in lower case, with their counts in labelled sentences
    characters: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    root_labels: list[str] = field(default_factory=list)  # seen on arcs from the root
    word_labels: list[str] = field(default_factory=list)  # seen on other arcs
    targets: dict[str, int] = field(default_factory=dict)  # what a decoder generates, with counts in all the text
    other_targets: int = 0  # the count of all remaining words together
    pretrained: list[str] = field(default_factory=list)  # the words that have frozen vectors
    pretrained_size: int = 0
    pretrained_encoder: str = ""  # the word pieces and configuration of an encoder that the caller adds, as JSON


def count_words(sentences: Iterable[Sentence]) -> Counter[str]:
    forms = Counter(chain.from_iterable(sentence.words for sentence in sentences))
    counts: Counter[str] = Counter()
    for form, count in forms.items():
        counts[form.lower()] += count
    return counts


def build_vocabulary(labelled: Sequence[Sentence], unlabelled: Sequence[Sentence], settings: Any) -> Vocabulary:
    words = count_words(labelled)
    text = words + count_words(unlabelled)
    commonest = text.most_common(settings.max_targets)
    targets = {word: count for word, count in commonest if count >= settings.min_target_count}
    characters = Counter(character for sentence in labelled for word in sentence.words for character in word)

    arcs = {arc for sentence in labelled for arc in zip(sentence.heads, sentence.labels, strict=True)}
    labels = {label for _, label in arcs if label}
    # A relation without a head says nothing of where it may stand.
    root_labels = sorted({label for head, label in arcs if label and head == 0}) or ["root"]
    word_labels = sorted({label for head, label in arcs if label and head}) or ["dep"]
    return Vocabulary(
        words={word: count for word, count in words.most_common() if count >= settings.min_word_count},
        # Characters that were seen once stay unknown, and so train the row for unseen ones.
        characters=sorted(character for character, count in characters.items() if count > 1),
        tags=sorted({tag for sentence in labelled for tag in sentence.tags if tag}),
        labels=sorted({*labels, *root_labels, *word_labels}),
        root_labels=root_labels,
        word_labels=word_labels,
        targets=targets,
        other_targets=text.total() - sum(targets.values()),
    )


def rows(entries: Iterable[str], start: int = RESERVED) -> dict[str, int]:
    return {entry: row for row, entry in enumerate(entries, start)}


class Indexer:
    """A vocabulary's look-up tables, from each entry to its row."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.words = rows(vocabulary.words)
        self.targets = rows(vocabulary.targets)
        self.pretrained = rows(vocabulary.pretrained)
        self.characters = rows(vocabulary.characters)
        self.tags = {None: MISSING} | rows(vocabulary.tags)
        self.labels = rows(vocabulary.labels, start=0)

    def as_read(self, words: list[str]) -> list[str]:
        """The spellings under which a sentence's words are looked up. A subclass may tidy them."""
        return words

    def word_rows(self, form: str) -> tuple[int, int, int]:
        """Its rows among the encoder's words, the frozen vectors and the decoder's words."""
        word = form.lower()
        pretrained = self.pretrained.get(form) or self.pretrained.get(word, UNKNOWN)
        return self.words.get(word, UNKNOWN), pretrained, self.targets.get(word, UNKNOWN)

    def spelling(self, form: str) -> list[int]:
        """The rows of its characters. The root's row marks both ends of the word, and pads it."""
        if len(form) > SPELLING_WIDTH - 2:
            form = form[:4] + form[-6:]
        characters = [self.characters.get(character, UNKNOWN) for character in form]
        return [ROOT] + characters + [ROOT] * (SPELLING_WIDTH - 1 - len(form))


@dataclass
class Batch:
    """Tensors are [batch, position] with the root at position 0, unless their comment says otherwise."""

    words: Tensor
    pretrained: Tensor  # rows of the frozen vectors
    targets: Tensor  # rows of the decoder's words
    tags: Tensor
    heads: Tensor
    labels: Tensor
    forms: Tensor  # rows of `spellings`
    spellings: Tensor  # [form, character]
    positions: Tensor  # [position]: 0, 1, 2, ...
    is_position: Tensor  # true for the root and the words, but not for padding
    is_word: Tensor
    may_be_head: Tensor  # [batch, dependent, head]: true for the root and every other word
    lengths: Tensor  # [batch]: words, without the root

    # These stay on the host, so reading them never waits for a GPU.
    host_lengths: Tensor
    word_count: int
    lacks_tags: bool
    sentences: Sequence[list[str]]

    # [batch, position, tag]: the tagger's probabilities where it filled in `tags`, and zeros elsewhere.
    tag_chances: Tensor | None = None

    # For an encoder that reads `sentences` itself: the words that it must not see, and a place for its results.
    hidden: Tensor | None = None
    cache: dict[Any, Tensor] = field(default_factory=dict)

    def hiding(self, words: Tensor, tags: Tensor) -> "Batch":
        """The same sentences, with those words, their spellings and those tags unknown. The targets stay."""
        return replace(
            self,
            words=self.words.masked_fill(words, UNKNOWN),
            pretrained=self.pretrained.masked_fill(words, UNKNOWN),
            forms=self.forms.masked_fill(words, len(self.spellings)),
            spellings=torch.nn.functional.pad(self.spellings, (0, 0, 0, 1), value=UNKNOWN),
            tags=self.tags.masked_fill(tags, UNKNOWN),
            tag_chances=None,
            hidden=words,
        )


class Corpus:
    """Sentences as flat tables that stay on the device. A batch is one upload of places in them, and some look-ups.

    Without `with_trees` the tables have no room for heads, so the trees of unlabelled text cannot reach training.
    """

    def __init__(self, sentences: Sequence[Sentence], indexer: Indexer, with_trees: bool = False) -> None:
        self._words = [indexer.as_read(sentence.words) for sentence in sentences]
        self._lacks_tags = [None in sentence.tags for sentence in sentences]
        self.lengths = torch.tensor([len(words) for words in self._words], dtype=torch.long)
        self._starts = RESERVED + self.lengths.cumsum(0) - self.lengths

        # Each column has a cell for padding, one for the root, and then one for each word of the corpus.
        forms = rows(dict.fromkeys(chain.from_iterable(self._words)))
        columns = [
            _integers([UNKNOWN, ROOT], _look_up(forms, self._words, UNKNOWN)),
            _integers([UNKNOWN, ROOT], _look_up(indexer.tags, (s.tags for s in sentences), UNKNOWN)),
        ]
        if with_trees:
            heads = (MISSING if head is None else head for sentence in sentences for head in sentence.heads)
            labels = _look_up(indexer.labels, (sentence.labels for sentence in sentences), MISSING)
            columns += [_integers([MISSING, MISSING], heads), _integers([MISSING, MISSING], labels)]
        self._tokens = torch.stack(columns)

        # What depends only on a word's form is stored once for each form.
        self._form_rows = _integers([UNKNOWN] * 3, [ROOT] * 3, *map(indexer.word_rows, forms)).view(-1, 3).T
        self._spellings = _integers(*map(indexer.spelling, ["", "", *forms])).view(-1, SPELLING_WIDTH)

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, indices: list[int], device: torch.device) -> Batch:
        self._tokens = self._tokens.to(device)
        self._form_rows = self._form_rows.to(device)
        self._spellings = self._spellings.to(device)

        lengths = self.lengths[indices]
        offsets = torch.arange(-1, int(lengths.max()))
        places = torch.where(offsets < lengths[:, None], self._starts[indices][:, None] + offsets, UNKNOWN)
        places[:, 0] = ROOT
        places = upload(places, device)

        forms, tags, *tree = self._tokens[:, places].long()
        heads, labels = tree or forms.new_full((2, *forms.shape), MISSING)
        words, pretrained, targets = self._form_rows[:, forms].long()
        if device.type == "cpu":
            spelt, spelling_rows = forms.unique(return_inverse=True)
        else:
            # Finding the distinct forms would make the host wait, so a GPU spells every word.
            spelt = forms.flatten()
            spelling_rows = torch.arange(forms.numel(), device=device).view_as(forms)

        positions = torch.arange(len(offsets), device=device)
        is_position = places >= ROOT
        is_word = places >= RESERVED
        return Batch(
            words=words,
            pretrained=pretrained,
            targets=targets,
            tags=tags,
            heads=heads,
            labels=labels,
            forms=spelling_rows,
            spellings=self._spellings[spelt].long(),
            positions=positions,
            is_position=is_position,
            is_word=is_word,
            may_be_head=is_position[:, None] & (positions[:, None] != positions),
            lengths=is_word.sum(1),
            host_lengths=lengths,
            word_count=int(lengths.sum()),
            lacks_tags=any(self._lacks_tags[index] for index in indices),
            sentences=[self._words[index] for index in indices],
        )

    def group(self, size: int, max_sentences: int | None = None, jitter: Tensor | float = 1.0) -> list[list[int]]:
        """Every sentence once, in groups of like length that have at most `size` positions when padded.

        Sentences are sorted by their length times `jitter`, so that a caller can vary who shares a batch.
        """
        order = (self.lengths * jitter).argsort(stable=True)
        groups: list[list[int]] = [[]]
        width = 0
        filled = 0
        for index, length in zip(order.tolist(), self.lengths[order].tolist(), strict=True):
            count = len(groups[-1])
            width = max(width, length + 1)
            is_full = (count + 1) * width > size or count == max_sentences
            if count and (is_full or count * width - filled > MAX_PADDING * size):
                groups.append([])
                width = length + 1
                filled = 0
            groups[-1].append(index)
            filled += length + 1
        return groups if len(self) else []

    def batches(self, size: int, device: torch.device) -> Iterable[Batch]:
        """One pass over all the sentences, shortest first."""
        return (self.batch(indices, device) for indices in self.group(size))


def _look_up(table: Mapping[Any, int], sentences: Iterable[Iterable[Any]], default: int) -> Iterable[int]:
    return map(table.get, chain.from_iterable(sentences), repeat(default))


def _integers(*parts: Iterable[int]) -> Tensor:
    """All the parts in one row. An array takes four bytes a number, which matters for a million sentences."""
    return torch.frombuffer(array("i", chain(*parts)), dtype=torch.int32)
