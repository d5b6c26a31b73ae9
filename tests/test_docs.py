import inspect
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from small_models import same_weights, small_method, stop_in

import arcvae
from arcvae.experiments import run_grid
from arcvae.experiments.profiles import PROFILES
from arcvae.methods import VAE, HeadPrior

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run_example(page, number=0, **names):
    example = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[number]
    exec(example, names)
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


@pytest.mark.parametrize(("number", "name"), [(2, "ConvolutionalVAE"), (3, "AnnealedVAE")])
def test_the_examples_of_an_encoder_and_of_annealing_run_in_a_grid_and_resume(bank, train, tmp_path, number, name):
    kind = run_example("docs/reference/own-methods.md", number)[name]
    brief = {"epochs": 3, "epoch_steps": 3, "tolerance": 100}
    results = run_grid("smoke", methods=[kind], seeds=1, settings=brief, runs_dir=tmp_path / "runs", keep=True)
    assert [parse.heads for parse in results.parser(name).parse(bank.test)] == [
        tree.heads for tree in results.predictions(name)
    ]

    options = {"unlabelled": bank.dev, "method": kind, "settings": brief, "words_only": True}
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "model", callback=stop_in(3), **options)
    resumed = train(out=tmp_path / "model", resume=True, **options)
    assert same_weights(resumed, train(**options))
    assert same_weights(resumed, arcvae.load(tmp_path / "model", method=kind))
    if name == "AnnealedVAE":
        assert 0 < resumed.record["curve"][1]["cost_of_z"] < resumed.record["curve"][2]["cost_of_z"]
    else:
        assert type(resumed.method.network.encoder) is kind.encoder_class


def test_the_example_of_comparing_two_models_of_text_gives_an_interval(parser, bank, train, capsys):
    other = train(*bank.split(), method="vae", words_only=True)
    run_example("docs/reference/own-methods.md", 4, my_parser=parser, plain_parser=other, dev=bank.dev[:10])
    mean, low, high = map(float, re.findall(r"-?\d+\.\d+", capsys.readouterr().out))
    assert low < mean < high


def test_each_hook_has_the_signature_that_the_manual_gives():
    page = (ROOT / "docs/reference/own-methods.md").read_text(encoding="utf-8")
    hooks = re.findall(r"`(\w+)\((self[^)]*)\)`", page)
    assert len(hooks) > 10
    for name, arguments in hooks:
        hook = getattr(VAE, name, None) or getattr(HeadPrior, name)
        assert ", ".join(inspect.signature(hook).parameters) == arguments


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


def test_the_linguists_example_saves_a_figure_and_a_table(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arcvae.write(bank.dev[:5], "trees.conllu")
    run_example("docs/linguist.md")
    assert Path("tree.pdf").read_bytes().startswith(b"%PDF")
    assert "root,5" in Path("relations.csv").read_text(encoding="utf-8").split()
