import lzma

import pytest
from samples import PLAIN

import arcvae
from arcvae.data.checks import text_fault, tree_mark
from arcvae.data.conllu import format_conllu

QUOTES = """\
# text = Say "hi", Bo
1	Say	say	VERB	_	Mood=Imp,Opt	0	root	_	_
2	"	"	PUNCT	_	_	3	punct	_	SpaceAfter=No
3	hi	hi	INTJ	_	_	1	obj	_	SpaceAfter=No
4	"	"	PUNCT	_	_	3	punct	_	SpaceAfter=No
5	,	,	PUNCT	_	_	6	punct	_	_
6	Bo	Bo	PROPN	_	_	1	vocative	_	_

"""
SUD = PLAIN.replace("nsubj", "subj@pass").replace("\tobj", "\tcomp:obj").replace("obl:tmod", "udep")


def rewritten(path):
    return "".join(format_conllu(arcvae.read(path)))


@pytest.mark.parametrize(
    "is_wrapped", [lambda cell: '"' in cell or "," in cell, lambda cell: cell and not cell.isdigit()]
)
def test_a_spreadsheets_quotes_are_undone(file, is_wrapped):
    rows = [(line.split("\t") + [""] * 9)[:10] for line in (QUOTES + PLAIN).splitlines()]
    saved = [['"' + cell.replace('"', '""') + '"' if is_wrapped(cell) else cell for cell in row] for row in rows]
    assert rewritten(file("\r\n".join(map("\t".join, saved)))) == QUOTES + PLAIN


@pytest.mark.parametrize(
    ("comment", "form", "lemma"),
    [("", '"Bo"', '"Bo"'), ("", '""', '""'), ("", "so;", '"so;"'), ('# text = "1,5"\n', '"1,5"', "_")],
)
def test_a_words_own_quotes_stay(file, comment, form, lemma):
    text = f"{comment}1\t{form}\t{lemma}\tX\t_\t_\t0\troot\t_\t_\n\n"
    assert rewritten(file(text)) == text


def test_stray_spaces_are_removed(file):
    spaced = PLAIN.replace("\tmole\t", "\t mole \t").replace("Number=Plur", "Number = Plur").replace("l:t", "l : t")
    assert rewritten(file(spaced.replace("\tleft\t", "\tleft \t"))) == PLAIN


@pytest.mark.parametrize(
    ("text", "line", "name"),
    [
        (PLAIN.replace("2\tobj", "2\tojb"), 5, "'obj'"),
        (PLAIN.replace("2\tpunct", "2\tdobj"), 6, "'dobj'"),
        (PLAIN.replace("PROPN", "Propn"), 10, "'PROPN'"),
        (SUD.replace("udep", "udpe"), 12, "'udep'"),
        (PLAIN.replace("2\tobj", "2\troot"), 5, "HEAD is 2"),
        (PLAIN.replace("VBD\t_\t0\troot", "VBD\t_\t0\tccomp"), 11, "HEAD is 0"),
    ],
    ids=range(6),
)
def test_a_slip_is_a_problem(file, text, line, name):
    summary = arcvae.check(file(text))
    [problem] = summary["problems"]
    assert f"input.conllu, line {line}:" in problem and name in problem and summary["fit_for"] != "training"


@pytest.mark.parametrize(
    "text",
    [
        SUD,
        PLAIN.replace("\tobj", "\tdobj").replace("obl:", "nmod:").replace("PUNCT", "CONJ"),
        PLAIN.replace("NOUN", "NN").replace("VERB", "VB").replace("nsubj", "SBJ").replace("root", "PRED"),
    ],
    ids=["SUD", "UD v1", "another"],
)
def test_another_scheme_is_no_slip(file, text):
    summary = arcvae.check(file(text))
    assert (summary["problems"], summary["warnings"], summary["fit_for"]) == ([], [], "training")


@pytest.mark.parametrize(
    ("text", "line", "detail"),
    [
        (PLAIN.replace("dig tunnels.", "dig a tunnel."), 5, "'tunnels'"),
        (PLAIN.replace("left today", "left today."), 12, "'.'"),
        (PLAIN.replace("sent_id = 2", "sent_id = 1"), 10, "line 3"),
        (PLAIN + QUOTES * 2, 23, "line 15"),
        (PLAIN + QUOTES + QUOTES.replace("vocative", "obj"), 23, "another tree"),
        (PLAIN * 3 + PLAIN.replace("tmod", "tmdo"), 51, "'obl:tmod'"),
        ((PLAIN * 6).replace("PUNCT", "PONCT"), 6, "'PUNCT'"),
        ("# tree_probability = 0.4\n" + PLAIN, 4, "parser_tree"),
    ],
    ids=range(8),
)
def test_what_training_copes_with_is_a_warning(file, text, line, detail):
    summary = arcvae.check(file(text))
    assert summary["fit_for"] == "training" and not summary["problems"]
    assert any(f"line {line}:" in warning and detail in warning for warning in summary["warnings"])


def test_a_pick_must_be_corrected_or_marked(file):
    tree = arcvae.read(file(PLAIN))[0]
    mark = tree_mark(tree.heads, tree.labels)
    picked = f"# tree_probability = 0.4\n# parser_tree = {mark}\n{PLAIN}"
    [problem] = arcvae.check(file(picked))["problems"]
    assert "line 5:" in problem
    for text in (picked.replace(mark, "checked"), picked.replace("2\tobj", "2\tiobj")):
        summary = arcvae.check(file(text))
        assert summary["problems"] == summary["warnings"] == []


def test_real_treebanks_are_fit_for_training(shared, file):
    paths = [shared / "treebanks/UD_Swedish-Talbanken/sv-ud-dev.conllu"]
    paths.append(file(lzma.decompress((shared / "pool/Tagalog-TRG.conllu.xz").read_bytes())))
    assert [arcvae.check(path)["fit_for"] for path in paths] == ["training"] * 2


def test_the_shared_cases(shared):
    folder = shared / "inputs/treebank-work"
    assert rewritten(folder / "spreadsheet_quotes/saved.conllu") == rewritten(
        folder / "spreadsheet_quotes/clean.conllu"
    )
    assert text_fault(arcvae.read(folder / "text_unlike_words/trees.conllu")[0])
    assert not any(map(text_fault, arcvae.read(folder / "multiword_capitals/trees.conllu")))
    for scheme, las in (("", 200 / 3), ("ud_", 100)):
        pair = (arcvae.read(folder / f"sud_relations/{scheme}{name}.conllu") for name in ("gold", "predicted"))
        assert arcvae.evaluate(*pair).las == pytest.approx(las)
