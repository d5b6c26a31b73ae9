"""What training does about text: it learns a tokeniser, splits the raw text with it, and scores from text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import regex

from arcvae.data.raw_text import SAMPLE_LINES as SAMPLE_LINES
from arcvae.data.raw_text import raw_sentences
from arcvae.data.sentence import Sentence
from arcvae.data.surface import paragraphs_of, shows_spacing, text_of, tokens_of
from arcvae.evaluation.attachment import Scores, evaluate
from arcvae.parsing.parser import Parser
from arcvae.text.spelling import is_invisible
from arcvae.text.tokeniser import Tokeniser
from arcvae.text.tokens import words_from
from arcvae.training.material import Material

_OTHER_SPACE = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]")


def tokenised(
    unlabelled: Iterable[Any] | None, material: Material, earlier: Tokeniser | None = None, format: str = "auto"
) -> tuple[Tokeniser, Iterator[Sentence]]:
    """A tokeniser from the trees, and the raw text in its words."""
    tokeniser = Tokeniser()

    def learn(lines: list[str]) -> Tokeniser:
        nonlocal tokeniser
        tokeniser = _learn(material.trees, lines, material.dev, earlier)
        return tokeniser

    sentences = raw_sentences(unlabelled, format, learn)
    return tokeniser, sentences


def learn_tokeniser(trees: Sequence[Sentence], raw: Sequence[Sentence]) -> Tokeniser:
    return tokenised(raw, Material(list(trees), [], []))[0]


def _learn(
    trees: Sequence[Sentence], lines: list[str], dev: Sequence[Sentence], earlier: Tokeniser | None
) -> Tokeniser:
    """Of a model to continue from, the tokeniser stays unless the new one splits more of `dev` rightly."""
    spaced = [tree for tree in trees if shows_spacing(tree) and all(token.form.strip() for token in tokens_of(tree))]
    if not spaced:
        return earlier or Tokeniser()
    paragraphs = paragraphs_of(spaced)
    if len(paragraphs) > len(spaced) / 2:  # trees picked from all over a corpus: too few ends lie within paragraphs
        paragraphs = [spaced]
    learnt = Tokeniser.learn([list(map(tokens_of, paragraph)) for paragraph in paragraphs], lines)

    def right(tokeniser: Tokeniser) -> int:
        return sum(tree.words in map(words_from, tokeniser.split(text_of(tree), True)) for tree in dev)

    return earlier if earlier and right(earlier) >= right(learnt) else learnt


def score_from_text(parser: Parser, gold: Sequence[Sentence], punctuation: bool = True) -> Scores | None:
    """With each sentence given as a line of text. None unless the trees show how they were written."""
    gold = [tree for tree in gold if all(_has_plain_spaces(token.form) for token in tokens_of(tree))]
    if not any(tree.has_heads and shows_spacing(tree) for tree in gold):
        return None
    return evaluate(gold, parser.parse(list(map(text_of, gold))), punctuation=punctuation, full=True)


def _has_plain_spaces(form: str) -> bool:
    """Or else reading it as text would drop some of it, as the scorer sees it."""
    return bool(form.strip()) and not any(map(is_invisible, form.split())) and not _OTHER_SPACE.search(form)
