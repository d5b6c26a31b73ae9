"""A sentence under correction: what a person has decided, and the parser's best tree around that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from arcvae.data.checks import is_uncorrected
from arcvae.data.reading import read, write
from arcvae.data.sentence import Sentence, source_of, universal
from arcvae.parsing.completion import without_notes
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike

_FEATURE = re.compile(r"[^\s=|]+=[^\s=|]+")


@dataclass(frozen=True)
class Draft:
    """The decisions, by word from 1. The newest one outranks any that it contradicts."""

    given: Sentence
    heads: dict[int, int] = field(default_factory=dict)
    labels: dict[int, str] = field(default_factory=dict)
    tags: dict[int, str] = field(default_factory=dict)
    cells: dict[tuple[str, int], str] = field(default_factory=dict)  # by a column's name too, such as LEMMA

    @staticmethod
    def of(sentence: Sentence) -> "Draft":
        """Heads and relations that a sentence has count as decided, unless they are known to be a parser's guesses."""
        if isinstance(sentence, Parse):
            return Draft(sentence.given, dict(sentence.pinned), dict(sentence.kept_labels))
        if is_uncorrected(sentence):
            return Draft(sentence)
        heads = {word: head for word, head in enumerate(sentence.heads, 1) if head is not None}
        labels = {word: label for word, label in enumerate(sentence.labels, 1) if label}
        return Draft(sentence, heads, labels)

    def with_head(self, word: int, head: int) -> "Draft":
        if self.heads.get(word) == head:
            return self
        draft = self.without_arc(word)
        if head == 0:
            for other in [own for own, its_head in draft.heads.items() if its_head == 0]:
                draft = draft.without_arc(other)

        # If the decided heads lead from the new head back to the word, their last arc gives way.
        ancestor = head
        while ancestor in draft.heads:
            if draft.heads[ancestor] == word:
                draft = draft.without_arc(ancestor)
                break
            ancestor = draft.heads[ancestor]
        return replace(draft, heads=draft.heads | {word: head})

    def with_label(self, word: int, label: str, head: int) -> "Draft":
        """`head` is the one that was shown. It is decided too, since a relation is a word's relation to its head."""
        if universal(label) == "root":
            draft = self.with_head(word, 0)
        elif head == 0:
            draft = self.without_arc(word)
        else:
            draft = self.with_head(word, head)
        return replace(draft, labels=draft.labels | {word: label})

    def with_tag(self, word: int, tag: str) -> "Draft":
        return replace(self, tags=self.tags | {word: tag})

    def with_cell(self, word: int, column: str, text: str) -> "Draft":
        return replace(self, cells=self.cells | {(column, word): _as_cell(column, text)})

    def without_arc(self, word: int) -> "Draft":
        heads = {own: head for own, head in self.heads.items() if own != word}
        labels = {own: label for own, label in self.labels.items() if own != word}
        return replace(self, heads=heads, labels=labels)

    def parse(self, parser: Parser) -> Parse:
        """Everything that is decided, and the parser's best guess at all the rest."""
        given = self.given
        words = range(1, len(given) + 1)
        tags = [self.tags.get(word, tag) for word, tag in zip(words, given.tags, strict=True)]
        heads = [self.heads.get(word) for word in words]
        labels = [self.labels.get(word) for word in words]
        source = given.source and without_notes(given.source)
        [parse] = parser.parse([Sentence(given.words, tags, heads, labels, source=source)], keep_heads=True)

        # A lemma or features that suited the earlier tag give way to those that the parser predicts for the new one.
        retagged = [word for word, tag in self.tags.items() if given.tags[word - 1] not in (None, tag)]
        predicted = {(name, word): cells[word - 1] for name, cells in parse.columns.items() for word in retagged}
        parse.source = source_of(parse).with_cells(predicted | self.cells)
        return parse


def _as_cell(column: str, text: str) -> str:
    """CoNLL-U wants features in alphabetical order, whatever their case."""
    text = " ".join(text.split())
    if column != "FEATS" or text in ("", "_"):
        return text or "_"
    features = text.replace(" ", "").split("|")
    if not all(map(_FEATURE.fullmatch, features)):
        raise ArcvaeError(f"features are written as in Case=Nom|Number=Sing, not {text!r}")
    return "|".join(sorted(features, key=str.lower))


def trees_in(file: PathLike) -> list[Sentence]:
    """Those of a file that is being filled, and may not be there yet."""
    path = Path(file)
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return []
    return read(path, "conllu")


def place_among(trees: Sequence[Sentence], sentence: Sentence) -> int | None:
    return next((number for number, tree in enumerate(trees) if tree.words == sentence.words), None)


def save_tree(tree: Sentence, file: PathLike) -> list[Sentence]:
    """Add it to the file, in place of any earlier tree of the same words. Returns all that the file then holds.

    The file is read again first, so that whatever was changed in it meanwhile stays.
    """
    trees = trees_in(file)
    values = (tree.words, tree.tags, tree.heads, tree.labels)
    # With its lines final, writing it leaves those of the other sentences alone.
    source = replace(source_of(tree), text=source_of(tree).filled(values), has_new_tree=False)
    if trees and any(trees[0].column("DEPS")) and not any(tree.column("DEPS")):
        # A valid file has an enhanced graph in every sentence or in none.
        arcs = enumerate(zip(tree.heads, tree.labels, strict=True), 1)
        source = source.with_cells({("DEPS", word): f"{head}:{label}" for word, (head, label) in arcs})
    finished = Sentence(*values, source=source)

    place = place_among(trees, tree)
    if place is None:
        trees.append(finished)
    else:
        trees[place] = finished
    write(trees, file)
    return trees
