"""Each system runs in a process of its own, so that its memory and its packages are its own."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import psutil
import torch

from arcvae.data.download import cache_folder
from arcvae.runtime.errors import ArcvaeError, say

SUPAR_VERSION = "1.1.4"


class Worker:
    """A running `*_worker.py`. It sleeps between requests."""

    def __init__(self, process: Any, log: IO[str]) -> None:
        self._process = process
        self._log = log
        self.parameters = int(self._answer())

    def words_per_second(self, task: str, batch_size: int) -> float:
        print(json.dumps([task, batch_size]), file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> float:
        line = self._process.stdout.readline()
        if not line:
            self._log.seek(0)
            raise ArcvaeError(f"a benchmark process failed: {self._log.read()[-500:]}")
        return float(line)

    def peak_megabytes(self) -> float:
        """The most resident memory so far. macOS tells only the present amount."""
        if psutil.LINUX:
            status = Path(f"/proc/{self._process.pid}/status").read_text("utf-8")
            return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
        memory = psutil.Process(self._process.pid).memory_info()
        return getattr(memory, "peak_wset", memory.rss) / 1e6


@contextmanager
def started(job: dict[str, Any]) -> Iterator[Worker]:
    command = [job["python"], "-P", str(Path(__file__).with_name(job["script"])), json.dumps(job)]
    threads = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(job["threads"]))
    environment = os.environ | threads | job["environment"]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=environment) as process,
    ):
        try:
            yield Worker(process, log)
        finally:
            process.kill()


def install_supar() -> str:
    """The Python of an environment with SuPar and our version of torch, made in the cache on first use."""
    torch_version = torch.__version__.partition("+")[0]
    folder = cache_folder().with_name(f"supar-{SUPAR_VERSION}-torch-{torch_version}")
    python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    if not (folder / "ready").exists():
        say(f"installing SuPar {SUPAR_VERSION} in {folder}")
        install = [python, "-m", "pip", "install", f"supar=={SUPAR_VERSION}", f"torch=={torch_version}"]
        for command in ([sys.executable, "-m", "venv", "--clear", str(folder)], install):
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                raise ArcvaeError(f"could not install SuPar; set supar_python instead: {result.stderr[-300:]}")
        (folder / "ready").touch()
    return python
