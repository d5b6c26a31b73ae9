"""Real schedulers and worker processes, on this machine's loopback address."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client

import arcvae
from arcvae.experiments import run_grid
from arcvae.experiments.execution.local import local_places
from arcvae.methods import VAE

QUICK = {"epochs": 2, "epoch_steps": 5}
pytestmark = pytest.mark.slow


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


@pytest.fixture
def scheduler(tmp_path):
    """Its workers have no nanny to restart them, and a working directory of their own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, elsewhere = f"tcp://127.0.0.1:{port}", tmp_path / "elsewhere"
    elsewhere.mkdir()
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    worker = ["distributed.cli.dask_worker", address, "--nthreads=1", "--no-nanny", *local]
    commands = [["distributed.cli.dask_scheduler", f"--port={port}", *local], worker, worker]
    processes = [subprocess.Popen([sys.executable, "-m", *command], cwd=elsewhere) for command in commands]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_finishes_a_grid_when_a_worker_is_killed_mid_run(scheduler, tmp_path, bank, file):
    marker, ours = tmp_path / "training", os.getpid()

    class Waiting(VAE):
        """The first run to reach its second epoch names its process, and waits there to be killed."""

        def before_epoch(self, epoch, data):
            if epoch == 2 and os.getpid() != ours:
                try:
                    marker.symlink_to(str(os.getpid()))
                except FileExistsError:
                    return
                time.sleep(600)

    folder = tmp_path / "bank"
    for part in ("train", "dev", "test"):
        arcvae.write(getattr(bank, part)[:60], folder / f"{part}.conllu")
    vectors = file("box 1 2\nthe 3 -1\n", "vectors.txt")
    options = {"treebanks": folder, "methods": [Waiting], "seeds": "1,2,3,4", "settings": QUICK, "vectors": vectors}
    expected = run_grid("smoke", scheduler="inline", runs_dir=tmp_path / "here", **options)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_grid, "smoke", scheduler=scheduler, runs_dir=tmp_path / "there", **options)
        wait_for(marker.is_symlink)
        folder.rename(tmp_path / "gone")  # the workers must need neither file
        vectors.unlink()
        psutil.Process(int(str(marker.readlink()))).kill()
        results = running.result(timeout=180)

    assert not results.failures and len(list((tmp_path / "there").iterdir())) == 4
    assert [(r["test"], r["data"]) for r in results.records] == [(r["test"], r["data"]) for r in expected.records]
    assert {record["treebank"]["vectors"] for record in results.records} == {"vectors.txt"}


SCRIPT = """
import pathlib, time
from arcvae.methods import Supervised
from arcvae.experiments import run_grid
from arcvae.experiments.execution import dispatch, local

class Stalling(Supervised):
    def before_epoch(self, epoch, data):
        if len(list(pathlib.Path("runs").glob("*-seed-*.json"))) >= 2 and pathlib.Path("stall").exists():
            time.sleep(600)

dispatch.WORTH_WORKERS_STEPS = 0
local.local_places = lambda *_: [{}, {}]
print(run_grid("smoke", methods=[Stalling], seeds="1,2,3,4", settings={"epochs": 1, "epoch_steps": 5}))
"""


def test_a_killed_script_leaves_no_workers_and_resumes(tmp_path):
    """The script has no `if __name__` guard, which multiprocessing would need."""
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "stall").touch()
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path) as first:
        wait_for(lambda: len(list(tmp_path.glob("runs/*-seed-*.json"))) >= 2 or first.poll() is not None)
        children = psutil.Process(first.pid).children(recursive=True)
        first.kill()
    assert len(children) >= 2
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))

    (tmp_path / "stall").unlink()
    kept = len(list(tmp_path.glob("runs/*-seed-*.json")))
    second = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert f"{kept} on record, {4 - kept} to train\ntraining on 2 workers" in second.stderr
    assert second.stdout == "<Results of 4 runs>\n" and "Traceback" not in second.stderr


def test_a_run_that_kills_its_workers_fails_alone(tmp_path, monkeypatch):
    class Fatal(VAE):
        def before_epoch(self, epoch, data):
            os._exit(1)

    monkeypatch.setattr("arcvae.experiments.execution.dispatch.WORTH_WORKERS_STEPS", 0)
    monkeypatch.setattr("arcvae.experiments.execution.local.local_places", lambda *_: [{}, {}])
    with pytest.warns(arcvae.ArcvaeWarning, match="each worker that tried it died"):
        results = run_grid(
            "smoke",
            methods=[Fatal, *(f"vae alpha=0.{n}" for n in range(1, 3))],
            seeds=1,
            settings=QUICK,
            runs_dir=tmp_path,
        )
    assert list(results.failures) == ["synthetic Fatal seed 1"] and len(results.records) == 2


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("arcvae.experiments.execution.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as ours, pytest.raises(arcvae.ArcvaeError, match="no dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        run_grid("smoke", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}", runs_dir=tmp_path)


def test_a_gpu_takes_two_runs_and_under_nvidia_mps_as_many_as_cores_and_memory_allow(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_MPS_PIPE_DIRECTORY", str(tmp_path))
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("arcvae.runtime.devices._why_unusable", lambda device: None)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr(
        "torch.cuda.get_device_properties", lambda gpu: SimpleNamespace(total_memory=[80, 12][gpu] << 30)
    )
    monkeypatch.setattr("torch.get_num_threads", lambda: 12)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=128 << 30))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    both = [{"CUDA_VISIBLE_DEVICES": "3"}, {"CUDA_VISIBLE_DEVICES": "5"}]
    assert local_places("auto") == both * 2 and local_places("cuda:0") == [{}] * 2

    (tmp_path / "control").touch()  # as the daemon does
    assert local_places("auto") == both * 4 and local_places("auto", share_gpus=False) == both
    assert local_places("cuda:0") == [{}] * 8
    monkeypatch.setattr("torch.get_num_threads", lambda: 1)
    assert local_places("cuda") == both
