import textwrap

import pytest
from corpus import FRENCH, tokens
from samples import PLAIN

import arcvae
from arcvae.data.raw_text import read_raw_text, sentence_lines, split_raw_text
from arcvae.data.splitter import Rules
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser

TOKENISER = Tokeniser.learn([list(map(tokens, FRENCH))])
LINES = ["Le fils du roi dort.", "Il va au bal."]
WORDS = ["Le fils de le roi dort .", "Il va à le bal ."]


def split(unlabelled, format="auto"):
    """The sentences, and the lines that the tokeniser was to learn from."""
    sample, text = read_raw_text(unlabelled, format)
    sentences = split_raw_text(text, TOKENISER)
    return [" ".join(sentence.words) for sentence in sentences], sentence_lines(sample)


def test_a_stream_is_split_by_the_learnt_tokeniser_alone(file, monkeypatch):
    monkeypatch.delattr(Rules, "split")
    paths = [file(line, f"{number}.txt") for number, line in enumerate(LINES)]
    assert split(arcvae.stream(paths)) == (WORDS, LINES)
    assert split(arcvae.stream(paths).without_tags()) == (WORDS, LINES)
    assert split(map(arcvae.stream, paths)) == (WORDS, LINES)


def test_every_form_of_raw_text_gives_the_same_words(file):
    assert split(arcvae.read(file("\n".join(LINES), "raw.txt"))) == split(LINES) == (WORDS, LINES)
    assert split([words.split() for words in WORDS]) == split(" ".join(LINES), "prose") == (WORDS, [])
    assert split(None) == ([], [])


def test_the_ends_that_the_rules_guessed_are_found_again(file):
    path = file("Voir Fig. 3 au mur.  Il dort.\n", "raw.txt")
    assert len(arcvae.read(path, "prose")) == 3
    assert split(arcvae.read(path, "prose")) == split(arcvae.stream(path, "prose"))
    assert len(split(arcvae.read(path, "prose"))[0]) == 2


def test_a_stream_that_has_begun_loses_no_sentence(file):
    stream = arcvae.stream(file(" ".join(["Oui.", *LINES]), "raw.txt"), "prose")
    next(stream)
    assert split(stream)[0] == WORDS


def test_fragments_teach_nothing_of_where_sentences_end():
    assert split(textwrap.wrap(" ".join(LINES * 20), 50))[1] == []


@pytest.mark.filterwarnings("ignore::arcvae.ArcvaeWarning")
@pytest.mark.parametrize("paragraph", [" ".join(LINES), " ".join(LINES).lower()])
def test_paragraphs_teach_nothing_of_where_sentences_end(file, paragraph):
    assert split(arcvae.stream(file(f"{paragraph}\n" * 30, "raw.txt")))[1] == []


def test_conllu_keeps_its_words_and_tags(file):
    assert list(split_raw_text(read_raw_text(arcvae.stream(file(PLAIN)), "auto")[1], TOKENISER)) == arcvae.read(
        file(PLAIN)
    )


def test_a_line_that_only_the_learnt_tokeniser_takes_past_the_limit_is_cut(file):
    with pytest.warns(arcvae.ArcvaeWarning, match="cut 1 long run .*line 2"):
        found, _ = split(arcvae.stream(file(f"{LINES[0]}\n{'au bal ' * 400}\n{LINES[1]}", "raw.txt")))
    assert [found[0], found[-1]] == WORDS and " ".join(found[1:-1]).split() == ["à", "le", "bal"] * 400
