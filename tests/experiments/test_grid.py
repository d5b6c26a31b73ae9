import json
from dataclasses import replace
from itertools import product
from unittest.mock import Mock

import numpy as np
import pytest
from corpus import FRENCH, trees

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.core.settings import NetworkSettings
from arcvae.experiments import Results, Variant, read_runs, run_grid
from arcvae.experiments.profiles import PROFILES, language_of
from arcvae.experiments.records import Records, enter_in_manifest
from arcvae.experiments.runs import TRAINING_VERSION, DataKey, Run
from arcvae.experiments.variants import VARIANTS, as_variant
from arcvae.methods import METHODS, VAE, LearntPriorVAE, Supervised
from arcvae.methods.identity import digest
from arcvae.methods.settings import Settings
from arcvae.runtime.devices import one_thread
from arcvae.training.presets import preset_settings

QUICK = {"epochs": 2, "epoch_steps": 5}
BRIEF = {"seeds": 1, "methods": "supervised", "settings": {"epochs": 1, "epoch_steps": 3}}
pytestmark = pytest.mark.slow


def test_gains_are_paired_by_seed(grid):
    uas = {(record["method"], record["seed"]): record["test"]["uas"] for record in grid.records}
    row = next(grid.gains().itertuples())
    assert row.gain == pytest.approx(sum(uas["vae", s] - uas["supervised", s] for s in (1, 2)) / 2)
    assert row.low < row.gain < row.high
    hashes = [record["data"]["labelled"]["hash"] for record in grid.records]
    assert len(set(hashes[:3])) == len(set(hashes[3:])) == 1 and hashes[0] != hashes[3]


def test_finished_runs_are_reused_unless_asked(tmp_path, capsys):
    options = {"seeds": 2, "methods": ["supervised"], "settings": QUICK, "runs_dir": tmp_path}
    first = run_grid("smoke", **options)
    assert "0 on record, 1 to train\ntraining in this process" in capsys.readouterr().err
    second = run_grid("smoke", retrain="false", **options)
    assert second.records == json.loads(json.dumps(first.records)) and "0 to train" in capsys.readouterr().err
    assert "without training" in second.notes()[0] and arcvae.__version__ in second.notes()[0]
    [before], [again] = first.records, run_grid("smoke", retrain=True, **options).records
    assert again["seconds"] != before["seconds"] and again["test"] == before["test"]


def test_variants_with_the_same_settings_share_a_run(tmp_path):
    methods = ["vae", "vae alpha=0.5", Variant("mine", "vae", {"alpha": 0.7})]
    results = run_grid("smoke", seeds=1, methods=methods, settings=QUICK, runs_dir=tmp_path)
    assert list(results.scores()["method"]) == ["vae", "vae alpha=0.5", "mine"] and len(list(tmp_path.iterdir())) == 2


def test_a_failed_run_is_reported_and_the_rest_are_kept(tmp_path):
    class Broken(arcvae.Method):
        def unlabelled_loss(self, batch):
            return 1 / 0

    options = {"seeds": 1, "settings": QUICK, "runs_dir": tmp_path}
    with pytest.warns(ArcvaeWarning, match="ZeroDivisionError.*unlabelled_loss, test_grid.py"):
        results = run_grid("smoke", methods=[Broken, "supervised"], **options)
    assert list(results.failures) == ["synthetic Broken seed 1"] and len(results.records) == 1
    assert "Failed, and left out" in "".join(results.notes())
    with pytest.raises(ArcvaeError, match="every run failed"):
        run_grid("smoke", methods=[Broken], **options)


def test_without_train_the_tables_say_what_is_missing(tmp_path):
    results = run_grid("smoke", train=False, runs_dir=tmp_path)
    assert results.notes() == ["INCOMPLETE: 4 of the 4 runs have not been trained."] and not list(tmp_path.iterdir())
    tables = [
        results.scores(),
        results.gains(),
        results.summary(),
        results.health(),
        results.claim("vae", "supervised"),
    ]
    assert all(table.empty for table in tables)


