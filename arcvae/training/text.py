"""What training does about text: it learns a tokeniser, splits the raw text with it, and scores from text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import regex

from arcvae.data.layout import misfit
from arcvae.data.sentence import Sentence
from arcvae.data.source import Source, shared
from arcvae.data.surface import paragraphs_of, shows_spacing, text_of, tokens_of
from arcvae.evaluation.attachment import Scores, evaluate
from arcvae.parsing.parser import Parser
from arcvae.text.spelling import is_invisible
from arcvae.text.tokeniser import Tokeniser
from arcvae.text.tokens import words_from
from arcvae.training.material import Material

_OTHER_SPACE = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]")
SAMPLE_LINES = 3000  # of raw text, from which to learn where sentences end


def tokenised(
    raw: Iterator[Sentence], material: Material, earlier: Tokeniser | None = None
) -> tuple[Tokeniser, Iterator[Sentence]]:
    """A tokeniser from the trees, and the raw text in its words."""
    sample = list(islice(raw, SAMPLE_LINES))
    tokeniser = learn_tokeniser(material.trees, sample, material.dev, earlier)
    return tokeniser, _split_again(chain(sample, raw), tokeniser)


def learn_tokeniser(
    trees: Sequence[Sentence], raw: Sequence[Sentence], dev: Sequence[Sentence] = (), earlier: Tokeniser | None = None
) -> Tokeniser:
    """Of a model to continue from, the tokeniser stays unless the new one splits more of `dev` rightly."""
    spaced = [tree for tree in trees if shows_spacing(tree) and all(token.form.strip() for token in tokens_of(tree))]
    if not spaced:
        return earlier or Tokeniser()
    paragraphs = paragraphs_of(spaced)
    if len(paragraphs) > len(spaced) / 2:  # trees picked from all over a corpus: too few ends lie within paragraphs
        paragraphs = [spaced]
    lines = [text_of(s) for s in raw if s.source and s.source.guessed == "words" and s.is_guessed]
    lines = [] if misfit(list(enumerate(lines)), "text") else lines
    learnt = Tokeniser.learn([list(map(tokens_of, paragraph)) for paragraph in paragraphs], lines)

    def right(tokeniser: Tokeniser) -> int:
        return sum(tree.words in map(words_from, tokeniser.split(text_of(tree), True)) for tree in dev)

    return earlier if earlier and right(earlier) >= right(learnt) else learnt


def _split_again(raw: Iterable[Sentence], tokeniser: Tokeniser) -> Iterator[Sentence]:
    """Whatever the rules guessed: the words, and in running text the ends of sentences too."""
    passage: list[Sentence] = []
    for sentence in raw:
        source = sentence.source if sentence.is_guessed else None
        earlier = passage[0].source if passage else None
        if not (source and earlier and source.guessed == "start" and source.line == earlier.line):
            yield from _split(passage, tokeniser)
            passage = []
        if source:
            passage.append(sentence)
        else:
            yield sentence
    yield from _split(passage, tokeniser)


def _split(passage: Sequence[Sentence], tokeniser: Tokeniser) -> Iterator[Sentence]:
    if passage and (source := passage[0].source):
        place = Source(source.file, source.line, "", line_per_word=False)  # for an error; training needs no lines
        for tokens in tokeniser.split(" ".join(map(text_of, passage)), source.guessed == "words"):
            yield Sentence(list(map(shared, words_from(tokens))), source=place)


def score_from_text(parser: Parser, gold: Sequence[Sentence], punctuation: bool = True) -> Scores | None:
    """With each sentence given as a line of text. None unless the trees show how they were written."""
    gold = [tree for tree in gold if all(_has_plain_spaces(token.form) for token in tokens_of(tree))]
    if not any(tree.has_heads and shows_spacing(tree) for tree in gold):
        return None
    return evaluate(gold, parser.parse(list(map(text_of, gold))), punctuation=punctuation, full=True)


def _has_plain_spaces(form: str) -> bool:
    """Or else reading it as text would drop some of it, as the scorer sees it."""
    return bool(form.strip()) and not any(map(is_invisible, form.split())) and not _OTHER_SPACE.search(form)
