"""One run: train on part of a treebank, then score its test part once."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced, labelled_split
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.attachment import Scores, evaluate
from arcvae.evaluation.branching import branching_trees
from arcvae.evaluation.lengths import BUCKETS, TESTED_BUCKETS, count_by_length
from arcvae.methods import Method
from arcvae.parsing.confidence import reliability
from arcvae.parsing.generative import best_predictors, has_gaussian_z
from arcvae.parsing.model import Model
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.parsing.storage import RECORD
from arcvae.runtime.errors import ArcvaeError, warn
from arcvae.runtime.files import write_json
from arcvae.training.material import Material, leaks
from arcvae.training.record import describe_sentences
from arcvae.training.text import score_from_text
from arcvae.training.train import train

GENERATIVE_SENTENCES, GENERATIVE_SAMPLES = 150, 20
RULE_ROWS = {"rules alone": False, "rules and word order": True}


def train_on_treebank(treebank: Treebank, labelled: float, raw_tags: str, **options: Any) -> Parser:
    return train_and_test(treebank, labelled, raw_tags, **options)[0]


def train_and_test(
    treebank: Treebank,
    labelled: float,
    raw_tags: str,
    *,
    seed: int,
    by_length: bool = False,
    trees: int = 0,
    **options: Any,
) -> tuple[Parser, list[Parse]]:
    """A parser whose record has the test scores, and its parses of that part. `options` are those of `train`.

    With `trees`, in place of the share `labelled`, that many are all there are: some become the development data.
    """
    if trees > len(treebank.train):
        raise ArcvaeError(f"{treebank.name} has {len(treebank.train):,} training trees, not {trees:,}")
    share = Fraction(trees, len(treebank.train)) if trees else labelled
    given, raw = labelled_split(treebank.train, share, seed - 1, raw_tags)
    for concern in leaks("test", treebank.test, Material(given, raw, [])):
        warn(concern)
    parser = train(given, raw, dev=None if trees else treebank.dev, seed=seed, **options)
    retag = bool(trees) and raw_tags == "none"  # whoever has no tags for their raw text has none for the next
    record, test = parser.record, treebank.test
    record["treebank"] = {"name": treebank.name, "note": treebank.note, "labelled": float(share), "raw_tags": raw_tags}
    record["treebank"] |= {"trees": trees} if trees else {}
    record["data"]["test"] = describe_sentences(test)

    def score(parses: Sequence[Sentence], punctuation: bool = treebank.scores_punctuation) -> Scores:
        scores = evaluate(test, parses, punctuation=punctuation)
        if punctuation or not treebank.penn_tags:
            return scores
        gold = [replace(sentence, tags=tags) for sentence, tags in zip(test, treebank.penn_tags, strict=True)]
        return replace(evaluate(gold, parses, punctuation=False), tags=scores.tags)

    scores = score(parses := parser.parse(test, retag=retag))
    record["test"] = scores.summary() | {"counts": scores.counts}
    record["test_other_punctuation"] = score(parses, not treebank.scores_punctuation).summary()
    record["test_calibration"] = measure_calibration(test, parses)
    if not given:
        record["test_branching"] = {name: score(chains).uas for name, chains in branching_trees(test).items()}
    if not given and parser.model.method.network.rules:
        baselines = {name: score(parse_by_rules(parser.model, test, ordered)) for name, ordered in RULE_ROWS.items()}
        record["test_rules"] = {name: own.summary() | {"counts": own.counts} for name, own in baselines.items()}
    if has_gaussian_z(parser.model) and treebank.dev:
        sample = evenly_spaced(treebank.dev, GENERATIVE_SENTENCES)
        record["dev_likelihood"] = parser.likelihood(sample, GENERATIVE_SAMPLES)._asdict()
        record["dev_best_predictor"] = best_predictors(parser.model, sample)
    if scores.tags == "gold" and parser.settings.tagger:
        record["test_untagged"] = score(parser.parse(test, retag=True)).summary()
    if from_text := record.get("reads_text") and score_from_text(parser, test, treebank.scores_punctuation):
        record["test_from_text"] = from_text.summary()
    if type(parser.model.method).decoding_scores is not Method.decoding_scores:
        record["test_encoder_alone"] = score([_decoded_again(parse, encoder_alone=True) for parse in parses]).summary()
    if by_length:
        record["test_by_length"] = {
            name: _by_length(test, [_decoded_again(parse, single_root=name == "single_root") for parse in parses])
            for name in ("single_root", "multi_root")
        }
    if options.get("out"):
        write_json(Path(options["out"], RECORD), record)
    return parser, parses


def measure_calibration(gold: Sequence[Sentence], parses: Sequence[Parse]) -> dict[str, Any]:
    """The expected calibration error of the arcs' confidence, in percent, and its bins."""
    bins = reliability(gold, parses)
    return {"error": 100 * bins.error} | {name: values.round(4).tolist() for name, values in bins._asdict().items()}


def parse_by_rules(model: Model, sentences: Sequence[Sentence], with_order: bool) -> list[Sentence]:
    """The best trees under prior=rules, without the network."""
    rules: Any = model.method.network.rules
    batches = (model.batch([sentence]) for sentence in sentences)
    trees = (model.decoding.trees(rules(batch, with_order).cpu(), batch.host_lengths).best for batch in batches)
    return [Sentence(s.words, s.tags, heads[0, 1:].tolist()) for s, heads in zip(sentences, trees, strict=True)]


def _decoded_again(parse: Parse, encoder_alone: bool = False, **decoding: Any) -> Parse:
    own = parse.encoding
    own = replace(own, decoding_scores=own.scores) if encoder_alone else own
    return replace(parse, encoding=replace(own, decoding=replace(own.decoding, **decoding))).pin()


def _by_length(test: Sequence[Sentence], parses: Sequence[Parse]) -> dict[str, list[list[int]]]:
    counts = zip(BUCKETS, count_by_length(test, parses), strict=True)
    return {name: (rows if name in TESTED_BUCKETS else rows.sum(1, keepdims=True)).tolist() for name, rows in counts}
