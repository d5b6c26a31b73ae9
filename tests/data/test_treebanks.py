import re
import socket
import threading
import zipfile
from collections import defaultdict
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from enumeration import is_tree
from samples import PLAIN

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.core.batch import Corpus, Indexer, Vocabulary
from arcvae.data import download, treebanks
from arcvae.data.registry import RELEASES, UD_VERSION
from arcvae.data.splits import fingerprint, labelled_split

NUMBERED = [Sentence([str(i)], ["NUM"], [0], ["root"]) for i in range(100)]


def numbers(sentences):
    return [int(sentence.words[0]) for sentence in sentences]


def test_the_papers_split_labels_every_tenth_sentence_and_strips_the_rest():
    labelled, unlabelled = labelled_split(NUMBERED, 0.1)
    assert numbers(labelled) == list(range(0, 100, 10))
    assert unlabelled[0] == Sentence(["1"], ["NUM"]) and len(unlabelled) == 90
    assert labelled_split(NUMBERED, 0.1, raw_tags="none")[1][0] == Sentence(["1"])
    assert numbers(labelled_split(NUMBERED, 0.1, offset=1)[0]) == list(range(9, 100, 10))
    assert [len(labelled_split(NUMBERED, share)[0]) for share in (0.01, 0.3, 0.57, 1)] == [1, 30, 57, 100]


@pytest.mark.parametrize(
    ("parts", "sizes"),
    [
        ("train dev test", (100, 100, 100)),
        ("train test", (90, 10, 100)),
        ("dev test", (90, 10, 100)),
        ("test", (80, 10, 10)),
    ],
)
def test_missing_parts_get_a_stated_split(tmp_path, parts, sizes):
    for part in parts.split():
        arcvae.write(NUMBERED, tmp_path / f"xx-ud-{part}.conllu")
    bank = arcvae.treebank(tmp_path)
    assert (len(bank.train), len(bank.dev), len(bank.test)) == sizes
    assert bool(bank.note) == (parts != "train dev test")
    if parts == "test":
        assert sorted(numbers(bank.train + bank.dev + bank.test)) == list(range(100))


@pytest.mark.filterwarnings("error")
def test_a_lost_character_in_a_treebank_gets_no_warning(tmp_path):
    damaged = Sentence(["caf\ufffd"], ["NOUN"], [0], ["root"])
    arcvae.write([damaged, *NUMBERED], tmp_path / "xx-ud-test.conllu")
    assert arcvae.treebank(tmp_path).train[0] == damaged


@pytest.mark.parametrize("extra", ["test.pred.conllu", "test (1).conllu", "test-old.conllu.gz"])
def test_a_file_beside_a_whole_part_is_left_out_and_pieces_are_joined(tmp_path, extra):
    arcvae.write(NUMBERED[:30], tmp_path / "xx-ud-train-a.conllu")
    arcvae.write(NUMBERED[30:80], tmp_path / "xx-ud-train-b.conllu.gz")
    arcvae.write(NUMBERED[80:90], tmp_path / "xx-ud-dev.conllu")
    arcvae.write(NUMBERED[90:], tmp_path / "xx-ud-test.conllu")
    arcvae.write(NUMBERED[90:], tmp_path / f"xx-ud-{extra}")
    with pytest.warns(arcvae.ArcvaeWarning, match=re.escape(extra)):
        bank = arcvae.treebank(tmp_path)
    assert bank.train + bank.dev + bank.test == NUMBERED


@pytest.mark.parametrize("reader", [arcvae.treebank, arcvae.read])
@pytest.mark.parametrize("extra", ["xx-ud-train-a.pred.conllu", "parsed-xx-ud-train-a.conllu"])
def test_a_file_that_repeats_a_piece_is_refused(tmp_path, reader, extra):
    arcvae.write(NUMBERED[:30], tmp_path / "xx-ud-train-a.conllu")
    arcvae.write(NUMBERED[30:], tmp_path / "xx-ud-train-b.conllu")
    arcvae.write([replace(tree, labels=["dep"]) for tree in NUMBERED[:9]], tmp_path / extra)
    with pytest.raises(ArcvaeError, match=extra):
        reader(tmp_path)


