import random
from dataclasses import replace

import pytest
from samples import PLAIN, official_scores

import arcvae


def test_scores_match_a_count(file):
    wrong = PLAIN.replace("2\tpunct", "3\tpunct").replace("2\tobj", "2\tiobj").replace("obl:tmod", "obl")
    gold, predicted = arcvae.read(file(PLAIN)), arcvae.read(file(wrong))
    scores = arcvae.evaluate(gold, predicted)
    assert (scores.uas, scores.las, scores.counts) == (600 / 7, 500 / 7, [(4, 3, 2), (3, 3, 3)])
    scores = arcvae.evaluate(gold, predicted, punctuation=False)
    assert (scores.uas, scores.las, scores.words) == (100, 500 / 6, 6)


@pytest.mark.parametrize(
    ("tags", "scored"),
    [
        ("NN PU VV NN PU NN PU", "Owls eat % mice"),
        ("NN $( VVFIN NN $( NN $.", "Owls eat % mice"),
        ("NOUN PU VERB SYM PU NOUN PU", "Owls eat % mice"),
        ("NOUN PUNCT VERB SYM PUNCT NOUN PUNCT", "Owls eat % mice"),
        ("NNS -LRB- VBP NN -RRB- NN .", "Owls ( eat % ) mice"),
        ("X X X X X X X", "Owls eat mice"),
        ("", "Owls eat mice"),
    ],
)
def test_punctuation_is_left_out_in_any_tag_set(tags, scored):
    words = ["Owls", "(", "eat", "%", ")", "mice", "."]
    gold = arcvae.Sentence(words, tags.split(), [3, 3, 0, 3, 3, 3, 3], ["dep"] * 7)
    heads = [head if word in scored.split() else 1 for word, head in zip(words, gold.heads, strict=True)]
    scores = arcvae.evaluate([gold], [replace(gold, heads=heads)], punctuation=False)
    assert (scores.uas, scores.words) == (100, len(scored.split()))


def test_scores_match_the_official_scorer(bank, parser, tmp_path):
    rng = random.Random(0)
    parses = [
        replace(parse, labels=[rng.choice([label, f"{label}:sub", "dep"]) for label in parse.labels])
        for parse in parser.parse(bank.test)
    ]
    arcvae.write(bank.test, tmp_path / "gold")
    arcvae.write(parses, tmp_path / "parsed")
    scores = arcvae.evaluate(bank.test, parses)
    assert scores.las < scores.uas < 100
    assert (scores.uas, scores.las) == pytest.approx(official_scores(tmp_path / "gold", tmp_path / "parsed"))


def test_a_score_says_which_tags_were_read(bank, parser, train):
    gold = bank.test[:20]
    assert arcvae.evaluate(gold, parser.parse(gold)).tags == "gold"
    assert arcvae.evaluate(gold, parser.parse(gold, retag=True)).tags == "predicted"
    assert arcvae.evaluate(gold, parser.parse([sentence.words for sentence in gold])).tags == "predicted"
    assert "tags unused" in str(arcvae.evaluate(gold, train(settings={"tags": False}).parse(gold)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("\tleft", "\twent"), "line 11: the words differ at sentence 2, word 2: 'went'"),
        (PLAIN.split("\n\n")[0], "has 2 sentences, but the prediction has 1"),
        (PLAIN.replace("2\tobj", "_\tobj"), "line 5: this word has no predicted HEAD"),
    ],
)
def test_a_prediction_that_does_not_fit_is_refused(file, text, message):
    with pytest.raises(arcvae.ArcvaeError, match=message):
        arcvae.evaluate(arcvae.read(file(PLAIN)), arcvae.read(file(text, "predicted.conllu")))


@pytest.mark.parametrize(
    ("subject", "truth", "guess", "right"),
    [
        ("subj", "comp:obj", "comp:obl", 2),
        ("subj", "conj:coord", "conj:appos", 2),
        ("nsubj", "obl:arg", "obl", 3),
        ("nsubjpass", "nmod:agent", "nmod", 3),
    ],
)
def test_subtypes_are_left_out_only_in_universal_dependencies(subject, truth, guess, right):
    gold = [arcvae.Sentence(["Bo", "saw", "Al"], heads=[2, 0, 2], labels=[subject, "root", truth])]
    parses = [replace(gold[0], labels=[subject, "root", guess])]
    assert arcvae.evaluate(gold, parses).counts == [(3, 3, right)]
    assert arcvae.error_analysis(gold, gold, parses)["LAS after"].sum() == 100 * right
