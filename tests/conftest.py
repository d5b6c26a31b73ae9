import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import arcvae

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Besides those that say so, a test is slow if it needs a trained model, starts commands or reads real data."""
    for item in items:
        if {"train", "parser", "cli", "grid", "shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("gpu") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="no CUDA GPU"))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder


@pytest.fixture(scope="session")
def bank():
    return arcvae.treebank("synthetic")


@pytest.fixture(scope="session")
def train(bank):
    """A few steps on the generated treebank."""

    def run(labelled=None, unlabelled=None, settings=(), **options):
        settings = {"epochs": 2, "epoch_steps": 5} | dict(settings)
        defaults = {"dev": bank.dev[:20], "preset": "tiny", "device": "cpu", "progress": False}
        return arcvae.train(labelled or bank.train[:60], unlabelled, settings=settings, **defaults | options)

    return run


@pytest.fixture(scope="session")
def parser(bank):
    return arcvae.train(*bank.split(), dev=bank.dev, method="vae", preset="tiny", device="cpu", progress=False)


@pytest.fixture(scope="session")
def model(parser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    parser.save(folder)
    return folder


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, stdin=""):
        command = [sys.executable, "-m", "arcvae", *map(str, arguments)]
        environment = os.environ | {"PYTHONIOENCODING": "ascii"}  # as on Windows, the streams are not UTF-8
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", env=environment)

    return run


@pytest.fixture
def fixed_noise(monkeypatch):
    monkeypatch.setattr("torch.randn", lambda shape, generator=None, **options: torch.full(shape, 0.7, **options))


@pytest.fixture
def file(tmp_path):
    def write(content, name="input.conllu"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    from arcvae.experiments import run_grid

    options = {"methods": "supervised,vae,crf-ae", "settings": {"epochs": 2, "epoch_steps": 5}, "by_length": True}
    return run_grid("smoke", seeds="1,2", runs_dir=tmp_path_factory.mktemp("runs"), **options)
