"""Verdicts on records whose gains are set by hand."""

import math
import re
import warnings
from functools import partial

import pytest
from scipy import stats

from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.experiments import Results, published
from arcvae.experiments.claims import pooled
from arcvae.parsing.migration import read_record
from arcvae.runtime.files import write_json
from arcvae.views.reporting.sentences import overall


def records(treebank, share=0.1, seeds=(1, 2, 3), **right_of_100):
    return [
        {
            "treebank": {"name": treebank, "labelled": share},
            "method": method,
            "seed": seed,
            "test": {"counts": [[100, right + seed, 50]] * 20},
        }
        for method, right in right_of_100.items()
        for seed in seeds
    ]


def test_each_treebank_meets_its_languages_published_gain_and_they_pool():
    results = Results(records("en_ewt", supervised=80, vae=83) + records("UD_French-GSD", supervised=70, vae=69))
    table = results.claim("vae", "supervised", published.main_results())
    assert list(table["data"]) == ["en_ewt", "UD_French-GSD", "mean of 2"]
    assert list(table["published"]) == pytest.approx([0.55, 0.99, 0.77])
    assert list(table["ours"]) == pytest.approx([3, -1, 1])
    assert list(table["verdict"]) == ["holds", "contradicted", "holds"] and set(table["source"]) == {"W&T Table 2"}
    assert list(results.claim("vae", "supervised", metric="LAS")["ours"]) == [0, 0, 0]


def test_a_paper_is_answered_on_its_own_languages():
    gains = {"en_ewt": 81, "fr_sequoia": 83, "wo_wtb": 88}
    results = Results([run for name, vae in gains.items() for run in records(name, supervised=80, vae=vae)])
    table = results.claim("vae", "supervised", published.main_results())
    assert list(table["ours"]) == pytest.approx([1, 3, 8, 4, 2])
    assert overall(table)[["published", "ours"]].values.tolist() == [pytest.approx([0.77, 2])]


def test_a_score_that_is_the_warm_ups_is_not_passed_off_as_the_methods():
    runs = records("x", supervised=80, vae=70)
    for run in runs[3:]:
        run |= {"curve": [{"phase": "joint"}], "best": {"epoch": 3}, "settings": {"warmup_epochs": 3}}
    with pytest.warns(ArcvaeWarning, match="vae kept its supervised warm-up"):
        Results(runs).claim("vae", "supervised")
    runs[3]["best"]["epoch"] = 4
    assert Results(runs).fallbacks() == []


@pytest.mark.parametrize("other", [{"device": "cuda"}, {"precision": "bfloat16"}])
def test_runs_that_computed_differently_are_not_taken_for_twins(other):
    runs = [run | {"machine": {"device": "cpu", "precision": "float32"}} for run in records("x", supervised=80, vae=81)]
    with warnings.catch_warnings(action="error"):
        Results(runs).claim("vae", "supervised")
    runs[-1]["machine"] |= other
    with pytest.warns(ArcvaeWarning, match="one machine"):
        Results(runs).claim("vae", "supervised")


def test_nothing_is_published_for_another_language_or_share():
    results = Results(records("wo_wtb", supervised=80, vae=83) + records("en_ewt", 0.2, supervised=80, vae=83))
    assert all(map(math.isnan, results.claim("vae", "supervised", published.main_results())["published"]))


def test_only_seeds_that_both_have_are_compared():
    results = Results(records("x", supervised=80) + records("x", seeds=(2, 3), vae=81))
    assert results.gains().loc[0, ["by seed", "gain"]].tolist() == ["+1.00, +1.00", pytest.approx(1)]


def test_a_shrinking_gain_is_a_difference_of_gains():
    results = Results(records("en_ewt", 0.1, supervised=80, vae=83) + records("en_ewt", 0.5, supervised=90, vae=91))
    [row] = results.claim_shrinks("vae", "supervised", (0.1, 0.5), published.ratios()).itertuples()
    assert (row.published, row.ours, row.verdict) == (pytest.approx(0.52), pytest.approx(2), "holds")
    assert list(results.claim("vae", "supervised", published.ratios())["published"]) == [0.55, 0.03]


