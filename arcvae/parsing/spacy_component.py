"""A parser in a spaCy pipeline. spaCy finds it by an entry point, so `nlp.add_pipe("arcvae")` needs no import."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.util import minibatch

from arcvae.data.layout import passages_of
from arcvae.data.plain_text import TEXT_FORMATS, sentences_from
from arcvae.data.sentence import Sentence
from arcvae.data.source import IN_MEMORY
from arcvae.data.surface import text_of
from arcvae.data.tags import UNIVERSAL
from arcvae.runtime.errors import unknown


@Language.factory(
    "arcvae",
    default_config={"model": "english", "device": "auto", "format": "auto"},
    assigns=["token.head", "token.dep", "token.is_sent_start", "token.pos", "token.tag", "token.lemma", "token.morph"],
)
def make_component(nlp: Language, name: str, model: str, device: str, format: str) -> "Component":
    # spaCy imports this module for every pipeline, so only one that uses it should wait for the parser's imports.
    from arcvae.parsing.parser import load

    if format not in ("auto", *TEXT_FORMATS):
        raise unknown("format of a text", format, ("auto", *TEXT_FORMATS))
    return Component(load(model, device), format)


class Component:
    """It keeps a Doc's tokens, and all that earlier components set except a tree."""

    def __init__(self, parser: Any, format: str) -> None:
        self.parser = parser
        self.format = format

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            sentences = [tokens for doc in batch for tokens in self._sentences(doc)]
            parses = self.parser.parse([_as_sentence(tokens) for tokens in sentences])
            arcs = {}
            for tokens, parse in zip(sentences, parses, strict=True):
                _fill_words(tokens, parse)
                for token, head, label in zip(tokens, parse.heads, parse.labels, strict=True):
                    arcs[token] = (tokens[head - 1], label or "dep") if head else (token, "ROOT")
            for doc in batch:
                yield _with_tree(doc, arcs)

    def _sentences(self, doc: Doc) -> list[list[Token]]:
        """The tokens of each, without white space. The model finds the ends that no earlier component decided."""
        model_starts = set() if doc.has_annotation("SENT_START", require_complete=True) else self._starts(doc.text)
        sentences: list[list[Token]] = []
        is_new = True
        for token in doc:
            if token.is_sent_start or (token.is_sent_start is None and token.idx in model_starts):
                is_new = True
            if token.is_space:
                continue
            if is_new:
                sentences.append([])
            sentences[-1].append(token)
            is_new = False
        return sentences

    def _starts(self, text: str) -> set[int]:
        """The offsets at which the model's tokeniser starts a sentence."""
        passages = passages_of(enumerate(text.split("\n"), 1), IN_MEMORY, self.format, "prose")
        starts = set()
        offset = 0
        for sentence in sentences_from(passages, self.parser.tokeniser):
            chunks = text_of(sentence).split()
            starts.add(text.index(chunks[0], offset))
            for chunk in chunks:
                offset = text.index(chunk, offset) + len(chunk)
        return starts


def _as_sentence(tokens: list[Token]) -> Sentence:
    return Sentence([token.text for token in tokens], [token.pos_ or None for token in tokens])


def _fill_words(tokens: list[Token], parse: Sentence) -> None:
    rows = zip(tokens, parse.tags, parse.xpos, parse.lemmas, parse.features, strict=True)
    for token, tag, xpos, lemma, features in rows:
        if tag in UNIVERSAL:  # spaCy takes no other tags as `pos`
            token.pos_ = tag
        token.tag_ = token.tag_ or xpos or tag or ""
        token.lemma_ = token.lemma_ or lemma or ""
        if features and "=" in features and not token.has_morph():  # spaCy takes only Name=Value
            token.set_morph(features)


def _with_tree(doc: Doc, arcs: dict[Token, tuple[Token, str]]) -> Doc:
    """All heads are set at once, because spaCy works out the sentences from them after every change."""
    word = next((token for token in doc if not token.is_space), None)
    table = np.zeros((len(doc), 2), np.uint64)
    for token in doc:
        if token.is_space:  # as in spaCy's own parses, it hangs on the word before, or else on the first word
            token.pos_ = "SPACE"
            head, label = (token, "ROOT") if word is None else (word, "dep")
        else:
            word = token
            head, label = arcs[token]
        distance = (head.i - token.i) % 2**64  # spaCy's arrays are unsigned
        table[token.i] = distance, doc.vocab.strings.add(label)
    return doc.from_array(["HEAD", "DEP"], table)
