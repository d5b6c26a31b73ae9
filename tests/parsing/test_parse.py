"""Pins, k best trees and samples, through the public interface."""

import copy
import pickle

import numpy as np
import pytest
import torch
from enumeration import all_trees, is_tree, tree_scores

import arcvae
from arcvae import ArcvaeError, Sentence, views
from arcvae.course import arc_evidence, arc_scores
from arcvae.parsing import storage
from arcvae.parsing.generative import word_latents

WORDS = ["The", "cook", "sees", "a", "box"]


@pytest.fixture(scope="module", params=["eisner", "mst"])
def parse(request, train, bank):
    """Barely trained, so that many trees are likely."""
    return train(unlabelled=bank.dev, settings={"tree": request.param}).parse([WORDS])[0]


def enumerated(parse, allowed=lambda tree: True, projective=None, scores=None):
    projective = parse.encoding.decoding.projective if projective is None else projective
    trees = torch.tensor([tree for tree in all_trees(5, projective, True).tolist() if allowed(tree)])
    scores = parse.encoding.decoding.calibrated(arc_scores(parse).double(), "predicted") if scores is None else scores
    chances = tree_scores(scores.double(), trees).softmax(0)
    return trees, chances, torch.einsum("t,tmh->mh", chances, torch.eye(6).double()[trees]).numpy()


def test_k_best_and_probability(parse):
    trees, chances, _ = enumerated(parse)
    best, order = parse.k_best(8), chances.argsort(descending=True)[:8]
    assert [tree.heads for tree in best] == trees[order].tolist() and best[0] == parse
    assert [tree.probability for tree in best] == pytest.approx(chances[order].tolist())
    assert all(
        (label == "root") == (head == 0) for tree in best for head, label in zip(tree.heads, tree.labels, strict=True)
    )


def test_a_pin_conditions_the_tree_its_marginals_and_its_alternatives(parse):
    pinned = parse.pin({5: 2}).pin(forbid=[(3, 0)])
    trees, chances, marginals = enumerated(parse, lambda tree: tree[4] == 2 and tree[2] != 0)
    assert pinned.heads == trees[chances.argmax()].tolist() and pinned.probability == pytest.approx(
        chances.max().item()
    )
    assert pinned.marginals == pytest.approx(marginals, abs=1e-6)
    assert sorted(tree.heads for tree in pinned.k_best(999)) == trees.tolist()
    assert all(tree.heads in trees.tolist() for tree in pinned.sample(30))
    assert not parse.pinned and parse.marginals == pytest.approx(enumerated(parse)[2], abs=1e-6)


def test_crossing_pins_are_obeyed_even_by_a_projective_parser(parse):
    pinned = parse.pin({1: 3, 2: 4})
    trees, chances, marginals = enumerated(parse, lambda tree: tree[:2] == [3, 4], projective=False)
    assert pinned.heads == trees[chances.argmax()].tolist() and pinned.marginals == pytest.approx(marginals, abs=1e-6)


def test_samples_repeat_with_a_seed_and_follow_the_marginals(parse):
    drawn = parse.sample(2000, seed=1)
    assert drawn == parse.sample(2000, seed=1) != parse.sample(2000, seed=2)
    assert np.eye(6)[[tree.heads for tree in drawn]].mean(0) == pytest.approx(parse.marginals, abs=0.04)
    assert parse.sample(0) == parse.k_best(0) == []


def test_lessons_and_widgets_show_the_q_of_training_not_calibrated_scores():
    model = arcvae.load("english")
    [parse] = model.parse([WORDS])
    s = model.method.network(parse.encoding.batch)[1][0].detach()
    assert model.tail and arc_scores(parse) == pytest.approx(s, abs=0.02, rel=0.01)  # a parse may be in bfloat16
    widget, s = views.arc_posterior(model, [WORDS]), arc_scores(parse)
    widget.set(posterior="encoder")
    assert widget._distribution()[0] == pytest.approx(s[1:].softmax(-1).numpy(), abs=1e-6)
    widget.set(posterior="evidence")
    assert widget._distribution()[0] == pytest.approx(enumerated(parse, scores=s + arc_evidence(parse))[2], abs=1e-5)
    soft = views.perturb_and_parse(model, [WORDS])
    soft.set(noise=0)
    assert soft.soft_tree == pytest.approx(arcvae.trees.soft_tree(s[None], torch.tensor([5]))[0, 1:], abs=1e-6)


