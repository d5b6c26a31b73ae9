import json
import shutil

import conllu
import numpy as np
import pandas as pd
import pytest
import torch
from enumeration import all_trees, is_tree
from samples import PLAIN

import arcvae
from arcvae import ArcvaeError, Sentence


def test_every_kind_of_input_gives_the_same_parse(parser):
    words = ["The", "cook", "sees", "a", "box", "."]
    tokens = conllu.TokenList([{"id": i, "form": word} for i, word in enumerate(words, 1)])
    parses = parser.parse(["The cook sees a box.", words, Sentence(words, heads=[9] * 6), tokens])
    assert parses == parser.parse("The cook sees a box. The cook sees a box.") * 2
    assert parses[0].heads == [2, 3, 0, 5, 3, 3] and parses[0].tags[:3] == ["DET", "NOUN", "VERB"]
    assert parser.parse([]) == parser.parse("") == []
    with pytest.raises(ArcvaeError, match="item 2"):
        parser.parse(["Fine.", ""])


def test_given_tags_and_other_columns_stay(parser):
    gold = conllu.parse(PLAIN)[1]
    parsed = parser.parse([gold])[0].to_tokenlist()
    assert [(t["upos"], t["lemma"]) for t in parsed] == [(t["upos"], t["lemma"]) for t in gold]
    assert parsed.metadata.pop("parser_tree") and parsed.metadata == gold.metadata


def test_a_parse_has_marginals_confidence_and_latent_means(parser, train):
    [parse] = parser.parse("The cook sees a box with a lid.")
    assert parse.marginals.shape == (9, 10) and parse.z.shape == (9, parser.settings.latent_size)
    assert parse.marginals.sum(1) == pytest.approx(1) and parse.marginals[:, 0].sum() == pytest.approx(1)
    assert parse.confidence == parse.marginals[np.arange(9), parse.heads].tolist()
    assert train().parse("Go.")[0].z is None


def test_a_parse_gives_q_and_the_chances_of_its_words_and_relations(parser, train):
    [parse] = parser.parse("The cook sees a box.")
    batch = parse.encoding.batch
    with torch.no_grad():
        states, scores = parser.method.network(batch)
        labels = parser.method.network.labels(states, torch.tensor([[0, *parse.heads]]))[0, 1:].softmax(-1)
        words = parser.method.decoder.log_probabilities(parser.method.latent_means(states))[0].exp()
    assert parse.q == pytest.approx(scores[0, 1:].softmax(-1).numpy(), abs=0.02)
    assert parse.decoder_probabilities == pytest.approx(words[:, batch.targets[0, 1:]].T.numpy(), abs=0.02)
    assert parse.label_probabilities == pytest.approx(labels.max(-1).values.tolist(), abs=0.02)
    assert train().parse("Go.")[0].decoder_probabilities is None


def test_parses_make_a_table_with_a_row_for_each_word(parser):
    parses = parser.parse("The cook sees a box. A box falls.")
    frame = arcvae.to_frame(parses)
    second = frame.query("sentence == 2")
    assert len(frame) == 10 and list(second["id"]) == [1, 2, 3, 4] and list(second["head"]) == parses[1].heads
    assert list(second["confidence"]) == parses[1].confidence
    assert second.filter(like="z_").to_numpy() == pytest.approx(parses[1].z)


def test_any_sentences_make_a_table(parser, file):
    rows = ["#sent_id=owls-1", "1\tOwls\towl\tNOUN\t_\t_\t2\tnsubj\t_\t_", "2\thoot\t_\t_\t_\t_\t_\t_\t_\t_"]
    path = file("\n".join(rows))
    frame = arcvae.to_frame(arcvae.stream(path))
    assert frame.to_csv(index=False).split()[1:] == ["1,owls-1,1,Owls,owl,NOUN,,,2,nsubj", "1,owls-1,2,hoot,,,,,,"]
    mixed = arcvae.to_frame([arcvae.Sentence(["Go"]), *parser.parse(arcvae.read(path))])
    assert list(mixed["confidence"].isna()) == list(mixed["sent_id"] != "owls-1") == [True, False, False]
    assert list(arcvae.to_frame([])) == list(frame)


