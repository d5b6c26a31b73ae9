"""Each system runs in a process of its own, so that its memory and its packages are its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil
import torch

from arcvae.data.download import cache_folder
from arcvae.runtime.errors import ArcvaeError

SUPAR_VERSION = "1.1.4"


class Worker:
    """A running `*_worker.py`. It sleeps between requests."""

    def __init__(self, python: str, script: str, job: dict[str, Any]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._process = subprocess.Popen(
            [python, "-P", str(Path(__file__).with_name(script)), json.dumps(job)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env=cpu_environment(job["threads"]) | job.get("environment", {}),
        )
        self.parameters = int(self.answer())

    def words_per_second(self, task: str, batch_size: int = 0, model: str = "") -> float:
        self.ask(task, batch_size, model)
        return self.answer()

    def ask(self, task: str, batch_size: int, model: str) -> None:
        print(json.dumps([task, batch_size, model]), file=self._process.stdin, flush=True)

    def answer(self) -> float:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise _failure(self._log)

    def peak_megabytes(self) -> float:
        return _peak_megabytes(self._process.pid)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()


def cpu_environment(threads: int) -> dict[str, str]:
    return os.environ | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads), "CUDA_VISIBLE_DEVICES": ""}


def _peak_megabytes(pid: int) -> float:
    """The most resident memory so far. macOS tells only the present amount."""
    status = Path(f"/proc/{pid}/status")
    for line in status.read_text("utf-8").splitlines() if status.exists() else []:
        if line.startswith("VmHWM"):
            return int(line.split()[1]) * 1024 / 1e6
    memory = psutil.Process(pid).memory_info()
    return getattr(memory, "peak_wset", memory.rss) / 1e6


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float  # zero on Windows
    peak_megabytes: float


def measure_command(arguments: list[str], threads: int, status: int = 0, address_space: int | None = None) -> Usage:
    """Run an arcvae command, which must end with that exit status. Only Linux can cap its address space."""
    command, peak, before = [sys.executable, "-m", "arcvae", *arguments], 0.0, os.times()
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=log, stderr=log, env=cpu_environment(threads))
        if address_space and psutil.LINUX:
            process.rlimit(psutil.RLIMIT_AS, (address_space, address_space))
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                peak = max(peak, _peak_megabytes(process.pid))
            time.sleep(min(0.1, (time.perf_counter() - started) / 50))
        seconds, after = time.perf_counter() - started, os.times()
        log.seek(0)
        if process.returncode != status or b"Traceback" in log.read():
            raise _failure(log)
    children = after.children_user + after.children_system - before.children_user - before.children_system
    return Usage(seconds, children, peak)


def _failure(log: IO[bytes]) -> ArcvaeError:
    log.seek(0)
    return ArcvaeError(f"a benchmark process failed: {log.read()[-500:].decode(errors='replace')}")


def supar_python(given: str = "") -> str:
    """The Python of an environment with SuPar and our version of torch, made in the cache on first use."""
    if given:
        return given
    torch_version = torch.__version__.partition("+")[0]
    folder = cache_folder().with_name(f"supar-{SUPAR_VERSION}-torch-{torch_version}")
    python, ready = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), folder / "ready"
    if not ready.exists():
        print(f"installing SuPar {SUPAR_VERSION} in {folder}", file=sys.stderr)
        install = [str(python), "-m", "pip", "install", f"supar=={SUPAR_VERSION}", f"torch=={torch_version}"]
        for command in ([sys.executable, "-m", "venv", "--clear", str(folder)], install):
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                raise ArcvaeError(f"could not install SuPar; set supar_python instead: {result.stderr[-300:]}")
        ready.touch()
    return str(python)
