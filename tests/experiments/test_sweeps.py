import json

import pandas as pd
import pytest

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.experiments import Results, run_grid, sweep
from arcvae.experiments.layout import in_languages, with_gains
from arcvae.methods import VAE
from arcvae.views import save_table, table

QUICK = {"epochs": 2, "epoch_steps": 3}
pytestmark = pytest.mark.slow


class Scaled(VAE):
    class Settings(VAE.Settings):
        scale: float = 1.0

    def unlabelled_loss(self, batch):
        return self.settings.scale * super().unlabelled_loss(batch)


def test_a_sweep_tunes_the_baseline_alike_and_chooses_on_development_data(tmp_path):
    options = {"seeds": 1, "settings": QUICK, "runs_dir": tmp_path}
    values = {"scale": [0.1, 30], "learning_rate": [1e-5, 0.01]}
    found = sweep(Scaled, values, "smoke", **options)
    scores = found.table().set_index("method")["synthetic"].astype(float)
    assert list(scores.index[4:]) == ["supervised learning_rate=1e-05", "supervised learning_rate=0.01"]
    assert found.best.name == scores[:4].idxmax() and found.best.settings["learning_rate"] == 0.01
    assert list(found.claim()["claim"]) == [f"{found.best.name} beats supervised learning_rate=0.01"]
    assert len(found.chosen.records) == 2 and len(found.figure().legends[0].texts) == 4

    for file in tmp_path.iterdir():  # no test score can change the choice
        record = json.loads(file.read_bytes())
        record["test"]["uas"] *= -1
        file.write_text(json.dumps(record))
    again = sweep(Scaled, values, "smoke", **options)
    assert again.best == found.best and again.chosen.runs()["UAS"].max() < 0


@pytest.mark.parametrize(
    ("values", "message"), [({}, "needs settings"), ({"alpha": []}, "needs"), ({"alfa": 1}, "alpha")]
)
def test_a_bad_sweep_is_refused(tmp_path, values, message):
    with pytest.raises(ArcvaeError, match=message):
        sweep("vae", values, "smoke", runs_dir=tmp_path)


def test_a_papers_table_has_deviations_and_its_best_in_bold(grid, tmp_path):
    scores = grid.runs().groupby("method")["UAS"]
    cell = f"{scores.mean().max():.2f} ± {scores.std()[scores.mean().idxmax()]:.2f}"
    save_table(grid.table(), tmp_path / "t")
    text = {kind: (tmp_path / f"t.{kind}").read_text(encoding="utf-8") for kind in ("md", "tex", "csv")}
    assert f"**{cell}**" in text["md"] and text["md"].count("**") == 2 and f",{cell}\n" in text["csv"]
    [bold] = [line for line in text["tex"].splitlines() if "\\textbf{" in line]
    assert cell.replace("±", r"$\pm$") in bold and "bold" in table(grid.table()).to_html()


def test_a_table_gains_its_means_and_names_its_languages():
    scores = pd.DataFrame({"ours": ["a", "b"], "wo_wtb 10%": [1, 2], "es_gsd": [2, 4], "es_gsd_2.0": [3, 9]})
    shown = in_languages(with_gains(scores, "a"))
    assert list(shown) == ["ours", "Wolof 10%", "es_gsd", "es_gsd_2.0", "mean"]
    assert shown.iloc[2].tolist() == ["gain of b", 1, 2, 6, 3]


def test_identical_variants_get_a_warning_and_no_verdict(grid):
    twins = grid + Results([record | {"variant": "copy"} for record in grid.records if record["method"] == "vae"])
    with pytest.warns(ArcvaeWarning, match="copy and vae have identical results on synthetic"):
        assert list(twins.claim("copy", "vae")["verdict"]) == ["identical"]
        assert list(twins.gains("vae")["verdict"] == "identical") == [False, False, True]


def test_a_grid_keeps_models_and_predictions_when_asked(bank, tmp_path):
    options = {"methods": "supervised", "seeds": 1, "settings": QUICK, "runs_dir": tmp_path}
    with pytest.raises(ArcvaeError, match="keep=True"):
        run_grid("smoke", **options).parser("supervised")
    run_grid("smoke", keep=True, **options)
    kept = run_grid("smoke", keep=True, **options)
    parses = kept.predictions("supervised")
    assert "without training" in kept.notes()[0]
    assert arcvae.evaluate(bank.test, parses).las == kept.records[0]["test"]["las"]
    assert [p.heads for p in kept.parser("supervised", "synthetic", 1).parse(bank.test)] == [p.heads for p in parses]
    with pytest.raises(ArcvaeError, match="one run of supervised: synthetic seed 1"):
        kept.parser("supervised", seed=2)
    with pytest.raises(ArcvaeError, match="keep=True"):  # the folder is of another try
        run_grid("smoke", retrain=True, **options).predictions("supervised")


@pytest.mark.slow
def test_a_grids_settings_may_be_a_string_and_its_report_tells_what_was_run(bank, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    arcvae.write(bank.train[:60], folder / "test.conllu")
    options = {"seeds": 1, "labelled": 0.5, "runs_dir": tmp_path / "runs", "scheduler": "inline", "keep": True}
    methods = "supervised,vae beta_z=0.5"
    results = run_grid("smoke", treebanks=[folder], methods=methods, settings="epochs=2, epoch_steps=1", **options)
    assert (
        "Based on preset tiny, epoch_steps=1, epochs=2; labelled: 50%." in results.notes()
        and "tiny" in results.caveat()
    )
    assert list(results.claim("vae", "supervised")["claim"]) == ["vae beta_z=0.5 beats supervised"]
    assert results.parser("supervised", folder).settings.epochs == 2
    with pytest.raises(ArcvaeError, match="settings are written as"):
        run_grid("smoke", settings="epochs 2", **options)
