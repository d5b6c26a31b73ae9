"""Parses obey the rules of Universal Dependencies where the trees do, and keep what the user gave."""

import pickle
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from enumeration import is_tree

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.data.checks import is_uncorrected
from arcvae.data.conllu import format_conllu
from arcvae.pipeline.validity.rules import RULES, Tree, fitting_features, rules_followed

AWKWARD = """\
My aunt the vet the farmers call breeds ducks.
The hen the fox the hounds smelt stole squawked.
Rating: 3 / 10 * poor fit ++ will not order again
He lent the boy the ladder the roofer left him.
The trouble is they sing and we listen.
The parcel (the one she (or they) posted) got lost.
Rice 100 g beans 50 g salt 5 g stir well
Of course any one can come, as well as their dogs, with out asking.
Milk or cream or, should you wish, both.
"""


@pytest.fixture(scope="module")
def english():
    return arcvae.load("english", "cpu")


def written(sentences):
    return "".join(format_conllu(sentences))


@pytest.fixture
def errors(file):
    """Those that the official validator finds, up to level 3."""

    def validate(sentences):
        path = file(written(sentences), "validated.conllu")
        program = "import sys; from udtools.cli import main; sys.exit(main())"
        command = [sys.executable, "-X", "utf8", "-c", program, "--lang", "ud", "--level", "3", "--max-err", "0", path]
        report = subprocess.run(command, capture_output=True, encoding="utf-8").stderr
        assert "PASSED" in report or "FAILED" in report
        return [found for found in re.findall(r"\[L\d [^]]*\]", report) if "WARNING" not in found]

    return validate


def tree(text):
    """From words such as `the/DET/2/det`."""
    words, tags, heads, labels = zip(*(word.split("/") for word in text.split()), strict=True)
    return Sentence(list(words), list(tags), [None if head == "_" else int(head) for head in heads], list(labels))


def broken(sentence):
    return [fault.rule for fault in Tree(sentence, RULES).faults()]


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("a/NOUN/3/nsubj b/VERB/3/csubj c/VERB/0/root", ["nsubj once"]),
        ("a/NOUN/3/nsubj:outer b/NOUN/3/nsubj c/VERB/0/root", []),
        ("a/VERB/0/root b/NOUN/1/obj c/NOUN/1/obj", ["obj once"]),
        ("a/NOUN/2/det b/NOUN/0/root", ["det tag"]),
        ("a/PUNCT/2/dep b/NOUN/0/root", ["punct tag"]),
        ("a/ADP/3/advmod b/NOUN/1/fixed c/VERB/0/root", []),
        ("a/PROPN/0/root b/NOUN/1/fixed", ["fixed head"]),
        ("a/NOUN/2/nsubj b/AUX/3/aux c/VERB/0/root", ["aux dependents"]),
        ("a/NOUN/2/conj b/NOUN/0/root", ["conj direction"]),
        ("a/VERB/0/root b/NOUN/1/obj c/NOUN/2/obl", ["obl head"]),
        ("a/VERB/0/root b/NOUN/1/obj c/X/1/goeswith", ["goeswith parts"]),
        ("a/NOUN/2/nsubj b/VERB/0/root ,/PUNCT/1/punct", ["punct crossing"]),
        ("a/VERB/0/root b/NOUN/1/obj ,/PUNCT/1/punct c/VERB/2/acl", ["punct crossing"]),
        ("a/NOUN/2/nsubj b/VERB/0/root c/NOUN/1/nmod ./PUNCT/2/punct", []),
        ("a/NOUN/2/root b/VERB/0/root", ["root head"]),
    ],
)
def test_each_kind_of_fault_is_found(text, rules):
    assert broken(tree(text)) == rules


def test_features_suit_split_words_and_fixed_expressions():
    sentence = tree("of/ADP/3/advmod course/NOUN/1/fixed with/VERB/0/root draw/X/3/goeswith it/PRON/3/expl")
    features = fitting_features(sentence, ["_", "Number=Sing", "VerbForm=Inf", "VerbForm=Inf", "ExtPos=NOUN"])
    assert features == ["ExtPos=ADV", "Number=Sing", "Typo=Yes|VerbForm=Inf", "_", "_"]


def test_slips_leave_the_rules_on_and_habits_turn_them_off():
    good = [tree("owls/NOUN/2/nsubj eat/VERB/0/root mice/NOUN/2/obj voles/NOUN/3/conj")] * 30
    slips = [tree("owls/NOUN/2/nsubj eat/VERB/0/root mice/NOUN/2/nsubj too/ADV/2/advmdo")] * 3
    partial = [tree("owls/NOUN/_/nsubj eat/VERB/_/root mice/NOUN/2/obj")] * 30
    assert rules_followed(good + slips + partial) == RULES
    head_last = [tree("owls/NOUN/2/conj bats/NOUN/3/nsubj fly/VERB/0/root")] * 30
    assert set(RULES) - set(rules_followed(head_last)) == {"conj direction"}