def test_the_generated_treebank_has_trees_that_tags_alone_cannot_decide(bank):
    assert all(is_tree(sentence.heads, projective=True) for sentence in bank.test)
    trees_by_tags = defaultdict(set)
    for sentence in bank.train:
        trees_by_tags[tuple(sentence.tags)].add(tuple(sentence.heads))
    assert sum(len(trees) > 1 for trees in trees_by_tags.values()) > 50
    assert fingerprint(bank.train + bank.dev + bank.test) == "70c5a75d686590e4"  # stored runs depend on it


def test_the_hard_generated_treebank_has_rare_words_and_attachments_that_depend_on_words():
    bank = arcvae.treebank("synthetic_hard")
    assert "synthetic" in bank.note and all(is_tree(sentence.heads, projective=True) for sentence in bank.test)
    assert fingerprint(bank.train + bank.dev + bank.test) == "2ddcf2d4faec7b06"  # stored runs depend on it
    in_trees, in_raw_text = ({word for sentence in part for word in sentence.words} for part in bank.split())
    nouns = [word for s in bank.test for word, tag in zip(s.words, s.tags, strict=True) if tag == "NOUN"]
    unseen = [noun for noun in nouns if noun not in in_trees]
    assert len(unseen) > 0.2 * len(nouns) and sum(noun in in_raw_text for noun in unseen) > 0.8 * len(unseen)

    modifies_verb = defaultdict(list)  # by the noun after "with"
    for s in bank.train:
        for noun in (head - 1 for word, head in zip(s.words, s.heads, strict=True) if word == "with"):
            modifies_verb[s.words[noun]].append(s.labels[noun] == "obl")
    assert np.mean(modifies_verb["knife"]) > 0.9 and np.mean(modifies_verb["lid"]) < 0.1


