"""Time and memory of the commands on large and on hostile input: python -m arcvae.experiments.speed.scale RECORD."""

import random
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from arcvae.data.reading import write
from arcvae.data.sentence import MAX_WORDS, Sentence
from arcvae.data.treebanks import treebank
from arcvae.data.vocabulary import count_words, normalise
from arcvae.experiments.speed.processes import measure_command
from arcvae.files import PathLike, write_json
from arcvae.training.record import describe_machine

SCALE_FORMAT = 1
TREEBANK, THREADS, START_ROUNDS = "fr_sequoia", 2, 5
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


def measure_scale(folder: Path, raw_sentences: int = 10**6, parsed_words: int = 250_000) -> dict[str, Any]:
    bank, cases = treebank(TREEBANK), {}
    text, trees, model = endless_text(bank.train), folder / "trees.conllu", folder / "model"
    write(bank.split()[0], trees)

    def measure(name: str, *arguments: Any, lines: Iterable[list[str]] = (), **options: Any) -> None:
        words = 0
        with (folder / "input.txt").open("w", encoding="utf-8") as file:
            for line in lines:
                words += len(line)
                print(" ".join(line), file=file)
        cases[name] = measure_command(list(map(str, arguments)), THREADS, **options)._asdict() | {"words": words}
        print(name, cases[name], file=sys.stderr)

    for command in (["--help"], ["check", trees], ["evaluate", trees, trees]):
        for number in range(1, START_ROUNDS + 1):
            measure(f"{command[0]}, round {number}", *command)
    train = ["train", "--train", trees, "--unlabelled", folder / "input.txt", "--set", "epochs=2", "--device", "cpu"]
    measure("train", *train, "--out", model, lines=islice(text, raw_sentences))
    parse = ["parse", model, folder / "input.txt", "-o", folder / "parsed.conllu", "--device", "cpu"]
    short, long = list(islice(text, 500)), [word for line in _up_to(2 * MAX_WORDS, text) for word in line]
    measure("short sentences", *parse, lines=short)
    for length in (500, MAX_WORDS):
        measure(f"with one of {length} words", *parse, "--format", "tokens", lines=[*short, long[:length], *short[:9]])
    for name, line in (("over the limit", long), ("a line of 100 MB", ["word"] * 20_000_000)):
        measure(name, *parse, lines=[line], status=1, address_space=ADDRESS_SPACE)
    for factor in (1, 10):
        measure(f"parse, {factor}x", *parse, lines=_up_to(factor * parsed_words, text))
    machine = describe_machine(torch.device("cpu"), "auto") | {"threads": THREADS}
    return {"format": SCALE_FORMAT, "machine": machine, "treebank": TREEBANK, "raw_sentences": raw_sentences} | cases


def main(record: PathLike) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_json(record, measure_scale(Path(folder)))


if __name__ == "__main__":
    main(sys.argv[1])
