"""Which jobs survive a GPU's failure. The workers are simulated; test_cluster.py restarts real ones."""

import time
from concurrent.futures import Future

import pytest
from distributed import Client, LocalCluster, get_worker

from arcvae import ArcvaeError
from arcvae.experiments import run_grid
from arcvae.experiments.execution import cluster, local
from arcvae.experiments.execution.jobs import Job, Outcome

DONE = Outcome({"dev": {}})
BROKEN = Outcome(failure="RuntimeError: CUDA error: uncorrectable ECC error encountered")
ASSERTION = Outcome(failure="RuntimeError: CUDA error: device-side assert triggered")


@pytest.fixture
def run(monkeypatch):
    """Each job is the outcome that it has on a sound GPU. After one failure, a process fails every job."""

    class Process:
        def __init__(self, *_, env, **__):
            self.gpu = env["CUDA_VISIBLE_DEVICES"]
            self.failure = BROKEN if self.gpu == "broken" else None

        def submit(self, function, job, *_):
            attempts.append(self.gpu)
            outcome = self.failure or job
            if outcome is not DONE:
                self.failure = outcome
            if self.gpu == "flaky" and attempts.count("flaky") in (1, 4):
                outcome = self.failure = BROKEN
            future = Future()
            future.set_result(outcome)
            return future

        def shutdown(self, kill_workers):
            pass

    def run(gpus, jobs):
        found = list(local.outcomes([{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus], [(job, b"") for job in jobs]))
        assert len(found) == len(jobs)
        return [dict(found)[number] for number in range(len(jobs))], attempts

    attempts = []
    monkeypatch.setattr(local, "ProcessPoolExecutor", Process)
    return run


@pytest.mark.parametrize("count", [4, 21])
@pytest.mark.parametrize("gpus", [["broken", "sound"], ["broken", "sound"] * 2, ["broken"] * 3 + ["sound"]])
def test_a_broken_card_costs_no_run_and_is_retired(run, gpus, count):
    outcomes, attempts = run(gpus, [DONE] * count)
    assert outcomes == [DONE] * count and attempts.count("broken") <= 2 * gpus.count("broken")


@pytest.mark.parametrize("gpus", [["flaky"], ["flaky", "sound"]])
def test_a_worker_that_fails_now_and_then_is_restarted_and_kept(run, gpus):
    outcomes, attempts = run(gpus, [DONE] * 12)
    assert outcomes == [DONE] * 12 and attempts.count("flaky") > 4


def test_a_faulty_method_fails_alone_and_retires_no_place(run):
    jobs = [ASSERTION] * 4 + [DONE] * 6
    outcomes, attempts = run(["first", "second"], jobs)
    assert outcomes == jobs and attempts.count("first") == attempts.count("second") == 7


def test_when_every_card_is_broken_each_run_gets_the_error(run):
    assert run(["broken"] * 2, [DONE] * 5)[0] == [BROKEN] * 5


def test_no_run_of_a_grid_chooses_a_device_for_itself(monkeypatch, tmp_path):
    """Where the card had failed, "auto" would take the CPU, and the grid would mix the two."""
    devices = []
    monkeypatch.setattr(Job, "execute", lambda job, progress: devices.append(job.device) or BROKEN)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("arcvae.runtime.devices._why_unusable", lambda device: None)
    with pytest.raises(ArcvaeError, match="ECC"):
        run_grid("smoke", methods="supervised", seeds="1,2", device="auto", scheduler="inline", runs_dir=tmp_path)
    assert devices == ["cuda"] * 2


def on_a_worker(*_):
    worker = get_worker()
    time.sleep(0.02)
    return worker.address, BROKEN if worker.name == 0 else DONE


@pytest.mark.slow
@pytest.mark.parametrize("has_nanny", [False, True])
def test_a_cluster_restarts_a_worker_if_it_can_and_then_retires_it(monkeypatch, has_nanny):
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    restarted = []
    monkeypatch.setattr(cluster, "_execute", on_a_worker)
    with (
        LocalCluster(n_workers=2, protocol="tcp://", **options) as place,
        Client(place, set_as_default=False) as client,
    ):
        if has_nanny:
            for worker in place.scheduler.workers.values():
                worker.nanny = f"nanny of {worker.name}"
            monkeypatch.setattr(client, "restart_workers", lambda workers, **_: restarted.extend(workers))
        found = dict(cluster.outcomes(client, [(b"", b"")] * 12))
        assert found == dict.fromkeys(range(12), DONE) and len(restarted) == has_nanny
        assert [worker.name for worker in place.scheduler.workers.values()] == [1]
