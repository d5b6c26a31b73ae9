"""Trees with parsers that have not learnt from them. Scores, calibration and doubts all come from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from arcvae.data.checks import with_real_text
from arcvae.data.sentence import Sentence
from arcvae.data.spelling import is_invisible
from arcvae.data.surface import shows_spacing, text_of, tokens_of
from arcvae.parsing.confidence import as_input
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser

_OTHER_SPACE = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]")


class Parsed(NamedTuple):
    trees: list[Sentence]
    parses: list[Parse]  # one for each

    def only(self, wanted: list[Sentence]) -> "Parsed":
        by_tree = dict(zip(map(id, self.trees), self.parses, strict=True))
        return Parsed(wanted, [by_tree[id(tree)] for tree in wanted])


@dataclass(frozen=True)
class HeldOut:
    """Development data is one part. In cross-validation, each fold is a part with a parser of its own."""

    parts: Sequence[tuple[Parser, Sequence[Sentence]]]

    @property
    def trees(self) -> list[Sentence]:
        return [tree for _, trees in self.parts for tree in trees]

    def only(self, wanted: Sequence[Sentence]) -> "HeldOut":
        ids = set(map(id, wanted))
        parts = [(parser, [tree for tree in trees if id(tree) in ids]) for parser, trees in self.parts]
        return HeldOut(parts)

    def parses(self, retag: bool = False) -> list[Parse]:
        """Of the trees' own words, in the order of `trees`."""
        return [parse for parser, trees in self.parts for parse in parser.parse(as_input(parser, trees), retag=retag)]

    def from_text(self) -> Parsed | None:
        """With each sentence given as a line of text. None without a tokeniser, or trees that show their text."""
        if not all(parser.tokeniser for parser, _ in self.parts):
            return None
        spelt = self.only(list(filter(_has_plain_spaces, with_real_text(self.trees, "score from raw text"))))
        if not any(tree.has_heads and shows_spacing(tree) for tree in spelt.trees):
            return None
        parses = [parse for parser, trees in spelt.parts for parse in parser.parse(list(map(text_of, trees)))]
        return Parsed(spelt.trees, parses)


def _has_plain_spaces(tree: Sentence) -> bool:
    """Or else reading it as text would drop some of it, as the scorer sees it."""
    for token in tokens_of(tree):
        pieces = token.form.split()
        if not pieces or any(map(is_invisible, pieces)) or _OTHER_SPACE.search(token.form):
            return False
    return True
