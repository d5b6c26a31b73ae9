"""Which words correspond in two analyses of one text, by the CoNLL 2018 shared task's definition.

The official scorer is under the GPL, so it is no dependency. Tests hold our figures equal to its own.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from arcvae.data.sentence import Sentence
from arcvae.data.surface import tokens_of

Span = tuple[int, int]  # of the text without its spaces


class Word(NamedTuple):
    start: int  # these two are its token's
    end: int
    shares_token: bool
    form: str
    sentence: int
    place: int  # in its sentence, from 0


class Analysis:
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.words: list[Word] = []
        self.token_spans: set[Span] = set()
        self.sentence_spans: set[Span] = set()
        pieces = []
        offset = 0
        for number, sentence in enumerate(sentences):
            opening = offset
            first = len(self.words)
            for token in tokens_of(sentence):
                letters = _without_spaces(token.form)
                pieces.append(letters)
                span = offset, offset + len(letters)
                for form in token.parts or [letters]:
                    self.words.append(Word(*span, bool(token.parts), form.lower(), number, len(self.words) - first))
                self.token_spans.add(span)
                offset = span[1]
            self.sentence_spans.add((opening, offset))
        self.text = "".join(pieces)


def _without_spaces(form: str) -> str:
    return form if form.isalnum() else "".join(c for c in form if unicodedata.category(c) != "Zs")


def align(gold: Analysis, predicted: Analysis) -> dict[int, int]:
    """The gold word of each predicted word that has one. Both are numbered through the whole text."""
    _require_same_text(gold, predicted)
    truths = gold.words
    guesses = predicted.words
    pairs = dict[int, int]()
    at = [0, 0]
    while at[0] < len(truths) and at[1] < len(guesses):
        truth = truths[at[0]]
        guess = guesses[at[1]]
        if truth.shares_token or guess.shares_token:
            stretches = _stretch((truths, guesses), at)
            pairs.update(_common_words(truths, guesses, *stretches))
            at = [stretch.stop for stretch in stretches]
        elif truth[:2] == guess[:2]:
            pairs[at[1]] = at[0]
            at = [at[0] + 1, at[1] + 1]
        else:
            at[guess.start < truth.start] += 1
    return pairs


def _stretch(sides: tuple[Sequence[Word], Sequence[Word]], at: Sequence[int]) -> list[range]:
    """Each side's words under the shortest stretch of text, from here, that cuts through no multiword token."""
    lead = 0 if sides[0][at[0]].shares_token else 1
    token = sides[lead][at[lead]]
    other = sides[1 - lead][at[1 - lead]]
    starts = list(at)
    starts[1 - lead] += not other.shares_token and other.start < token.start
    stops, end = list(starts), token.end
    while True:
        waiting = [(words[stops[side]], side) for side, words in enumerate(sides) if stops[side] < len(words)]
        if not any(word.start < end if word.shares_token else word.end <= end for word, _ in waiting):
            return list(map(range, starts, stops))
        word, side = min(waiting, key=lambda entry: entry[0].start)
        stops[side], end = stops[side] + 1, max(end, word.end * word.shares_token)


def _common_words(truths: Sequence[Word], guesses: Sequence[Word], rows: range, columns: range) -> Iterator[Span]:
    """A longest common subsequence of forms, as (predicted, gold)."""

    @cache
    def length(row: int, column: int) -> int:
        if row not in rows or column not in columns:
            return 0
        if truths[row].form == guesses[column].form:
            return 1 + length(row + 1, column + 1)
        return max(length(row + 1, column), length(row, column + 1))

    row = rows.start
    column = columns.start
    while row in rows and column in columns:
        if truths[row].form == guesses[column].form:
            yield column, row
            row += 1
            column += 1
        elif length(row + 1, column) == length(row, column):
            row += 1
        else:
            column += 1


def _require_same_text(gold: Analysis, predicted: Analysis) -> None:
    if gold.text == predicted.text:
        return
    pairs = zip(f"{gold.text}\t", f"{predicted.text}\n", strict=False)
    offset = next(place for place, (own, other) in enumerate(pairs) if own != other)
    truth, guess = (next((word for word in side.words if word.end > offset), None) for side in (gold, predicted))
    if not (truth and guess):
        side, extra = (gold, truth) if truth else (predicted, guess)
        assert extra
        cause = (
            f"the gold data has {len(gold.sentences):,} sentences, but the prediction has {len(predicted.sentences):,}"
        )
        raise side.sentences[extra.sentence].error(f"the text from here has no counterpart: {cause}", extra.place + 1)
    expected, found = (
        side.sentences[word.sentence].words[word.place] for side, word in ((gold, truth), (predicted, guess))
    )
    place = f"sentence {guess.sentence + 1}, word {guess.place + 1}"
    cause = f"the words differ at {place}: {found!r}, but the gold data has {expected!r}"
    if unicodedata.normalize("NFC", found) == unicodedata.normalize("NFC", expected) and found != expected:
        cause += "; one has composed accents (NFC) and the other not"
    raise predicted.sentences[guess.sentence].error(cause, guess.place + 1)
