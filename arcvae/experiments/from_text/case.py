"""A linguist's position: a few trees, the rest as lines of text, and the official scorer as the judge."""

import io
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from arcvae.data.conllu import format_conllu
from arcvae.data.sentence import Sentence
from arcvae.data.splits import labelled_split
from arcvae.data.surface import text_of
from arcvae.data.treebanks import Treebank
from arcvae.runtime.errors import ArcvaeError

MEASURES = ("Tokens", "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")


class Case(NamedTuple):
    trees: list[Sentence]  # all that there are, so development data comes out of them
    raw: list[str]
    test: list[Sentence]

    @property
    def lines(self) -> list[str]:
        return list(map(text_of, self.test))


def few_trees(bank: Treebank, count: int, seed: int) -> Case:
    if count >= len(bank.train):
        raise ArcvaeError(f"{bank.name} has {len(bank.train):,} training trees, too few for {count:,} and raw text")
    trees, _ = labelled_split(bank.train, Fraction(count, len(bank.train)), seed - 1)
    given = set(map(id, trees))
    return Case(trees, [text_of(sentence) for sentence in bank.train if id(sentence) not in given], bank.test)


def written(sentences: Iterable[Sentence]) -> str:
    return "".join(format_conllu(sentences))


def official_scores(gold: Sequence[Sentence], predicted: str) -> dict[str, float]:
    """F1 in percent by `udeval`, of a file's content. Our own scorer should not judge us against others."""
    try:
        from udtools import udeval
    except ImportError:
        raise ArcvaeError("this experiment is scored by udeval: pip install udtools") from None
    both = (written(gold), predicted)
    scores = udeval.evaluate(*(udeval.load_conllu(io.StringIO(text), "", {}) for text in both))
    return {name: 100 * scores[name].f1 for name in MEASURES}


def on_gold_words(gold: Sequence[Sentence], predicted: str) -> dict[str, float]:
    """For parses of the bare words, which have no multiword tokens."""
    scores = official_scores([Sentence(tree.words, tree.tags, tree.heads, tree.labels) for tree in gold], predicted)
    return {name: scores[name] for name in ("UPOS", "UAS", "LAS")}
