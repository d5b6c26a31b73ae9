import json
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from corpus import FRENCH, trees
from hypothesis import given
from hypothesis import strategies as st
from samples import UNUSUAL
from small_models import optimiser_of

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.core.fit import fit
from arcvae.data.conllu import format_conllu
from arcvae.data.surface import text_of
from arcvae.pipeline.morphology.lemmas import edit_between, edited

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("from_text")]
TEXT = "L'été du maire coûte 30 000 francs. Où va-t-il ?"
OPTIONS = {"preset": "tiny", "settings": {"epochs": 2, "epoch_steps": 15}, "device": "cpu", "progress": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("french")
    options = OPTIONS | {"settings": OPTIONS["settings"] | {"clean_dev": False}}  # ten trees can spare none
    arcvae.train(trees(FRENCH), ["Il va au bal.", TEXT], dev=trees(FRENCH[:3]), format="prose", out=folder, **options)
    return folder


@pytest.fixture(scope="module")
def french(folder):
    return arcvae.load(folder, "cpu")


def written(sentences):
    return "".join(format_conllu(sentences))


def test_the_raw_text_is_split_as_the_trees_are(french):
    assert french.record["data"]["unlabelled"] | {"hash": 0} == {"sentences": 3, "words": 6 + 9 + 4, "hash": 0}
    assert french.record["dev_from_text"]["f1"]["words"] == 100


def test_the_papers_runs_get_nothing_for_text():
    parser = arcvae.train(trees(FRENCH), ["Il va au bal."], words_only=True, **OPTIONS)
    assert parser.tokeniser is None and parser.record["data"]["unlabelled"]["words"] == 5
    assert parser.parse("Les chats")[0].lemmas == [None, None]


def test_text_becomes_a_full_file_that_the_validator_accepts(french, tmp_path):
    parses = french.parse(f"{TEXT}\n\nLes renards\ndorment au frais.", format="paragraphs")
    assert parses[2].words == ["Les", "renards", "dorment", "à", "le", "frais", "."]
    assert parses[2].lemmas[:3] == ["le", "renard", "dorment"] and parses[2].xpos[-1] == "pun"
    assert parses[2].features[1:3] == ["Number=Plur", None]
    parses += french.parse([["Il", "pleut"], "Il gèle."])
    arcvae.write(french.with_confidence(parses), path := tmp_path / "out.conllu")
    content = path.read_text(encoding="utf-8")
    assert content.count("# newpar") == 2 and "4-5\tau\t" in content and "\n# text = Il pleut\n" in content
    program = "from udtools.cli import main; raise SystemExit(main())"
    result = subprocess.run(
        [sys.executable, "-c", program, "--lang=ud", "--level=2", path], capture_output=True, text=True
    )
    assert result.returncode == 0 and "PASSED" in result.stderr + result.stdout, result.stderr


def test_the_command_python_and_a_file_read_beforehand_agree(french, folder, cli, file):
    path = file("Le fils du roi.\nOù va-t-il ?\n", "raw.txt")
    expected = cli("parse", folder, path).stdout
    assert (
        written(french.parse(arcvae.read(path)))
        == written(french.parse(path.read_text("utf-8"), format="text"))
        == expected
    )
    assert "3-4\tdu" in expected and "3-4" not in written(french.parse(arcvae.read(path, "tokens")))


def test_a_line_that_only_the_models_tokeniser_takes_past_the_limit_is_cut(french, file):
    with pytest.warns(ArcvaeWarning, match="cut 1 long run .*line 2"):
        parses = french.parse(arcvae.read(file("Il pleut.\n" + "au bal " * 400, "raw.txt")))
    assert parses[0].words == ["Il", "pleut", "."] and sum(map(len, parses[1:])) == 1200


def test_words_that_the_user_has_worked_on_are_not_split_again(french, file):
    changed, tagged = arcvae.read(file("Du pain\nDu vin\n", "raw.txt"))
    changed.words[0], tagged.tags = "du", ["NOUN", "NOUN"]
    assert [parse.words for parse in french.parse([changed, tagged])] == [["du", "pain"], ["Du", "vin"]]


def test_given_values_are_never_overwritten(french, file):
    [sentence] = arcvae.read(file("1\tLes\tMINE\t_\t_\t_\t_\t_\t_\t_\n2\tchats\t_\t_\tmine\tCase=Nom\t_\t_\t_\t_\n"))
    [parse] = french.parse([sentence])
    assert (parse.lemmas, parse.xpos, parse.features) == (["MINE", "chat"], ["nou", "mine"], [None, "Case=Nom"])
    assert sentence.lemmas == ["MINE", None]


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace("'", "’").replace("ai", "a\u00adi"),
        str.upper,
    ],
)
def test_spellings_that_look_alike_parse_alike_and_come_back_as_written(french, respell):
    text = "L'été du maire coûte 30 000 francs."
    [clean], [odd] = french.parse(text), french.parse(respell(text))
    assert (odd.tags, odd.heads, odd.labels, odd.lemmas) == (clean.tags, clean.heads, clean.labels, clean.lemmas)
    np.testing.assert_allclose(odd.marginals, clean.marginals, atol=1e-5)
    assert text_of(odd) == respell(text) != text


