"""What a model can name: words, characters, tags and relations, each with its row number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import Any

from arcvae.data.sentence import Sentence

# Every input table starts with these rows. Padding shares a row with unknowns: it is always masked.
UNKNOWN, ROOT, RESERVED = 0, 1, 2


def normalise(word: str) -> str:
    return word.lower()


def count_words(sentences: Iterable[Sentence]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for form, count in Counter(chain.from_iterable(sentence.words for sentence in sentences)).items():
        counts[normalise(form)] += count
    return counts


def rows(entries: Iterable[str], start: int = RESERVED) -> dict[str, int]:
    return {entry: row for row, entry in enumerate(entries, start)}


@dataclass(frozen=True)
class Vocabulary:
    """Inputs come from labelled sentences alone: a word that no tree trains would keep a random embedding."""

    words: dict[str, int] = field(default_factory=dict)  # with their counts in labelled sentences
    characters: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    root_labels: list[str] = field(default_factory=list)  # seen on arcs from the root
    word_labels: list[str] = field(default_factory=list)  # seen on other arcs
    targets: dict[str, int] = field(default_factory=dict)  # what a decoder generates; counts in all the text
    other_targets: int = 0  # the count of all remaining words together
    pretrained: list[str] = field(default_factory=list)
    pretrained_size: int = 0
    pretrained_encoder: str = ""  # its configuration and its word pieces, as JSON

    def after(self, earlier: "Vocabulary") -> "Vocabulary":
        """Both vocabularies together, with each entry of `earlier` still in its row."""
        merged: dict[str, Any] = {}
        for name in (entry.name for entry in fields(self)):
            old, new = getattr(earlier, name), getattr(self, name)
            if isinstance(old, dict):
                merged[name] = {key: max(old.get(key, 0), new.get(key, 0)) for key in old | new}
            else:
                merged[name] = list(dict.fromkeys(old + new)) if isinstance(old, list) else max(old, new)
        return Vocabulary(**merged)


def build_vocabulary(
    labelled: Sequence[Sentence],
    unlabelled: Sequence[Sentence],
    min_target_count: int,
    max_targets: int,
    min_word_count: int = 1,
) -> Vocabulary:
    words = count_words(labelled)
    text = words + count_words(unlabelled)
    targets = {word: count for word, count in text.most_common(max_targets) if count >= min_target_count}
    characters = Counter(c for sentence in labelled for word in sentence.words for c in word)
    arcs = {(head, label) for s in labelled for head, label in zip(s.heads, s.labels, strict=True) if label}
    # A relation without a head says nothing of where it may stand.
    root_labels = sorted({label for head, label in arcs if head == 0}) or ["root"]
    word_labels = sorted({label for head, label in arcs if head}) or ["dep"]
    return Vocabulary(
        words={word: count for word, count in words.most_common() if count >= min_word_count},
        # Characters seen once stand in for unseen ones.
        characters=sorted(character for character, count in characters.items() if count > 1),
        tags=sorted({tag for sentence in labelled for tag in sentence.tags if tag}),
        labels=sorted({*root_labels, *word_labels, *(label for _, label in arcs)}),
        root_labels=root_labels,
        word_labels=word_labels,
        targets=targets,
        other_targets=text.total() - sum(targets.values()),
    )
