"""Scores as the CoNLL 2018 scorer computes them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from arcvae.data.checks import require_trees, without_broken_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import Sentence
from arcvae.data.tags import punctuation_test, scored_part
from arcvae.evaluation.alignment import Analysis, align

SCORED_FEATURES = frozenset(
    "PronType NumType Poss Reflex Foreign Abbr Gender Animacy Number Case Definite Degree VerbForm Mood Tense "  # noqa: SIM905
    "Aspect Voice Evident Polarity Person Polite".split()
)
# Heads that are no word.
ROOT = -1
NOWHERE = -2
Counts = tuple[int, int, int]  # of a gold sentence: words, right heads, right arcs


@dataclass(frozen=True)
class Scores:
    uas: float  # percent of words with the right head; an F1, if the words differ
    las: float  # with the right relation too; UD's subtypes, as in "obl:tmod", are ignored
    words: int
    tags: str  # what the parser read: "gold", "predicted" or "unused"
    punctuation: bool  # whether it was scored
    counts: list[Counts] = field(repr=False)
    f1: Mapping[str, float] = field(default_factory=dict, repr=False)  # of tokens, words, sentences and each column

    def __str__(self) -> str:
        punctuation = "counted" if self.punctuation else "left out"
        conditions = f"{self.words:,} words, punctuation {punctuation}, tags {self.tags}"
        text = f"UAS {self.uas:.2f}  LAS {self.las:.2f}  ({conditions})"
        if self.f1:
            text += "  F1:" + "".join(f"  {name} {value:.2f}" for name, value in self.f1.items())
        return text

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "counts" and value != {}}


def evaluate(
    gold: Iterable[Any],
    predicted: Iterable[Any],
    *,
    punctuation: bool = True,
    skip_bad: bool = False,
    full: bool = False,
) -> Scores:
    """Score parses against gold trees of the same text. Words without a gold head are not scored.

    If the words or sentences differ they are aligned. Then, or with `full`, the other columns are scored too.
    With `skip_bad`, sentences whose gold tree is broken are left out, and one warning counts them.
    """
    gold = as_sentences(gold)
    predicted = as_sentences(predicted)
    sound = list(without_broken_trees(gold)) if skip_bad else gold
    require_trees(sound, "gold data")
    is_same = [tree.words for tree in gold] == [parse.words for parse in predicted]
    pairs = dict(enumerate(range(sum(map(len, gold)))))
    f1 = {}
    if full or not is_same:
        truths, guesses = Analysis(gold), Analysis(predicted)
        if is_same and truths.text != guesses.text:  # bare words, which lack the range lines of multiword tokens
            truths, guesses = (Analysis([Sentence(s.words) for s in side]) for side in (gold, predicted))
        pairs = align(truths, guesses)
        f1 = _other_scores(truths, guesses, pairs, gold, predicted)
    counts, answered = _count_arcs(gold, predicted, pairs, sound, punctuation)
    words, heads, arcs = map(sum, zip(*counts, strict=True))
    if not words:
        raise gold[0].error("nothing to score: every word is punctuation")
    mean = (words + answered) / 2
    return Scores(100 * heads / mean, 100 * arcs / mean, words, _tag_source(gold, predicted), punctuation, counts, f1)


def _count_arcs(
    gold: list[Sentence], predicted: list[Sentence], pairs: Mapping[int, int], sound: list[Sentence], punctuation: bool
) -> tuple[list[Counts], int]:
    """The counts of each sound gold tree, and the number of predicted words that are scored."""
    is_punctuation = punctuation_test(gold)

    def is_scored(sentence: Sentence, place: int) -> bool:
        return punctuation or not is_punctuation(sentence.words[place], sentence.tags[place])

    truths = _flat(gold)
    part = scored_part(sound)
    sound_ids = set(map(id, sound))
    scored = [head is not None and id(tree) in sound_ids and is_scored(tree, place) for tree, place, head in truths]
    right_heads = [False] * len(truths)
    right_arcs = [False] * len(truths)
    answered = 0
    for number, (parse, place, head) in enumerate(_flat(predicted)):
        match = pairs.get(number)
        if not (is_scored(parse, place) if match is None else scored[match]):
            continue
        if head is None:
            raise parse.error("this word has no predicted HEAD", place + 1)
        answered += 1
        if match is not None:
            tree, gold_place, gold_head = truths[match]
            right_heads[match] = gold_head == (ROOT if head == ROOT else pairs.get(head))
            right_arcs[match] = right_heads[match] and part(parse.labels[place]) == part(tree.labels[gold_place])

    spans = map(slice, accumulate(map(len, gold), initial=0), accumulate(map(len, gold)))
    own = [span for span, tree in zip(spans, gold, strict=True) if id(tree) in sound_ids]
    return [(sum(scored[span]), sum(right_heads[span]), sum(right_arcs[span])) for span in own], answered


def _flat(sentences: Sequence[Sentence]) -> list[tuple[Sentence, int, int | None]]:
    """Each word's sentence and place, and its head as numbered through the whole text."""
    words: list[tuple[Sentence, int, int | None]] = []
    for sentence in sentences:
        numbers = {None: None, 0: ROOT} | {place + 1: len(words) + place for place in range(len(sentence))}
        words += [(sentence, place, numbers.get(head, NOWHERE)) for place, head in enumerate(sentence.heads)]
    return words


def _other_scores(
    truths: Analysis, guesses: Analysis, pairs: Mapping[int, int], gold: list[Sentence], predicted: list[Sentence]
) -> dict[str, float]:
    """Of the columns, those that the gold data has."""

    def f1(right: int, name: str = "words") -> float:
        return 200 * right / (len(getattr(truths, name)) + len(getattr(guesses, name)))

    scores = {
        "tokens": f1(len(truths.token_spans & guesses.token_spans), "token_spans"),
        "words": f1(len(pairs)),
        "sentences": f1(len(truths.sentence_spans & guesses.sentence_spans), "sentence_spans"),
    }
    for name, column in {"UPOS": "tags", "XPOS": "xpos", "features": "features", "lemmas": "lemmas"}.items():
        expected, found = ([value for s in side for value in getattr(s, column)] for side in (gold, predicted))
        if not any(expected):
            continue
        if name == "features":
            expected, found = (list(map(_scored_features, side)) for side in (expected, found))
        is_free = name == "lemmas"  # where the gold data gives none, any is right
        scores[name] = f1(
            sum(expected[own] == found[word] or (is_free and not expected[own]) for word, own in pairs.items())
        )
    return scores


def _scored_features(features: str | None) -> list[str]:
    return sorted(item for item in (features or "").split("|") if item.partition("=")[0] in SCORED_FEATURES)


def _tag_source(gold: list[Sentence], predicted: list[Sentence]) -> str:
    """A parse knows which tags it read. For a file we go by its UPOS column."""
    sources = {getattr(sentence, "tag_source", "given") for sentence in predicted}
    if sources == {"unused"} or not any(any(sentence.tags) for sentence in predicted):
        return "unused"
    same = [truth.tags for truth in gold] == [guess.tags for guess in predicted]
    return "gold" if same and "predicted" not in sources else "predicted"
