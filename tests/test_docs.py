import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from small_models import small_method

import arcvae
from arcvae.experiments.profiles import PROFILES

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run_example(page, number=0):
    example = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[number]
    exec(example, names := {})
    return names


def test_the_example_of_a_new_method_is_compared_over_three_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_example("docs/researcher.md")
    runs, [claim] = names["results"].runs(), names["claim"].itertuples()
    assert len(runs) == 6 and (runs["UAS"] > 70).all() and claim.low < claim.ours < claim.high
    assert names["results"].curves()["disagreement"].max() > 0


def test_the_example_of_a_prior_pulls_heads_closer(bank, train):
    options = {"unlabelled": bank.dev, "settings": {"epoch_steps": 15, "warmup_epochs": 0, "alpha": 0.01}}
    near, plain = (
        train(method=kind, **options) for kind in (run_example("docs/reference/own-methods.md")["NearVAE"], "vae")
    )
    assert near.settings.beta_y == 1 and near.record["curve"][-1]["kl_y"] < 0.5 * plain.record["curve"][-1]["kl_y"]


def test_the_example_of_a_decoder_tells_the_sides_apart():
    vae, batch_of = small_method(run_example("docs/reference/own-methods.md", 1)["SidedVAE"])
    z, targets = torch.randn(1, 5, 3).double(), batch_of(0).targets
    r, log_p = vae.log_p_word(batch_of(0), z)[0], vae.decoder.log_probabilities
    torch.testing.assert_close(r[1, 3], log_p(vae.decoder.to_left(z))[0, 3, targets[0, 1]])
    torch.testing.assert_close(r[4, 3], log_p(z)[0, 3, targets[0, 4]])


def test_the_example_of_a_sweep_writes_its_table_and_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief = replace(PROFILES["smoke"], settings={"epochs": 2, "epoch_steps": 2})
    monkeypatch.setitem(PROFILES, "smoke", brief)
    monkeypatch.setattr("arcvae.experiments.execution.dispatch.WORTH_WORKERS_STEPS", math.inf)
    assert run_example("docs/researcher.md", 1)["found"].best.name.startswith("vae alpha=")
    assert "\\textbf" in Path("sweep.tex").read_text(encoding="utf-8") and Path("sweep.pdf").stat().st_size


@pytest.mark.parametrize("folder", [".", "docs", "docs/reference", "arcvae/bundled/*", "reports", "reports/*"])
def test_links_lead_to_files_and_headings(folder):
    for page in ROOT.glob(f"{folder}/*.md".removeprefix("./")):
        for path, heading in re.findall(r"\]\(<?(?!http)([^)#>]*)#?([^)>]*)>?\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if heading:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (
                    page.name
                )


def test_the_widget_example_pins_an_arc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_example("docs/reference/widgets.md")["widget"].parse.heads[6] == 4 and Path("telescope.svg").exists()


def test_the_example_of_looking_inside_a_model_runs():
    assert len(run_example("docs/researcher.md", 2)["parses"]) == 2


def test_the_readmes_example_parses(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(arcvae, "train", partial(arcvae.train, preset="tiny"))  # seconds, in place of minutes
    arcvae.write(bank.dev, "trees.conllu")
    Path("raw.txt").write_text("\n".join(" ".join(sentence.words) for sentence in bank.test))
    assert run_example("README.md")["parse"].heads.count(0) == 1