def test_batches_hold_every_sentence_once_within_the_padded_size(bank):
    corpus = Corpus([*bank.dev, Sentence(["long"] * 400)], Indexer(Vocabulary()))
    groups = corpus.group(200, jitter=1 + 0.04 * torch.rand(len(corpus)))
    assert sorted(np.concatenate(groups)) == list(range(len(corpus)))
    assert all(len(g) == 1 or len(g) * (corpus.lengths[g].max() + 1) <= 200 for g in groups)
    assert max(map(len, corpus.group(10_000, max_sentences=32))) == 32


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A local server that stands for the repository of ta_ttb. Yields the folder that it serves."""
    release = replace(RELEASES["ta_ttb"], blobs=dict.fromkeys(treebanks.PARTS, download.blob_hash(PLAIN.encode())))
    folder = tmp_path / "site" / release.repository / release.commit
    folder.mkdir(parents=True)
    for part in release.blobs:
        (folder / f"ta_ttb-ud-{part}.conllu").write_bytes(PLAIN.encode())
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setitem(RELEASES, "ta_ttb", release)
    monkeypatch.setattr(download, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(download, "ARCHIVE_URL", download.BASE_URL)
    monkeypatch.setattr(download.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr(download.pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.delenv("ARCVAE_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_cached(served):
    first = arcvae.treebank("ta_ttb")
    (served / "ta_ttb-ud-train.conllu").unlink()
    assert len(first.train) == 2 and arcvae.treebank("ta_ttb") == first


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda f: f.write_text("x"), "wrong hash"), (lambda f: f.unlink(), "HTTP 404")]
)
def test_a_failed_download_leaves_nothing_in_the_cache(served, damage, cause):
    damage(served / "ta_ttb-ud-test.conllu")
    with pytest.raises(ArcvaeError, match=f"{cause}.*ARCVAE_DATA"):
        arcvae.treebank("ta_ttb")
    assert not list(download.cache_folder().iterdir())


def test_a_busy_server_is_tried_again_and_then_named_by_its_status(served, monkeypatch):
    refusals, serve = [503, 503, 429, 503, 503], SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(
        SimpleHTTPRequestHandler, "do_GET", lambda self: self.send_error(refusals.pop(0)) if refusals else serve(self)
    )
    with pytest.raises(ArcvaeError, match="HTTP 429 Too Many Requests"):
        arcvae.treebank("ta_ttb")
    assert len(arcvae.treebank("ta_ttb").train) == 2 and not refusals


def test_a_download_that_is_cut_short_or_cannot_connect_says_where_the_files_go(served, monkeypatch):
    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, source, out: out.write(source.read(50)))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and not listening
        for address in (download.BASE_URL, f"http://127.0.0.1:{deaf.getsockname()[1]}"):
            monkeypatch.setattr(download, "BASE_URL", address)
            with pytest.raises(ArcvaeError, match=r"could not download .* files in .*UD_Tamil-TTB"):
                arcvae.treebank("ta_ttb")
            assert not list(download.cache_folder().iterdir())


def test_the_data_folder_comes_before_a_download(served, tmp_path, monkeypatch):
    arcvae.write(NUMBERED, tmp_path / "mine" / "UD_Tamil-TTB" / "ta-ud-test.conllu")
    monkeypatch.setenv("ARCVAE_DATA", str(tmp_path / "mine"))
    assert len(arcvae.treebank("ta_ttb").train) == 80


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ArcvaeError, match="did you mean 'en_ewt'"):
        arcvae.treebank("en-ewt")
    with pytest.raises(ArcvaeError, match="UD_German-GSD") as refusal:
        arcvae.treebank("de_gsd")
    assert "es_gsd" not in str(refusal.value)


def serve_release(site, version, text):
    folder = site / "UD_Welsh-CCG/archive/refs/tags"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"r{version}.zip", "w") as archive:
        for name in ("cy-ud-train.conllu", "cy-ud-dev.conllu", "cy-ud-test.conllu", "LICENSE.txt"):
            archive.writestr(f"UD_Welsh-CCG-r{version}/{name}", text)
        archive.writestr(f"UD_Welsh-CCG-r{version}/not-to-release/cy-ud-train.conllu", "a draft")
    return folder / f"r{version}.zip"


def test_any_repository_is_downloaded_at_a_stated_release(served):
    archive = serve_release(served.parents[1], UD_VERSION, PLAIN)
    serve_release(served.parents[1], "2.8", PLAIN + PLAIN)
    usual, older = arcvae.treebank("UD_Welsh-CCG"), arcvae.treebank("UD_Welsh-CCG@2.8")
    assert (len(usual.train), len(older.train)) == (2, 4) and UD_VERSION in usual.note and "2.8" in older.note
    archive.unlink()
    assert arcvae.treebank("UD_Welsh-CCG") == usual
    assert (download.cache_folder() / "UD_Welsh-CCG-2.8/LICENSE.txt").exists()


def test_a_repository_that_cannot_be_had_leaves_nothing_in_the_cache(served):
    with pytest.raises(ArcvaeError, match="HTTP 404"):
        arcvae.treebank("UD_Welsh-CCG")
    serve_release(served.parents[1], UD_VERSION, PLAIN).write_text("a login page")
    with pytest.raises(ArcvaeError, match=r"could not download.*zip"):
        arcvae.treebank("UD_Welsh-CCG")
    assert not list(download.cache_folder().iterdir())


def test_a_local_copy_of_a_repository_claims_no_release(served, tmp_path, monkeypatch):
    arcvae.write(NUMBERED, tmp_path / "mine/UD_Welsh-CCG/cy-ud-test.conllu")
    monkeypatch.setenv("ARCVAE_DATA", str(tmp_path / "mine"))
    assert UD_VERSION not in arcvae.treebank("UD_Welsh-CCG").note
    with pytest.raises(ArcvaeError, match="HTTP 404"):
        arcvae.treebank("UD_Welsh-CCG@2.8")


def test_a_small_test_part_takes_half_of_the_development_part(tmp_path, monkeypatch):
    monkeypatch.setenv("ARCVAE_DATA", str(tmp_path))
    folder = tmp_path / "UDT_French"
    folder.mkdir()
    for part, sentences in {"train": NUMBERED[:90], "dev": NUMBERED[90:96], "test": NUMBERED[96:]}.items():
        arcvae.write(sentences, folder / f"fr_udt-ud-{part}.conllu")
    bank = arcvae.treebank("fr_udt")
    assert numbers(bank.dev) == [90, 92, 94]
    assert numbers(bank.test) == [96, 97, 98, 99, 91, 93, 95]
    assert len(arcvae.treebank(folder).dev) == 6


def test_a_treebank_without_a_repository_says_where_its_files_go(tmp_path, monkeypatch):
    monkeypatch.delenv("ARCVAE_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ArcvaeError, match=r"cannot be downloaded.*UDT_German"):
        arcvae.treebank("de_udt")
    assert RELEASES["de_udt"].language == "German" and RELEASES["en_ewt"].language == "English"