@pytest.mark.parametrize("labels", ["subj root comp:obj", "SBJ ROOT OBJ", "nsubj root dobj"])
def test_other_schemes_follow_no_rules(labels):
    assert rules_followed([Sentence(["owls", "eat", "mice"], [], [2, 0, 2], labels.split())] * 10) == []


def test_the_english_model_gives_valid_trees_and_every_view_agrees(english, errors):
    parses = english.parse(AWKWARD, format="text")
    assert errors(parses) == [] and any(parse.labels != parse.encoding.sentence.labels for parse in parses)
    for parse in parses:
        assert written([parse.pin()]) == written([pickle.loads(pickle.dumps(parse)).pin()]) == written([parse])
        for shown in (parse, parse.pin({1: 3})):
            relations = shown.encoding.likely_relations(np.array(shown.heads)[:, None])
            assert [relations[arc][0] for arc in enumerate(shown.heads, 1)] == shown.labels


@pytest.mark.parametrize("kind", ["eisner", "mst"])
def test_even_an_untrained_model_is_valid_and_keeps_given_tags(train, bank, kind, tmp_path):
    train(settings={"tree": kind, "epochs": 1, "epoch_steps": 1}).save(tmp_path)
    parser = arcvae.load(tmp_path, "cpu")
    assert parser.steps["rules"].rules == set(RULES)
    tagged = parser.parse(bank.test[:40])
    assert [parse.tags for parse in tagged] == [sentence.tags for sentence in bank.test[:40]]
    for parse in tagged + parser.parse(bank.test[:40], retag=True):
        assert broken(parse) == [] and is_tree(parse.heads, projective=kind == "eisner")


@pytest.mark.parametrize("text", [" ".join(AWKWARD.split() * 7), ". " * 990], ids=["words", "dots"])
def test_a_long_sentence_is_mended_with_few_checks_of_its_whole_tree(english, monkeypatch, text):
    faults = Tree.faults
    whole_checks = []

    def counted(tree, words=None):
        found = faults(tree, words)
        if words is None:
            whole_checks.append(len(found))
            assert len(whole_checks) < 15
        return found

    monkeypatch.setattr(Tree, "faults", counted)
    [parse] = english.parse(text, format="text")
    assert whole_checks[0] > 20 and broken(parse) == [] and is_tree(parse.heads)


def test_what_the_user_gave_stays_even_against_the_rules(english):
    given = tree("Owls/NOUN/2/nsubj eat/VERB/0/root mice/NOUN/2/nsubj big/ADJ/_/det")
    [parse] = english.parse([given], keep_heads=True)
    assert (parse.tags, parse.heads[:3], parse.labels) == (given.tags, [2, 0, 2], given.labels)
    assert all(other.labels == given.labels for other in [parse.pin({4: 1}), *parse.k_best(3)])
    assert english.parse("Owls eat mice.")[0].pin({1: 4}).heads[0] == 4


def test_a_relation_without_a_head_is_kept_and_chooses_the_head(english):
    words = "She saw the man with a telescope".split()  # noqa: SIM905

    def parsed(word, label):
        labels = [label if place == word else None for place in range(1, 8)]
        [parse] = english.parse([Sentence(words, labels=labels)], keep_heads=True)
        assert parse.labels[word - 1] == label
        assert [label == "root" for label in parse.labels] == [head == 0 for head in parse.heads]
        return parse.heads[word - 1]

    assert [parsed(7, label) for label in ("obl", "obl:tool", "nmod", "root")] == [2, 2, 4, 0]
    assert parsed(2, "acl") != 0


@pytest.mark.parametrize(
    ("arcs", "line"),
    [("2 root, _ _", 1), ("_ root, 0 _", 2), ("_ root, _ root", 2), ("_ _, 0 nsubj", 2), ("_ nsubj, _ obj", 1)],
)
def test_relations_that_contradict_the_heads_are_refused(english, file, arcs, line):
    cells = [arc.replace(" ", "\t") for arc in arcs.split(", ")]
    path = file(f"1\tOwls\t_\t_\t_\t_\t{cells[0]}\t_\t_\n2\thunt\t_\t_\t_\t_\t{cells[1]}\t_\t_\n\n")
    with pytest.raises(ArcvaeError, match=rf"input\.conllu\D+{line}\b"):
        english.parse(arcvae.read(path), keep_heads=True)


