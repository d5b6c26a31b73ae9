"""Time and memory of the commands on large input.

python -m arcvae.experiments.speed.scale RECORD [start] [train] [parse] measures those parts, or all, into a JSON file.
"""

import random
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from arcvae.data.reading import write
from arcvae.data.sentence import MAX_WORDS, Sentence
from arcvae.data.treebanks import treebank
from arcvae.data.vocabulary import count_words, normalise
from arcvae.experiments.speed.processes import measure_command
from arcvae.runtime.devices import CPU
from arcvae.runtime.errors import unknown
from arcvae.runtime.files import read_json, write_json
from arcvae.training.record import describe_machine

SCALE_FORMAT = 1
THREADS, START_ROUNDS = 2, 5
RAW_SENTENCES, PARSED_WORDS = 1_000_000, 250_000
ADDRESS_SPACE = 4 * 10**9


def endless_text(sentences: Sequence[Sentence]) -> Iterator[list[str]]:
    """Halves of two sentences, with each rare word made new, so that the vocabulary grows faster than real text's."""
    rng, counts = random.Random(1), count_words(sentences)
    while True:
        first, second = (rng.choice(sentences).words for _ in range(2))
        words = (word.replace(" ", "") for word in first[: len(first) // 2] + second[len(second) // 2 :])
        yield [f"{word}{rng.randrange(1000)}" if counts[normalise(word)] == 1 else word for word in words]


def _up_to(words: int, text: Iterable[list[str]]) -> Iterator[list[str]]:
    for sentence in text:
        yield sentence
        if (words := words - len(sentence)) <= 0:
            return


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.input = folder, folder / "input.txt"
        self.cases: dict[str, Any] = {}

    def measure(self, name: str, *arguments: Any, lines: Iterable[list[str]] = (), **options: Any) -> None:
        """`lines` become the input file."""
        words = 0
        with self.input.open("w", encoding="utf-8") as file:
            for line in lines:
                words += len(line)
                print(" ".join(line), file=file)
        self.cases[name] = measure_command(list(map(str, arguments)), THREADS, **options)._asdict() | {"words": words}
        print(name, self.cases[name], file=sys.stderr)

    def start(self) -> None:
        write(treebank("fr_sequoia").split()[0], trees := self.folder / "trees.conllu")
        for command in (["--help"], ["check", str(trees)], ["evaluate", str(trees), str(trees)]):
            for number in range(1, START_ROUNDS + 1):
                self.measure(f"{command[0]}, round {number}", *command)

    def train(self) -> None:
        bank = treebank("fr_sequoia")  # for its long sentences
        write(bank.split()[0], trees := self.folder / "trees.conllu")
        command = ["train", "--train", trees, "--unlabelled", self.input, "--device", "cpu"]
        command += ["--set", "epochs=2", "--set", "warmup_epochs=1"]
        lines = islice(endless_text(bank.train), RAW_SENTENCES)
        self.measure("train", *command, "--out", self.folder / "model", lines=lines)

    def parse(self) -> None:
        text = endless_text(treebank("en_ewt").train)
        command = ["parse", "english", self.input, "-o", self.folder / "parsed.conllu", "--device", "cpu"]
        short, long = list(islice(text, 700)), [word for line in _up_to(2 * MAX_WORDS, text) for word in line]
        self.measure("short sentences", *command, "--format", "tokens", lines=short)
        for length in (500, MAX_WORDS):
            lines = [*short[:350], long[:length], *short[350:]]
            self.measure(f"with one of {length} words", *command, "--format", "tokens", lines=lines)
        for name, line in (("over the limit", long), ("a line of 100 MB", ["word"] * 20_000_000)):
            self.measure(name, *command, lines=[line], status=1, address_space=ADDRESS_SPACE)
        for factor in (1, 10):
            self.measure(f"parse, {factor}x", *command, lines=_up_to(factor * PARSED_WORDS, text))


PARTS = {"start": Bench.start, "train": Bench.train, "parse": Bench.parse}


def main(file: str, *parts: str) -> None:
    record = read_json(file, SCALE_FORMAT) if Path(file).exists() else {"format": SCALE_FORMAT}
    for part in parts or PARTS:
        if part not in PARTS:
            raise unknown("part", part, PARTS)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](bench := Bench(Path(folder)))
        machine = describe_machine(CPU, "auto") | {"threads": THREADS}
        write_json(file, record := record | {"machine": machine} | bench.cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
