import pytest
import torch
from enumeration import all_trees, tree_scores
from small_models import small_method

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.core.batch import Corpus, Indexer, build_vocabulary
from arcvae.experiments import run_grid
from arcvae.methods import VAE
from arcvae.parts.rules import ORDER_WEIGHT, SHARPNESS, TAGS, UNSEEN_ARCS, Rules
from arcvae.trees.distribution import TreeDistribution

HEAD_FIRST = ("sleeps in the barn .", "VERB ADP DET NOUN PUNCT", [0, 4, 4, 1, 1])
HEAD_LAST = ("the barn in sleeps .", "DET NOUN ADP VERB PUNCT", [2, 4, 2, 0, 4])
BRIEF = {"preset": "tiny", "device": "cpu", "progress": False}


def sentence(words, tags, heads):
    return Sentence(words.split(), tags.split(), heads, ["dep" if head else "root" for head in heads])


def read(*sentences):
    vocabulary = build_vocabulary(sentences, [], VAE.Settings())
    corpus, rules = Corpus(sentences, Indexer(vocabulary)), Rules(vocabulary)
    [batch] = batches = [corpus.batch(indices, torch.device("cpu")) for indices in corpus.group(1000)]
    rules.read(batches)
    return rules, batch


@pytest.mark.parametrize("example", [HEAD_FIRST, HEAD_LAST])
def test_the_text_settles_on_which_side_adpositions_stand(example):
    follows = example is HEAD_LAST
    edge = (
        sentence("barn in .", "NOUN ADP PUNCT", [0, 1, 1])
        if follows
        else sentence("in barn .", "ADP NOUN PUNCT", [2, 0, 2])
    )
    rules, batch = read(edge, sentence(*example))
    before, after = rules.table[TAGS["ADP"], TAGS["NOUN"]]
    assert (after > before) == follows
    assert TreeDistribution(rules(batch, False), batch.lengths, True).best[1, 1:].tolist() == example[2]


def test_a_round_of_learning_the_order_matches_enumeration(monkeypatch):
    monkeypatch.setattr("arcvae.parts.rules.ROUNDS", 1)
    rules, batch = read(given := sentence(*HEAD_FIRST))
    trees, tags = all_trees(5, True, True), [TAGS[tag] for tag in ["root", *given.tags]]
    chances = (SHARPNESS * tree_scores(rules(batch, False)[0], trees)).softmax(0)
    arcs = torch.full_like(rules.order, UNSEEN_ARCS)
    for heads, chance in zip(trees.tolist(), chances, strict=True):
        for word, head in enumerate(heads, 1):
            arcs[tags[word], tags[head], int(word > head)] += chance
    expected = arcs.square() / arcs.sum(0, keepdim=True) / arcs.sum(2, keepdim=True)
    torch.testing.assert_close(rules.order, ORDER_WEIGHT * expected.log())


def test_the_posterior_starts_as_the_prior_and_the_prior_is_not_uniform():
    vae, batch_of = small_method(VAE, [sentence(*HEAD_FIRST)], prior="rules")
    vae.network.rules.read([batch := batch_of(0)])
    assert vae.terms(batch, *vae.network(batch)).kl_y.sum() > 0.01
    for weight in vae.network.arcs.bilinear.parameters():  # as they are before training
        torch.nn.init.zeros_(weight)
    assert vae.terms(batch, *vae.network(batch)).kl_y.sum().item() == pytest.approx(0, abs=1e-9)
    assert vae.log_head_prior(batch, None)[0, 3].argmax() == 4


@pytest.mark.slow
@pytest.mark.filterwarnings("error:there are no trees")
def test_tagged_text_alone_gives_a_parser_that_no_tree_has_reached(bank, tmp_path):
    options = BRIEF | {"settings": {"prior": "rules", "epoch_steps": 3}}
    arcvae.train([], bank.train[:80], dev=bank.dev[:20], out=tmp_path, **options)
    blind = arcvae.train([], [Sentence(s.words, s.tags) for s in bank.train[:80]], dev=bank.dev[:20], **options)
    parses = arcvae.load(tmp_path, "cpu").parse(bank.test)
    assert [p.heads for p in parses] == [p.heads for p in blind.parse(bank.test)]
    assert arcvae.evaluate(bank.test, parses).uas > 70 and blind.settings.beta_y == blind.settings.beta_z == 1


@pytest.mark.parametrize("tag", [None, "NN"])
def test_the_rules_refuse_text_without_universal_tags(bank, tag):
    text = [Sentence(s.words, [tag] * len(s)) for s in bank.train[:20]]
    with pytest.raises(ArcvaeError, match="prior=rules reads universal tags"):
        arcvae.train([], text, settings={"prior": "rules"}, **BRIEF)


@pytest.mark.parametrize("method", ["supervised", "vae", "teacher-vae"])
def test_beside_trees_the_rules_read_predicted_tags(bank, train, method):
    settings = {"prior": "rules", "valid_trees": False}  # mending a tree may change a predicted tag, but no given one
    parser = train(unlabelled=[s.words for s in bank.dev], method=method, settings=settings)
    tagged = [Sentence(p.words, p.tags) for p in parser.parse([s.words for s in bank.test[:20]])]
    assert [p.heads for p in parser.parse(tagged)] == [p.heads for p in parser.parse([s.words for s in tagged])]
    assert parser.method.network.rules.order.any()


@pytest.mark.slow
def test_a_grid_puts_the_rules_beside_a_run_without_trees(tmp_path):
    options = {"methods": "vae prior=rules", "settings": {"epoch_steps": 2}, "seeds": 1, "runs_dir": tmp_path}
    results = run_grid("smoke", labelled=0, **options).with_rules()
    scores = results.summary().set_index("ours")["synthetic"]
    assert list(scores.index) == ["vae prior=rules", "rules alone", "rules and word order"] and (scores > 60).all()
    [row] = results.claim("vae prior=rules", "rules alone", one_seed=True).itertuples()
    assert row.ours == pytest.approx(scores.iloc[0] - scores.iloc[1]) and row.low < row.high
