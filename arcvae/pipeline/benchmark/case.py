"""A linguist's position: a few trees, the rest as lines of text, and the official scorer as the judge."""

import io
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from arcvae.data.conllu import format_conllu
from arcvae.data.sentence import Sentence
from arcvae.data.splits import labelled_split
from arcvae.data.surface import text_of
from arcvae.data.treebanks import Treebank
from arcvae.runtime.errors import ArcvaeError

MEASURES = ("Tokens", "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")


def few_trees(bank: Treebank, count: int | None, seed: int) -> tuple[list[Sentence], list[Sentence]]:
    """That many training trees, from which any development data must come too, and all the others.

    With None, they are all the trees outside the test part.
    """
    if count is None:
        return [*bank.train, *bank.dev], []
    if count >= len(bank.train):
        raise ArcvaeError(f"{bank.name} has {len(bank.train):,} training trees, too few for {count:,} and raw text")
    trees, _ = labelled_split(bank.train, Fraction(count, len(bank.train)), seed - 1)
    given = set(map(id, trees))
    return trees, [sentence for sentence in bank.train if id(sentence) not in given]


def judge(
    test: Sequence[Sentence],
    from_lines: Callable[[list[str]], str],
    from_prose: Callable[[str], str],
    from_words: Callable[[list[Sentence]], str],
) -> dict[str, dict[str, float]]:
    """A system's scores, given its three ways to turn the test sentences into CoNLL-U."""
    lines = list(map(text_of, test))
    without_multiword_tokens = [Sentence(tree.words, tree.tags, tree.heads, tree.labels) for tree in test]
    on_words = official_scores(without_multiword_tokens, from_words([Sentence(tree.words) for tree in test]))
    return {
        "lines": official_scores(test, from_lines(lines)),
        "prose": official_scores(test, from_prose(" ".join(lines))),
        "gold_words": {name: on_words[name] for name in ("UPOS", "UAS", "LAS")},
    }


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