def test_a_manifest_stands_in_for_the_treebank(tmp_path, bank, monkeypatch):
    folder = tmp_path / "data" / "ta_ttb"
    for part in ("train", "dev", "test"):
        arcvae.write(getattr(bank, part)[:40], folder / f"ta-ud-{part}.conllu")
    monkeypatch.setenv("ARCVAE_DATA", str(folder.parent))
    options = {"treebanks": "ta_ttb", "methods": "supervised", "settings": QUICK, "runs_dir": tmp_path / "runs"}
    trained = run_grid("smoke", **options)
    enter_in_manifest(tmp_path / "page", trained.records)

    arcvae.write(bank.test[:41], folder / "ta-ud-test.conllu")
    assert len(run_grid("smoke", train=False, **options).untrained) == 2  # other data on disk outranks the manifest
    monkeypatch.setattr("arcvae.experiments.records.find_local", lambda name: None)
    monkeypatch.setattr("arcvae.experiments.records.treebank", lambda name: pytest.fail("it asked for the treebank"))
    assert run_grid("smoke", **options).scores().equals(trained.scores())


def test_records_hold_counts_but_no_text(grid, bank):
    for record in grid.records:
        assert len(record["test"]["counts"]) == len(bank.test) and "farmer" not in json.dumps(record)


def test_the_crf_autoencoder_is_also_scored_without_its_decoder(grid):
    assert [r["method"] for r in grid.records if "test_encoder_alone" in r] == ["crf-ae", "crf-ae"]


def test_root_precision_and_recall_differ_only_with_several_roots(tmp_path):
    class FondOfRoots(Supervised):
        def decoding_scores(self, batch, states, scores):
            return scores + 100 * (batch.positions == 0)

    results = run_grid("smoke", methods=[FondOfRoots], seeds=1, settings=QUICK, runs_dir=tmp_path, by_length=True)
    one, many = (results.by_length(multi_root).set_index("arcs").loc["root"] for multi_root in (False, True))
    assert one["precision"] == one["recall"] and many["precision"] < 20 and many["recall"] == 100


def test_a_runs_key_changes_with_what_it_learns_from(bank):
    class Mine(arcvae.Method):
        def unlabelled_loss(self, batch):
            return 0

    first = Mine

    class Mine(arcvae.Method):
        def unlabelled_loss(self, batch):
            return 1

    def weighted(weight):
        class Mine(arcvae.Method):
            def unlabelled_loss(self, batch):
                return weight

        return Mine

    base = Run(DataKey.of(bank), 0.1, "gold", "vae", "fast", Settings(), None, 1)
    changes = [
        {},
        {"seed": 2},
        {"labelled": 0.2},
        {"raw_tags": "none"},
        {"vectors_hash": "0"},
        {"data": DataKey.of(replace(bank, dev=bank.dev[1:]))},
        {"settings": Settings(alpha=0.123)},
        {"settings": Settings(base=True)},
        {"settings": Settings(base=True), "asked": frozenset(["learning_rate"])},
        {"method": "supervised"},
        {"method": first},
        {"method": Mine},
        {"method": weighted(1)},
        {"method": weighted(2)},
    ]
    keys = [replace(base, **change).file_name.rpartition("-")[2] for change in changes]
    assert len(set(keys)) == len(keys) and replace(base).file_name == base.file_name


def test_a_changed_default_comes_with_a_new_training_version():
    """Keys leave the defaults out. For a new setting, just update this hash."""
    assert (TRAINING_VERSION, digest(Settings().model_dump())) == (2, "7549181ca670")


def test_a_misspelt_method_in_a_claim_is_refused_and_an_absent_one_named(grid):
    for ask in (lambda: grid.claim("vea", "supervised"), lambda: grid.gains("vea"), lambda: grid.level("vea")):
        with pytest.raises(ArcvaeError, match="unknown method 'vea'; did you mean 'vae'"):
            ask()
    with pytest.warns(ArcvaeWarning, match="has no method 'self-training'"):
        assert grid.claim("self-training", "supervised").empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "crf_ae"}, "did you mean 'crf-ae'"),
        ({"methods": "vae betaz=1"}, "did you mean 'beta_z'"),
        ({"methods": "vae alpha=2"}, "setting alpha"),
        ({"methods": [Variant("a", "vae"), Variant("a", "crf-ae")]}, "two different methods"),
        ({"labelled": "10"}, "10% is 0.1"),
        ({"seeds": "1,b"}, "whole number"),
        ({"seeds": "-1"}, "from 0 up"),
        ({"vectors": "absent.txt"}, "absent.txt: cannot be read"),
        ({"device": "tpu"}, "unknown device"),
        ({"retrain": True, "train": False}, "contradict"),
    ],
)
def test_a_bad_grid_is_refused(tmp_path, options, message):
    with pytest.raises(ArcvaeError, match=message):
        run_grid("smoke", runs_dir=tmp_path, **options)


