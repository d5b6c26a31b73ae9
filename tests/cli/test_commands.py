import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import PLAIN, UNUSUAL, official_scores

import arcvae
from arcvae.cli.commands import app
from arcvae.runtime import progress

QUICK = ["--preset", "tiny", "--set", "epochs=2", "--set", "epoch_steps=20"]
pytestmark = pytest.mark.slow


def test_from_files_to_a_score(cli, bank, file, tmp_path):
    trees, gold, parsed, model = (tmp_path / name for name in ("trees.conllu", "gold", "parsed", "model"))
    arcvae.write(bank.train[:100], trees)
    arcvae.write(bank.test, gold)
    raw = file("\n".join(" ".join(sentence.words) for sentence in bank.train[100:300]), "raw.txt")

    trained = cli("train", "--train", trees, "--unlabelled", raw, *QUICK, "--out", model)
    assert trained.returncode == 0, trained.stderr
    assert trained.stdout.count("LAS") == 1
    assert trained.stderr.count("UAS") == 2 and "active units" in trained.stderr and "\r" not in trained.stderr

    assert cli("parse", model, gold, "-o", parsed).returncode == 0
    scores = json.loads(cli("evaluate", gold, parsed, "--json").stdout)
    assert (scores["uas"], scores["las"]) == pytest.approx(official_scores(gold, parsed)) and scores["uas"] > 70
    without = json.loads(cli("evaluate", gold, parsed, "--json", "--no-punctuation", "--tags", "unused").stdout)
    assert (scores["tags"], without["tags"]) == ("gold", "unused")
    assert without["words"] == scores["words"] - len(bank.test)


def test_training_on_a_treebank_prints_and_records_test_scores(cli, tmp_path):
    result = cli("train", "--treebank", "synthetic", "--method", "supervised", *QUICK, "--out", tmp_path)
    record = json.loads((tmp_path / "record.json").read_text())
    assert f"UAS {record['test']['uas']:.2f}" in result.stdout
    assert "synthetic data" in result.stdout and "tags predicted" in result.stdout


def test_parse_is_a_filter(cli, model):
    output = cli("parse", model, "-", stdin="The cook sees a box.\n").stdout
    assert "3\tsees\t_\tVERB\t_\t_\t0\troot\t_\t_\n" in output
    assert cli("parse", model, "-", "-o", "/dev/stdout", stdin="The cook sees a box.\n").stdout == output
    assert "3.1\tpay\tpay\tVERB\t_\t_\t_\t_\t" in cli("parse", model, "-", stdin=UNUSUAL).stdout


def run(*arguments):
    """In this process, which is quicker than `cli`."""
    app(list(map(str, arguments)), standalone_mode=False)


def test_parse_replaces_a_file_only_when_forced(model, file):
    text, corrected = file("Owls hoot.\n", "raw.txt"), file(PLAIN)
    with pytest.raises(arcvae.ArcvaeError, match=r"input.conllu: .*--force"):
        run("parse", model, text, "-o", corrected)
    assert corrected.read_bytes() == PLAIN.encode()
    run("parse", model, text, "-o", corrected, "--force")
    run("parse", model, text, "-o", empty := file("", "empty.conllu"))
    run("parse", model, text, "-o", os.devnull)
    assert arcvae.read(corrected) == arcvae.read(empty) and len(arcvae.read(empty)) == 1


def test_a_file_that_is_saved_during_a_parse_is_not_replaced(model, file, tmp_path, monkeypatch):
    load = arcvae.load
    monkeypatch.setattr(arcvae, "load", lambda *options: file(PLAIN, "out.conllu") and load(*options))
    with pytest.raises(arcvae.ArcvaeError, match="--force"):
        run("parse", model, file("Owls hoot.\n", "raw.txt"), "-o", tmp_path / "out.conllu")
    assert (tmp_path / "out.conllu").read_bytes() == PLAIN.encode()


def test_parsing_a_folder_never_reads_its_own_output_or_replaces_an_input(model, file, tmp_path):
    file("Owls hoot.\n", "raw.txt")
    for _ in range(2):
        run("parse", model, tmp_path, "-o", tmp_path / "out.conllu", "--force")
        assert len(arcvae.read(tmp_path / "out.conllu")) == 1
    with pytest.raises(arcvae.ArcvaeError, match="another output"):
        run("parse", model, tmp_path, "-o", file(PLAIN, "out.conllu"), "--force")


@pytest.mark.parametrize("name", ["out.csv", "out.PDF"])
def test_a_name_of_another_format_is_refused(model, file, tmp_path, name):
    with pytest.raises(arcvae.ArcvaeError, match="CoNLL-U"):
        run("parse", model, file("Owls hoot.\n", "raw.txt"), "-o", tmp_path / name)
    assert not (tmp_path / name).exists()


def test_every_parse_is_a_draft_until_someone_corrects_it(model, file, tmp_path):
    run("parse", model, file(PLAIN), "-o", draft := tmp_path / "draft.conllu")
    run("parse", model, draft, "--keep-heads", "--confidence", "-o", again := tmp_path / "again.conllu")
    assert arcvae.check(draft)["fit_for"] == arcvae.check(again)["fit_for"] == "unlabelled text"
    run("parse", model, file(PLAIN), "--keep-heads", "-o", kept := tmp_path / "kept.conllu")
    assert arcvae.check(kept)["fit_for"] == "training"
    with pytest.warns(arcvae.ArcvaeWarning, match="gold trees"):
        run("evaluate", draft, kept)
    draft.rename(tmp_path / "own-ud-test.conllu")
    with pytest.raises(arcvae.ArcvaeError, match="parser's own"):
        arcvae.treebank(tmp_path)


