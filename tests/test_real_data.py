"""Real treebanks and awkward files, where ../shared has them."""

import subprocess
import sys
import warnings

import pytest
from enumeration import is_tree
from samples import official_scores

import arcvae
from arcvae import ArcvaeError
from arcvae.data.checks import require_trees
from arcvae.data.conllu import format_conllu
from arcvae.data.download import blob_hash
from arcvae.data.registry import RELEASES
from arcvae.data.summary import check
from arcvae.data.treebanks import find_local, part_files
from arcvae.data.vectors import read_vectors


def files(folder):
    found = sorted(folder.iterdir())
    assert found
    return found


@pytest.mark.parametrize("name", [name for name, release in RELEASES.items() if release.commit and not release.suffix])
def test_the_official_scorer_accepts_our_parses_and_agrees_on_their_score(shared, parser, tmp_path, name):
    [path] = (shared / "treebanks" / RELEASES[name].repository).glob("*-ud-test.conllu")
    gold = arcvae.read(path)
    assert "".join(format_conllu(gold)).encode() == path.read_bytes()
    if name != "sv_talbanken":  # the shared copy is older than any release
        assert blob_hash(path.read_bytes()) == RELEASES[name].blobs["test"]
    arcvae.write(parser.parse(gold), tmp_path / "parsed.conllu")
    parsed = arcvae.read(tmp_path / "parsed.conllu")
    assert all(is_tree(sentence.heads) for sentence in parsed)
    scores = arcvae.evaluate(gold, parsed)
    assert (scores.uas, scores.las) == pytest.approx(official_scores(path, tmp_path / "parsed.conllu"))


def test_files_saved_another_way_read_the_same(shared):
    clean = arcvae.read(shared / "inputs/clean.conllu")
    for path in files(shared / "inputs/same"):
        assert arcvae.read(path) == clean, path
    for path in files(shared / "inputs/text"):
        assert [s.words for s in arcvae.read(path)] == [s.words for s in clean], path
    for path in files(shared / "inputs/either"):
        try:
            assert arcvae.read(path) == clean, path
        except ArcvaeError as error:
            assert path.name in str(error)


def test_parsing_changes_only_heads_relations_and_missing_tags(shared, parser):
    for path in files(shared / "inputs/valid") + files(shared / "inputs/unannotated"):
        output = "".join(format_conllu(parser.parse(arcvae.read(path))))
        lines = [line for line in output.split("\n") if not line.startswith("# parser_tree = ")]
        for old, new in zip(path.read_bytes().decode().split("\n"), lines, strict=True):
            old, new = old.split("\t"), new.split("\t")
            if old[0].isdigit():
                old[6:8], old[3] = new[6:8], new[3] if old[3] == "_" else old[3]
            if len(old) == 10:
                old[8] = new[8]  # DEPS describe the old tree, so they need not stay
            assert old == new, path


def test_unusual_files_pass_the_check_and_train(shared, train):
    valid = files(shared / "inputs/valid")
    assert [problem for path in valid for problem in check(path)["problems"]] == []
    trees = [
        sentence for path in [*valid, shared / "inputs/unannotated/some_heads.conllu"] for sentence in arcvae.read(path)
    ]
    names = [
        f"refuse/{name}.conllu" for name in ("cycle", "two_roots", "no_root", "head_out_of_range", "head_negative")
    ]
    raw = [s for path in [*names, *files(shared / "inputs/unannotated")] for s in arcvae.read(shared / "inputs" / path)]
    with warnings.catch_warnings(action="ignore"):
        assert all(is_tree(parse.heads) for parse in train(trees, raw).parse(raw))


def test_broken_files_are_refused(shared):
    for path in files(shared / "inputs/refuse"):
        with pytest.raises(ArcvaeError, match=path.name):
            require_trees(arcvae.read(path), "training data")
        assert path.name in check(path)["problems"][0]
    for path in files(shared / "inputs/vectors/refuse"):
        with pytest.raises(ArcvaeError, match=path.name):
            read_vectors(path)


def test_vector_files_read_the_same(shared):
    folder = shared / "inputs/vectors"
    expected = read_vectors(folder / "glove.txt")
    for path in files(folder / "same") + files(folder / "valid"):
        with warnings.catch_warnings(action="ignore"):
            found = read_vectors(path)
        assert found.words[:4] == expected.words and (found.table[:4] == expected.table).all(), path


def test_parses_of_several_texts_join_a_treebank_and_keep_their_spacing(shared, parser, tmp_path):
    folder = shared / "inputs/treebank-work"
    joined = (folder / "sent_id_clash/trees.conllu").read_text(encoding="utf-8")
    for name in ("sent_id_clash/first.txt", "sent_id_clash/second.txt", "lost_spacing/new.txt"):
        joined += "".join(format_conllu(parser.parse(arcvae.stream(folder / name))))
    (tmp_path / "joined.conllu").write_text(joined, encoding="utf-8")
    program = "from udtools.cli import main; raise SystemExit(main())"
    command = [sys.executable, "-c", program, "--lang=ud", "--level=2", tmp_path / "joined.conllu"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "SpacesAfter=\\t" in joined, result.stderr


@pytest.mark.parametrize("name", [name for name, release in RELEASES.items() if not release.commit])
def test_a_treebank_without_a_repository_is_found_on_disk_with_its_listed_sizes(shared, monkeypatch, name):
    monkeypatch.setenv("ARCVAE_DATA", str(shared / "treebanks"))
    parts = part_files(find_local(name)).values()
    assert tuple(file.read_bytes().count(b"\n\n") for [file] in parts) == RELEASES[name].sentences
