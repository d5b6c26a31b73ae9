import json
import re
from dataclasses import replace

import pytest

import arcvae
from arcvae.cli import demo
from arcvae.data import treebanks
from arcvae.experiments.profiles import PROFILES


def records_of(folder, name, seed):
    return [json.loads((folder / f"{name}-{m}-seed-{seed}.json").read_bytes()) for m in demo.METHODS.values()]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the best epoch came before")
def test_offline_it_says_so_and_compares_the_default_method_with_its_like(tmp_path, monkeypatch, capsys):
    def offline(release):
        raise arcvae.ArcvaeError("could not download")

    brief = PROFILES["demo"].settings | {"epochs": 2, "epoch_steps": 8, "warmup_epochs": 1}
    monkeypatch.setitem(PROFILES, "demo", replace(PROFILES["demo"], settings=brief))
    monkeypatch.setitem(treebanks.GENERATED, treebanks.SYNTHETIC, lambda: treebanks.synthetic.hard()[:400])
    monkeypatch.setattr(treebanks, "find_local", lambda name: None)
    monkeypatch.setattr(treebanks, "download", offline)
    demo.main(tmp_path)

    printed, page = capsys.readouterr(), (tmp_path / "report.html").read_text(encoding="utf-8")
    plain, taught = records_of(tmp_path / "runs", treebanks.SYNTHETIC, 1)
    gain = f"{taught['test_untagged']['uas'] - plain['test_untagged']['uas']:+.2f} UAS"
    assert "SYNTHETIC" in printed.err and all(gain in text and "synthetic data" in text for text in (printed.out, page))
    assert {name for name, value in plain["settings"].items() if taught["settings"][name] != value} == {"text_vectors"}
    assert plain["data"]["labelled"] == taught["data"]["labelled"] and not plain["data"]["unlabelled"]["sentences"]
    assert page.count("<section>") == demo.DRAWN and not re.search(r"""(src|href)=["']http""", page)
