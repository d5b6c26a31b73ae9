"""arcvae on the linguist's case, through the calls that a user makes."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from arcvae.data.conllu import read_conllu
from arcvae.data.sentence import Sentence
from arcvae.experiments.from_text.case import Case, official_scores, on_gold_words, written
from arcvae.parsing.parser import Parser
from arcvae.text.tokeniser import Tokeniser
from arcvae.training.train import train


def run_arcvae(case: Case, **options: Any) -> dict[str, Any]:
    """`options` are those of `train`."""
    started = time.process_time()
    parser = train(case.trees, case.raw, **options)
    seconds = time.process_time() - started
    return parser.record | {
        "core_seconds": seconds,
        "lines": official_scores(case.test, written(parser.parse(case.lines))),
        "prose": official_scores(case.test, written(parser.parse(" ".join(case.lines)))),
        "gold_words": on_gold_words(case.test, written(parser.parse([tree.words for tree in case.test]))),
        **({} if parser.settings.pretrained_encoder else {"parse_seconds": parsing_times(parser, case.raw)}),
    }


def parsing_times(parser: Parser, lines: list[str], rounds: int = 3) -> dict[str, list[float]]:
    """Processor time from a file's content to the output's, for those lines and for CoNLL-U of their bare words."""
    words = written(Sentence(parse.words) for parse in parser.parse(lines)).split("\n")
    inputs: dict[str, Callable[[], Iterable[Any]]] = {
        "text": lambda: lines,
        "words": lambda: read_conllu(enumerate(words), ""),
    }
    seconds: dict[str, list[float]] = {name: [] for name in inputs}
    for _ in range(rounds):
        if parser.tokeniser:  # with empty caches, as after loading
            parser.model.tokeniser = Tokeniser.from_json(parser.tokeniser.to_json())
        for name, read in inputs.items():
            started = time.process_time()
            written(parser.parse(read()))
            seconds[name].append(time.process_time() - started)
    return seconds
