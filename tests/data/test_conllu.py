import gzip
import io
import tracemalloc

import conllu
import pytest
from samples import PLAIN, PLUS, UNUSUAL

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.data.checks import crossing_share, tree_fault
from arcvae.data.conllu import format_conllu, read_conllu
from arcvae.data.summary import check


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


THREE_BAD = (
    PLAIN.replace("\tVBP", "").replace("2\tobj", "x\tobj").encode()  # two faults in one sentence
    + PLAIN.replace("0\troot\t_\t_\n3\ttunnels", "3\troot\t_\t_\n3\ttunnels").encode("latin-1")
    + PLAIN.encode()
)


def test_check_lists_every_problem_once(file):
    summary = check(file(THREE_BAD))
    expected = ["line 4: 9 columns", "line 5: HEAD is 'x'", "line 17: no root", "line 22: the encoding"]
    assert all(part in problem for part, problem in zip(expected, summary["problems"], strict=True))
    counts = [summary[name] for name in ("sentences", "trees", "broken_trees", "malformed_sentences", "fit_for")]
    assert counts == [4, 3, 1, 2, "nothing"]


def test_skipped_sentences_are_counted(file):
    with pytest.warns(ArcvaeWarning, match="skipped 2 bad sentences, the first at .*line 4: 9 columns"):
        sentences = arcvae.read(file(THREE_BAD), skip_bad=True)
    assert [sentence.words[0] for sentence in sentences] == ["Zoë", "Moles", "Moles", "Zoë"]
    with pytest.warns(ArcvaeWarning, match="skipped 1 bad sentence at .*no root"):
        assert arcvae.evaluate(sentences, sentences, skip_bad=True).words == 10
    with pytest.raises(ArcvaeError, match="all are malformed"):
        arcvae.read(file("1\tx\n"), skip_bad=True)


@pytest.mark.parametrize(
    ("name", "piece", "message"),
    [
        ("line.txt", b"word ", "line 1: the line reaches the limit"),
        ("line.conllu", b"word ", "line 1: the line reaches the limit"),
        ("endless.conllu", b"1\tx\t_\t_\t_\t_\t_\t_\t_\t" + b"y" * 200 + b"\n", "line 2: .*blank line between"),
        ("comments.conllu", b"#" + b"y" * 200 + b"\n", "without a blank line"),
    ],
    ids=range(4),
)
def test_an_endless_line_or_sentence_is_refused_without_being_held(file, name, piece, message):
    path = file(piece * (20_000_000 // len(piece)), name)
    tracemalloc.start()
    with pytest.raises(ArcvaeError, match=message):
        arcvae.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_reading_goes_on_after_a_line_that_is_too_long(file):
    text = f"Moles dig.\n{'word ' * 500_000}\n{'word ' * 200_000}\nOwls hunt.\n"
    with pytest.warns(ArcvaeWarning, match="line 2: .*set aside.*: 2"):
        sentences = arcvae.read(file(text, "raw.txt"))
    assert [(s.words[0], s.source.line) for s in sentences] == [("Moles", 1), ("Owls", 4)]


def test_writing_to_a_notebooks_output(monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.StringIO())
    arcvae.write(parse_text(PLAIN), "-")
    assert output.getvalue() == PLAIN


def test_check_keeps_a_fault_of_the_whole_file_after_malformed_sentences(file):
    malformed = b"1\tOwls\n\n" * 20_000
    assert len(check(file(malformed))["problems"]) == 20_000
    problems = check(file(gzip.compress(malformed)[:-30], "cut.conllu.gz"))["problems"]
    assert len(problems) > 1 and "damaged or cut short" in problems[-1]
