"""How good is the parser? Its confidence, its score, the gain of a round and the doubts, all from held-out trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.paired import gain, share_interval
from arcvae.parsing.confidence import MAX_SENTENCES, calibrate_on
from arcvae.parsing.parser import Parser
from arcvae.pipeline.annotation.doubts import for_record, ranked_doubts, recorded_doubts
from arcvae.pipeline.annotation.picking import round_of
from arcvae.pipeline.folds import FOLDS, alike_groups, all_but
from arcvae.pipeline.held_out import HeldOut, Parsed
from arcvae.pipeline.trials import trial_without
from arcvae.runtime.errors import say
from arcvae.runtime.progress import bar
from arcvae.training.plan import Data, Plan

LISTED_DOUBTS = 10
RECORDED_DOUBTS = 50
MOST_UNNAMED = 0.05  # the share of arcs that may lack a relation by mere slips


def cross_validate(parser: Parser, data: Data, plan: Plan, folds: Sequence[Sequence[Sentence]]) -> None:
    """For a parser that has learnt from all its trees, with a trial in its place for each fold."""
    say(f"scoring by cross-validation: {len(folds)} brief trials, each without a part of the trees")
    held_out = HeldOut([(trial_without(fold, parser, data, plan), fold) for fold in bar(folds, "cross-validation")])
    sample = held_out.only(evenly_spaced(held_out.trees, MAX_SENTENCES))
    calibrate_on(parser, sample.trees, sample.parses)

    parses = held_out.parses()
    parser.record["dev"] = evaluate(held_out.trees, parses).summary()
    parser.record["doubts"] = for_record(ranked_doubts(held_out.trees, parses)[:RECORDED_DOUBTS])
    record_scores(parser, held_out, "cross-validation")

    # A round is either all that is new to a continued model, or the trees that were picked last.
    last = max(map(round_of, held_out.trees))
    newest = [tree for tree in held_out.trees if plan.init or round_of(tree) == last]
    if plan.init or all_but(newest, held_out.trees):
        before = plan.init or trial_without(newest, parser, data, plan)
        _record_gain(parser, HeldOut([(before, newest)]), held_out.only(newest))


def list_doubts(parser: Parser, trees: Sequence[Sentence]) -> None:
    if found := recorded_doubts(parser.record, trees):
        say("the likeliest errors in your trees, although it may be the parser that is wrong:")
        for doubt in found[:LISTED_DOUBTS]:
            say(f"  {doubt}")


def record_scores(parser: Parser, held_out: HeldOut, source: str) -> None:
    """The score from text, and the one to expect. `source` says where the held-out trees came from."""
    from_text = held_out.from_text()
    if from_text:
        parser.record["dev_from_text"] = evaluate(*from_text, full=True).summary()
    parsed = from_text or Parsed(held_out.trees, held_out.parses())

    # One word has only one tree. Picks are the hardest sentences, so they would hide what they have taught.
    telling = [tree for tree in parsed.trees if len(tree) > 1]
    first = min(map(round_of, telling), default=0)
    ordinary = [tree for tree in telling if round_of(tree) == first]
    scored = ordinary if len(ordinary) >= FOLDS else telling
    if len(scored) > 1:
        picks = sum(round_of(tree) > 0 for tree in scored)
        facts = {"trees": len(scored), "picks": picks, "picks_left_out": len(telling) - len(scored)}
        parser.record["expected"] = _score(parsed.only(scored)) | facts | {"from_text": bool(from_text), "by": source}


def _score(parsed: Parsed) -> dict[str, Any]:
    """With a 95% interval for luck in the choice of sentences. Those that are nearly the same count as one choice."""
    metric = _metric(parsed.trees)
    scores = evaluate(*parsed)
    counts = dict(zip(map(id, parsed.trees), scores.counts, strict=True))
    by_group = [np.sum([counts[id(tree)] for tree in group], 0) for group in alike_groups(parsed.trees)]
    words, heads, arcs = np.array(by_group).T
    interval = share_interval(arcs if metric == "LAS" else heads, words)
    # From text the score is an F1, which differs a little from the share of the gold words.
    score = getattr(scores, metric.lower())
    low = max(score - (interval.mean - interval.low), 0)
    high = min(score + (interval.high - interval.mean), 100)
    return {"metric": metric, metric.lower(): score, "low": low, "high": high}


def _record_gain(parser: Parser, before: HeldOut, after: HeldOut) -> None:
    old = before.from_text()
    new = after.from_text()
    if not (old and new):
        old = Parsed(before.trees, before.parses())
        new = Parsed(after.trees, after.parses())
    if len(new.trees) >= FOLDS:
        metric = _metric(new.trees)
        interval = gain(new.trees, old.parses, new.parses, metric)
        parser.record["round_gain"] = {"metric": metric, "trees": len(after.trees), **interval._asdict()}


def _metric(trees: Sequence[Sentence]) -> str:
    """A word without a relation would count as wrong under LAS."""
    arcs = [(head, label) for tree in trees for head, label in zip(tree.heads, tree.labels, strict=True) if head]
    return "LAS" if sum(label is None for _, label in arcs) < MOST_UNNAMED * len(arcs) else "UAS"
