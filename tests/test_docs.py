import re
from functools import partial
from pathlib import Path

import arcvae
from arcvae.experiments.variants import VARIANTS
from arcvae.methods.presets import Settings

ROOT = Path(__file__).parents[1]


def run_example(page):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    exec(example, names := {})
    return names


def test_the_manual_lists_every_setting():
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == set(Settings.model_fields)


def test_the_example_of_a_new_method_is_compared_over_three_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_example("docs/new-method.md")
    runs, [claim] = names["results"].runs(), names["claim"].itertuples()
    assert len(runs) == 6 and (runs["UAS"] > 70).all() and claim.low < claim.ours < claim.high
    assert names["results"].curves()["disagreement"].max() > 0


def test_the_widget_example_pins_an_arc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_example("docs/widgets.md")["widget"].parse.heads[6] == 4 and Path("telescope.svg").exists()


def test_the_manual_lists_every_variant():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert all(f"`{name}`" in pages for name in VARIANTS)


def test_the_readmes_example_parses(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(arcvae, "train", partial(arcvae.train, preset="tiny"))  # seconds, in place of minutes
    arcvae.write(bank.dev, "trees.conllu")
    Path("raw.txt").write_text("\n".join(" ".join(sentence.words) for sentence in bank.test))
    assert run_example("README.md")["parse"].heads.count(0) == 1