@pytest.mark.parametrize(
    "retag",
    [str.lower, lambda tag: "X", lambda tag: {"NOUN": "NN", "VERB": "VB", "DET": "DT", "ADP": "IN"}.get(tag, tag)],
)
def test_tags_that_the_model_never_saw_count_as_missing(parser, bank, retag):
    foreign = [Sentence(tree.words, list(map(retag, tree.tags))) for tree in bank.dev]
    with pytest.warns(ArcvaeWarning, match="treats them as missing"):
        parses = parser.parse(foreign)
    assert [parse.heads for parse in parses] == [parse.heads for parse in parser.parse(bank.dev, retag=True)]
    assert [parse.tags for parse in parses] == [sentence.tags for sentence in foreign]


def test_doubtful_words_are_marked_for_conllueditor(french):
    [parse] = french.parse(["Le fils du roi va au bal du maire avec des amis."])
    doubtful = [str(word) for word, chance in enumerate(parse.confidence, 1) if round(chance, 3) < 0.8]
    again = french.with_confidence(french.parse(french.with_confidence([parse]), retag=True))
    assert doubtful and written(again).count("# highlight tokens") == 1
    assert f"# highlight tokens = {' '.join(doubtful)}\n" in written(french.with_confidence([parse]))


@pytest.mark.parametrize("name", ["text.json", "morphology.safetensors"])
def test_a_model_without_one_of_its_files_for_text_is_refused(folder, tmp_path, name):
    (shutil.copytree(folder, tmp_path / "model") / name).unlink()
    with pytest.raises(ArcvaeError, match=name):
        arcvae.load(tmp_path / "model")


def test_a_model_of_the_first_release_keeps_the_rules_and_spellings():
    parser = arcvae.load(Path(__file__).parents[1] / "stored/format-1", "cpu")
    plain, soft = parser.parse(["The cook—a boy sees.", "The co\u00adok—a boy sees."])
    assert plain.words == ["The", "cook—a", "boy", "sees", "."] and soft.lemmas == [None] * 5
    assert parser.indexer.as_read(soft.words) == soft.words


def test_the_command_trains_from_paragraphs_and_scores_from_text(cli, file, tmp_path):
    arcvae.write(trees(FRENCH), path := tmp_path / "trees.conllu")
    raw = file(f"Le fils du\nroi dort. {text_of(trees(FRENCH)[-1])} Il va\nau bal.\n", "raw.txt")
    brief = ["--preset", "tiny", "--set", "epochs=2", "--set", "epoch_steps=3", "--out", tmp_path / "model"]
    result = cli("train", "--train", path, "--unlabelled", raw, "--format", "paragraphs", *brief)
    assert [line[:15].strip() for line in result.stdout.splitlines()] == ["dev", "dev, from text"], result.stderr
    data = json.loads((tmp_path / "model/record.json").read_bytes())["data"]["unlabelled"]
    assert (data["sentences"], data["words"]) == (2, 13)  # the held-out sentence is not among them


@given(st.text("aAbé'1İß", min_size=1, max_size=6), st.text("aAbé1", min_size=1, max_size=6))
def test_an_edit_gives_the_lemma_that_it_came_from(word, lemma):
    assert edited(word, edit_between(word, lemma, ""), "") == lemma


@pytest.mark.parametrize(("tolerance", "kept"), [(0, 2), (1.2, 3), (2, 4)])
def test_a_later_epoch_is_kept_unless_it_is_clearly_worse(bank, tolerance, kept):
    scores = iter([50, 52, 51, 50.5, 40])  # of 2,500 words, so that a standard error is about 1
    optimiser = optimiser_of(bank, epochs=5, epoch_steps=1, tolerance=tolerance)
    assert fit(optimiser, lambda phase: {"dev_uas": next(scores), "dev_words": 2500}).best["epoch"] == kept


def test_a_text_that_the_words_do_not_spell_gives_no_tokeniser_and_no_score(file):
    tree = "# text = bavomi\n1\tbavo\t_\tVERB\t_\t_\t0\troot\t_\t_\n2\t-mi\t_\tAUX\t_\t_\t1\taux\t_\t_\n\n"
    morphemes = arcvae.read(file(tree + tree.replace("bavo", "delu")))
    with pytest.warns(ArcvaeWarning, match="input.conllu, line 3: .*# text"):
        parser = arcvae.train(morphemes[:1], dev=morphemes[1:], **OPTIONS)
    assert "dev_from_text" not in parser.record


def test_trees_with_odd_forms_still_train(file):
    odd = arcvae.read(file(f"{UNUSUAL}1\t\u00a0\t_\tX\t_\t_\t0\troot\t_\tSpaceAfter=No\n"))
    parser = arcvae.train([*trees(FRENCH), *odd], dev=[*odd, *trees(FRENCH[:1])], **OPTIONS)
    assert 0 < parser.record["dev_from_text"]["words"] < parser.record["dev"]["words"]
