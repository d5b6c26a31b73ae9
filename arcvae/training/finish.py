"""Training's last stage: lemmas and features, the rules to parse under, calibration, and the development scores."""

from collections.abc import Sequence

import numpy as np
import regex

from arcvae.core.fit import History
from arcvae.data.checks import with_real_text
from arcvae.data.sentence import Sentence
from arcvae.data.surface import shows_spacing, text_of, tokens_of
from arcvae.evaluation.attachment import Scores, evaluate
from arcvae.evaluation.paired import mean_interval, sentence_values
from arcvae.parsing.confidence import as_input, calibrate
from arcvae.parsing.parser import Parser
from arcvae.parsing.ud_rules import rules_followed
from arcvae.text.morphology import train_morphology
from arcvae.text.spelling import is_invisible
from arcvae.training.prepare import Data
from arcvae.training.progress import Progress

_OTHER_SPACE = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]")


def finish(parser: Parser, data: Data, history: History, init: Parser | None, report: Progress) -> None:
    settings = parser.settings
    best = history.best
    parser.record["seconds"] += history.seconds
    parser.record |= {"best": best, "curve": history.curve}
    report.say(f"kept epoch {best['epoch']}")
    if parser.method.uses_unlabelled and settings.schedule == "mixed" and best["epoch"] <= settings.warmup_epochs:
        report.warn("the best epoch came before any unlabelled text was used, so this parser is a supervised one")

    if settings.valid_trees:
        trees = data.trees or data.drafts
        parser.rules = rules_followed(trees) if trees or not init else init.rules
    if settings.morphology:
        seed = parser.record["seed"]
        earlier = init.morphology if init else None
        parser.morphology = train_morphology(data.trees, parser.indexer.as_read, seed, earlier=earlier, bar=report.bar)
    if data.dev:
        report.say("calibrating confidence, and scoring")
        calibrate(parser, data.dev)
        _score(parser, data.dev, report)


def _score(parser: Parser, dev: Sequence[Sentence], report: Progress) -> None:
    from_words = evaluate(dev, parser.parse(as_input(parser, dev)))
    parser.record["dev"] = from_words.summary()
    from_text = score_from_text(parser, dev)
    if from_text:
        parser.record["dev_from_text"] = from_text.summary()
        report.say(f"development, from gold words: {from_words}\ndevelopment, from raw text:   {from_text}")
    scores = from_text or from_words
    if len(scores.counts) > 1:
        parser.record["expected"] = _with_interval(scores) | {"from_text": from_text is not None}


def _with_interval(scores: Scores) -> dict[str, float]:
    """The LAS, with a 95% interval for the luck in which sentences were scored."""
    words, _, right = np.array(scores.counts).T
    interval = mean_interval(sentence_values(right, words).tolist())
    # From text the LAS is an F1, which differs a little from the share of gold words that the counts give.
    margin = interval.high - interval.mean
    low = max(scores.las - margin, 0)
    high = min(scores.las + margin, 100)
    return {"las": scores.las, "low": low, "high": high, "trees": len(words)}


def score_from_text(parser: Parser, gold: Sequence[Sentence], punctuation: bool = True) -> Scores | None:
    """With each sentence given as a line of text. None without a tokeniser, or trees that show their text."""
    if not parser.tokeniser:
        return None
    gold = with_real_text(gold, "score from raw text")
    gold = [tree for tree in gold if all(_has_plain_spaces(token.form) for token in tokens_of(tree))]
    if not any(tree.has_heads and shows_spacing(tree) for tree in gold):
        return None
    return evaluate(gold, parser.parse(list(map(text_of, gold))), punctuation=punctuation, full=True)


def _has_plain_spaces(form: str) -> bool:
    """Or else reading it as text would drop some of it, as the scorer sees it."""
    return bool(form.strip()) and not any(map(is_invisible, form.split())) and not _OTHER_SPACE.search(form)
