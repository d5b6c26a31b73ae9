"""Around one run: the part of a treebank that it trains on, and its one scoring on the test part."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from arcvae.core.batch import Corpus
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced, hold_out, labelled_split
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import Scores, evaluate
from arcvae.evaluation.branching import branching_trees
from arcvae.evaluation.changes import BUCKETS, TESTED_BUCKETS, count_by_length
from arcvae.methods import Method
from arcvae.parsing.confidence import as_input, reliability
from arcvae.parsing.generative import best_predictors, has_gaussian_z
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError, warn
from arcvae.training.advice import leaks
from arcvae.training.plan import Data, gather
from arcvae.training.record import describe_sentences

GENERATIVE_SENTENCES = 150
GENERATIVE_SAMPLES = 20
RULE_ROWS = {"rules alone": False, "rules and word order": True}


class Split(NamedTuple):
    labelled: list[Sentence]
    raw: list[Sentence]
    share: float
    raw_tags: str
    trees: int  # if it is given in place of the share, that many are all there are, development data included


def split_of(treebank: Treebank, labelled: float, raw_tags: str, seed: int, trees: int) -> Split:
    if trees > len(treebank.train):
        raise ArcvaeError(f"{treebank.name} has {len(treebank.train):,} training trees, not {trees:,}")
    share = Fraction(trees, len(treebank.train)) if trees else labelled
    given, raw = labelled_split(treebank.train, share, seed - 1, raw_tags)
    for concern in leaks("test", treebank.test, given, raw):
        warn(concern)
    return Split(given, raw, float(share), raw_tags, trees)


def data_of(treebank: Treebank, split: Split) -> Data:
    """A treebank's own parts stay as they were published, repeats and all."""
    if not split.trees:
        return replace(gather(split.labelled, split.raw), dev=treebank.dev)
    trees, dev = hold_out(split.labelled)
    return replace(gather(trees, split.raw, kept_out=dev), dev=dev)


def add_test_scores(parser: Parser, treebank: Treebank, split: Split, by_length: bool) -> list[Parse]:
    """Put them in the parser's record, and return its parses of the test part."""
    given, _, share, raw_tags, trees = split
    # Whoever has few trees, and no tags for their raw text, has none for the next text either.
    parses = parser.parse(as_input(parser, treebank.test), retag=bool(trees) and raw_tags == "none")
    record = parser.record
    record["data"]["test"] = describe_sentences(treebank.test)
    record["treebank"] = {"name": treebank.name, "note": treebank.note, "labelled": share, "raw_tags": raw_tags}
    if trees:
        record["treebank"]["trees"] = trees
    _add_scores(parser, parses, treebank)
    if not given:
        _add_baselines(parser, treebank)
    if has_gaussian_z(parser.method) and treebank.dev:
        sample = evenly_spaced(treebank.dev, GENERATIVE_SENTENCES)
        record["dev_likelihood"] = parser.likelihood(sample, GENERATIVE_SAMPLES)._asdict()
        record["dev_best_predictor"] = _best_predictors(parser, sample)
        record["test_best_predictor"] = _best_predictors(parser, treebank.test)
    if by_length:
        record["test_by_length"] = {
            "single_root": _by_length(treebank.test, parses, single_root=True),
            "multi_root": _by_length(treebank.test, parses, single_root=False),
        }
    return parses


def _add_scores(parser: Parser, parses: Sequence[Parse], bank: Treebank) -> None:
    record = parser.record
    scores = _score(bank, parses)
    record["test"] = scores.summary() | {"counts": scores.counts}
    record["test_other_punctuation"] = _score(bank, parses, other_rule=True).summary()
    record["test_calibration"] = measure_calibration(bank.test, parses)
    if scores.tags == "gold" and parser.settings.tagger:
        record["test_untagged"] = _score(bank, parser.parse(as_input(parser, bank.test), retag=True)).summary()
    if type(parser.method).decoding_scores is not Method.decoding_scores:
        alone = [_decoded_again(parse, decoding_scores=parse.encoding.scores) for parse in parses]
        record["test_encoder_alone"] = _score(bank, alone).summary()


def _best_predictors(parser: Parser, trees: Sequence[Sentence]) -> dict[str, float]:
    corpus = Corpus(trees, parser.indexer, with_trees=True)
    return best_predictors(parser.method, corpus.batches(parser.settings.batch_size, parser.device))


def _add_baselines(parser: Parser, bank: Treebank) -> None:
    """What a run without trees has to beat."""
    record = parser.record
    record["test_branching"] = {name: _score(bank, chains).uas for name, chains in branching_trees(bank.test).items()}
    if parser.settings.prior == "rules":
        record["test_rules"] = {}
        for name, with_order in RULE_ROWS.items():
            scores = _score(bank, parse_by_rules(parser, bank.test, with_order))
            record["test_rules"][name] = scores.summary() | {"counts": scores.counts}


def _score(bank: Treebank, parses: Sequence[Sentence], other_rule: bool = False) -> Scores:
    """On the test part, under the treebank's own rule for punctuation or under the other."""
    punctuation = bank.scores_punctuation != other_rule
    scores = evaluate(bank.test, parses, punctuation=punctuation)
    if punctuation or not bank.penn_tags:
        return scores
    gold = [replace(sentence, tags=tags) for sentence, tags in zip(bank.test, bank.penn_tags, strict=True)]
    return replace(evaluate(gold, parses, punctuation=False), tags=scores.tags)


def measure_calibration(gold: Sequence[Sentence], parses: Sequence[Parse]) -> dict[str, Any]:
    """The expected calibration error of the arcs' confidence, in percent, and its bins."""
    bins = reliability(gold, parses)
    return {"error": 100 * bins.error} | {name: values.round(4).tolist() for name, values in bins._asdict().items()}


def parse_by_rules(parser: Parser, sentences: Sequence[Sentence], with_order: bool) -> list[Sentence]:
    """The best trees under prior=rules, without the network."""
    rules: Any = parser.method.network.rules
    corpus = Corpus(sentences, parser.indexer)
    batches = (corpus.batch([number], parser.device) for number in range(len(sentences)))
    trees = (parser.decoding.trees(rules(batch, with_order).cpu(), batch.host_lengths).best for batch in batches)
    return [Sentence(s.words, s.tags, heads[0, 1:].tolist()) for s, heads in zip(sentences, trees, strict=True)]


def _decoded_again(parse: Parse, **changes: Any) -> Parse:
    return replace(parse, encoding=parse.encoding.changed(**changes)).pin()


def _by_length(test: Sequence[Sentence], parses: Sequence[Parse], single_root: bool) -> dict[str, list[list[int]]]:
    decoding = replace(parses[0].encoding.decoding, single_root=single_root)
    decoded = [_decoded_again(parse, decoding=decoding) for parse in parses]
    counts = zip(BUCKETS, count_by_length(test, decoded), strict=True)
    return {name: (rows if name in TESTED_BUCKETS else rows.sum(1, keepdims=True)).tolist() for name, rows in counts}
