"""The forms in which Python callers may pass sentences."""

from collections.abc import Iterable
from typing import Any

from conllu import TokenList

from arcvae.data.sentence import Sentence
from arcvae.data.text import read_text, sentence_from_text
from arcvae.data.tokenlists import from_tokenlist
from arcvae.errors import ArcvaeError


def as_sentences(items: Iterable[Any]) -> list[Sentence]:
    """Accept each of our sentences, TokenLists, strings and lists of tokens. A string is a whole text."""
    if isinstance(items, str):
        return list(read_text(enumerate(items.splitlines(), 1), "text", "prose"))
    if isinstance(items, Sentence | TokenList):
        items = [items]
    if not isinstance(items, Iterable):
        raise ArcvaeError(f"expected a text or a list of sentences, not {items!r}; use arcvae.read for files")
    sentences = []
    for number, item in enumerate(items, 1):
        if isinstance(item, Sentence):
            sentences.append(item)
        elif isinstance(item, TokenList):
            sentences.append(from_tokenlist(item))
        elif isinstance(item, str) and item.strip():
            sentences.append(sentence_from_text(item, "input", number))
        elif isinstance(item, list | tuple) and item and all(isinstance(w, str) and w for w in item):
            sentences.append(Sentence(list(item)))
        else:
            raise ArcvaeError(f"item {number} is not a sentence, or has no words: {item!r:.60}")
    return sentences