def test_a_table_is_refused_and_what_the_message_advises_works(parser):
    table = pd.DataFrame({"text": ["The cook sees a box.", "A box falls."]}, index=[7, 3])
    for whole in (table, table.to_dict("list")):
        with pytest.raises(arcvae.ArcvaeError, match=r'\["text"\]'):
            parser.parse(whole)
    parses = parser.parse(table["text"])
    assert list(map(len, parses)) == [6, 4]
    assert parser.parse(arcvae.to_frame(parses).groupby("sentence")["form"].agg(list)) == parses


@pytest.mark.parametrize("tree", ["eisner", "mst"])
def test_even_an_untrained_parser_gives_one_root_with_the_root_label(bank, train, tree):
    for parse in train(settings={"tree": tree, "epochs": 1, "epoch_steps": 1}).parse(bank.test):
        assert is_tree(parse.heads, projective=tree == "eisner")
        assert [label == "root" for label in parse.labels] == [head == 0 for head in parse.heads]


def test_batch_mates_do_not_change_a_parse(bank, train):
    parser = train(settings={"precision": "float32", "epoch_steps": 20})
    sentences = [sentence.words for sentence in bank.test[:40]]
    assert parser.parse(sentences, batch_size=10_000) == parser.parse(sentences, batch_size=1)


def test_a_saved_model_parses_the_same(bank, parser, model):
    loaded = arcvae.load(model, "cpu")
    before, after = parser.parse(bank.test, retag=True), loaded.parse(bank.test, retag=True)
    assert before == after and (before[0].z == after[0].z).all() and loaded.record == parser.record


def test_saving_never_overwrites(parser, model, file):
    for folder in (model, file("notes").parent):
        with pytest.raises(ArcvaeError, match="already holds"):
            parser.save(folder)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda content: content[:-100], "cut short"),
        ("vocabulary.json", lambda content: content[:-100], "not valid JSON"),
        ("model.json", lambda content: json.dumps(json.loads(content) | {"format": 99}).encode(), "newer"),
        ("model.json", lambda content: content.replace(b'"layers":1', b'"layers":2'), "do not fit"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, name, damage, message):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(ArcvaeError, match=message):
        arcvae.load(copy)


def test_minimum_risk_decoding_has_the_most_expected_right_arcs(bank, train):
    sentences = [Sentence(s.words[:5], s.tags[:5]) for s in bank.test[:30]]
    # Too few to calibrate on, which would change the marginals but not the trees; and no rules, which change the trees.
    options = {"dev": bank.dev[:3], "words_only": True}
    likeliest, safest = (
        train(settings={"minimum_risk": on, "epochs": 1}, **options).parse(sentences) for on in (False, True)
    )
    assert likeliest != safest
    for parse in safest:
        trees = all_trees(len(parse), True, True).numpy()
        assert sum(parse.confidence) == pytest.approx(parse.marginals[range(len(parse)), trees].sum(-1).max())


def with_little_memory(parser, monkeypatch, positions):
    network = parser.method.network
    forward = network.forward

    def limited(batch):
        if batch.words.numel() > positions:
            torch.empty(2**58)
        return forward(batch)

    monkeypatch.setattr(network, "forward", limited)


def test_a_batch_that_runs_out_of_memory_is_halved(bank, train, monkeypatch, file):
    parser = train(settings={"precision": "float32"})
    expected = parser.parse(bank.test[:40])
    with_little_memory(parser, monkeypatch, 60)
    assert parser.parse(bank.test[:40]) == expected
    with pytest.raises(ArcvaeError, match=r"long\.txt.*2.*out of memory.*70 words"):
        parser.parse(arcvae.read(file("A box .\n" + "box " * 70, "long.txt"), "tokens"))