def test_an_unusable_output_is_found_before_the_model_is_opened(file, tmp_path):
    text = file("Owls hoot.\n", "raw.txt")
    for output in (tmp_path, text / "out.conllu", tmp_path / ("long" * 100)):
        with pytest.raises(arcvae.ArcvaeError, match="cannot be written"):
            run("parse", "no model", text, "-o", output, "--force")


def test_only_a_long_parse_shows_progress(model, file, capsys, monkeypatch):
    text = file("Owls hoot.\nMoles dig.\n", "raw.txt")
    run("parse", model, text)
    quick = capsys.readouterr()
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    run("parse", model, text)
    slow = capsys.readouterr()
    assert quick.err == "" and "2 sentences" in slow.err and slow.out == quick.out


@pytest.mark.filterwarnings("ignore::arcvae.ArcvaeWarning")
def test_training_uses_all_the_files_that_are_named_and_each_once(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = {"ud/x-ud-train": 1, "ud/x-ud-dev": 2, "ud/x-ud-test": 4, "a1": 8, "a2": 16, "b": 32, "c": 64}
    for name, size in sizes.items():
        arcvae.write(bank.train[size : 2 * size], f"{name}.conllu")
    command = "train --train ud a?.conllu --dev=ud c.conllu --unlabelled b.conllu --train ./a1.conllu --out model"
    given = []

    def train(trees, raw, dev, **options):
        given.extend([trees, list(raw), dev])
        return SimpleNamespace(record={})

    monkeypatch.setattr(arcvae, "train", train)
    run(*command.split(), "--unlabelled", "c.conllu", "a2.conllu", "--raw-tags", "none")
    assert list(map(len, given)) == [1 + 8 + 16, 32 + 64 + 16, 2 + 64]
    assert not any(any(sentence.tags) for sentence in given[1])


def test_parse_spares_an_input_that_the_shell_redirects(model, file):
    path, command = file(PLAIN), [sys.executable, "-m", "arcvae", "parse", model]
    with path.open("rb") as reading, path.open("ab") as appending:
        first = subprocess.run([*command, "-", "-o", path], stdin=reading, stderr=subprocess.PIPE)
        second = subprocess.run([*command, path], stdout=appending, stderr=subprocess.PIPE)
    assert all(b"this is the input file" in result.stderr for result in (first, second))
    assert path.read_bytes() == PLAIN.encode()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_gets_one_message(file):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(
            [sys.executable, "-m", "arcvae", "check", file(PLAIN)], stdout=full, stderr=subprocess.PIPE
        )
    assert result.returncode == 1 and result.stderr.count(b"\n") == 1 and b"No space left" in result.stderr


def test_bad_sentences_are_listed_or_skipped(cli, model, file, tmp_path):
    path = file(PLAIN.replace("\tVBP", "") + PLAIN.replace("2\tobl", "0\tobl") + PLAIN)
    checked = cli("check", path)
    assert checked.returncode == 1 and "line 4: 9 columns" in checked.stderr and "line 25: two roots" in checked.stderr
    parsed = cli("parse", model, path, "--skip-bad")
    assert parsed.stdout.count("# sent_id") == 5 and "skipped 1 bad sentence" in parsed.stderr
    assert json.loads(cli("evaluate", path, "-", "--skip-bad", "--json", stdin=parsed.stdout).stdout)["words"] == 14
    trained = cli("train", "--train", path, "--skip-bad", *QUICK, "--out", tmp_path / "model")
    assert trained.returncode == 0 and trained.stderr.count("skipped 1 bad sentence") == 2


def test_check_and_data(cli, file):
    summary = json.loads(cli("check", file(PLAIN), "--json").stdout)
    assert (summary["sentences"], summary["words"], summary["fit_for"]) == (2, 7, "training")
    assert all(name in cli("data").stdout for name in ("en_ewt", "synthetic"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check BAD", "line 12: two roots"),
        ("train --train BAD --out NEW", "line 12: two roots"),
        ("train --train GOOD --out MODEL", "already holds a model"),
        ("train --out NEW", "either --train"),
        ("parse MODEL NEW", "cannot be read"),
        ("parse NEW BAD", "not a model"),
        ("parse MODEL BAD -o BAD", "this is the input file"),
        ("run main_results -p seed 1", "did you mean 'seeds'"),
        ("run main_results -p labelled some", "must be a number"),
        ("run all -p seeds 1,two", "must be a whole number"),
        ("run all -p retrain maybe", "true or false"),
        ("run ct_comparison -p methods weak-vea", "did you mean 'weak-vae'"),
        ("run all --profile lapto", "did you mean 'laptop'"),
    ],
)
def test_bad_input_gets_one_message(cli, model, file, tmp_path, command, message):
    paths = {"BAD": file(PLAIN.replace("2\tobl", "0\tobl")), "NEW": tmp_path / "new", "MODEL": model}
    paths["GOOD"] = file(PLAIN, "good.conllu")
    result = cli(*(paths.get(word, word) for word in command.split()))
    assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert not paths["NEW"].exists()


def test_the_version_is_printed_and_a_closed_output_gets_a_message():
    def in_shell(arguments):
        return subprocess.run(f"{sys.executable} -m arcvae {arguments}", shell=True, capture_output=True, text=True)

    assert in_shell("--version").stdout == f"arcvae {arcvae.__version__}\n"
    for arguments, cause in (("--version >&-", "standard output is closed"), ("check - <&-", "no sentences")):
        result = in_shell(arguments)
        assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr


def test_nothing_is_written_that_the_reader_would_refuse(file, tmp_path):
    with pytest.raises(arcvae.ArcvaeError, match="line 1: as CoNLL-U this sentence is over 1,000,000 characters"):
        arcvae.write(arcvae.read(file("a" * 600_000, "raw.txt")), tmp_path / "out.conllu")
