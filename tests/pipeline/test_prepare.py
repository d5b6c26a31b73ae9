from dataclasses import replace

import pytest

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.pipeline.on_treebank import train_and_test
from arcvae.pipeline.prepare import Given, prepare
from arcvae.training.advice import leaks
from arcvae.training.presets import preset_settings

ONE_STEP = {"epochs": 1, "epoch_steps": 1}


def test_scored_sentences_in_the_input_are_counted(bank):
    shouted = [Sentence([word.upper() for word in s.words]) for s in bank.dev[:2]]
    long_enough = [s for s in bank.dev[:9] if len(s) > 3]
    assert list(leaks("development", bank.dev[:9], bank.train[:9], bank.test[:9])) == []
    trees, text = leaks("development", bank.dev[:9], long_enough[:3], shouted)
    assert trees.startswith("3 of the 9 development sentences also occur in the training trees")
    assert text.startswith("2 of the 9") and "unlabelled text" in text


def test_a_leak_is_found_under_another_tokenisation(file):
    rows = "".join(f"{i}\t{word}" + "\t_" * 8 + "\n" for i, word in enumerate(["Il", "parle", "de", "le", "nez"], 1))
    dev, raw = arcvae.read(file(f"# text = Il parle du nez\n{rows}")), arcvae.read(file("Il parle du nez", "raw.txt"))
    assert len(list(leaks("development", dev, [], raw))) == 1


@pytest.mark.parametrize("clean_dev", [True, False])
def test_held_out_trees_always_leave_the_raw_text(bank, clean_dev):
    given = Given(bank.train, [tree.unlabelled() for tree in bank.train])
    data, _ = prepare(given, preset_settings("fast", {"clean_dev": clean_dev}), None, None)
    assert data.dev and data.raw and not any(raw.words == tree.words for raw in data.raw for tree in data.dev)


def test_training_warns_of_leaks(bank, train):
    with pytest.warns(ArcvaeWarning, match="development sentences also occur in the training trees"):
        train(dev=bank.train[:20], settings=ONE_STEP | {"clean_dev": False})
    with pytest.warns(ArcvaeWarning, match="test sentences also occur in the unlabelled text"):
        options = {"method": "supervised", "preset": "tiny", "settings": ONE_STEP, "progress": False}
        train_and_test(replace(bank, test=bank.train[1:9]), 0.1, "gold", seed=1, **options)


@pytest.mark.parametrize(
    ("retag", "message"),
    [
        (lambda tag: None if tag == "NOUN" else tag, "of the unlabelled text are missing; a tagger"),
        (lambda tag: "NN" if tag == "NOUN" else tag, "tags that no tree has, such as 'NN'"),
        (lambda tag: "VERB", "have the one tag 'VERB'; they count as missing"),
        (lambda tag: "ADP" if tag == "NOUN" else "VERB", "frequencies overlap by only"),
    ],
)
def test_training_warns_of_missing_or_foreign_tags(bank, train, retag, message):
    raw = [Sentence(s.words, list(map(retag, s.tags))) for s in bank.test]
    with pytest.warns(ArcvaeWarning) as caught:
        train(unlabelled=raw, settings=ONE_STEP)
    assert any(message in str(warning.message) for warning in caught)


@pytest.mark.filterwarnings("error:the tags of")
def test_tags_like_those_of_the_trees_get_no_warning(bank, train):
    assert train(unlabelled=bank.test, settings=ONE_STEP).settings.tags
    assert train(unlabelled=[sentence.words for sentence in bank.test], settings=ONE_STEP).settings.tagger


def test_broken_trees_are_refused_or_counted(bank, train):
    trees = [*bank.train[:20], Sentence(["a", "b"], heads=[0, 0])]
    with pytest.raises(ArcvaeError, match="two roots"):
        train(trees)
    with pytest.warns(ArcvaeWarning, match="skipped 1 bad sentence"):
        assert train(trees, settings=ONE_STEP, skip_bad=True).record["data"]["labelled"]["sentences"] == 20


def test_raw_text_may_be_a_stream(bank, train, tmp_path):
    arcvae.write(bank.test, tmp_path / "raw.conllu")
    lazy, eager = (train(unlabelled=read(tmp_path / "raw.conllu")) for read in (arcvae.stream, arcvae.read))
    assert lazy.record["data"] == eager.record["data"] and lazy.parse(bank.dev) == eager.parse(bank.dev)
