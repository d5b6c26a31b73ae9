"""That each benchmark measures what it should, at the smallest size. The figures themselves are in reports/."""

import pytest

import arcvae
from arcvae.experiments.records import find_or_measure
from arcvae.experiments.speed import measure_speed
from arcvae.experiments.speed.report import SpeedReport
from arcvae.experiments.timing import time_methods
from arcvae.methods import METHODS

pytestmark = pytest.mark.slow


def test_the_speed_benchmark_times_every_method_and_parsing(tmp_path):
    speed = measure_speed("smoke", runs_dir=tmp_path)
    assert list(speed.methods()["task"]) == [*METHODS, "parsing"] and (speed.methods()["one core"] > 0).all()
    assert (speed.throughput()["dev UAS"] > 50).all() and len(speed.steps()) == 3

    newer = ("methods", "grid_workers", "host")
    older = SpeedReport({key: value for key, value in speed.record.items() if key not in newer})
    assert older.methods().empty and older.notes() == speed.notes()


def test_every_part_is_timed_at_every_length(tmp_path):
    timings = time_methods("smoke", runs_dir=tmp_path)
    assert len(timings.by_length()) == 8 and (timings.by_length().iloc[:, 2:] > 0).all(axis=None)
    assert timings.steps().set_index("method").loc["vae", "× vae"] == 1
    parts = timings.records[0]["parts"]["encoder"]
    for times, verdict in [(1.1, "contradicted"), (12, "holds")]:  # against the published 16.7
        parts["CRF"]["treebank"] = [times * seconds for seconds in parts["arc-factored"]["treebank"]]
        assert timings.claims()["verdict"][0] == verdict


def test_a_timing_is_not_reused_for_other_data_of_the_same_name(bank, tmp_path):
    def is_measured(size):
        for part in ("train", "dev", "test"):
            arcvae.write(getattr(bank, part)[:size], tmp_path / "mine" / f"x-ud-{part}.conllu")
        return find_or_measure(tmp_path, "timing", str(tmp_path / "mine"), [], lambda: {"format": 1}, False)[1]

    assert [is_measured(size) for size in (5, 6, 5)] == [True, True, False]
