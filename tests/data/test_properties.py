import gzip

import numpy as np
import pytest
from fuzzing import READERS, attempt
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae.data.conllu import format_conllu
from arcvae.data.vectors import read_vectors

cell = st.text(st.characters(exclude_characters="\t\r\n\0", exclude_categories=["Cs"]), min_size=1, max_size=5)
cell = cell.filter(lambda text: text == text.strip(" "))  # the reader removes spaces around a cell
token = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=6)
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


saving = st.tuples(
    st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans()
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("properties") / "file"

    def save(text, newline, encoding, zipped):
        content = text.replace("\n", newline).encode(encoding)
        path.write_bytes(gzip.compress(content) if zipped else content)
        return path

    return save


@given(documents(), saving)
def test_any_document_survives_however_it_is_saved(saved, text, way):
    assert "".join(format_conllu(arcvae.read(saved(text, *way)))) == text


@given(st.lists(st.lists(token, min_size=1, max_size=6), min_size=1, max_size=3), saving)
def test_tokenising_loses_no_character(saved, lines, way):
    path = saved("\n".join(map(" ".join, lines)), *way)
    assert [sentence.words for sentence in arcvae.read(path, "tokens")] == lines
    for format in ("text", "prose"):
        assert "".join(word for s in arcvae.read(path, format) for word in s.words) == "".join(map("".join, lines))


@given(st.dictionaries(token, st.tuples(*[st.floats(-1e6, 1e6, width=32)] * 3), min_size=1, max_size=4), saving)
def test_any_vectors_survive(saved, vectors, way):
    found = read_vectors(saved("".join(f"{word} {x} {y} {z}\n" for word, (x, y, z) in vectors.items()), *way))
    assert found.words == list(vectors) and np.array_equal(found.table, np.float32(list(vectors.values())))


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.slow
def test_any_damage_gives_our_error_or_a_stable_reading(tmp_path, kind):
    assert {attempt(kind, seed, tmp_path / "input") for seed in range(1500)} == {"read", "refused"}