def test_profile_converged_reads_a_file_of_vectors_for_english_alone(bank, file, tmp_path, capsys):
    for name, part in product(("en_mine", "fr_mine"), ("train", "dev", "test")):
        arcvae.write(getattr(bank, part)[:20], tmp_path / name / f"x-ud-{part}.conllu")
    options = {"treebanks": [tmp_path / "en_mine", tmp_path / "fr_mine"], "methods": "supervised", "runs_dir": tmp_path}
    options |= {"seeds": 1, "settings": {"epochs": 2, "patience": 1, "epoch_steps": 1, "lstm_size": 8}}
    vectors = file("the 1 2\n", "mine.txt")
    english, french = run_grid("converged", english_vectors=vectors, scheduler="inline", **options).records
    assert english["data"]["vectors"] and not french["data"]["vectors"] and french["settings"]["text_vectors"] == "auto"
    said = capsys.readouterr().err
    assert "2/2 fr_mine" in said, "both languages are in one queue"
    with pytest.raises(ArcvaeError, match=r"missing\.txt"):
        run_grid("converged", english_vectors=tmp_path / "missing.txt", retrain=True, **options)

    english, _ = run_grid("converged", scheduler="inline", **options).records
    assert not english["data"]["vectors"], "the default file does not ship, so training does without it"


@pytest.mark.parametrize("name", ["laptop", "converged", "large", "paper"])
def test_every_method_of_a_profile_has_its_baselines_network_and_inputs(name):
    profile = PROFILES[name]
    shared = {*NetworkSettings.model_fields, "text_vectors", "tagger", "averaging"}
    if name == "paper":
        shared.remove("averaging")  # the paper has none, but a teacher is an average

    def network(method):
        settings = VARIANTS[method].resolve(profile.preset, profile.changes(method, "German", 20_000))
        return settings.model_dump(include=shared)

    for method in METHODS:
        assert network(method) == network("supervised"), method


def test_the_paper_profile_has_a_treebank_for_each_language_and_its_alpha():
    paper = PROFILES["paper"]
    assert len(set(map(language_of, paper.treebanks)) - {""}) == 7
    assert [language_of(name) for name in ("PTB", "UD_Swedish-LinES", "French_SPMRL", "wo_wtb")] == [
        "English",
        "Swedish",
        "French",
        "",
    ]
    assert paper.changes("vae", "Spanish", 1e5)["alpha"] == 0.9
    assert "alpha" not in paper.changes("perturb-parse", "French", 1e5)


@pytest.mark.parametrize("start", [{}, {"lstm_size": 8}], ids=["base", "random"])
def test_a_grid_with_a_preset_trains_what_train_does(bank, tmp_path, start):
    brief = {"epochs": 1, "epoch_steps": 2, "warmup_epochs": 0} | start
    options = {"methods": "teacher-vae", "seeds": 1, "settings": brief, "runs_dir": tmp_path}
    [record] = run_grid("smoke", preset="fast", **options).records
    with one_thread():
        own = arcvae.train(*bank.split(), dev=bank.dev, settings=brief, progress=False).record
    assert record["settings"] == own["settings"] and record["settings"]["affix_tagger"] and record["dev"] == own["dev"]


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


def changed(results, seeds=0, **settings):
    """The same records, as a grid with other settings or later seeds would have them."""
    return Results(
        [
            record | {"settings": record["settings"] | settings, "seed": record["seed"] + seeds, "file": str(settings)}
            for record in results.records
        ]
    )


def test_grids_with_different_settings_stay_apart_in_either_order(grid):
    a, b, c = (changed(Results(grid.records[1::3]), alpha=alpha) for alpha in (0.2, 0.5, 0.8))
    for record in b.records:
        record["test"] = grid.records[0]["test"]
    for both in (a + b + c, c + (b + a), a + b + c + a):
        scores = both.scores().set_index("method").sort_index()
        assert dict(scores["seeds"]) == {"vae alpha=0.2": 2, "vae alpha=0.5": 2, "vae alpha=0.8": 2}
        assert list(scores["UAS"]) == [own.scores()["UAS"][0] for own in (a, b, c)]
    assert list((a + changed(a, seeds=2)).scores()["seeds"]) == [4]
    assert list((a + changed(b, seeds=2)).scores()["seeds"]) == [2, 2]


def test_a_kept_run_of_a_users_class_opens_as_that_class(tmp_path):
    class Mine(VAE):
        pass

    results = run_grid("smoke", keep=True, runs_dir=tmp_path, **BRIEF | {"methods": [Mine]})
    assert type((results + Results()).parser("Mine").method) is Mine


