import json

import pytest

import arcvae
from arcvae.experiments import Results, run_grid
from arcvae.experiments.runs import run_key
from arcvae.views import learning_curves, save_report

QUICK = {"epochs": 2, "epoch_steps": 5}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return folder, run_grid("smoke", seeds="1,2", settings=QUICK, runs_dir=folder)


def test_gains_are_paired_by_seed(grid):
    results = grid[1]
    uas = {(record["method"], record["seed"]): record["test"]["uas"] for record in results.records}
    [row] = results.gains().itertuples()
    assert row.gain == pytest.approx(sum(uas["vae", s] - uas["supervised", s] for s in (1, 2)) / 2)
    assert row.low < row.gain < row.high
    hashes = [record["data"]["labelled"]["hash"] for record in results.records]
    assert hashes[0] == hashes[1] != hashes[2] == hashes[3]


def test_finished_runs_are_reused_unless_asked(grid, capsys):
    options = {"seeds": 2, "methods": ["supervised"], "settings": QUICK, "runs_dir": grid[0]}
    assert run_grid("smoke", retrain="false", **options).records == [grid[1].records[2]]
    assert "0 to train" in capsys.readouterr().err
    [again] = run_grid("smoke", retrain=True, **options).records
    assert again["seconds"] != grid[1].records[2]["seconds"] and again["test"] == grid[1].records[2]["test"]


def test_records_hold_counts_but_no_text(grid, bank):
    for record in grid[1].records:
        assert len(record["test"]["counts"]) == len(bank.test) and "farmer" not in json.dumps(record)


def test_a_runs_key_changes_with_what_it_learns_from(bank):
    class Mine(arcvae.Method):
        def unlabelled_loss(self, batch):
            return 0

    first = Mine

    class Mine(arcvae.Method):
        def unlabelled_loss(self, batch):
            return 1

    base = {"method": "vae", "preset": "tiny", "settings": None, "vectors": None, "seed": 1}
    changes = [
        {},
        {"seed": 2},
        {"settings": {"alpha": 0.123}},
        {"method": "supervised"},
        {"method": first},
        {"method": Mine},
    ]
    keys = [run_key(bank, 0.1, "gold", **base | change) for change in changes]
    assert len({*keys, run_key(bank, 0.2, "gold", **base)}) == 7 and keys[0] == run_key(bank, 0.1, "gold", **base)


def test_curves_draw_whatever_a_treebank_is_called(grid, tmp_path):
    figure = learning_curves(grid[1].curves().assign(treebank=r"$\oops$"))
    figure.savefig(tmp_path / "curves.svg")
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["supervised", "vae"]


def test_a_saved_report_has_the_scores_and_keeps_names_as_text(grid, tmp_path):
    records = [record | {"treebank": record["treebank"] | {"name": "<b>|x"}} for record in grid[1].records]
    save_report(Results(records), tmp_path / "report")
    page = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert all(f"{record['test']['uas']:.2f}" in page for record in records)
    assert r"\<b\>\|x" in page and "<b>" not in page + (tmp_path / "report.svg").read_text(encoding="utf-8")