def every_answer(parse):
    others = [*parse.k_best(3), *parse.sample(3, seed=1), parse.pin({1: 3})]
    return parse.confidence, parse.probability, parse.z.tolist(), parse.to_svg(), others


def test_every_question_is_answered_from_one_encoding(parser, bank):
    calls = []
    with parser.method.network.encoder.register_forward_hook(lambda *_: calls.append(1)):
        parser.parse(bank.test)
        plain = len(calls)
        parses = parser.parse(bank.test, keep_heads=True)
        every_answer(parser.parse([WORDS])[0])
        parser.with_confidence(parses)
    assert 0 < plain < 20 and len(calls) == 2 * plain + 1


def test_a_large_input_keeps_no_states_and_answers_the_same(parser, monkeypatch):
    [kept] = parser.parse([WORDS])
    monkeypatch.setattr("arcvae.parsing.parser.MAX_KEPT_WORDS", 4)
    [light] = parser.parse([WORDS])
    assert light.encoding.kept_states is None and light.z == pytest.approx(kept.z, abs=0.05)
    assert light.k_best(2) == kept.k_best(2)


def test_a_pickled_parse_answers_as_before_without_its_model():
    [parse] = arcvae.load("english").parse([WORDS])
    answers, stored = every_answer(parse), pickle.dumps(parse)
    assert len(stored) < 20_000 and every_answer(pickle.loads(stored)) == answers
    assert copy.deepcopy(parse).encoding is parse.encoding


def test_the_relations_of_all_arcs_are_the_label_scorers(parse):
    encoding = parse.encoding
    scorer = encoding.method.network.labels
    for head in range(6):
        scores = scorer(encoding.states, torch.full((1, 6), head))[0].detach()
        expected = scores.masked_fill(~scorer.allowed[min(head, 1)], -torch.inf).log_softmax(-1)
        for word in range(1, 6):
            assert encoding.label_scores(word)[head] == pytest.approx(expected[word].numpy(), abs=0.01)


@pytest.mark.parametrize(
    ("heads", "forbid", "message"),
    [
        ({1: 2, 2: 1}, [], "no tree obeys"),
        ({1: 0, 2: 0}, [], "no tree obeys"),
        ({1: 2}, [(1, 2)], "no tree obeys"),
        ({0: 1}, [], "from 1 to 5"),
        ({2: 2}, [], "no arc"),
        ({2: 6}, [], "no arc"),
        ({"cook": 3}, [], "no arc"),
        ({}, (1, 2), "no arc"),
    ],
)
def test_impossible_pins_are_refused(parse, heads, forbid, message):
    with pytest.raises(ArcvaeError, match=message):
        parse.pin(heads, forbid=forbid)


def test_given_heads_are_kept_only_when_asked(parser):
    given = Sentence(WORDS, heads=[5, None, None, None, None], labels=["odd", None, None, None, None])
    [free], [kept] = (parser.parse([given], keep_heads=keep) for keep in (False, True))
    assert free.heads[0] == 2 and (kept.heads[0], kept.labels[0]) == (5, "odd") and is_tree(kept.heads)


def test_batched_latents_equal_each_parses_own(parser, bank):
    parses = parser.parse(bank.test[:9])
    assert word_latents(parser.method, parses).vectors == pytest.approx(np.concatenate([p.z for p in parses]), abs=1e-4)


def test_the_english_model_is_small_and_reads_bare_text(cli):
    assert sum(file.stat().st_size for file in storage.BUNDLED["english"].iterdir()) <= 5_000_000
    [parse] = arcvae.load("english").parse("The baker sold a loaf.")
    assert parse.heads == [2, 3, 0, 5, 3, 3] and parse.tags[2] == "VERB" and parse.z.shape == (6, 32)
    assert "3\tsold\tsell\tVERB\tVBD\tMood=Ind" in cli("parse", "english", "-", stdin="The baker sold a loaf.").stdout


def test_the_english_model_scores_what_its_card_says(shared):
    parser, gold = arcvae.load("english"), arcvae.treebank(shared / "treebanks" / "UD_English-EWT").test
    uas, recorded = arcvae.evaluate(gold, parser.parse(gold, retag=True)).uas, parser.record["test"]["uas"]
    assert uas == pytest.approx(recorded, abs=0.15) and uas > 85  # bfloat16 may move a few heads
    assert f"{recorded:.2f}" in (storage.BUNDLED["english"] / "README.md").read_text(encoding="utf-8")
