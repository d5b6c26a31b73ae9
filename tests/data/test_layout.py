import textwrap
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae import ArcvaeWarning
from arcvae.data import plain_text
from arcvae.data.overlap import without
from arcvae.data.surface import opens_paragraph, text_of

SENTENCES = [
    "The heron stood in the shallow water for an hour.",
    "Nobody on the bridge noticed it.",
    "When a barge came round the bend it rose slowly and crossed the meadow.",
    "Later we found its tracks.",
]
PARAGRAPH = " ".join(SENTENCES)


@given(st.integers(12, 90), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", " ", "\t\n"]))
def test_paragraphs_read_alike_however_they_are_wrapped(tmp_path_factory, width, ending, blank):
    path, wrapped = tmp_path_factory.getbasetemp() / "wrapped.txt", textwrap.fill(PARAGRAPH, width)
    path.write_bytes(f"\nA title\n{blank}\n{wrapped}\n{blank}\n".replace("\n", ending).encode())
    found = arcvae.read(path, "paragraphs")
    assert list(map(text_of, found)) == ["A title", *SENTENCES]
    assert list(map(opens_paragraph, found)) == [True, True, False, False, False]


def test_a_paragraph_without_end_is_read_in_pieces(file, monkeypatch):
    monkeypatch.setattr(plain_text, "LONG_PARAGRAPH", 100)
    found = arcvae.read(file("\n".join([textwrap.fill(PARAGRAPH, 30)] * 5), "raw.txt"), "paragraphs")
    assert list(map(text_of, found)) == SENTENCES * 5 and sum(map(opens_paragraph, found)) == 1
    assert found[-1].source.line > 20


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        (textwrap.fill(PARAGRAPH * 1, 40), "paragraphs"),
        (textwrap.fill("बिल्ली दीवार पर सोती है। कुत्ता बाहर बगीचे में खेलता है। " * 9, 40), "paragraphs"),
        ("\n".join([PARAGRAPH] * 3), "prose"),
        ("\n".join([*SENTENCES * 400, " ".join([PARAGRAPH] * 9)]), "prose"),
    ],
)
def test_lines_that_are_no_sentences_are_named_with_the_flag(file, text, flag):
    path = file(text, "raw.txt")
    with pytest.warns(ArcvaeWarning, match=rf"raw.txt, line \d+: .*--format {flag}$"):
        arcvae.read(path)
    found = arcvae.check(path)
    assert found["fit_for"] == "nothing" and [f"--format {flag}" in problem for problem in found["problems"]] == [True]
    assert arcvae.check(path, flag)["fit_for"] == "unlabelled text"


@pytest.mark.parametrize("lines", [SENTENCES, [s.lower()[:-1] for s in SENTENCES], ["Ask Dr. Fox or Mr. J. Vole."]])
def test_sentences_and_transcripts_get_no_warning(file, lines):
    with warnings.catch_warnings(action="error"):
        assert len(arcvae.read(file("\n".join(lines), "raw.txt"))) == len(lines)


def test_no_treebanks_lines_get_a_warning(shared, file):
    for folder in shared.glob("treebanks/UD_*"):
        lines = map(text_of, arcvae.read(min(folder.glob("*.conllu"))))
        assert arcvae.check(file("\n".join(lines), "raw.txt"))["problems"] == []


def test_a_sentence_is_left_out_however_it_was_split(file):
    unwanted = [arcvae.Sentence(["When", "a", "barge", "came", "round", "the", "bend", "it", "rose", "."])]
    lines = [
        "WHEN a barge came round the bend it rose.",
        "a barge came round the bend",
        "Look! When a barge came round the bend it rose. So",
        "When a barge came round the hill",
    ]
    assert list(map(text_of, without(arcvae.read(file("\n".join(lines), "raw.txt")), unwanted))) == lines[3:]


def test_check_names_a_blank_line_and_not_the_broken_tree_before_it(file):
    rows = ["1\tOwls\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_", "", "2\thoot\t_\tVERB\t_\t_\t0\troot\t_\t_"]
    [problem] = arcvae.check(file("\n".join(rows)))["problems"]
    assert "blank line inside" in problem
