import copy
import unicodedata

import pytest
import torch

import arcvae
from arcvae import Sentence
from arcvae.data.conllu import read_conllu
from arcvae.data.spelling import reader
from arcvae.data.surface import tokens_of
from arcvae.data.tokens import Token, words_from
from arcvae.pipeline.morphology.model import Morphology, clues, train_morphology
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser

READ = reader([])
STEMS = ["bavo", "delu", "foga", "hemo", "kuda", "lomu", "nega", "pavu"]


def trees(rows):
    """Sentences of one word, each given as its form, lemma and features."""
    lines = [
        line
        for form, lemma, features in rows
        for line in (f"1\t{form}\t{lemma}\tNOUN\t_\t{features}\t0\troot\t_\t_", "")
    ]
    return list(read_conllu(enumerate(lines, 1), "trees"))


def learn(sentences, **options):
    return train_morphology(sentences, READ, 1, 2039, 16, **options)


def predict(model, sentences, read=READ):
    seen = [Sentence(read(tree.words), tree.tags, tree.heads, tree.labels) for tree in sentences]
    return model.predict(seen, [word for tree in sentences for word in tree.words])


def answer(model, word, column="LEMMA"):
    return predict(model, trees([(word, "_", "_")]))[column][0]


def accuracy(model, gold, column, read=READ):
    truths = [value or "_" for tree in gold for value in tree.column(column)]
    return sum(map(str.__eq__, truths, predict(model, gold, read)[column])) / len(truths)


@pytest.fixture(scope="module")
def english():
    return arcvae.load("english", "cpu")


@pytest.mark.parametrize(
    ("in_word", "in_lemma"),
    [(own, own) for own in ["\u200c", "\u200d", "ʼ", "’", "\u0e33", unicodedata.normalize("NFD", "é")]]
    + [("’", "'"), ("\u00ad", "")],
)
def test_a_lemma_is_spelt_as_the_trees_spell_theirs(in_word, in_lemma):
    model = learn(trees([(f"{stem}{in_word}tak", f"{stem}{in_lemma}ta", "_") for stem in STEMS]))
    stored = Morphology(**model.describe())
    stored.load_state_dict(model.state_dict())
    assert answer(stored, f"Ruzo{in_word}mek") == f"ruzo{in_lemma}me"


@pytest.mark.parametrize("small", ["ı", "i"])
def test_the_trees_say_which_letter_pairs_with_capital_i(small):
    model = learn(trees([(f"I{stem}k", small + stem, "_") for stem in STEMS]))
    assert [answer(model, word) for word in ("Iruzok", "İruzok")] == [f"{small}ruzo", "iruzo"]
    assert predict(model, [Sentence(["IRUZOK", "İRUZOK"])])["LEMMA"] == [f"{small}ruzo", "iruzo"]


def test_an_address_is_its_own_lemma(english):
    addresses = [
        "ftp://moles.example/Tunnels",
        "Owls@Barn.example",
        "www.voles.example/Nests",
        "Hares.org",
        "otters.de/rivers",
    ]
    parses = english.parse([["Two", address, "ran"] for address in addresses])
    assert [parse.lemmas[1] for parse in parses] == addresses


def test_a_words_clues_do_not_depend_on_other_sentences():
    first = Sentence(["Owls", "hoot"], ["NOUN", "VERB"], [2, 0], ["nsubj", "root"])
    second = Sentence(["Rain"], ["NOUN"], [0], ["root"])
    assert torch.equal(clues([first, second]), torch.cat([clues([first]), clues([second])]))


def test_each_set_of_features_has_one_spelling():
    spellings = ["Case=Acc,Dat|Number=Sing", "Number=Sing | Case=Acc, Dat", "Case=Dat,Acc Number=Sing|", "sg|3"]
    model = learn(trees([(stem, stem, features) for stem, features in zip(STEMS, spellings, strict=False)]))
    assert model.classes["FEATS"] == ["Case=Acc,Dat|Number=Sing", "sg|3"]


@pytest.mark.parametrize("word", ["İzmor", "İZMOR", "ba\u200cvor", "qʼavor"])
def test_the_words_of_a_token_keep_its_letters(word):
    sentences = [[Token(f"{stem}rmi", True, (f"{stem}r", "mi")), Token(stem, True)] for stem in STEMS]
    clitic = "MI" if word.isupper() else "mi"
    [tokens] = Tokeniser.learn([sentences * 3], []).split(f"{word}{clitic} bavo", True)
    assert words_from(tokens) == [word, clitic, "bavo"]


def test_going_on_keeps_the_old_and_learns_the_new():
    old = trees(
        [
            (stem + ending, stem, f"Number={number}")
            for stem in STEMS
            for ending, number in (("", "Sing"), ("k", "Plur"))
        ]
    )
    earlier = learn(old)
    before = copy.deepcopy(earlier)
    corrected = learn(trees([("bavok", "zum", "_"), ("ruzoti", "ruzo", "_")]), earlier=earlier)
    assert [answer(corrected, word) for word in ("bavok", "ruzoti", "deluk")] == ["zum", "ruzo", "delu"]
    assert accuracy(corrected, old, "FEATS") == 1
    widened = learn([*old[:4], *trees([("ruzoti", "ruzo", "Number=Dual")])], earlier=earlier)
    assert answer(widened, "ruzoti", "FEATS") == "Number=Dual" and accuracy(widened, old, "FEATS") == 1
    assert earlier.describe() == before.describe()
    torch.testing.assert_close(earlier.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert learn(trees([("ruzo", "_", "_")]), earlier=earlier) is earlier


def test_a_few_trees_do_not_spoil_the_bundled_model(english, shared):
    dev = arcvae.read(shared / "treebanks/UD_English-EWT/en_ewt-ud-dev.conllu")
    earlier, read = english.steps["morphology"].model, english.indexer.as_read
    later = train_morphology(dev[:50], read, 1, earlier=earlier)
    for column in earlier.classes:
        assert accuracy(later, dev[50:], column, read) > accuracy(earlier, dev[50:], column, read) - 0.003


@pytest.mark.parametrize("case", ["lemma_joiner", "lemma_own_letters", "turkish_i", "feats_with_spaces"])
def test_the_shared_lemmas_and_features(shared, case):
    given, gold = (arcvae.read(shared / f"inputs/treebank-work/{case}/{name}.conllu") for name in ("trees", "gold"))
    model = learn(given)
    assert min(accuracy(model, gold, column) for column in model.classes) >= 0.95


def test_the_shared_tokens_and_addresses(english, shared):
    folder = shared / "inputs/treebank-work"
    given, gold = (arcvae.read(folder / f"multiword_capitals/{name}.conllu") for name in ("trees", "gold"))
    tokeniser = Tokeniser.learn([list(map(tokens_of, given))], [])
    assert [s.words for s in arcvae.read(folder / "multiword_capitals/new.txt", tokeniser=tokeniser)] == [
        s.words for s in gold
    ]
    parses = english.parse(arcvae.read(folder / "lemma_address/new.txt"))
    pairs = [pair for parse in parses for pair in zip(parse.words, parse.lemmas, strict=True) if "example" in pair[0]]
    assert len(pairs) == 6 and all(word == lemma for word, lemma in pairs)
