import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from arcvae import ArcvaeError
from arcvae.experiments import Results, run_grid
from arcvae.experiments.aims import aim, aims, over_runs
from arcvae.experiments.records import enter_in_manifest
from arcvae.methods.presets import preset_settings

BRIEF = {"seeds": 1, "methods": "supervised", "settings": {"epochs": 1, "epoch_steps": 3}}
pytestmark = pytest.mark.slow


def test_an_aim_is_met_or_missed_by_the_last_row():
    table = pd.DataFrame({"data": ["one", "mean"], "ours": [9, 2.25], "low": [8, 2], "high": [10, 2.5]})
    bounds = [{"least": 2.25}, {"least": 2.5}, {"most": 3}, {"most": 2}, {}]
    found = aims(*(aim("gain", table, **bound) for bound in bounds), aim("gain", table[:0], least=1))
    assert list(found["outcome"]) == ["met", "missed by 0.25", "met", "missed by 0.25", "", "not measured"]
    assert list(found["aim"][1:3]) == ["at least 2.5", "at most 3"] and found["data"][0] == "mean"


def test_runs_without_a_measure_are_left_out_of_its_mean():
    [(_, data, mean, low, high)] = over_runs(pd.DataFrame({"x": [1, math.nan, 2, 6]}), "x").itertuples()
    assert (data, mean) == ("mean of 3 runs", 3)
    assert (low, high) == pytest.approx(stats.ttest_1samp([1, 2, 6], 0).confidence_interval())


def test_so_many_trees_are_all_there_are_and_the_test_input_is_bare(bank, tmp_path):
    options = BRIEF | {"methods": "vae", "by_length": True}
    results = run_grid("smoke", trees=30, raw_tags="none", runs_dir=tmp_path, **options)
    [record] = results.records
    sizes = {part: record["data"][part]["sentences"] for part in ("labelled", "dev", "unlabelled")}
    assert sizes == {"labelled": 27, "dev": 3, "unlabelled": len(bank.train) - 30}
    assert record["test"]["tags"] == "predicted" and record["treebank"]["labelled"] == 30 / len(bank.train)
    right_by_length = sum(sum(right) for _, _, right in record["test_by_length"]["single_root"].values())
    assert right_by_length == sum(heads for _, heads, _ in record["test"]["counts"])

    [level] = results.level("vae").itertuples()
    assert level.low < level.ours < level.high and level.ours == pytest.approx(record["test"]["uas"])
    bins = record["test_calibration"]
    assert np.average(bins["accuracy"], weights=bins["words"]) == pytest.approx(level.ours / 100, abs=1e-3)
    assert results.runs()["calibration error"][0] == bins["error"] > 0


@pytest.mark.parametrize(("trees", "message"), [(1, "2 or more"), (10**6, "training trees, not 1,000,000")])
def test_a_wrong_number_of_trees_is_refused(tmp_path, trees, message):
    with pytest.raises(ArcvaeError, match=message):
        run_grid("smoke", trees=trees, runs_dir=tmp_path, **BRIEF)


def test_a_preset_is_taken_without_the_profiles_changes(tmp_path):
    [record] = run_grid("laptop", treebanks="synthetic", preset="tiny", runs_dir=tmp_path, **BRIEF).records
    assert record["settings"]["tagger"] and record["settings"]["batch_size"] == preset_settings("tiny").batch_size


def test_a_manifest_stands_in_for_a_vector_file_only_to_redraw(file, tmp_path):
    vectors, options = file("the 1 2\ncook 3 1\n", "mine.txt"), BRIEF | {"runs_dir": tmp_path / "runs"}
    assert len(run_grid("smoke", vectors="mine.txt", train=False, **options).untrained) == 1
    first = run_grid("smoke", vectors=vectors, **options)
    enter_in_manifest(tmp_path / "page", first.records)
    assert run_grid("smoke", vectors="mine.txt", **options).records == first.records
    with pytest.raises(ArcvaeError, match=r"mine\.txt"):
        run_grid("smoke", vectors="mine.txt", **options | {"seeds": 2})


def test_two_grids_add_up(grid):
    both = Results(grid.records[:4], untrained=["a"]) + Results(grid.records[2:], failures={"b": "why"})
    assert (both.records, both.untrained, both.failures) == (grid.records, ["a"], {"b": "why"})
