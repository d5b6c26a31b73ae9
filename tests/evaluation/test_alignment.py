import pytest
from corpus import FRENCH, trees
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae import ArcvaeError
from arcvae.data.conllu import format_conllu
from arcvae.data.plain_text import from_tokens
from arcvae.data.tokens import Token
from arcvae.pipeline.benchmark.case import official_scores

OFFICIAL = {"tokens": "Tokens", "words": "Words", "sentences": "Sentences", "features": "UFeats", "lemmas": "Lemmas"}


@st.composite
def analyses(draw, text):
    """The text in random sentences, tokens and multiword tokens, with random trees and columns."""
    rng, sentences = draw(st.randoms(use_true_random=False)), [[]]
    while text:
        size = rng.randint(1, 3)
        parts = tuple(rng.choices(["a", "B", "ab", "b"], k=rng.randint(2, 3))) if rng.random() < 0.3 else ()
        sentences[-1].append(
            Token(" ".join(text[:size]) if rng.random() < 0.1 and not parts else text[:size], True, parts)
        )
        text, sentences = text[size:], sentences + [[]] * (rng.random() < 0.2)
    found = [from_tokens(tokens, [], "", 1) for tokens in sentences if tokens]
    for tree in found:
        size = len(tree)
        tree.heads = [0, *(rng.randint(1, word) for word in range(1, size))]
        tree.tags, tree.labels = rng.choices(["X", "NOUN"], k=size), rng.choices(["obj", "obl", "obl:arg"], k=size)
        columns = {"LEMMA": ["a", "b", "_"], "XPOS": ["p", "q"], "FEATS": ["_", "Case=Nom", "Case=Nom|Typo=Yes"]}
        tree.source = tree.source.completed({name: rng.choices(own, k=size) for name, own in columns.items()})
    return found


@given(st.text("ab", min_size=1, max_size=25).flatmap(lambda text: st.tuples(analyses(text), analyses(text))))
def test_every_figure_equals_the_official_scorers(pair):
    ours, theirs = arcvae.evaluate(*pair, full=True), official_scores(pair[0], "".join(format_conllu(pair[1])))
    found = {OFFICIAL.get(name, name): value for name, value in ours.f1.items()} | {"UAS": ours.uas, "LAS": ours.las}
    assert found == pytest.approx({name: theirs[name] for name in found})


def test_words_that_were_split_wrongly_count_as_wrong():
    gold, guess = trees(["Le chat du=de+le roi"]), trees(["Le chat du roi"])
    scores = arcvae.evaluate(gold, guess)
    assert (
        scores.f1["tokens"] == 100 and scores.f1["words"] == pytest.approx(200 * 3 / 9) and "words 66.67" in str(scores)
    )
    assert scores.uas == pytest.approx(200 * 2 / 9) and scores.counts == [(5, 2, 2)]


def test_another_text_is_refused():
    with pytest.raises(ArcvaeError, match="'chien', but the gold data has 'chat'"):
        arcvae.evaluate(trees(FRENCH), trees([FRENCH[0].replace("chat", "chien"), *FRENCH[1:]]))
    with pytest.raises(ArcvaeError, match="no counterpart"):
        arcvae.evaluate(trees(FRENCH), trees(FRENCH[:-1]))
