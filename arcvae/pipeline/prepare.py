"""Training's first stage: check the trees, hold some out for scoring, and split the raw text into words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from arcvae.data.checks import is_uncorrected, require_trees, with_real_text, without_broken_trees
from arcvae.data.coercion import each_sentence
from arcvae.data.layout import Passage
from arcvae.data.overlap import Seen, spellings, without
from arcvae.data.raw_text import read_raw_text, sentence_lines, split_raw_text
from arcvae.data.sentence import Sentence
from arcvae.data.splits import HELD_OUT_EVERY, fingerprint
from arcvae.data.splitter import Rules
from arcvae.data.surface import paragraphs_of, shows_spacing, text_of, tokens_of
from arcvae.data.tags import has_ud_relations, unusable_tags, without_tags
from arcvae.data.tokens import words_from
from arcvae.methods.settings import TextSettings
from arcvae.parsing.parser import Parser
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.progress import with_progress
from arcvae.training.progress import Progress

FOLDS = 5
MANY_WORDS = 10_000  # with fewer, a tenth of the trees is too few to score on and too many to lose


@dataclass(frozen=True)
class Given:
    """What the caller hands to `train` to learn from, in any of the forms that it takes."""

    labelled: Iterable[Any]
    unlabelled: Iterable[Any] | None = None
    dev: Iterable[Any] | None = None
    format: str = "auto"
    skip_bad: bool = False
    related: Iterable[Any] = ()


@dataclass(frozen=True)
class Data:
    trees: list[Sentence]
    raw: list[Sentence]
    dev: list[Sentence]
    tokeniser: Tokeniser | None = None
    related: Sequence[Sentence] = ()  # trees of another language, which only the network learns from
    drafts: Sequence[Sentence] = ()  # the base's parses of raw sentences, which stand in for trees if there are none
    judged: Sequence[Sentence] = ()  # those of the trees that cross-validation scores, in place of `dev`


def prepare(
    given: Given, settings: TextSettings, init: Parser | None, known: Tokeniser | None, report: Progress
) -> Data:
    """`init` is a model to continue from, and `known` the tokeniser of a run that is resumed."""
    strings = [given.labelled, given.dev, given.related, given.unlabelled if given.format == "auto" else None]
    if any(isinstance(part, str) for part in strings):
        raise ArcvaeError("training takes lists of sentences, not a string; read a file with arcvae.read first")
    labelled = _checked(given.labelled, "training data", given.skip_bad)
    dev = None if given.dev is None else _checked(given.dev, "development data", given.skip_bad)

    trees = [sentence for sentence in labelled if sentence.has_heads]
    if len(trees) < len(labelled):
        report.say(f"{len(labelled) - len(trees):,} training sentences have no heads and count as unlabelled")
    trees, dev, judged = _divided(trees, dev, settings, init, report)
    partial = [tree for tree in trees if None in tree.heads]
    if partial:
        report.say(f"{len(partial):,} trees lack some heads, so their sentences count as unlabelled too")

    sample, unsplit = read_raw_text(given.unlabelled, given.format)
    tokeniser = known
    if settings.tokeniser and not known:
        tokeniser = learn_tokeniser(trees, sample, dev, init.tokeniser if init else None)
    text = with_progress(split_raw_text(unsplit, tokeniser or Rules()), "reading the raw text", say=report.say)
    headless = [sentence for sentence in labelled if not sentence.has_heads]
    keeps_dev_out = settings.clean_dev or given.dev is None
    sentences = without(chain(text, headless, partial), dev if keeps_dev_out else [])
    raw = list(map(_compact, sentences))
    if not (trees or raw):
        raise ArcvaeError("the training data has no sentences")
    raw = _without_unusable_tags(raw, trees, report)
    return Data(trees, raw, dev, tokeniser, _related(given, trees, dev), judged=judged)


def _divided(
    trees: list[Sentence], dev: list[Sentence] | None, settings: TextSettings, init: Parser | None, report: Progress
) -> tuple[list[Sentence], list[Sentence], list[Sentence]]:
    """The trees to train on, and then either development trees or those that cross-validation is to score."""
    earlier = Seen()
    if settings.clean_dev:
        # A parser's own trees would flatter it just as those do that it has trained on.
        uncorrected = _uncorrected([*trees, *(dev or [])], report)
        earlier = _seen_by(init, dev).after_round(trained=uncorrected, held_out=[])
    if dev is None and settings.cross_validation and earlier.is_complete and sum(map(len, trees)) < MANY_WORDS:
        judged = _each_once(tree for tree in trees if not earlier.was_trained_on(tree))
        if len(judged) >= FOLDS:
            return trees, [], judged
    if settings.clean_dev:
        trees, dev = _kept_apart(trees, dev, earlier, report)
    elif dev is None:
        trees, dev = _held_out(trees, earlier, report)
    return trees, dev, []


def _each_once(trees: Iterable[Sentence]) -> list[Sentence]:
    texts: set[str] = set()
    kept = []
    for tree in trees:
        if texts.isdisjoint(spellings(tree)):
            kept.append(tree)
            texts |= spellings(tree)
    return kept


def _related(given: Given, trees: Sequence[Sentence], dev: Sequence[Sentence]) -> list[Sentence]:
    related = [tree for tree in _checked(given.related, "related data", given.skip_bad) if tree.has_heads]
    if related and not trees:
        raise ArcvaeError("related trees go with trees of your own; without any, train on the related ones alone")
    if related and has_ud_relations(related) != has_ud_relations(trees):
        raise related[0].error("the related trees and your own must both follow Universal Dependencies, or neither")
    return list(without(related, dev))


def _checked(items: Iterable[Any], role: str, skip_bad: bool) -> list[Sentence]:
    sentences = list(each_sentence(items))
    if sentences:
        sentences = list(without_broken_trees(sentences)) if skip_bad else sentences
        require_trees(sentences, role)
    return sentences


def _uncorrected(trees: Sequence[Sentence], report: Progress) -> list[Sentence]:
    found = list(filter(is_uncorrected, trees))
    if found:
        advice = "correct them, or mark those that are right with `# parser_tree = checked`"
        cause = f"{len(found):,} trees, from here on, are still a parser's own, so none of them is scored; {advice}"
        report.warn(str(found[0].error(cause)))
    return found


def _seen_by(init: Parser | None, dev: Sequence[Sentence] | None) -> Seen:
    """A model that does not list its trees still says, by their hash, which were its development data."""
    if not init:
        return Seen()
    if dev and fingerprint(dev) == init.record.get("data", {}).get("dev", {}).get("hash"):
        return init.seen.after_round(trained=[], held_out=dev)
    return init.seen


def _kept_apart(
    trees: list[Sentence], dev: list[Sentence] | None, earlier: Seen, report: Progress
) -> tuple[list[Sentence], list[Sentence]]:
    """Trees to train on, and trees to score on that neither this round nor an earlier one trains on."""
    if dev:
        fresh = [tree for tree in dev if not earlier.was_trained_on(tree)]
        if len(fresh) < len(dev):
            report.say(f"the model may know {len(dev) - len(fresh):,} development trees, so they are not scored")
        dev = fresh
        if not dev or (trees and not without_twins(trees, dev)):
            report.warn("the model may know or would train on all the development trees, so they cannot score it")
            dev = None
    if dev is None:
        trees, dev = _held_out(trees, earlier, report)

    others = without_twins(trees, dev)
    if trees and not others:
        return trees, []
    if len(others) < len(trees):
        report.say(f"leaving out {len(trees) - len(others):,} training trees that repeat a development sentence")
    return others, dev


def without_twins(trees: Sequence[Sentence], others: Sequence[Sentence]) -> list[Sentence]:
    texts = set().union(*map(spellings, others))
    return [tree for tree in trees if texts.isdisjoint(spellings(tree))]


def _held_out(trees: list[Sentence], earlier: Seen, report: Progress) -> tuple[list[Sentence], list[Sentence]]:
    """The rest, and about one tree in ten: those that earlier rounds held out, and evenly spaced new ones."""
    if not trees:
        return [], []
    if len(trees) == 1:
        raise trees[0].error("one tree is too few to hold any out; add trees, or give development data")
    if not earlier.is_complete:
        raise ArcvaeError(
            "the model to continue from does not say which trees it trained on, so none can be held out; "
            "give development trees that it has never seen, or train afresh"
        )
    unseen = [number for number, tree in enumerate(trees) if not earlier.was_trained_on(tree)]
    chosen = {number for number in unseen if earlier.was_held_out(trees[number])}
    new = [number for number in unseen if number not in chosen]
    share = max(len(trees) // HELD_OUT_EVERY, 1)
    if len(chosen) > 2 * share:  # an earlier round's own development file has joined the trees
        chosen = set(sorted(chosen)[:: len(chosen) // share])
    if len(chosen) < share:
        # At least every other new tree is left to learn from.
        every = min(max(len(new) // (share - len(chosen)), 2), HELD_OUT_EVERY)
        chosen.update(new[every - 1 :: every])

    if chosen:
        report.say(f"no development data: holding out {len(chosen):,} trees that the model has not been trained on")
    else:
        report.say("the model may know all these trees already, so none is left to score it on")
    rest = [tree for number, tree in enumerate(trees) if number not in chosen]
    return rest, [trees[number] for number in sorted(chosen)]


def learn_tokeniser(
    trees: Sequence[Sentence], raw: Sequence[Passage], dev: Sequence[Sentence] = (), earlier: Tokeniser | None = None
) -> Tokeniser:
    """`earlier` stays unless the new one does better on `dev`."""
    trees = with_real_text(trees, "learnt tokeniser")
    spaced = [tree for tree in trees if shows_spacing(tree) and all(token.form.strip() for token in tokens_of(tree))]
    if not spaced:
        return earlier or Tokeniser()
    paragraphs = paragraphs_of(spaced)
    if len(paragraphs) > len(spaced) / 2:  # trees picked from all over a corpus: too few ends lie within paragraphs
        paragraphs = [spaced]
    tokens = [list(map(tokens_of, paragraph)) for paragraph in paragraphs]
    learnt = Tokeniser.learn(tokens, sentence_lines(raw), [passage.text for passage in raw])

    def right(tokeniser: Tokeniser) -> int:
        return sum(tree.words in map(words_from, tokeniser.split(text_of(tree), True)) for tree in dev)

    return earlier if earlier and right(earlier) >= right(learnt) else learnt


def _without_unusable_tags(raw: list[Sentence], trees: Sequence[Sentence], report: Progress) -> list[Sentence]:
    unusable, cause = unusable_tags(raw, {tag for tree in trees for tag in tree.tags if tag})
    if not unusable:
        return raw
    report.warn(f"the tags of the unlabelled text are unlike those of the trees: {cause}; they count as missing")
    return [_compact(without_tags(sentence, unusable)) for sentence in raw]


def _compact(sentence: Sentence) -> Sentence:
    """Only words and tags, so that no tree is left, and a million sentences fit in memory."""
    blank = _blank(len(sentence))
    return Sentence(sentence.words, sentence.tags if any(sentence.tags) else blank, blank, blank)


@cache
def _blank(length: int) -> list[Any]:
    return [None] * length
