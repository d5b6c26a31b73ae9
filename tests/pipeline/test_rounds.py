"""The annotation loop: train, pick, correct, and train again from the first model."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from corpus import FRENCH, trees

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.data.conllu import format_conllu
from arcvae.data.overlap import Seen
from arcvae.data.splits import fingerprint
from arcvae.data.surface import text_of
from arcvae.pipeline.suggest import Request, suggest
from arcvae.training.plan import Data

pytestmark = [pytest.mark.filterwarnings("ignore:the best epoch came before", "ignore:the tags of")]
ONE_STEP = {"epochs": 1, "epoch_steps": 1}
ANIMALS = ["chat", "chien", "loup", "lapin", "renard", "hibou", "cheval", "merle", "canard", "mouton"]
# A hundred sentences that share few words.
LINE = "Ce {0}{1} {1}e{0} {0}ille{1} {1}a{0} {0}u{1} du=de+le {1}o{0}|."
LINES = [LINE.format(first, second) for first in ANIMALS for second in ANIMALS]


def scored_on(parser, candidates):
    """The candidates that are its development data. Their hash shows that it had no others."""
    found = [tree for tree in candidates if parser.seen.was_held_out(tree) and not parser.seen.was_trained_on(tree)]
    assert fingerprint(found) == parser.record["data"]["dev"]["hash"]
    return found


def test_no_round_is_scored_on_a_tree_that_any_round_trained_on(train, tmp_path):
    pool = trees(LINES)
    # New trees go in at the front and in the middle, and for one round the first trees are left out.
    files = [pool[:30], [*pool[30:33], *pool[:15], *pool[33:55], *pool[15:30]], pool[40:80], pool[::-1]]
    trained, init = [], None
    for number, file in enumerate(files):
        parser = train(file, dev=None, init=init, out=tmp_path / str(number), settings=ONE_STEP)
        dev = scored_on(parser, file)
        trained += [tree for tree in file if tree not in dev]
        assert len(dev) >= len(file) // 10 and not any(tree in trained for tree in dev)
        init = tmp_path / str(number)


def test_a_tree_is_known_again_after_a_correction_to_its_words(train):
    first = train(trees(LINES[:30]), settings=ONE_STEP)
    retyped = [LINES[3].replace("ille", "ile"), LINES[4].replace("du=de+le", "du"), LINES[5].replace("Ce ", "Un ")]
    assert all(map(first.seen.was_trained_on, trees(retyped)))
    assert not any(map(first.seen.was_trained_on, trees(LINES[30:])))


@pytest.mark.parametrize("retyped", ["Le chat dort bien|.", "Le chats dort bien", "Le chat dort très bien"])
def test_a_short_tree_is_known_again_too(retyped):
    seen = Seen().after_round(trained=trees(["Le chat dort bien"]), held_out=[])
    assert seen.was_trained_on(*trees([retyped])) and not seen.was_trained_on(*trees(["Le chien dort mal|."]))


@pytest.mark.parametrize("trusted", [False, True])
def test_drafts_that_nobody_corrected_are_never_scored_and_are_learnt_only_on_request(train, file, trusted):
    first = train(trees(LINES[:20]), dev=None, settings=ONE_STEP)
    picks = first.parse([tree.words for tree in trees(LINES[20:])])
    given = arcvae.read(file("".join(format_conllu([*trees(LINES[:20]), *picks]))))
    with nullcontext() if trusted else pytest.warns(ArcvaeWarning, match="80 trees, from here on"):
        second = train(given, dev=None, init=first, settings=ONE_STEP | {"trust_drafts": trusted})
    assert second.record["data"]["labelled"]["sentences"] == (98 if trusted else 18)
    assert scored_on(second, given) == scored_on(first, given)


def test_given_development_trees_are_kept_out_of_all_training(train):
    pool = trees(LINES)
    raw = [text_of(tree).upper() for tree in pool[25:60]]
    first = train(pool[:30], raw, dev=pool[27:40], settings=ONE_STEP)
    sizes = {name: first.record["data"][name]["sentences"] for name in ("labelled", "unlabelled", "dev")}
    assert sizes == {"labelled": 27, "unlabelled": 22, "dev": 13}

    second = train(pool[60:], dev=pool[20:40], init=first, settings=ONE_STEP)
    assert scored_on(second, pool) == pool[27:40]
    with pytest.warns(ArcvaeWarning, match="all the development trees"):
        assert len(scored_on(train(pool[:30], dev=pool[:30], settings=ONE_STEP), pool)) == 3


def test_a_held_out_tree_is_not_trained_on_through_its_minimal_pair(train):
    given = trees([*LINES[:10], LINES[9].replace("Ce ", "Un "), *LINES[10:20]])
    parser = train(given, dev=None, settings=ONE_STEP)
    assert scored_on(parser, given) == [given[9], given[10], given[20]]


def test_with_nothing_new_to_hold_out_there_is_no_score(train):
    first = train(trees(LINES[:20]), dev=[], settings=ONE_STEP)
    assert "dev" not in train(trees(LINES[:20]), dev=None, init=first, settings=ONE_STEP).record


@pytest.mark.parametrize("method", ["supervised", "teacher-vae"])
def test_a_new_tag_is_added_under_the_default_preset_and_the_old_ones_keep_their_scores(bank, train, method):
    small = {"lstm_size": 8, "arc_size": 8, "epochs": 1, "epoch_steps": 30, "text_vectors": 8, "warmup_epochs": 0}
    options = {"unlabelled": bank.test, "method": method, "preset": None}
    first = train(settings=small, **options)
    added = Sentence(["Oh", "see"], ["INTJ", "VERB"], [2, 0], ["discourse", "root"])
    second = train([added, *bank.train[:60]], init=first, settings=ONE_STEP | {"learning_rate": 1e-9}, **options)
    assert first.settings.affix_tagger and second.vocabulary.tags == [*first.vocabulary.tags, "INTJ"]
    before, after = (parser.parse([bank.dev[0].words])[0].encoding.tag_scores for parser in (first, second))
    assert after[:, :-1] == pytest.approx(before, abs=0.05)


def test_the_kind_of_tree_is_chosen_again_from_the_data(train):
    first = train(settings=ONE_STEP)
    crossing = Sentence(list("abcde"), heads=[0, 1, 1, 2, 1])
    assert (first.settings.tree, train([crossing] * 5, init=first, settings=ONE_STEP).settings.tree) == (
        "eisner",
        "mst",
    )


@pytest.mark.parametrize("stop", [True, False])
def test_a_correction_makes_it_another_run_and_an_edited_comment_does_not(train, file, tmp_path, stop):
    def run(content, **options):
        raw = arcvae.stream(file(" ".join(map(text_of, trees(LINES[:9] + FRENCH))), "raw.txt"), "prose")
        return train(arcvae.read(file(content)), raw, dev=None, out=tmp_path / "model", resume=True, **options)

    def interrupt(point, parser):
        if stop and point["epoch"] == 2:
            raise KeyboardInterrupt

    content = "".join(format_conllu(trees(FRENCH * 2 + LINES[20:30])))
    with pytest.raises(KeyboardInterrupt) if stop else nullcontext():
        run(content, callback=interrupt)
    for wrong, right in (("\tvache\t", "\tveau\t"), ("Number=Plur", "Number=Sing")):
        with pytest.raises(ArcvaeError, match="annotation data differs"):
            run(content.replace(wrong, right))
    commented = content.replace("# sent_id", "# newpar\n# checked\n# sent_id").replace("# text = ", "# text =  ")
    assert len(run(commented).record["curve"]) == 2


def test_picks_skip_the_sentences_that_have_trees_in_any_round(train, tmp_path):
    pool = trees(LINES)
    first = train(pool[:40], dev=None, settings=ONE_STEP)
    train(pool[40:90], dev=None, init=first, settings=ONE_STEP, out=tmp_path)
    parser = arcvae.load(tmp_path)
    assert sorted(map(text_of, parser.least_confident(list(map(text_of, pool)), 50))) == sorted(map(text_of, pool[90:]))
    partial = replace(pool[0], heads=[None, *pool[0].heads[1:]])
    assert len(parser.least_confident([partial, pool[1]], 5, keep_heads=True)) == 1


def test_a_few_trees_make_the_english_model_no_worse(shared):
    dev = arcvae.read(shared / "treebanks/UD_English-EWT/en_ewt-ud-dev.conllu")
    parsers = arcvae.load("english"), arcvae.train(dev[::40], init="english", progress=False)
    before, after = (arcvae.evaluate(dev[1::2], p.parse([t.words for t in dev[1::2]]), full=True) for p in parsers)
    assert after.las > before.las - 0.5 and all(after.f1[name] > before.f1[name] - 0.3 for name in before.f1)


def test_only_a_few_trees_of_a_language_that_the_model_knows_are_learnt_gently(bank, parser):
    def plan(given):
        return suggest(Request(None, "tiny", {}, parser), Data(given)).settings

    usual, backwards = plan(bank.train[:400]), [replace(tree, words=tree.words[::-1]) for tree in bank.train[:20]]
    renamed = [
        replace(tree, labels=[label.replace("det", "article") for label in tree.labels]) for tree in bank.train[:20]
    ]
    assert plan(backwards) == usual and usual.learning_rate == parser.settings.learning_rate
    assert plan(bank.train[:20]).learning_rate == plan(renamed).learning_rate < usual.learning_rate / 2
    assert plan(bank.train[:20]).epoch_steps < plan(renamed).epoch_steps < usual.epoch_steps
