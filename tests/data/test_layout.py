import textwrap
import warnings
from itertools import accumulate, chain, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.data import layout
from arcvae.data.coercion import each_sentence
from arcvae.data.overlap import without
from arcvae.data.plain_text import sentences_from
from arcvae.data.surface import opens_paragraph, paragraphs_of, text_of
from arcvae.data.tokens import Token
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser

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
    "one late paragraph": ("\n".join([*SENTENCES * 420, PARAGRAPH]), SENTENCES * 421),
    "a title and a byline": (f"The Heron\nBy a passer-by\n{PARAGRAPH}", ["The Heron", "By a passer-by", *SENTENCES]),
    "short last words": ("Notes\nWe saw it. It saw us. We ran.", ["Notes", "We saw it.", "It saw us.", "We ran."]),
    "a title on wrapped lines": (f"The Heron\n{textwrap.fill(PARAGRAPH, 70)}", ["The Heron", *SENTENCES]),
}


@pytest.mark.parametrize(("text", "sentences"), LAYOUTS.values(), ids=LAYOUTS)
def test_auto_finds_the_sentences_in_any_layout(file, text, sentences):
    path = file(text, "raw.txt")
    with pytest.warns(ArcvaeWarning, match=r"raw.txt, line \d+: .*--format text"):
        assert texts(arcvae.read(path)) == sentences
        assert arcvae.check(path)["fit_for"] == "unlabelled text"


def test_auto_marks_the_paragraphs_of_wrapped_text(file):
    with pytest.warns(ArcvaeWarning):
        assert len(paragraphs_of(arcvae.read(file(book(60), "raw.txt")))) == 36


def test_a_format_that_is_named_stands(file):
    assert texts(arcvae.read(file(PARAGRAPH, "raw.txt"), "text")) == [PARAGRAPH]
    with warnings.catch_warnings(action="error"):
        assert texts(arcvae.read(file(book(60), "raw.txt"), "text")) == list(filter(None, book(60).split("\n")))


WORDS = PARAGRAPH.lower().replace(".", "").split()
LINES = {
    "sentences": SENTENCES * 30,
    "transcript": [" ".join(WORDS[start : start + 2 + start * 7 % 13]) for start in range(30)],
    "many abbreviations": [*SENTENCES * 6, "See Fig. 3 and Vol. II."],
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


def test_an_end_that_only_the_tokeniser_knows_is_found(file):
    trees = [[Token(word, True) for word in [*WORDS[start : start + 5], "//"]] for start in range(20)]
    path = file("the barge rose // nobody noticed it //\n", "raw.txt")
    with pytest.warns(ArcvaeWarning):
        assert len(arcvae.read(path, tokeniser=Tokeniser.learn([trees]))) == 2


WAYS_TO_SAVE = {
    "text": lambda paragraphs: "\n".join(map("\n".join, paragraphs)),
    "prose": lambda paragraphs: "\n".join(map(" ".join, paragraphs)),
    "paragraphs": lambda paragraphs: "\n\n".join(wrapped(" ".join(own)) for own in paragraphs),
}


def wrapped(text):
    return textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False)


