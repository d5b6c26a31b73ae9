import json
import pickle
import unicodedata
from itertools import product
from random import Random

import pytest
import regex
from corpus import FRENCH, UNSPACED, tokens, trees
from hypothesis import given
from hypothesis import strategies as st

import arcvae
from arcvae.data.spelling import is_invisible, plain
from arcvae.data.surface import tokens_of
from arcvae.data.tokens import text_from, words_from
from arcvae.pipeline.prepare import learn_tokeniser
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser
from arcvae.pipeline.tokeniser.unspaced import Lexicon

TOKENISERS = {
    "French": Tokeniser.learn([list(map(tokens, FRENCH))]),
    "unspaced": Tokeniser.learn([list(map(tokens, UNSPACED * 2))]),
    "untaught": Tokeniser(),
}
every_tokeniser = pytest.mark.parametrize("tokeniser", TOKENISERS.values(), ids=TOKENISERS)
AWKWARD = st.text("dua lL'’.!?。«»\"()[]0-@/:\u0301\u200b\u00ad\u200d\u00a0´👏🏽猫…ﬁİ", max_size=25) | st.text(
    max_size=12
)


def split(tokeniser, text, one_sentence=False):
    return [" ".join(w.replace(" ", "~") for w in words_from(own)) for own in tokeniser.split(text, one_sentence)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Le fils du roi va au bal.", "Le fils de le roi va à le bal ."),
        ("Au matin, il a tout vendu.", "À le matin , il a tout vendu ."),
        ("Mange-t-il 40 000 noix ?", "Mange -t-il 40~000 noix ?"),
        ("LE FILS DU ROI", "LE FILS DE LE ROI"),
    ],
)
def test_follows_the_trees_on_new_text(text, words):
    assert split(TOKENISERS["French"], text, True) == [words]


def test_splits_a_script_without_spaces():
    assert split(TOKENISERS["unspaced"], "他们喜欢牛奶。小狗看见骨头。") == ["他们 喜欢 牛奶 。", "小狗 看见 骨头 。"]


def test_learns_how_an_ending_splits_off_words_that_it_never_saw():
    stems = ["taro", "mesi", "kuna", "pelo", "sava", "nuri", "lomi", "deka"]
    lines = [f"{a}kum={a}+ekum {b} kumi ." for a, b in zip(stems, stems[::-1], strict=True)]
    assert split(Tokeniser.learn([list(map(tokens, lines))]), "wirakum zolo kumi .") == ["wira ekum zolo kumi ."]


def invented_words(random, count, letters):
    return ["".join(random.sample(letters, random.choice([1, 2, 2, 3]))) for _ in range(count)]


def test_raw_text_teaches_words_of_a_script_without_spaces():
    random = Random(1)
    words = invented_words(random, 300, [chr(0x4E00 + number) for number in range(400)])
    sentences = [random.choices(words, k=8) for _ in range(560)]
    taught = [[tokens("|".join(sentence)) for sentence in sentences[:20]]]

    def sentences_right(texts):
        tokeniser = Tokeniser.learn(taught, texts=texts)
        return sum(split(tokeniser, "".join(sentence), True) == [" ".join(sentence)] for sentence in sentences[20:60])

    assert sentences_right(list(map("".join, sentences[60:]))) > sentences_right([]) + 15


def test_a_word_of_the_trees_is_not_known_from_its_own_occurrence():
    lexicon = Lexicon.learn(["小猫", "牛奶", "牛奶"], [])
    characters = list("小猫牛奶")
    assert {"word before 2", "word after 2"} <= set(lexicon.clues(characters, 2))
    assert {"word before 0", "word after 2"} <= set(lexicon.clues(characters, 2, true_ends={0, 2, 4}))


def test_an_ending_splits_off_a_stem_that_the_raw_text_has_alone():
    stems = ["".join(letters) for letters in product("tmps", "aeo", "rln", "io")]
    Random(1).shuffle(stems)
    lines = [f"{stem}kum={stem}+kum ." for stem in stems[:30]] + [f"{stem}kum ." for stem in stems[30:]]
    tokeniser = Tokeniser.learn([list(map(tokens, lines))], texts=[" ".join([*stems[:30], "wira"])])
    assert split(tokeniser, "wirakum .") == ["wira kum ."] and split(tokeniser, "wurakum .") == ["wurakum ."]


def test_sentences_may_end_without_a_mark_although_the_trees_show_no_space_there():
    lines = [f"{subject}|กิน|{food} แล้ว|นอน|ครับ|" for subject in ("แมว", "หมา", "นก") for food in ("ปลา", "ข้าว")]
    tokeniser = Tokeniser.learn([list(map(tokens, lines))])
    assert len(split(tokeniser, "แมวกินข้าว แล้วนอนครับ นกกินปลา แล้วนอนครับ")) == 2


def test_raw_lines_teach_where_sentences_end():
    lines, text = [f"Le {noun} dort ;" for noun in ("chien", "loup", "cerf", "rat") * 5], "Le coq dort ; Le bouc dort ;"
    assert len(split(TOKENISERS["French"], text)) == 1
    assert len(split(Tokeniser.learn([list(map(tokens, FRENCH))], lines), text)) == 2


