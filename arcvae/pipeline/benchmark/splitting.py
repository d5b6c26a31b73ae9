"""Tokenisers alone, which train in seconds: ours, with raw text and without it, and UDPipe's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from arcvae.data.coercion import each_sentence
from arcvae.data.conllu import read_conllu
from arcvae.data.raw_text import read_raw_text
from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out
from arcvae.data.surface import text_of, tokens_of
from arcvae.data.tokens import Token
from arcvae.data.treebanks import Treebank
from arcvae.experiments.records import Record
from arcvae.pipeline.benchmark.case import few_trees, official_scores, written
from arcvae.pipeline.benchmark.udpipe import UDPipe
from arcvae.pipeline.prepare import learn_tokeniser
from arcvae.runtime.devices import CPU
from arcvae.training.record import describe_machine


def run_tokeniser(bank: Treebank, count: int, seed: int, **_: Any) -> Record:
    trees, others = few_trees(bank, count, seed)
    trees = hold_out(trees)[0]  # as training does
    lines = list(map(text_of, bank.test))

    def scores(raw: list[str]) -> dict[str, float]:
        tokeniser = learn_tokeniser(trees, read_raw_text(raw, "text")[0])
        from_lines = each_sentence(lines, "text", tokeniser)
        return _scores(bank.test, list(from_lines), each_sentence(" ".join(lines), "prose", tokeniser))

    return {
        "machine": describe_machine(CPU, "float32"),
        "raw_sentences": len(others),
        "splitting": scores(list(map(text_of, others))),
        "splitting_without_raw_text": scores([]),
    }


def run_udpipe_tokeniser(bank: Treebank, count: int, seed: int, **_: Any) -> Record:
    model = UDPipe(few_trees(bank, count, seed)[0], only_tokeniser=True)
    lines = list(map(text_of, bank.test))
    from_lines = _sentences(model.from_lines(lines))
    from_prose = _sentences(model.from_prose(" ".join(lines)))
    return model.record | {"splitting": _scores(bank.test, from_lines, from_prose)}


def _sentences(conllu: str) -> list[Sentence]:
    return list(read_conllu(enumerate(conllu.split("\n"), 1), "UDPipe's output"))


def _scores(test: Sequence[Sentence], from_lines: Sequence[Sentence], from_prose: Iterable[Sentence]) -> Record:
    true = _multiword_tokens(test)
    return {
        "words": official_scores(test, written(map(_with_any_tree, from_lines)))["Words"],
        "sentences": official_scores(test, written(map(_with_any_tree, from_prose)))["Sentences"],
        "multiword_tokens": true.total(),
        "multiword_tokens_found": (true & _multiword_tokens(from_lines)).total(),
    }


def _multiword_tokens(sentences: Sequence[Sentence]) -> Counter[tuple[int, Token]]:
    """Each with its sentence's number."""
    numbered = ((number, token) for number, sentence in enumerate(sentences) for token in tokens_of(sentence))
    return Counter((number, token) for number, token in numbered if token.parts)


def _with_any_tree(sentence: Sentence) -> Sentence:
    """The official scorer reads nothing without one."""
    return replace(sentence, heads=list(range(len(sentence))), labels=["dep"] * len(sentence))
