"""Run the tests that need a GPU, then time each method on the card and on one CPU core. This is `make gpu`.

It uses generated sentences, and needs no network. Without a GPU it says why, and times the core alone.
"""

import argparse
import subprocess
import sys
import time
from itertools import pairwise, product
from pathlib import Path
from statistics import median
from typing import Any

import torch

from arcvae.core.device import has_bfloat16
from arcvae.data.treebanks import SYNTHETIC, Treebank, treebank
from arcvae.methods import METHODS
from arcvae.runtime.devices import CPU, choose_device, one_thread
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import write_json
from arcvae.training.plan import Data, Plan
from arcvae.training.presets import preset_settings
from arcvae.training.record import describe_machine
from arcvae.training.train import train_parser

GPU_FORMAT = 1
ROOT = Path(__file__).resolve().parents[1]
TEST_SECONDS = 240
LAST_START_SECONDS = 400  # no timing starts later, so that the command ends within eight minutes
ROUNDS = 3
# The first epoch has no raw text, and the second compiles and allocates. Each later one is a round.
SCHEDULE = {"epochs": 2 + ROUNDS, "warmup_epochs": 1}


def run_tests() -> str:
    """Only the files that have such tests are read, since the others need Jupyter, a browser or dask."""
    files = [str(file) for file in sorted(ROOT.glob("tests/**/test_*.py")) if b"mark.gpu" in file.read_bytes()]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--continue-on-collection-errors",
        "-m",
        "gpu",
        *files,
    ]
    try:
        result = subprocess.run(command, cwd=ROOT, timeout=TEST_SECONDS)
    except subprocess.TimeoutExpired:
        return f"stopped after {TEST_SECONDS} seconds"
    return "failed" if result.returncode else "passed"


def measure(bank: Treebank, method: str, device: torch.device, precision: str, options: Any) -> dict[str, Any]:
    """Each round's figure. Both an epoch and a parse end by reading from the device, so none of its work is missed."""
    settings = preset_settings(
        options.preset, SCHEDULE | {"epoch_steps": options.steps, "precision": precision}, method
    )
    plan = Plan(METHODS[method], options.preset, settings, device=device)
    parser = train_parser(Data(*bank.split()), plan, progress=False)
    step_times = []
    for before, after in pairwise(parser.record["curve"][1:]):
        step_times.append(1000 * (after["seconds"] - before["seconds"]) / (after["step"] - before["step"]))

    sentences = bank.train[: options.sentences]
    speeds = []
    for _ in range(1 + ROUNDS):
        started = time.perf_counter()
        parser.parse(sentences)
        speeds.append(sum(map(len, sentences)) / (time.perf_counter() - started))
    return {"machine": parser.record["machine"], "ms_per_step": step_times, "parsed_words_per_second": speeds[1:]}


def line_of(row: dict[str, Any], core: dict[str, Any]) -> str:
    """Medians over the rounds, and on a card how many times faster it is than the core."""
    if "error" in row:
        return f"{row['method']:<14} {row['device']:<5} FAILED: {row['error']}"
    step = median(row["ms_per_step"])
    speed = median(row["parsed_words_per_second"])
    line = f"{row['method']:<14} {row['device']:<5} {row['machine']['precision']:<9}"
    line += f"{step:7.1f} ms a step {speed:9,.0f} words parsed a second"
    if row is not core and "error" not in core:
        training = median(core["ms_per_step"]) / step
        parsing = speed / median(core["parsed_words_per_second"])
        line += f"   {training:.1f} and {parsing:.1f} times one core"
    return line


def main() -> None:
    started = time.monotonic()
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("record", help="the JSON file to write")
    arguments.add_argument("--device", default="cuda")
    arguments.add_argument("--preset", default="fast")
    arguments.add_argument("--steps", type=int, default=15, help="in each round of training")
    arguments.add_argument("--sentences", type=int, default=1000, help="in each round of parsing")
    options = arguments.parse_args()

    rows: list[dict[str, Any]] = []
    record = {"format": GPU_FORMAT, "treebank": SYNTHETIC, "preset": options.preset, "steps": options.steps}
    record |= {"sentences": options.sentences, "host": describe_machine(CPU, "auto"), "tests": "not run", "rows": rows}
    contenders = [(CPU, "auto")]
    try:
        card = choose_device(options.device)
    except ArcvaeError as error:
        record["no_gpu"] = str(error)
        print(f"There is no GPU to test: {error}.\nTiming one CPU core alone.", flush=True)
    else:
        contenders.append((card, "float32"))
        if has_bfloat16(card):
            contenders.append((card, "bfloat16"))
        if card.type == "cuda":
            record["tests"] = run_tests()
    write_json(options.record, record)

    bank = treebank(SYNTHETIC)
    on_core: dict[str, dict[str, Any]] = {}
    for method, (device, precision) in product(METHODS, contenders):
        row: dict[str, Any] = {"method": method, "device": str(device)}
        try:
            if time.monotonic() - started > LAST_START_SECONDS:
                raise TimeoutError("there was no time left")
            with one_thread():
                row |= measure(bank, method, device, precision, options)
        except Exception as error:  # time on a card is dear, so the other methods still get their turn
            row["error"] = f"{type(error).__name__}: {error}"
        on_core.setdefault(method, row)
        print(line_of(row, on_core[method]), flush=True)
        rows.append(row)
        write_json(options.record, record)

    print(f"GPU tests: {record['tests']}. Wrote {options.record} after {time.monotonic() - started:.0f} seconds.")
    if record["tests"] not in ("passed", "not run") or any("error" in row for row in rows):
        sys.exit(1)


if __name__ == "__main__":
    main()
