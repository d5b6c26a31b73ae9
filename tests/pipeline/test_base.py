import lzma
from dataclasses import replace

import pytest
import torch

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.core.batch import Corpus
from arcvae.evaluation.branching import branching_trees
from arcvae.parsing.storage import BUNDLED
from arcvae.pipeline import base
from arcvae.pipeline.on_treebank import train_and_test
from arcvae.training import base_weights

pytestmark = pytest.mark.slow
ONE_STEP = {"epochs": 1, "epoch_steps": 1, "morphology": False, "tokeniser": False}
# Georgian capitals, which no treebank of the pool is written in.
NEW_SCRIPT = str.maketrans({chr(ord("a") + n): chr(0x1C90 + n) for n in range(26)})
TREE = Sentence(
    ["The", "old", "keeper", "lit", "her", "lamp", "."],
    ["DET", "ADJ", "NOUN", "VERB", "PRON", "NOUN", "PUNCT"],
    [3, 3, 4, 0, 6, 4, 4],
    ["det", "amod", "nsubj", "root", "nmod:poss", "obj", "punct"],
)


def train(trees, raw=None, settings=(), **options):
    return arcvae.train(trees, raw, settings=ONE_STEP | dict(settings), progress=False, **{"dev": []} | options)


def test_the_model_parses_tagged_words_of_any_script_with_relations():
    parser = arcvae.load("universal")
    for words in (TREE.words, [word.lower().translate(NEW_SCRIPT) for word in TREE.words]):
        [parse] = parser.parse([Sentence(words, TREE.tags)])
        assert parse.heads[:4] == TREE.heads[:4] and parse.labels[:4] == TREE.labels[:4]
    with pytest.warns(ArcvaeWarning, match="untagged"):
        parser.parse([TREE.words])


def test_the_model_is_small_and_credits_each_treebank():
    folder = BUNDLED["universal"]
    assert sum(file.stat().st_size for file in folder.iterdir()) < 5_000_000
    _, *credits = (folder / "treebanks.csv").read_text(encoding="utf-8").splitlines()
    assert len(credits) == base.base_model().record["languages"] and all("CC BY" in line for line in credits)


@pytest.mark.parametrize("script", [{}, NEW_SCRIPT])
def test_a_new_network_computes_what_the_base_does(monkeypatch, script):
    monkeypatch.setattr(base_weights, "NEW_INPUT_SCALE", 0)
    tree = replace(TREE, words=[word.translate(script) for word in TREE.words])
    settings = {"learning_rate": 1e-12, "affix_tagger": False, "plain_spellings": False, "precision": "float32"}
    outputs = []
    for parser in (train([tree] * 3, settings=settings), base.base_model()):
        network = parser.method.network
        batch = Corpus([tree], parser.indexer, with_trees=True).batch([0], torch.device("cpu"))
        states, arcs = network(batch)
        labels = network.labels(states, batch.heads.clamp(min=0))
        names = parser.vocabulary.labels
        own = names.index("nmod:poss" if "nmod:poss" in names else "nmod")
        outputs.append([arcs, network.tag_scores(batch), labels[..., [own, names.index("obj"), names.index("xcomp")]]])
    for ours, theirs in zip(*outputs, strict=True):
        assert torch.allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize(
    ("tree", "options"),
    [
        (replace(TREE, labels=["det", "mod", "subj", "root", "det", "comp:obj", "punct"]), {}),
        (replace(TREE, tags=["DT", "JJ", "NN", "VBD", "PRP$", "NN", "."]), {}),
        (replace(TREE, tags=[None] * len(TREE)), {}),
        (TREE, {"settings": {"lstm_size": 16}}),
        (TREE, {"settings": {"characters": False}}),
        (TREE, {"settings": {"prior": "rules"}}),
        (TREE, {"words_only": True}),
    ],
)
def test_other_schemes_and_sizes_train_just_as_without_the_base(tree, options):
    ours = train([tree] * 9, **options)
    without = train([tree] * 9, **options | {"settings": options.get("settings", {}) | {"base": False}})
    assert ours.settings == without.settings and ours.vocabulary == without.vocabulary


def test_asking_for_the_base_in_vain_is_answered():
    with pytest.warns(ArcvaeWarning, match="base=true"):
        train([TREE] * 3, settings={"base": "true", "lstm_size": 16})
    with pytest.raises(ArcvaeError, match="multilingual"):
        train([TREE] * 3, init="universal")


def test_without_trees_the_default_parses_with_relations_and_no_tree_reaches_it(bank):
    raw = bank.train[:40]
    settings = {"epochs": 2}
    parser = train([], raw, settings, dev=bank.dev[:20])
    assert parser.record["method"] == "teacher-vae" and parser.record["dev"]["las"] > 60
    assert not parser.seen.was_trained_on(raw[0]), "a draft is no tree, so its sentence can still be picked and scored"

    junk = [replace(tree, heads=[0] * len(tree), labels=["x"] * len(tree)) for tree in raw]
    blind = train([], junk, settings, dev=branching_trees(bank.dev[:20])["left-branching"])
    weights = blind.method.state_dict()
    assert all(torch.equal(weight, weights[name]) for name, weight in parser.method.state_dict().items())


def test_bare_words_without_trees_get_a_parser_and_a_warning(bank):
    with pytest.warns(ArcvaeWarning, match="neither trees nor tags"):
        parser = train([], [tree.words for tree in bank.train[:20]])
    assert all(parser.parse([TREE.words])[0].tags)


@pytest.mark.filterwarnings("ignore:the best epoch")
def test_the_first_trees_can_build_on_a_model_that_had_none(bank, tmp_path):
    train([], bank.train[:20], out=tmp_path)
    parser = train(bank.train[20:40], [tree.words for tree in bank.train[:20]], init=tmp_path, dev=None)
    assert parser.settings.tagger and parser.record["dev"]["las"] > 60
    assert parser.settings.learning_rate == base.SCHEDULES["few trees"]["learning_rate"], "later rounds keep it too"


def test_a_run_from_the_base_resumes(bank, tmp_path):
    def interrupt(point, parser):
        if point["epoch"] == 2:
            raise KeyboardInterrupt

    given = ([], bank.train[:20], {"epochs": 2})
    with pytest.raises(KeyboardInterrupt):
        train(*given, out=tmp_path, callback=interrupt)
    weights = train(*given, out=tmp_path, resume=True).method.state_dict()
    assert all(torch.equal(weight, weights[name]) for name, weight in train(*given).method.state_dict().items())


def test_a_treebank_that_the_base_has_learnt_does_not_start_from_it(shared, bank, tmp_path):
    file = tmp_path / "welsh.conllu"
    file.write_bytes(lzma.decompress((shared / "pool" / "Welsh-CCG.conllu.xz").read_bytes()))
    known = arcvae.read(file)[:10]
    assert not train(known).settings.base and not train([TREE] * 3, dev=known).settings.base
    options = {"seed": 1, "settings": ONE_STEP, "progress": False}
    for test, is_used in ((known, False), (bank.test[:10], True)):
        small = replace(bank, train=bank.train[:20], dev=bank.dev[:5], test=test)
        assert train_and_test(small, 1, "gold", **options)[0].settings.base == is_used
