"""Attachment scores, as the CoNLL 2018 scorer computes them on equal words."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from arcvae.data.checks import require_trees, without_broken_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import PENN_PUNCTUATION, Sentence

PUNCTUATION_TAGS = PENN_PUNCTUATION | {"PUNCT", "PONCT"}  # the last is the French Treebank's


@dataclass(frozen=True)
class Scores:
    uas: float  # percent of words with the right head
    las: float  # with the right relation too; subtypes, as in "obl:tmod", are ignored
    words: int
    tags: str  # what the parser read: "gold", "predicted" or "unused"
    punctuation: bool  # whether it was scored
    counts: list[tuple[int, int, int]] = field(repr=False)  # per sentence: words, right heads, right arcs

    def __str__(self) -> str:
        punctuation = "counted" if self.punctuation else "left out"
        conditions = f"{self.words:,} words, punctuation {punctuation}, tags {self.tags}"
        return f"UAS {self.uas:.2f}  LAS {self.las:.2f}  ({conditions})"

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("uas", "las", "words", "tags", "punctuation")}


def evaluate(
    gold: Iterable[Any], predicted: Iterable[Any], *, punctuation: bool = True, skip_bad: bool = False
) -> Scores:
    """Score parses against gold trees of the same words. Words without a gold head are not scored.

    With `skip_bad`, sentences whose gold tree is broken are left out, and one warning counts them.
    """
    gold, predicted = as_sentences(gold), as_sentences(predicted)
    if skip_bad:
        _require_same_words(gold, predicted)
        sound = set(map(id, without_broken_trees(gold)))
        predicted = [guess for truth, guess in zip(gold, predicted, strict=True) if id(truth) in sound]
        gold = [truth for truth in gold if id(truth) in sound]
    require_trees(gold, "gold data")
    _require_same_words(gold, predicted)
    counts = [_count(truth, guess, punctuation) for truth, guess in zip(gold, predicted, strict=True)]
    words, heads, arcs = map(sum, zip(*counts, strict=True))
    if not words:
        raise gold[0].error("nothing to score: every word is punctuation")
    return Scores(100 * heads / words, 100 * arcs / words, words, _tag_source(gold, predicted), punctuation, counts)


def _count(gold: Sentence, predicted: Sentence, punctuation: bool) -> tuple[int, int, int]:
    words = heads = arcs = 0
    for index, head in enumerate(gold.heads):
        if head is None or (not punctuation and _is_punctuation(gold.words[index], gold.tags[index])):
            continue
        if predicted.heads[index] is None:
            raise predicted.error("this word has no predicted HEAD", index + 1)
        words += 1
        if predicted.heads[index] == head:
            heads += 1
            arcs += _universal(predicted.labels[index]) == _universal(gold.labels[index])
    return words, heads, arcs


def _universal(label: str | None) -> str:
    return (label or "_").partition(":")[0]


def _is_punctuation(word: str, tag: str | None) -> bool:
    return tag in PUNCTUATION_TAGS if tag else all(unicodedata.category(c)[0] == "P" for c in word)


def _tag_source(gold: list[Sentence], predicted: list[Sentence]) -> str:
    """A parse knows which tags it read. For a file we go by its UPOS column."""
    sources = {getattr(sentence, "tag_source", "given") for sentence in predicted}
    if sources == {"unused"} or not any(any(sentence.tags) for sentence in predicted):
        return "unused"
    same = all(truth.tags == guess.tags for truth, guess in zip(gold, predicted, strict=True))
    return "gold" if same and "predicted" not in sources else "predicted"


def _require_same_words(gold: list[Sentence], predicted: list[Sentence]) -> None:
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=False), 1):
        if truth.words != guess.words:
            pairs = enumerate(zip([*truth.words, None], [*guess.words, None], strict=False), 1)
            word, (expected, found) = next((i, pair) for i, pair in pairs if pair[0] != pair[1])
            expected, found = (repr(form) if form else "the end of the sentence" for form in (expected, found))
            cause = f"the words differ at sentence {number}, word {word}: {found}, but the gold data has {expected}"
            raise guess.error(cause, min(word, len(guess)))
    if len(gold) != len(predicted):
        cause = f"the gold data has {len(gold):,} sentences, but the prediction has {len(predicted):,}"
        extra = max(gold, predicted, key=len)[min(len(gold), len(predicted))]
        raise extra.error(f"this sentence has no counterpart: {cause}")