def test_a_claim_made_of_english_is_answered_by_the_mean_of_a_pool_that_has_english():
    def shrinks(**vae_with_few_trees):
        runs = []
        for name, vae in vae_with_few_trees.items():
            runs += records(name, 0.1, supervised=80, vae=vae) + records(name, 0.5, supervised=90, vae=91)
        return pooled(Results(runs).claim_shrinks("vae", "supervised", (0.1, 0.5), published.ratios()))

    table = shrinks(en_ewt=83, de_udt=87)
    assert list(table["ours"]) == pytest.approx([2, 6, 4])
    assert overall(table)[["published", "ours"]].values.tolist() == [pytest.approx([0.52, 4])]
    assert shrinks(fr_udt=83, de_udt=87)["published"].isna().all()
    assert list(shrinks(en_ewt=83)["data"]) == ["en_ewt"]


def test_with_one_seed_a_shrinking_gain_has_an_interval_only_on_request():
    runs = [r for share in (0.1, 0.5) for r in records("x", share, seeds=[1], supervised=80, vae=80)]
    runs[1]["test"] = {"counts": [[100, 86, 50], [100, 82, 50]] * 10}
    shrinks = partial(Results(runs).claim_shrinks, "vae", "supervised", (0.1, 0.5))
    assert math.isnan(shrinks().at[0, "low"])
    [row] = shrinks(one_seed=True).itertuples()
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp([5, 1] * 10, 0).confidence_interval())


def test_a_bucket_metric_agrees_with_its_table(grid):
    precision = grid.by_length().query("arcs == 'root'").set_index("method")["precision"]
    gain = grid.claim("vae", "supervised", metric="root precision").at[0, "ours"]
    assert gain == pytest.approx(precision["vae"] - precision["supervised"])
    with pytest.raises(ArcvaeError, match="did you mean 'root recall'"):
        grid.claim("vae", "supervised", metric="root recal")


def test_with_one_seed_the_treebanks_spread_gives_the_means_interval():
    gains = {"a": 1, "b": 2, "c": 6}
    results = Results(
        [r for name, gain in gains.items() for r in records(name, seeds=[1], supervised=80, vae=80 + gain)]
    )
    *each, mean = results.claim("vae", "supervised").itertuples()
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp([1, 2, 6], 0).confidence_interval())
    assert all(math.isnan(row.low) for row in each)


def test_treebanks_that_agree_by_chance_keep_the_margin_of_their_sentences():
    runs = [r for name in "ab" for r in records(name, seeds=[1], supervised=80, vae=80)]
    for run in runs[1::2]:
        run["test"] = {"counts": [[100, 91, 50], [100, 73, 50]] * 10}
    results = Results(runs)
    alone, _, mean = results.claim("vae", "supervised", one_seed=True).itertuples()
    assert mean.high - mean.ours == pytest.approx((alone.high - alone.ours) / math.sqrt(2))
    assert (mean.ours, mean.verdict) == (pytest.approx(1), "inconclusive")


def test_a_column_never_mixes_two_calibrators(grid, tmp_path):
    stored = {name: value for name, value in grid.records[0].items() if name != "tail"}
    write_json(tmp_path / "old.json", stored | {"format": 1})
    older = read_record(tmp_path / "old.json")
    runs, error = Results([older, grid.records[1]]).runs(), older["test_calibration"]["error"]
    assert runs["calibration error"].isna().tolist() == [True, False]
    assert (
        runs["calibration error, by temperature alone"][0] == Results([older]).runs()["calibration error"][0] == error
    )


def test_with_every_tree_labelled_none_is_unlabelled(grid):
    [vae, _] = (record for record in grid.records if record["method"] == "vae")
    whole = Results([vae | {"treebank": vae["treebank"] | {"labelled": 1.0}}])
    assert whole.sizes().set_index("ours").at["unlabelled", "synthetic"] == 0


def test_the_conditions_claim_no_more_seeds_than_every_treebank_has():
    results = Results(records("en_ewt", vae=80) + records("de_udt", seeds=(1, 2), vae=70))
    assert re.findall(r"\d+", results.conditions(schedule=False)) == ["2", "2", "3"]  # languages, then seeds
