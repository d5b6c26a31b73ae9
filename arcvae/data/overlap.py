"""Recognising one sentence in two files, or in two rounds of training, however each was split into words."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.spelling import plain
from arcvae.data.surface import commented_text, text_of

MIN_TELLING_WORDS = 4  # shorter sentences, such as "Thank you.", recur by chance
STRETCH = 20  # characters; a shorter part of a sentence may recur by chance
EDGE = 25  # characters at each end of a tree, by which it is still known after a correction to its words
FEW_WORDS = 3  # fewer than these, left of a tree without one word, are shared by chance


def letters(words: Iterable[str]) -> str:
    return plain("".join(words)).replace(" ", "").lower()


def spellings(sentence: Sentence) -> set[str]:
    """As its words, and as its text: raw text has "du" where a tree has "de le"."""
    return {letters(sentence.words), letters([text_of(sentence)]), letters(commented_text(sentence))} - {""}


def without(sentences: Iterable[Sentence], unwanted: Sequence[Sentence]) -> Iterator[Sentence]:
    """Also without their parts, and whatever holds them, since running text may have been cut elsewhere."""
    texts = {text for sentence in unwanted for text in spellings(sentence)}
    everything = "\n".join(texts)
    # These two only save time, by ruling out most sentences with a look-up.
    stretches = {stretch for text in texts for stretch in _stretches(text)}
    openings = {text[:STRETCH] for text in texts}

    for sentence in sentences:
        own = letters(commented_text(sentence) or sentence.words)
        is_part = own[:STRETCH] in stretches and own in everything
        may_hold_one = bool(texts) and not openings.isdisjoint(_stretches(own))
        holds_one = may_hold_one and any(len(text) >= STRETCH and text in own for text in texts)
        if not (own in texts or is_part or holds_one):
            yield sentence


def _stretches(text: str) -> Iterator[str]:
    return (text[start : start + STRETCH] for start in range(len(text) - STRETCH + 1))


@dataclass(frozen=True)
class Seen:
    """The trees of all the rounds of training behind a model, as short hashes from which no text can be read."""

    trained: frozenset[str] = frozenset()
    held_out: frozenset[str] = frozenset()

    def was_held_out(self, sentence: Sentence) -> bool:
        return not self.held_out.isdisjoint(whole_marks(sentence))

    def was_trained_on(self, sentence: Sentence) -> bool:
        """In doubt it says yes, since that only costs a tree its place in a score."""
        if not self.trained.isdisjoint(whole_marks(sentence)):
            return True
        return not self.was_held_out(sentence) and not self.trained.isdisjoint(_part_marks(sentence))

    def unseen(self, trees: Sequence[Sentence]) -> list[Sentence]:
        """Those that may score the model."""
        return [tree for tree in trees if not self.was_trained_on(tree)]

    def after_round(self, trained: Sequence[Sentence], held_out: Sequence[Sentence]) -> "Seen":
        return replace(
            self,
            trained=self.trained.union(*map(whole_marks, trained), *map(_part_marks, trained)),
            held_out=self.held_out.union(*map(whole_marks, held_out)),
        )

    def to_json(self) -> dict[str, Any]:
        return {"trained": " ".join(sorted(self.trained)), "held_out": " ".join(sorted(self.held_out))}


def whole_marks(sentence: Sentence) -> set[str]:
    return set(map(_mark, spellings(sentence)))


def _part_marks(sentence: Sentence) -> set[str]:
    """Of parts of the sentence, such that a correction to one word or to its punctuation leaves one of them whole."""
    text = letters([text_of(sentence)])
    words = [letters([word]) for word in sentence.words if any(map(str.isalnum, word))]
    parts = ["".join(words)]
    if len(text) > EDGE:
        parts += [f"{text[:EDGE]} ", f" {text[-EDGE:]}"]
    # In a short text, one word can reach into both ends.
    if len(text) < 3 * EDGE and len(words) > FEW_WORDS:
        parts += ["".join(words[:gap] + words[gap + 1 :]) for gap in range(len(words))]
    return {_mark(part) for part in parts if part}


def _mark(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
