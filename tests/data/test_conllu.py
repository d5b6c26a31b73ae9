import gzip
from contextlib import suppress

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import PLAIN, UNUSUAL

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.data.checks import crossing_share, summarise, tree_fault
from arcvae.data.conllu import format_conllu, read_conllu

PLUS = "# global.columns = ID FORM HEAD DEPREL UPOS NAME\n1\tGo\t0\troot\tVERB\tO\n\n"


def parse_text(text):
    return list(read_conllu(enumerate(text.split("\n"), 1), "memory"))


def test_reads_the_columns_that_a_parser_needs(file):
    assert arcvae.read(file(PLAIN))[1] == Sentence(
        ["Zoë", "left", "today"], ["PROPN", "VERB", "NOUN"], [2, 0, 2], ["nsubj", "root", "obl:tmod"]
    )
    assert arcvae.read(file(UNUSUAL))[0].words == ["Do", "n't", "pay", "7  500", "#", "_", "up\u2028down"]
    assert arcvae.read(file(PLUS)) == [Sentence(["Go"], ["VERB"], [0], ["root"])]


@pytest.mark.parametrize("text", [PLAIN, UNUSUAL, PLUS])
def test_writes_back_every_byte_however_often(file, tmp_path, text):
    sentences = arcvae.read(file(text))
    for name in ("a.conllu", "b.conllu"):
        arcvae.write(sentences, tmp_path / name)
        assert (tmp_path / name).read_bytes() == text.encode()


def test_comments_apart_from_any_sentence_survive():
    written = "".join(format_conllu(parse_text(f"# top\n\n{PLAIN}# bottom\n")))
    assert written.startswith("# top\n") and written.endswith("# bottom\n\n")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        gzip.compress(PLAIN.encode()),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("_\n", "_ \t\n"),
        PLAIN.replace("\t_", "\t"),
        PLAIN.replace("\n\n", "\n \n\n"),
        PLAIN.rstrip(),
    ],
    ids=range(9),
)
def test_other_ways_of_saving_give_the_same_file(file, content):
    assert "".join(format_conllu(arcvae.read(file(content, "unnamed")))) == PLAIN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("\tVBD", ""), "line 11: 9 columns, expected 10"),
        (PLAIN.replace("\tVBD", "\tVBD\tx"), "line 11: 11 columns"),
        (PLAIN.replace("2\tleft", "4\tleft"), "line 11: ID is '4', expected 2"),
        (PLAIN.replace("2\tleft", "\n2\tleft"), "line 12: .* blank line inside"),
        (PLAIN.replace("2\tobl", "two\tobl"), "line 12: HEAD is 'two'"),
        (PLAIN.replace("\tleft\t", "\t\t"), "line 11: FORM is empty"),
        (PLAIN.encode("latin-1"), "line 9: the encoding is not UTF-8"),
        (PLAIN.encode("utf-16-le"), "line 1: binary"),
        (gzip.compress(PLAIN.encode())[:-20], "cut short"),
        ("Moles dig tunnels.\n", "line 1: no tabs"),
        ("# nothing here\n", "no sentences"),
        ("1\t_\t_\tX\t_\t_\t0\troot\t_\t_\n", "every FORM is '_'"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=range(13),
)
def test_a_broken_file_is_refused_with_place_and_cause(file, content, message):
    with pytest.raises(ArcvaeError, match=f"input.conllu.*{message}"):
        arcvae.read(file(content))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4\tdep\t4:dep\t_\n6", "9\tdep\t4:dep\t_\n6", "line 9: HEAD 9 is out of range"),
        ("3\tobj\t", "0\tobj\t", "line 8: two roots"),
        ("3\tobj\t", "5\tobj\t", "line 8: the heads form a cycle"),
        ("0\troot\t", "1\troot\t", "line 4: no root"),
    ],
)
def test_a_broken_tree_reads_but_fails_the_check(file, old, new, message):
    [sentence] = arcvae.read(file(UNUSUAL.replace(old, new)))
    assert message in str(tree_fault(sentence))


def test_crossing_share_counts_both_arcs_of_a_crossing():
    assert crossing_share([Sentence(list("abcde"), heads=[0, 1, 1, 2, 1])]) == 2 / 5
    assert crossing_share(parse_text(PLAIN)) == 0


def test_tokenlists_convert_both_ways():
    for ours, theirs in zip(parse_text(PLAIN), conllu.parse(PLAIN), strict=True):
        assert ours.to_tokenlist() == theirs
        assert next(format_conllu([Sentence.from_tokenlist(theirs)])) == theirs.serialize()
    for text in (UNUSUAL, PLUS):
        [sentence] = parse_text(text)
        assert Sentence.from_tokenlist(sentence.to_tokenlist()) == sentence
    assert [token["id"] for token in parse_text(UNUSUAL)[0].to_tokenlist()][:2] == [(1, "-", 2), 1]


def test_a_failed_write_leaves_the_old_file(file):
    target = file("precious")
    with pytest.raises(ArcvaeError, match="cannot hold"):
        arcvae.write([Sentence(["fine"]), Sentence(["a\tb"])], target)
    assert target.read_text() == "precious" and list(target.parent.iterdir()) == [target]


cell = st.text(st.characters(exclude_characters="\t\r\n\0", exclude_categories=["Cs"]), min_size=1, max_size=5)
name = st.sampled_from(["_", "NOUN", "obl:x", "<b>"])


@st.composite
def documents(draw):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        lines += ["#" + text for text in draw(st.lists(cell, max_size=2))]
        size = draw(st.integers(1, 4))
        for word in range(1, size + 1):
            ids = [f"{word}-{word + 1}"] * (word < size and draw(st.booleans())) + [str(word)]
            for id in ids + [f"{word}.1"] * draw(st.booleans()):
                head = draw(st.sampled_from(["_", *map(str, range(size + 1))]))
                cells = [id, draw(cell) + "x", draw(cell), draw(name), draw(cell), "_", head, draw(name)]
                lines.append("\t".join([*cells, draw(cell), draw(cell) + "x"]))
        lines.append("")
    return "\n".join(lines) + "\n"


@given(documents())
def test_any_document_survives_reading_and_writing(text):
    assert "".join(format_conllu(parse_text(text))) == text


@given(st.integers(0, len(UNUSUAL)), st.integers(0, 30), st.text("\t\n #_0123-.²x", max_size=4))
def test_any_damage_gives_our_error_or_a_stable_reading(start, length, insertion):
    sentences = []
    with suppress(ArcvaeError):
        sentences = parse_text(UNUSUAL[:start] + insertion + UNUSUAL[start + length :])
    assert parse_text("".join(format_conllu(sentences))) == sentences
    assert not sentences or summarise(sentences)["sentences"] == len(sentences)
