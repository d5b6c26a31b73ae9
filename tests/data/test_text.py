import re

import conllu
import pytest
from corpus import FRENCH, tokens
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae.data.coercion import each_sentence
from arcvae.data.conllu import format_conllu
from arcvae.data.sentence import Sentence
from arcvae.data.splitter import split_chunk
from arcvae.parsing.completion import as_given
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser

FRENCH_TOKENISER = Tokeniser.learn([list(map(tokens, FRENCH))])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('"Wait...", said Dr. Fox (twice).', '" Wait ... " , said Dr. Fox ( twice ) .'),
        ("She doesn't know it's $3.50!", "She does n't know it 's $ 3.50 !"),
        ("L'eau qu'il boit aujourd'hui.", "L' eau qu' il boit aujourd'hui ."),
        ("See the U.S. map at example.org/a-b.", "See the U.S. map at example.org/a-b ."),
        ("Ask (@mole_1) about #owls, not C#.", "Ask ( @mole_1 ) about #owls , not C # ."),
        ("बिल्ली सोती है।", "बिल्ली सोती है ।"),
    ],
)
def test_tokenises_raw_text_and_leaves_tokenised_text_alone(file, text, tokens):
    sentences = arcvae.read(file(f"{text}\n\n{tokens}\n", "raw.txt"))
    assert [sentence.words for sentence in sentences] == [tokens.split()] * 2


def test_formats_decide_what_is_split(file):
    path = file('Owls hoot. "Do they?" asked Mr. Vole. Yes!', "raw.txt")
    assert len(arcvae.read(path, "text")) == 1
    assert arcvae.read(path, "tokens")[0].words[:3] == ["Owls", "hoot.", '"Do']
    assert [len(sentence) for sentence in arcvae.read(path, "prose")] == [3, 9, 2]


def test_the_original_spacing_is_recorded(file):
    [text] = format_conllu(arcvae.read(file("Owls hoot.", "raw.txt")))
    assert "# text = Owls hoot.\n" in text and "2\thoot\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n" in text


@pytest.mark.parametrize("format", ["auto", "tokens", "prose"])
def test_a_long_run_is_cut_and_counted_and_no_word_is_lost(file, format):
    path = file("Short\n" + "word " * 1500 + "\nEnd\n" + "word " * 1001, "raw.txt")
    with pytest.warns(arcvae.ArcvaeWarning, match=r"cut 2 long runs .*raw.txt, line 2"):
        sentences = arcvae.read(path, format)
    assert [word for sentence in sentences for word in sentence.words] == path.read_text().split()
    assert ["End"] in [sentence.words for sentence in sentences]


def test_a_long_line_is_cut_at_the_ends_of_its_sentences(file):
    with pytest.warns(arcvae.ArcvaeWarning) as caught:
        sentences = arcvae.read(file("Owls hoot. " * 400, "raw.txt"), "text")
    assert [sentence.words for sentence in sentences] == [["Owls", "hoot", "."]] * 400
    assert any("cut 1 long run " in str(warning.message) for warning in caught)


def test_a_run_in_an_unknown_script_is_no_single_token_but_an_address_is(file):
    address = "https://example.org/" + "a" * 500
    path = file("กินข้าว" * 300 + f"\n{address}\n", "raw.txt")
    with pytest.warns(arcvae.ArcvaeWarning, match="line 1: .*script"):
        run, link = arcvae.read(path, tokeniser=Tokeniser())
    assert "".join(run.words) == "กินข้าว" * 300 and len(run) > 10 and link.words == [address]


SPACES = st.text(" \t\n\u00a0\u2003\x0c", max_size=3)
CHUNKS = st.sampled_from(
    ["Le", "fils", "du", "roi.", "40", "000", "l'eau", "a|b\\s", "Où ?", "a \u200b b", "a\n\u200b\nb"]
)