def spans(sentences):
    return set(pairwise(accumulate((len("".join(text.split())) for text in sentences), initial=0)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::arcvae.ArcvaeWarning")
def test_on_real_documents_auto_is_within_three_points_of_the_right_format(shared):
    documents = []
    for paragraph in paragraphs_of(arcvae.read(shared / "treebanks/UD_English-EWT/en_ewt-ud-test.conllu")):
        if "# newdoc" in paragraph[0].source.text:
            documents.append([])
        documents[-1].append(texts(paragraph))
    tokeniser = arcvae.load("english").tokeniser

    def f1(saved, format):
        right = count = 0
        for document, text in zip(documents, saved, strict=True):
            passages = layout.passages_of(enumerate(text.split("\n")), "raw.txt", format)
            found = spans(texts(sentences_from(passages, tokeniser)))
            gold = spans(chain.from_iterable(document))
            right += len(found & gold)
            count += len(found) + len(gold)
        return 200 * right / count

    for format, save in WAYS_TO_SAVE.items():
        saved = list(map(save, documents))
        assert f1(saved, "auto") > f1(saved, format) - 3 > 85, format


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


@pytest.mark.parametrize(("kind", "content"), OTHER_KINDS, ids=range(len(OTHER_KINDS)))
def test_a_file_of_another_kind_is_named(file, kind, content):
    path = file(content, "raw.txt")
    with pytest.raises(ArcvaeError, match=f"raw.txt.*{kind}"):
        arcvae.read(path, skip_bad=True)
    found = arcvae.check(path)
    assert found["fit_for"] == "nothing" and kind in found["problems"][0]


LOOKALIKES = [
    "1.\tBoil the water\n2.\tAdd the rice\n",
    "<P> so where were you\n<Q> down by the barge\n",
    "1 Which heron did you feed _ without naming _?\n",
    "text\nis the first word here\n",
    "1\tOwls\t_\t_\t_\t_\t_\t_\t_\t_\n",
]


@pytest.mark.filterwarnings("ignore::arcvae.ArcvaeWarning")
@pytest.mark.parametrize("format", ["text", "tokens", "prose", "paragraphs"])
@pytest.mark.parametrize("text", LOOKALIKES, ids=range(len(LOOKALIKES)))
def test_a_named_format_reads_text_that_looks_like_another_kind(file, text, format):
    for sentences in (arcvae.read(file(text, "raw.txt"), format), each_sentence(text, format)):
        assert "".join(word for sentence in sentences for word in sentence.words) == "".join(text.split())


@pytest.mark.parametrize(("kind", "text"), [("CoNLL-U", LOOKALIKES[-1]), OTHER_KINDS[1]])
def test_a_named_format_that_may_be_a_slip_gets_a_warning(file, kind, text):
    with pytest.warns(ArcvaeWarning, match=f"raw.txt, line 1: .*{kind}"):
        arcvae.read(file(text, "raw.txt"), "text")


def test_auto_tells_an_example_with_gaps_from_conllu_that_lost_its_tabs(file):
    assert texts(arcvae.read(file(LOOKALIKES[2], "raw.txt"))) == [LOOKALIKES[2].strip()]
    with pytest.raises(ArcvaeError, match="no tabs"):
        arcvae.read(file("1 Owls owl NOUN _ Number=Plur 0 root _ _\n", "raw.txt"))


@pytest.mark.parametrize("line", ["<laugh> well then", "[1] Owls hoot.", '{x} is a set, "we" say', "3 owls\thoot"])
def test_text_that_only_starts_like_markup_is_read(file, line):
    assert len(arcvae.read(file(f"{line}\n{line}\n", "raw.txt"))) == 2


def test_a_lost_character_stops_a_text_and_fails_the_check_of_a_treebank(file):
    with pytest.raises(ArcvaeError, match=r"raw.txt, line 2: .*U\+FFFD"):
        arcvae.read(file("Owls hoot.\nThe caf\ufffd is shut.\n", "raw.txt"))
    trees = file("1\tcaf\ufffd\t_\tNOUN\t_\t_\t0\troot\t_\t_\n")
    assert any("line 1" in problem and "U+FFFD" in problem for problem in arcvae.check(trees)["problems"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Bats fly.\n\x1b[31mOwls\x1b[0m hoot.\n", "colour codes"),
        ("# sent_id = 1\n1.0\tOwls\t_\t_\t_\t_\t0\troot\t_\t_\n", "ID is '1.0'"),
        ("# sent_id = 1\n１\tOwls\t_\t_\t_\t_\t0\troot\t_\t_\n", "plain digits"),
    ],
)
def test_what_another_program_did_to_a_file_is_named(file, content, cause):
    with pytest.raises(ArcvaeError, match=f"line 2: .*{cause}"):
        arcvae.read(file(content, "raw.txt"))


def test_a_sentence_is_left_out_however_it_was_split(file):
    unwanted = [arcvae.Sentence(["When", "a", "barge", "came", "round", "the", "bend", "it", "rose", "."])]
    lines = [
        "WHEN a barge came round the bend it rose.",
        "a barge came round the bend",
        "Look! When a barge came round the bend it rose. So",
        "When a barge came round the hill",
    ]
    assert list(map(text_of, without(arcvae.read(file("\n".join(lines), "raw.txt"), "text"), unwanted))) == lines[3:]


def test_check_names_a_blank_line_and_not_the_broken_tree_before_it(file):
    rows = ["1\tOwls\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_", "", "2\thoot\t_\tVERB\t_\t_\t0\troot\t_\t_"]
    [problem] = arcvae.check(file("\n".join(rows)))["problems"]
    assert "blank line inside" in problem
