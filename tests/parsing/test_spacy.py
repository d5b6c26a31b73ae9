import re
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import arcvae

spacy = pytest.importorskip("spacy")
pytestmark = pytest.mark.slow
TEXT = "  The heron didn't move.  Dr. Vole saw it.\n\nA title\nWe left early.\n"


@pytest.fixture(scope="module", autouse=True)
def entry_point():
    """spaCy loads it from the installed package, which may be older than this checkout."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    EntryPoint("arcvae", project["entry-points"]["spacy_factories"]["arcvae"], "spacy_factories").load()


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("arcvae")
    return nlp


def test_a_doc_gets_the_parsers_own_analysis_and_keeps_its_text(nlp):
    doc = nlp(TEXT)
    parses = nlp.get_pipe("arcvae").parser.parse(TEXT)
    assert doc.text == TEXT and len(parses) == 4
    for span, parse in zip(doc.sents, parses, strict=True):
        words = [token for token in span if not token.is_space]
        assert [token.text for token in words] == parse.words
        assert [0 if token == span.root else words.index(token.head) + 1 for token in words] == parse.heads
        assert [token.dep_.replace("ROOT", "root") for token in words] == parse.labels
        found = [(token.pos_, token.tag_, token.lemma_, str(token.morph) or None) for token in words]
        assert found == list(zip(parse.tags, parse.xpos, parse.lemmas, parse.features, strict=True))


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[2] / "docs/reference/data.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert ("mice", "obj", "hunt") in names["arcs"] and list(names["objects"]["form"]) == ["mice", "moth"]


def test_a_batch_gives_what_each_text_gives_alone(nlp):
    texts = [TEXT, "", " \n", "Owls hoot.", "Owls hoot.", "<p>Owls \u200b hoot.\r\nBats fly.</p>"]
    assert [doc.to_json() for doc in nlp.pipe(texts, batch_size=5)] == [nlp(text).to_json() for text in texts]


def test_what_earlier_components_set_stays_except_the_tree(nlp):
    words = ["Owls", "hoot", ".", "Bats", "fly", "moles", "dig"]
    starts = [True, None, None, False, None, True, None]
    doc = spacy.tokens.Doc(nlp.vocab, words, sent_starts=starts, ents=["B-BIRD"] + ["O"] * 6)
    doc[0].lemma_ = "OWL"
    doc[0].pos_ = "PROPN"
    doc = nlp(doc)
    assert [len(span) for span in doc.sents] == [5, 2]
    assert (doc[0].lemma_, doc[0].pos_, doc.ents[0].text) == ("OWL", "PROPN", "Owls")
    parsed = spacy.tokens.Doc(nlp.vocab, words[:3], heads=[0, 0, 1], deps=["ROOT", "dep", "dep"])
    assert [token.head.i for token in nlp(parsed)] == [1, 1, 1]


def test_a_pipeline_with_ones_own_model_is_saved_and_loaded(model, parser, tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("arcvae", config={"model": str(model), "device": "cpu", "format": "text"})
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("The cook sees a box. A box falls.")
    [parse] = parser.parse([[token.text for token in doc]])
    assert [token.dep_.lower() for token in doc] == parse.labels and len(list(doc.sents)) == 1
    with pytest.raises(arcvae.ArcvaeError, match="format"):
        spacy.blank("xx").add_pipe("arcvae", config={"format": "lines"})
