import re
from functools import partial
from pathlib import Path

import arcvae
from arcvae.settings import Settings

ROOT = Path(__file__).parents[1]


def run_example(page):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    exec(example, names := {})
    return names


def test_the_manual_lists_every_setting():
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == set(Settings.model_fields)


def test_the_example_of_a_new_method_learns():
    record = run_example("docs/methods.md")["parser"].record
    assert record["method"] == "class Confident" and record["dev"]["uas"] > 80


def test_the_readmes_example_parses(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(arcvae, "train", partial(arcvae.train, preset="tiny"))  # seconds, in place of minutes
    arcvae.write(bank.dev, "trees.conllu")
    Path("raw.txt").write_text("\n".join(" ".join(sentence.words) for sentence in bank.test))
    assert run_example("README.md")["parse"].heads.count(0) == 1
