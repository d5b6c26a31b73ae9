import lzma
import textwrap
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.data import layout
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
    monkeypatch.setattr(layout, "LONG_PARAGRAPH", 100)
    found = arcvae.read(file("\n".join([textwrap.fill(PARAGRAPH, 30)] * 5), "raw.txt"), "paragraphs")
    assert list(map(text_of, found)) == SENTENCES * 5 and sum(map(opens_paragraph, found)) == 1
    assert found[-1].source.line > 20


def texts(sentences):
    return list(map(text_of, sentences))


def book(width):
    return "\n\n".join([textwrap.fill(PARAGRAPH, width), "A heading", textwrap.fill(PARAGRAPH, width)] * 12)


BOOK = [*SENTENCES, "A heading", *SENTENCES] * 12
HINDI = ["बिल्ली दीवार पर सोती है।", "कुत्ता बाहर बगीचे में खेलता है।"] * 9
LAYOUTS = {
    "one wrapped paragraph": (textwrap.fill(PARAGRAPH, 40), SENTENCES),
    "narrow": (book(24), BOOK),
    "wide": (book(76), BOOK),
    "a blank line after each": (book(60).replace("\n", "\n\n"), BOOK),
    "indents for paragraphs": ("\n".join([textwrap.fill(PARAGRAPH, 50, initial_indent="   ")] * 9), SENTENCES * 9),
    "wrapped late": ("\n".join([*SENTENCES * 300, book(60)]), SENTENCES * 300 + BOOK),
    "wrapped at first": ("\n\n".join([book(60), "\n".join(SENTENCES * 30)]), BOOK + SENTENCES * 30),
    "no capitals": (textwrap.fill(" ".join(HINDI), 40), HINDI),
    "a paragraph a line": ("\n".join([PARAGRAPH] * 3), SENTENCES * 3),
    "one late paragraph": ("\n".join([*SENTENCES * 400, " ".join([PARAGRAPH] * 9)]), SENTENCES * 409),
}


@pytest.mark.parametrize(("text", "sentences"), LAYOUTS.values(), ids=LAYOUTS)
def test_auto_finds_the_sentences_in_any_layout(file, text, sentences):
    path = file(text, "raw.txt")
    with pytest.warns(ArcvaeWarning, match=r"raw.txt, line \d+: .* read as (paragraphs|prose)"):
        assert texts(arcvae.read(path)) == sentences
        assert arcvae.check(path)["fit_for"] == "unlabelled text"


def test_a_format_that_is_named_stands_with_a_warning(file):
    with pytest.warns(ArcvaeWarning, match="--format paragraphs"):
        assert texts(arcvae.read(file(book(60), "raw.txt"), "text")) == list(filter(None, book(60).split("\n")))


WORDS = PARAGRAPH.lower().replace(".", "").split()
LINES = {
    "sentences": SENTENCES * 30,
    "transcript": [" ".join(WORDS[start : start + 2 + start * 7 % 13]) for start in range(30)],
    "abbreviations": ["Ask Dr. Fox or Mr. J. Vole."],
    "headings": ["The Heron and the Barge", "Tracks in the Meadow", "What Nobody Noticed"] * 9,
    "list": [*SENTENCES, *(" ".join(WORDS[start : start + 4]) for start in range(30)), *SENTENCES],
    "pattern": [f"the heron number {number} stood in the water" for number in range(200)],
    "addresses": [*SENTENCES, *(f"http://example.org/heron/{number}.html" for number in range(20))],
}


@pytest.mark.parametrize("lines", LINES.values(), ids=LINES)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_other_lines_stay_lines_and_get_no_warning(file, lines, gap):
    with warnings.catch_warnings(action="error"):
        assert texts(arcvae.read(file(gap.join(lines), "raw.txt"))) == lines


def test_no_treebanks_lines_are_taken_for_another_layout(shared):
    contents = [path.read_bytes() for path in shared.glob("treebanks/UD_*/*-test.conllu")]
    contents += [lzma.decompress(path.read_bytes()) for path in shared.glob("pool/*.xz")]
    for content in contents:
        lines = [line[9:] for line in content.decode().split("\n") if line.startswith("# text = ")]
        passages = layout.passages_of(enumerate(lines, 1), "raw.txt", "auto", "text", pytest.fail)
        assert [passage.format for passage in passages] == ["text"] * len(lines)


OTHER_KINDS = [
    ("RTF", "{\\rtf1\\ansi\n\\pard Owls hoot.\\par\n}"),
    ("HTML", "<!DOCTYPE html>\n<title>Owls</title>\nOwls hoot.\n"),
    ("HTML", "<p>Owls hoot.</p>"),
    ("XML", '<s n="1">Owls hoot.</s>\n<s n="2">Moles dig.</s>\n'),
    ("JSON", '{"id": 1, "text": "Owls hoot."}\n{"id": 2, "text": "Moles dig."}\n'),
    ("CSV", 'id,text\n1,"Owls hoot, at night."\n2,Moles dig.\n'),
    ("JSON", '[\n  "Owls hoot.",\n  "Moles dig."\n]\n'),
    ("number, tab", "1\tOwls hoot.\n2\tMoles dig.\n"),
    ("number, tab", "id\tsentence\ns1\tOwls hoot.\ns2\tMoles dig.\n"),
    ("subtitles", "1\n00:00:01,000 --> 00:00:02,000\nOwls hoot.\n"),
    ("PDF", b"%PDF-1.4\n1 0 obj\n"),
    ("docx", b"PK\x03\x04\x14\x00"),
]


@pytest.mark.parametrize("format", ["auto", "paragraphs"])
@pytest.mark.parametrize(("kind", "content"), OTHER_KINDS, ids=range(len(OTHER_KINDS)))
def test_a_file_of_another_kind_is_named(file, kind, content, format):
    path = file(content, "raw.txt")
    with pytest.raises(ArcvaeError, match=f"raw.txt.*{kind}"):
        arcvae.read(path, format, skip_bad=True)
    found = arcvae.check(path, format)
    assert found["fit_for"] == "nothing" and kind in found["problems"][0]


@pytest.mark.parametrize("format", ["text", "tokens", "prose", "paragraphs"])
def test_conllu_is_never_read_as_text(file, format):
    with pytest.raises(ArcvaeError, match=r"raw.txt, line 1: this is CoNLL-U"):
        arcvae.read(file("1\tOwls\t_\t_\t_\t_\t_\t_\t_\t_\n", "raw.txt"), format)


@pytest.mark.parametrize("line", ["<laugh> well then", "[1] Owls hoot.", '{x} is a set, "we" say', "3 owls\thoot"])
def test_text_that_only_starts_like_markup_is_read(file, line):
    assert len(arcvae.read(file(f"{line}\n{line}\n", "raw.txt"))) == 2


def test_a_lost_character_stops_a_text_and_fails_the_check_of_a_treebank(file):
    with pytest.raises(ArcvaeError, match=r"raw.txt, line 2: .*U\+FFFD"):
        arcvae.read(file("Owls hoot.\nThe caf\ufffd is shut.\n", "raw.txt"))
    trees = file("1\tcaf\ufffd\t_\tNOUN\t_\t_\t0\troot\t_\t_\n")
    assert any("line 1" in problem and "U+FFFD" in problem for problem in arcvae.check(trees)["problems"])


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
