"""That each benchmark measures what it should, at the smallest size. The figures themselves are in reports/."""

import pytest

import arcvae
from arcvae.experiments.records import Measurements, Records
from arcvae.experiments.speed import measure_speed
from arcvae.experiments.stopwatch import in_turns
from arcvae.experiments.timing import time_methods
from arcvae.pipeline.benchmark.runs import TextRuns

pytestmark = pytest.mark.slow


def test_contenders_take_turns_and_their_first_calls_do_not_count():
    clock = iter(range(6))
    assert in_turns(dict.fromkeys("ab", clock.__next__), rounds=2) == {"a": [2, 4], "b": [3, 5]}


def test_the_speed_benchmark_times_training_and_parsing_with_a_parser_that_has_learnt(tmp_path):
    table = measure_speed("smoke", runs_dir=tmp_path).throughput()
    assert list(table["task"]) == ["train", "parse"] and "× SuPar" not in table
    assert (table["dev UAS"] > 50).all() and (table[["words/s", "peak MB"]] > 0).all(axis=None)


def test_every_part_is_timed_at_every_length(tmp_path):
    timings = time_methods("smoke", runs_dir=tmp_path)
    assert len(timings.by_length()) == 8 and (timings.by_length().iloc[:, 2:] > 0).all(axis=None)
    assert timings.steps().set_index("method").loc["vae", "× vae"] == 1


def test_a_timing_is_not_reused_for_other_data_of_the_same_name(bank, tmp_path):
    def is_measured(size):
        for part in ("train", "dev", "test"):
            arcvae.write(getattr(bank, part)[:size], tmp_path / "mine" / f"x-ud-{part}.conllu")
        found = Measurements()
        found.find_or_make(Records(tmp_path), str(tmp_path / "mine"), lambda key: f"{key.hash}.json", lambda bank: {})
        return bool(found.trained)

    assert [is_measured(size) for size in (5, 6, 5)] == [True, True, False]


def test_a_run_from_text_that_is_not_on_record_is_missing_without_train(tmp_path):
    runs = TextRuns()
    runs.add(Records(tmp_path, train=False), "arcvae", "synthetic", 20, 1, {}, "cpu")
    assert runs.notes() == ["INCOMPLETE: 1 of the 1 runs have not been trained."]
