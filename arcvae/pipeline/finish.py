"""Training's last stage: lemmas and features, the rules to parse under, calibration, and the scores."""

import math

import numpy as np

from arcvae.core.fit import History
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import Scores, evaluate
from arcvae.evaluation.paired import mean_interval, sentence_values
from arcvae.parsing.confidence import MAX_SENTENCES, calibrate_on
from arcvae.parsing.parser import Parser
from arcvae.pipeline.annotation.doubts import for_record, ranked_doubts
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.morphology.model import train_morphology
from arcvae.pipeline.prepare import Data
from arcvae.pipeline.validity.rules import rules_followed
from arcvae.training.progress import Progress

LISTED_DOUBTS = 10
RECORDED_DOUBTS = 50


def record_history(parser: Parser, history: History, report: Progress) -> None:
    settings = parser.settings
    best = history.best
    parser.record["seconds"] += history.seconds
    parser.record |= {"best": best, "curve": history.curve}
    report.say(f"kept epoch {best['epoch']}")
    if parser.method.uses_unlabelled and settings.schedule == "mixed" and best["epoch"] <= settings.warmup_epochs:
        report.warn("the best epoch came before any unlabelled text was used, so this parser is a supervised one")


def complete(parser: Parser, data: Data, init: Parser | None, report: Progress) -> None:
    """Learn what the network does not: the rules that the trees follow, and their lemmas and features."""
    if parser.settings.valid_trees:
        trees = data.trees or data.drafts
        parser.rules = rules_followed(trees) if trees or not init else init.rules
    if parser.settings.morphology:
        seed = parser.record["seed"]
        earlier = init.morphology if init else None
        parser.morphology = train_morphology(data.trees, parser.indexer.as_read, seed, earlier=earlier, bar=report.bar)


def judge(parser: Parser, held_out: HeldOut, report: Progress) -> None:
    """Calibrate the parser's confidence, and put the scores in its record."""
    trees = held_out.trees
    if not trees:
        return
    report.say("calibrating confidence, and scoring")
    sample = held_out.only(evenly_spaced(trees, MAX_SENTENCES))
    calibrate_on(parser, sample.trees, sample.parses)

    parses = held_out.parses()
    if parser.settings.cross_validation and (found := ranked_doubts(trees, parses)):
        parser.record["doubts"] = for_record(found[:RECORDED_DOUBTS])
        report.say("the likeliest errors in your trees, although it may be the parser that is wrong:")
        for doubt in found[:LISTED_DOUBTS]:
            report.say(f"  {doubt}")

    from_words = evaluate(trees, parses)
    parser.record["dev"] = from_words.summary()
    from_text = held_out.score_from_text()
    if from_text:
        parser.record["dev_from_text"] = from_text.summary()
    scores = from_text or from_words
    if len(scores.counts) > 1:
        parser.record["expected"] = expected_las(scores, held_out.shortfall) | {"from_text": from_text is not None}
    report.scores(parser.record)


def expected_las(scores: Scores, shortfall: float) -> dict[str, float]:
    """With a 95% interval. It allows for luck in the choice of sentences, and for a `shortfall` of none or double."""
    words, _, right = np.array(scores.counts).T
    interval = mean_interval(sentence_values(right, words).tolist())
    allowance = shortfall * scores.las * (100 - scores.las) / 100  # a small step in log-odds, as points of LAS
    las = scores.las + allowance
    # From text the LAS is an F1, which differs a little from the share of gold words that the counts give.
    margin = math.hypot(interval.high - interval.mean, allowance)
    return {"las": las, "low": max(las - margin, 0), "high": min(las + margin, 100), "trees": len(words)}
