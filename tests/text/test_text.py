import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae.data.conllu import format_conllu
from arcvae.text.rules import split_chunk


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('"Wait...", said Dr. Fox (twice).', '" Wait ... " , said Dr. Fox ( twice ) .'),
        ("She doesn't know it's $3.50!", "She does n't know it 's $ 3.50 !"),
        ("L'eau qu'il boit aujourd'hui.", "L' eau qu' il boit aujourd'hui ."),
        ("See the U.S. map at example.org/a-b.", "See the U.S. map at example.org/a-b ."),
        ("बिल्ली सोती है।", "बिल्ली सोती है ।"),
    ],
)
def test_tokenises_raw_text_and_leaves_tokenised_text_alone(file, text, tokens):
    sentences = arcvae.read(file(f"{text}\n\n{tokens}\n", "raw.txt"))
    assert [sentence.words for sentence in sentences] == [tokens.split()] * 2


def test_formats_decide_what_is_split(file):
    path = file('Owls hoot. "Do they?" asked Mr. Vole. Yes!', "raw.txt")
    assert len(arcvae.read(path)) == 1
    assert arcvae.read(path, "tokens")[0].words[:3] == ["Owls", "hoot.", '"Do']
    assert [len(sentence) for sentence in arcvae.read(path, "prose")] == [3, 9, 2]


def test_the_original_spacing_is_recorded(file):
    [text] = format_conllu(arcvae.read(file("Owls hoot.", "raw.txt")))
    assert "# text = Owls hoot.\n" in text and "2\thoot\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n" in text


def test_an_overlong_sentence_is_refused(file):
    with pytest.raises(arcvae.ArcvaeError, match=r"line 2: a sentence of 1,001 words"):
        arcvae.read(file("short\n" + "word " * 1001, "raw.txt"))


@given(st.text("an't.’$(-1L²é", min_size=1, max_size=8) | st.text(min_size=1))
def test_no_character_is_lost_and_no_token_is_empty(chunk):
    tokens = split_chunk(chunk)
    assert "".join(tokens) == chunk and all(tokens)