@pytest.mark.filterwarnings("ignore::arcvae.ArcvaeWarning")
@pytest.mark.parametrize("format", ["text", "tokens", "prose", "paragraphs"])
@given(start=SPACES, pieces=st.lists(st.tuples(CHUNKS, SPACES), min_size=1, max_size=8))
def test_the_text_can_be_rebuilt_from_misc(format, start, pieces):
    text = start + "".join(chunk + space for chunk, space in pieces) + "Fin"
    found = list(each_sentence(text, format, FRENCH_TOKENISER))
    assert re.fullmatch(pattern_of_text(found), text)
    if format == "text" and "\n\u200b" not in text:  # the rules make a sentence of that line
        split_twice = each_sentence(each_sentence(text, format), tokeniser=FRENCH_TOKENISER)
        assert pattern_of_text(split_twice) == pattern_of_text(found)


def pattern_of_text(sentences):
    """What a reader of the file knows of the text. An unmarked space after a sentence may be a line end."""

    def unescaped(value):
        known = {"s": " ", "t": "\t", "n": "\n", "p": "|", "\\": "\\"}
        return re.escape(re.sub(r"\\(u....|.)", lambda found: known.get(found[1]) or chr(int(found[1][1:], 16)), value))

    pattern = ""
    for sentence in conllu.parse("".join(format_conllu(sentences))):
        spans = [token["id"] for token in sentence if isinstance(token["id"], tuple)]
        inner = [word for first, _, last in spans for word in range(first, last + 1)]
        written = [token for token in sentence if token["id"] not in inner]
        for token in written:
            misc = token["misc"] or {}
            pattern += unescaped(misc.get("SpacesBefore", ""))
            pattern += unescaped(misc["SpacesInToken"]) if "SpacesInToken" in misc else re.escape(token["form"])
            if "SpacesAfter" in misc:
                pattern += unescaped(misc["SpacesAfter"])
            elif "SpaceAfter" not in misc:
                pattern += r"( |\n|\Z)" if token is written[-1] else " "
    return pattern


def test_unusual_spaces_are_escaped_as_the_validator_wants(file):
    [text] = format_conllu(arcvae.read(file(" Owls\u00a0 hoot\there \n\n", "raw.txt")))
    misc = [line.split("\t")[-1] for line in text.split("\n") if "\t" in line]
    assert misc == [r"SpacesBefore=\s|SpacesAfter=\u00A0\s", r"SpacesAfter=\t", r"SpacesAfter=\s\n\n"]


def ids(sentences):
    return re.findall("# sent_id = (.*)", "".join(format_conllu(sentences)))


def test_ids_differ_between_texts_that_start_alike_and_are_repeatable(file):
    first, second = (ids(arcvae.read(file(f"Yes.\nYes.\n{last}\n", "raw.txt"))) for last in ("No.", "Never."))
    assert len({*first, *second}) == 6 and second == ids(each_sentence("Yes.\nYes.\nNever.", "text"))


def test_one_write_repeats_none_of_our_ids_and_keeps_the_users(file):
    own = arcvae.read(file("# sent_id = 2\n1\tOwls\t_\t_\t_\t_\t_\t_\t_\t_\n"))
    ours = list(each_sentence("Yes. No."))
    earlier_round = arcvae.read(file("".join(format_conllu(ours))))
    [_, from_tokens_list] = as_given([Sentence(["No"]), Sentence(["Yes"])], retag=False)
    found = ids([*own, *earlier_round, *ours, *ours, from_tokens_list])
    assert len(set(found)) == 8 and found[:3] == ["2", *ids(ours)]


def test_lists_of_tokens_that_start_alike_get_different_ids():
    first, second = ([Sentence(["Yes"]), Sentence([last])] for last in ("No", "Never"))
    assert len({*ids(as_given(first, retag=False)), *ids(as_given(second, retag=False))}) == 4


@given(st.text("an't.’$(-1L²é", min_size=1, max_size=8) | st.text(min_size=1))
def test_no_character_is_lost_and_no_token_is_empty(chunk):
    tokens = split_chunk(chunk)
    assert "".join(tokens) == chunk and all(tokens)
