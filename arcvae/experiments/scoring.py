"""One run: train on part of a treebank, then score its test part once."""

from typing import Any

from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.lengths import BUCKETS, count_by_length
from arcvae.methods import Method
from arcvae.parser import Parser
from arcvae.training.record import describe_sentences
from arcvae.training.train import train

TESTED_BUCKETS = ("root", "over 7")  # these keep each sentence's counts, for intervals; the others only totals


def train_on_treebank(
    treebank: Treebank, labelled: float, raw_tags: str, *, seed: int, by_length: bool = False, **options: Any
) -> Parser:
    """`options` are those of `train`. The parser's record gains the test scores."""
    parser = train(*treebank.split(labelled, seed, raw_tags), dev=treebank.dev, seed=seed, **options)
    record, test, punctuation = parser.record, treebank.test, treebank.scores_punctuation
    record["treebank"] = {"name": treebank.name, "note": treebank.note, "labelled": labelled, "raw_tags": raw_tags}
    record["data"]["test"] = describe_sentences(test)

    parses = parser.parse(test)
    scores = evaluate(test, parses, punctuation=punctuation)
    record["test"] = scores.summary() | {"counts": scores.counts}
    record["test_other_punctuation"] = evaluate(test, parses, punctuation=not punctuation).summary()
    if scores.tags == "gold" and parser.settings.tagger:
        record["test_untagged"] = evaluate(test, parser.parse(test, retag=True), punctuation=punctuation).summary()
    if type(parser._method).decoding_scores is not Method.decoding_scores:
        encoder = parser._decoding(single_root=parser.settings.single_root, encoder_alone=True)
        record["test_encoder_alone"] = evaluate(test, encoder.parse(test), punctuation=punctuation).summary()
    if by_length:
        record["test_by_length"] = {
            "single_root": _by_length(parser._decoding(single_root=True), treebank),
            "multi_root": _by_length(parser._decoding(single_root=False), treebank),
        }
    return parser


def _by_length(parser: Parser, treebank: Treebank) -> dict[str, list[list[int]]]:
    counts = zip(BUCKETS, count_by_length(treebank.test, parser.parse(treebank.test)), strict=True)
    return {name: (rows if name in TESTED_BUCKETS else rows.sum(1, keepdims=True)).tolist() for name, rows in counts}
