import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcvae import ArcvaeError, ArcvaeWarning, Sentence
from arcvae.data.vectors import read_vectors, vectors_for

GLOVE = "mole 0.5 -1.0\ndig 2.0 0.25\n"


@pytest.mark.parametrize(
    "text", [GLOVE, "2 2\n" + GLOVE, GLOVE.replace("\n", " \r\n"), GLOVE.replace(" ", "\t"), GLOVE + "dig 9 9\n"]
)
def test_each_format_gives_the_same_vectors(file, text):
    vectors = read_vectors(file(text))
    assert vectors.words == ["mole", "dig"] and vectors.table.tolist() == [[0.5, -1], [2, 0.25]]


def test_a_large_file_is_cut_to_its_first_words_and_those_in_use(file):
    assert read_vectors(file(GLOVE + "a b 1 1\nvole 3 3\n"), first=1, also={"vole"}).words == ["mole", "vole"]


def test_a_wrong_header_count_is_a_warning(file):
    with pytest.warns(ArcvaeWarning, match="promises 3"):
        read_vectors(file("3 2\n" + GLOVE))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("owl 1.0", "1 numbers"), ("owl 1.0 2.0 3.0", "3 numbers"), ("owl nan 1", "not finite"), ("owl 1,5 1", "number")],
)
def test_a_bad_line_is_named(file, line, cause):
    with pytest.raises(ArcvaeError, match=f"line 3: .*{cause}"):
        read_vectors(file(GLOVE + line))


@given(st.lists(st.text("ab.1é\u00a0", min_size=1), min_size=1, unique=True), st.integers(1, 9), st.booleans())
def test_any_table_survives(tmp_path_factory, words, size, header):
    table = np.random.default_rng(size).normal(size=(len(words), size)).astype(np.float32)
    lines = [f"{len(words)} {size}"] * header + [" ".join([w, *map(str, r)]) for w, r in zip(words, table, strict=True)]
    path = tmp_path_factory.getbasetemp() / "generated.vec"
    path.write_text("\n".join(lines), encoding="utf-8")
    vectors = read_vectors(path)
    assert vectors.words == words and (vectors.table == table).all()


def test_a_word_with_spaces_gets_the_vector_that_has_underscores(file):
    found = vectors_for([Sentence(["Ka lo", "mi"])], file("mi 1 2\nzu 3 4\nka_lo 5 6\n", "own.vec"), first=1)
    assert found.table[found.words.index("ka lo")].tolist() == [5, 6]


def test_marks_and_numbers_do_not_make_a_file_the_right_language(file):
    with pytest.warns(ArcvaeWarning, match="0 of the 2 words"):
        vectors_for([Sentence(["ka", ",", "12", "lo", "."])], file(", 1 2\n. 3 4\n12 5 6\nthe 7 8\n", "other.vec"), 9)
