"""Time and memory of the commands on large input, for docs/reference/limits.md. It needs Linux.

    python scripts/measure_scale.py RECORD [start] [train] [parse]

It measures those parts, or all of them, into the JSON file RECORD.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from arcvae.core.batch import count_words
from arcvae.data.reading import write
from arcvae.data.sentence import MAX_WORDS, Sentence
from arcvae.data.treebanks import treebank
from arcvae.runtime.devices import CPU
from arcvae.runtime.errors import unknown
from arcvae.runtime.files import read_json, write_json
from arcvae.training.record import describe_machine

SCALE_FORMAT = 1
THREADS = 2
START_ROUNDS = 5
RAW_SENTENCES = 1_000_000
PARSED_WORDS = 250_000
ADDRESS_SPACE = 4 * 10**9


def measure_command(arguments: list[str], is_capped: bool) -> dict[str, float]:
    """A capped command may refuse its input. Any other must succeed."""
    command = [sys.executable, "-m", "arcvae", *arguments]
    environment = os.environ | {"OMP_NUM_THREADS": str(THREADS)}
    kilobytes = 0
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        if is_capped:
            resource.prlimit(process.pid, resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        while process.poll() is None:
            # The peak that getrusage gives would include this process's memory, from before the command started.
            _, _, peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")
            if peak:
                kilobytes = int(peak.split()[0])
            time.sleep(0.005)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if "Traceback" in output or (process.returncode and not is_capped):
        sys.exit(output)
    return {"seconds": seconds, "peak_megabytes": kilobytes * 1024 / 1e6, "status": process.returncode}


def endless_text(sentences: Sequence[Sentence]) -> Iterator[list[str]]:
    """Halves of two sentences, with each rare word made new, so that the vocabulary grows faster than real text's."""
    rng = random.Random(1)
    counts = count_words(sentences)
    while True:
        first, second = (rng.choice(sentences).words for _ in range(2))
        words = (word.replace(" ", "") for word in first[: len(first) // 2] + second[len(second) // 2 :])
        yield [f"{word}{rng.randrange(1000)}" if counts[word.lower()] == 1 else word for word in words]


def _up_to(words: int, text: Iterable[list[str]]) -> Iterator[list[str]]:
    for sentence in text:
        yield sentence
        words -= len(sentence)
        if words <= 0:
            return


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.input = folder / "input.txt"
        self.trees = folder / "trees.conllu"
        write(treebank("fr_sequoia").split()[0], self.trees)
        self.cases: dict[str, Any] = {}

    def measure(self, name: str, *arguments: Any, lines: Iterable[list[str]] = (), is_capped: bool = False) -> None:
        """`lines` become the input file."""
        words = 0
        with self.input.open("w", encoding="utf-8") as file:
            for line in lines:
                words += len(line)
                print(" ".join(line), file=file)
        self.cases[name] = measure_command(list(map(str, arguments)), is_capped) | {"words": words}
        print(name, self.cases[name], file=sys.stderr)

    def start(self) -> None:
        for command in (["--help"], ["check", str(self.trees)], ["evaluate", str(self.trees), str(self.trees)]):
            for number in range(1, START_ROUNDS + 1):
                self.measure(f"{command[0]}, round {number}", *command)

    def train(self) -> None:
        bank = treebank("fr_sequoia")  # for its long sentences
        command = ["train", "--train", self.trees, "--unlabelled", self.input, "--device", "cpu"]
        command += ["--set", "epochs=2", "--set", "warmup_epochs=1"]
        lines = islice(endless_text(bank.train), RAW_SENTENCES)
        self.measure("train", *command, "--out", self.folder / "model", lines=lines)

    def parse(self) -> None:
        text = endless_text(treebank("en_ewt").train)
        command = ["parse", "english", self.input, "-o", self.folder / "parsed.conllu", "--force", "--device", "cpu"]
        short = list(islice(text, 700))
        long = [word for line in _up_to(2 * MAX_WORDS, text) for word in line]
        self.measure("short sentences", *command, "--format", "tokens", lines=short)
        for length in (500, MAX_WORDS):
            lines = [*short[:350], long[:length], *short[350:]]
            self.measure(f"with one of {length} words", *command, "--format", "tokens", lines=lines)
        for name, line in (("over the limit", long), ("a line of 100 MB", ["word"] * 20_000_000)):
            self.measure(name, *command, lines=[line], is_capped=True)
        for factor in (1, 10):
            self.measure(f"parse, {factor}x", *command, lines=_up_to(factor * PARSED_WORDS, text))


PARTS = {"start": Bench.start, "train": Bench.train, "parse": Bench.parse}


def main(file: str, *parts: str) -> None:
    record = read_json(file, SCALE_FORMAT) if Path(file).exists() else {"format": SCALE_FORMAT}
    for part in parts or PARTS:
        if part not in PARTS:
            raise unknown("part", part, PARTS)
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(Path(folder))
            PARTS[part](bench)
        machine = describe_machine(CPU, "auto") | {"threads": THREADS}
        record |= {"machine": machine} | bench.cases
        write_json(file, record)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
