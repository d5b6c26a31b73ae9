"""Recognising one sentence in two files, however each was split into words."""

from collections.abc import Iterable, Iterator, Sequence

from arcvae.data.sentence import Sentence
from arcvae.data.surface import commented_text, text_of
from arcvae.text.spelling import plain

MIN_TELLING_WORDS = 4  # shorter sentences, such as "Thank you.", recur by chance
STRETCH = 20  # characters; a shorter part of a sentence may recur by chance


def letters(words: Iterable[str]) -> str:
    return plain("".join(words)).replace(" ", "").lower()


def spellings(sentence: Sentence) -> set[str]:
    """As its words, and as its text: raw text has "du" where a tree has "de le"."""
    return {letters(sentence.words), letters([text_of(sentence)]), letters(commented_text(sentence))} - {""}


def without(sentences: Iterable[Sentence], unwanted: Sequence[Sentence]) -> Iterator[Sentence]:
    """Also without their parts, and whatever holds them, since running text may have been cut elsewhere."""
    texts = {text for sentence in unwanted for text in spellings(sentence)}
    stretches = {text[i : i + STRETCH] for text in texts for i in range(len(text) - STRETCH + 1)}
    openings: dict[str, list[str]] = {}
    for text in texts:
        openings.setdefault(text[:STRETCH], []).append(text)
    everything = "\n".join(texts)
    for sentence in sentences:
        own = letters(sentence.words)
        is_part = own in texts or (own[:STRETCH] in stretches and own in everything)
        starts = range(len(own) - STRETCH + 1 if openings else 0)
        if not (
            is_part or any(own.startswith(text, i) for i in starts for text in openings.get(own[i : i + STRETCH], ()))
        ):
            yield sentence