@every_tokeniser
@pytest.mark.parametrize(
    ("text", "count", "whole"),
    [
        (
            "Ask a.b+c@mail.example.com, or (see www.example.com/x_(y)).",
            1,
            ["a.b+c@mail.example.com", "www.example.com/x_(y)"],
        ),
        ("见http://example.com/a。好", 2, ["http://example.com/a"]),
        ("Oui👍🏿🇸🇳👨‍👩‍👧!", 1, ["👍🏿", "🇸🇳", "👨‍👩‍👧"]),
        ("وہ آیا۔ وہ گیا۔ မိုး။ နေ။", 4, ["۔", "။"]),
        (
            "Vive #du_roi2, (#été) et #猫好き #au#du @le_roi!",
            1,
            ["#du_roi2", "#été", "#猫好き", "#au", "#du", "@le_roi"],
        ),
        ("2.1. Stir it well.", 1, []),
    ],
)
def test_facts_of_unicode_and_the_web_hold_whatever_the_trees(tokeniser, text, count, whole):
    found = list(tokeniser.split(text, False))
    assert len(found) == count and set(whole) <= {word for sentence in found for word in words_from(sentence)}


@every_tokeniser
@given(text=AWKWARD, one_sentence=st.booleans())
def test_no_visible_character_is_lost_changed_or_cut(tokeniser, text, one_sentence):
    found = [token for sentence in tokeniser.split(text, one_sentence) for token in sentence]
    chunks = [chunk for chunk in text.split() if not is_invisible(chunk)]
    assert text_from(found) == " ".join(chunks) and all(word == word.strip() != "" for word in words_from(found))
    characters = [character for chunk in chunks for character in regex.findall(r"\X", chunk)]
    assert [own for token in found for part in token.form.split() for own in regex.findall(r"\X", part)] == characters


@every_tokeniser
@pytest.mark.parametrize(
    "respell",
    [
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace("'", "’").replace("-", "‑"),
        lambda text: text.replace("i", "i\u00ad").replace(".", ".\u200b").replace("L", "\u200eL"),
        lambda text: text.replace(" ", "\u00a0"),
    ],
)
def test_spellings_that_look_alike_split_alike(tokeniser, respell):
    text = "L'été du maire coûte 30 000 écus. Où va-t-il ? Au café."
    assert list(map(plain, split(tokeniser, respell(text)))) == split(tokeniser, text)


@pytest.mark.parametrize(
    ("name", "text"), [("French", "Mange-t-il 40 000 noix du jardin ? Oui."), ("unspaced", "他们喜欢牛奶。")]
)
def test_survives_json_and_pickle(name, text):
    original = TOKENISERS[name]
    for copy in (Tokeniser.from_json(json.loads(json.dumps(original.to_json()))), pickle.loads(pickle.dumps(original))):
        assert split(copy, text) == split(original, text) != split(Tokeniser(), text)
        assert copy.to_json() == original.to_json()


def test_spacing_comes_from_the_text_comment_or_else_from_misc(file, tmp_path):
    arcvae.write(trees(FRENCH), path := tmp_path / "trees.conllu")
    whole = path.read_text(encoding="utf-8")
    for content in (whole, whole.replace("SpaceAfter=No", "_"), regex.sub("# text.*\n", "", whole)):
        assert list(map(tokens_of, arcvae.read(file(content)))) == list(map(tokens, FRENCH))


def test_trees_without_spacing_keep_the_rules(bank):
    text = "She doesn't owe Dr. Fox $3.50 for the well-known map."
    assert split(learn_tokeniser(bank.train[:50], []), text) == [
        "She does n't owe Dr. Fox $ 3.50 for the well-known map ."
    ]


def test_the_english_model_splits_the_shared_cases(shared):
    tokeniser, folder = arcvae.load("english").tokeniser, shared / "inputs/raw"
    for name, case in json.loads((folder / "expected.json").read_bytes()).items():
        found = arcvae.read(folder / name, case["format"], tokeniser=tokeniser)
        assert len(found) == case["sentences"] and set(case["tokens"]) <= {w for s in found for w in s.words}, name


@pytest.mark.parametrize(
    ("text", "count", "whole"),
    [
        ("Lee et al. (2011) give it in Eq. 4 and Vol. 2 too.", 1, ["al.", "Eq.", "Vol."]),
        ("Ann Lee Jr. keeps bees. Prof. A. B. Cole buys the honey.", 2, ["Jr.", "Prof.", "B."]),
        ("It sank in May.[12][13] Divers found it.", 2, ["May"]),
        ("Visitors park here. Doctors walk.", 2, ["Visitors", "Doctors"]),
        ("We won #WorldCup2026 and #cannot_stop, #gonna!", 1, ["#WorldCup2026", "#cannot_stop", "#gonna"]),
        ("1. Open the tin.", 1, ["Open"]),
        ("Her son–a cook–smiled...then left.", 1, ["son", "cook", "...", "then"]),
    ],
)
def test_the_english_model_knows_each_kind_of_case(text, count, whole):
    found = list(arcvae.load("english").tokeniser.split(text, False))
    assert len(found) == count and set(whole) <= {word for sentence in found for word in words_from(sentence)}