def test_a_folder_that_cannot_be_written_is_refused_before_training(file, monkeypatch):
    monkeypatch.setattr("arcvae.experiments.execution.jobs.Job.execute", lambda *_, **__: pytest.fail("it trained"))
    with pytest.raises(ArcvaeError, match=r"taken.runs.*cannot be written"):
        run_grid("smoke", runs_dir=file("", "taken") / "runs", **BRIEF)


def test_the_folder_of_records_may_be_at_home_or_a_number(grid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    [record, *_] = grid.records
    for given, folder in [("~/runs", "home/runs"), (2024, "2024")]:
        Records(given).save(record, {})
        assert (tmp_path / folder / record["file"]).exists() and Records(given).has(record["file"])


def test_a_folders_runs_are_one_table_with_the_settings_that_differ(grid, tmp_path):
    [_, vae, *_] = grid.records
    for number, changes in enumerate([{"alpha": 0.2}, {"alpha": 0.7, "tags": False}]):
        Records(tmp_path).save(vae | {"file": f"x-seed-{number}.json", "settings": vae["settings"] | changes}, {})
    (tmp_path / "notes.json").write_text("[]")
    runs = read_runs(tmp_path)
    assert list(runs)[:6] == ["treebank", "method", "seed", "alpha", "setting tags", "tags"]
    assert list(runs["alpha"]) == [0.2, 0.7] and list(runs["UAS"]) == [vae["test"]["uas"]] * 2
    with pytest.raises(ArcvaeError, match="no records"):
        read_runs(tmp_path / "absent")


@pytest.mark.parametrize(("machine", "trained"), [({}, 1), ({"device": "cuda"}, 2), ({"precision": "another"}, 2)])
def test_a_shipped_baseline_that_was_computed_differently_is_trained_again(tmp_path, monkeypatch, machine, trained):
    monkeypatch.setattr("arcvae.experiments.records.shipped", lambda name: tmp_path / "reports")
    [theirs] = run_grid("smoke", runs_dir=tmp_path / "reports/runs", **BRIEF).records
    Records(tmp_path / "reports/runs").save(theirs | {"machine": theirs["machine"] | machine}, {})
    options = BRIEF | {"runs_dir": tmp_path / "runs"}
    assert run_grid("smoke", **options).trained == 0
    options["methods"] = "supervised,supervised dropout=0"
    results = run_grid("smoke", **options)
    assert results.trained == trained and results.records[0]["machine"] == results.records[1]["machine"]
    assert run_grid("smoke", **options).trained == 0


def test_an_interrupt_says_in_one_line_where_the_finished_runs_are(tmp_path, monkeypatch):
    monkeypatch.setattr("arcvae.experiments.execution.jobs.Job.execute", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt) as caught:
        run_grid("smoke", runs_dir=tmp_path, **BRIEF)
    [line] = caught.value._render_traceback_()
    assert str(tmp_path) in line


def test_a_built_in_class_with_a_learnt_prior_keeps_it():
    variant = as_variant(Variant("mine", LearntPriorVAE))
    assert variant.resolve("fast") == VARIANTS["learnt-vae"].resolve("fast") != VARIANTS["vae"].resolve("fast")


def test_a_setting_that_a_method_never_reads_is_no_part_of_its_key():
    options = {"treebanks": "en_ewt", "seeds": 1, "train": False}
    results = run_grid("laptop", methods="supervised,vae", settings="beta_z=0.123", **options)
    assert [record["method"] for record in results.records] == ["supervised"] and len(results.untrained) == 1


def test_a_grid_under_a_preset_trains_as_train_does_and_is_keyed_by_the_base(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    for part, lines in (("train", FRENCH[:6]), ("dev", FRENCH[6:8]), ("test", FRENCH[8:])):
        arcvae.write(trees(lines), tmp_path / f"own/own-ud-{part}.conllu")
    options = {"treebanks": tmp_path / "own", "methods": "supervised", "seeds": 1, "labelled": 1, "preset": "tiny"}
    options |= {"settings": "epochs=1 epoch_steps=2", "runs_dir": tmp_path / "runs", "keep": True}
    parser = run_grid(**options).parser("supervised")
    assert all(parser.parse("Le chat dort.")[0].lemmas) and "test_from_text" in parser.record
    monkeypatch.setattr("arcvae.pipeline.on_treebank.identity", lambda: "another base")
    assert run_grid(**options, train=False).untrained