RIGHT = """\
# sent_id = right
# text = They hunt
# tree_probability = 0.9
1	They	they	PRON	PRP	Number=Plur	2	nsubj	2:nsubj:agent	Confidence=0.900
2	hunt	hunt	VERB	VBP	_	0	root	0:root	Confidence=0.900

"""
WRONG = """\
# sent_id = wrong
# text = Bats fly
# tree_probability = 0.9
# highlight tokens = 2
# note = mine
1	Bats	bat	NOUN	NNS	Number=Plur	0	root	0:root	Confidence=0.900|Gloss=bat
2	fly	fly	VERB	VBP	_	1	acl	1:acl:relcl	Uncalibrated=0.500

"""


def unmarked(parses):
    return re.sub("# parser_tree = .*\n", "", written(parses))


EMPTY_NODE = "1.1\tdo\tdo\tAUX\t_\t_\t_\t_\t2:aux\t_\n2\tfly"


def test_notes_on_another_tree_go_and_the_file_stays_valid(english, file, errors):
    parses = english.parse(arcvae.read(file(RIGHT + WRONG.replace("2\tfly", EMPTY_NODE))))
    assert unmarked(parses[:1]) == RIGHT and errors(parses) == []
    assert unmarked(parses[1:]).split("\n")[2:6] == [
        "# note = mine",
        "1\tBats\tbat\tNOUN\tNNS\tNumber=Plur\t2\tnsubj\t2:nsubj\tGloss=bat",
        "1.1\tdo\tdo\tAUX\t_\t_\t_\t_\t2:dep\t_",
        "2\tfly\tfly\tVERB\tVBP\t_\t0\troot\t0:root\t_",
    ]
    drawn = [other for other in parses[0].k_best(2) + parses[0].sample(3, seed=1) if other != parses[0]]
    for other in [parses[0].pin({1: 0}), *drawn]:
        assert not re.search("Confidence|probability|agent", written([other]))


def test_deps_is_emptied_when_no_enhancement_is_left(english, file, errors):
    parses = english.parse(arcvae.read(file(WRONG)))
    [again] = arcvae.read(file(written(parses)))
    assert again.column("DEPS") == [None, None] and errors(parses) == []


@pytest.mark.parametrize("texts", [(RIGHT, WRONG), (WRONG, RIGHT)])
def test_deps_is_judged_for_a_whole_file_that_is_parsed_in_parts(english, file, errors, texts):
    parses = [english.parse(arcvae.read(file(text)))[0] for text in texts]
    assert RIGHT in unmarked(parses) and "\t2:nsubj\t" in written(parses) and errors(parses) == []


def test_deps_that_copy_unchanged_trees_stay(english, file):
    text = RIGHT.replace("nsubj:agent", "nsubj")
    assert unmarked(english.parse(arcvae.read(file(text)))) == text


def test_notes_from_before_a_correction_go(english):
    [marked] = english.with_confidence(english.parse("Owls hunt mice."))
    assert written(english.parse([marked], keep_heads=True)) == written([marked])
    corrected = replace(marked, labels=["vocative", *marked.labels[1:]])
    [again] = english.parse([corrected], keep_heads=True)
    assert "Confidence" not in written([again]) and not is_uncorrected(again)


def test_real_treebanks_and_text(shared, english, errors):
    treebanks = shared / "treebanks"
    assert rules_followed(arcvae.read(treebanks / "UD_Swedish-Talbanken/sv-ud-dev.conllu")) == []
    assert rules_followed(arcvae.read(treebanks / "UD_French-Sequoia/fr_sequoia-ud-dev.conllu")) == RULES
    gold = arcvae.read(treebanks / "UD_English-EWT/en_ewt-ud-dev.conllu")
    assert rules_followed(gold) == RULES
    assert errors(english.parse([sentence.words for sentence in gold[::3]])) == []

    cases = shared / "inputs/treebank-work"
    parses = english.parse(arcvae.read(cases / "level3/new.txt", tokeniser=english.tokeniser))
    labels = [label for parse in parses for label in parse.labels]
    assert errors(parses) == [] and labels.count("dep") <= len(labels) / 10
    partial = arcvae.read(cases / "relation_without_head/partial.conllu")
    for given, parse in zip(partial, english.parse(partial, keep_heads=True), strict=True):
        for old, new in zip(given.heads + given.labels, parse.heads + parse.labels, strict=True):
            assert old in (None, new)


def test_a_model_whose_trees_have_no_features_writes_none(train):
    fixed = tree("of/ADP/3/advmod course/NOUN/1/fixed owls/VERB/0/root")
    [parse] = train([fixed] * 5, dev=[]).parse([fixed], keep_heads=True)
    assert parse.features == [None] * 3
