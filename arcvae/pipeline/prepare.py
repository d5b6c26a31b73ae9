"""Before training: check the trees, choose those that will score the parser, and split the raw text into words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from arcvae.data.checks import is_uncorrected, require_trees, with_real_text, without_broken_trees
from arcvae.data.coercion import each_sentence
from arcvae.data.layout import Passage
from arcvae.data.overlap import Seen, spellings, without
from arcvae.data.raw_text import read_raw_text, sentence_lines, split_raw_text
from arcvae.data.sentence import Sentence
from arcvae.data.splits import HELD_OUT_EVERY
from arcvae.data.splitter import Rules
from arcvae.data.surface import paragraphs_of, shows_spacing, text_of, tokens_of
from arcvae.data.tags import has_ud_relations
from arcvae.data.tokens import Splitter, words_from
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser
from arcvae.pipeline.base import MANY_WORDS
from arcvae.pipeline.folds import alike_groups, all_but, deal
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser
from arcvae.runtime.errors import ArcvaeError, say, warn
from arcvae.runtime.progress import with_progress
from arcvae.training.plan import Data, gather

Folds = list[list[Sentence]]


@dataclass(frozen=True)
class Given:
    """What the caller hands to `train` to learn from, in any of the forms that it takes."""

    labelled: Iterable[Any]
    unlabelled: Iterable[Any] | None = None
    dev: Iterable[Any] | None = None
    format: str = "auto"
    skip_bad: bool = False
    related: Iterable[Any] = ()


def prepare(given: Given, settings: Settings, init: Parser | None, known: Splitter | None) -> tuple[Data, Folds]:
    """The data, and any folds of its trees to score on. `known` is the tokeniser of a run that is resumed."""
    strings = [given.labelled, given.dev, given.related, given.unlabelled if given.format == "auto" else None]
    if any(isinstance(part, str) for part in strings):
        raise ArcvaeError("training takes lists of sentences, not a string; read a file with arcvae.read first")
    labelled = _checked(given.labelled, "training data", given.skip_bad)
    if not settings.trust_drafts:
        labelled = _without_drafts(labelled, "they count as raw text, unless you set trust_drafts=true")
    dev = None if given.dev is None else _checked(given.dev, "development data", given.skip_bad)
    if dev and any(map(is_uncorrected, dev)):
        dev = [tree for tree in _without_drafts(dev, "they are not scored") if tree.has_heads] or None

    trees, dev, folds = _divided([tree for tree in labelled if tree.has_heads], dev, settings, init)

    sample, unsplit = read_raw_text(given.unlabelled, given.format)
    tokeniser = known
    if settings.tokeniser and not known:
        tokeniser = learn_tokeniser(trees, sample, dev, init.tokeniser if init else None)
    text = with_progress(split_raw_text(unsplit, tokeniser or Rules()), "reading the raw text")
    headless = [sentence for sentence in labelled if not sentence.has_heads]
    data = gather([*trees, *headless], text, dev if settings.clean_dev or given.dev is None else [])
    return replace(data, dev=dev, tokeniser=tokeniser, related=_related(given, trees, dev)), folds


def _divided(
    trees: list[Sentence], dev: list[Sentence] | None, settings: Settings, init: Parser | None
) -> tuple[list[Sentence], list[Sentence], Folds]:
    """The trees to train on, and then either development trees or the folds for cross-validation."""
    earlier = init.seen if init and settings.clean_dev else Seen()
    if dev and settings.clean_dev:
        trees, dev = _kept_apart(trees, dev, earlier)
    if dev is not None or not trees:
        return trees, dev or [], []

    # A tree cannot score the parser if the parser made it, or has learnt it or one that is nearly the same.
    fit_to_score = {id(tree) for tree in earlier.unseen(trees) if not is_uncorrected(tree)}
    groups = [group for group in alike_groups(trees) if fit_to_score.issuperset(map(id, group))]
    dev = []
    folds = []
    if settings.cross_validation and sum(map(len, trees)) < MANY_WORDS:
        folds = deal(groups)
    elif dev := _held_out(groups, len(trees), earlier):
        say(f"holding out {len(dev):,} trees, to choose the best epoch and to score it")
    if not (dev or folds):
        say("there will be no score: too few of the trees differ from each other, and are new to the model")
    rest = all_but(dev, trees)
    return rest, all_but(rest, trees), folds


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


def _without_drafts(sentences: list[Sentence], outcome: str) -> list[Sentence]:
    """A tree that is still just as a parser made it is no gold tree. Its tags may be guesses too, so they go."""
    drafts = list(filter(is_uncorrected, sentences))
    if drafts:
        advice = "correct them, or mark those that are right with `# parser_tree = checked`"
        warn(
            str(
                drafts[0].error(
                    f"{len(drafts):,} trees, from here on, are still a parser's own, so {outcome}; {advice}"
                )
            )
        )
    return [Sentence(tree.words) if is_uncorrected(tree) else tree for tree in sentences]


def _kept_apart(
    trees: list[Sentence], dev: list[Sentence], earlier: Seen
) -> tuple[list[Sentence], list[Sentence] | None]:
    """Trees to train on, and those of `dev` that neither this round nor an earlier one trains on, if there are any."""
    fresh = earlier.unseen(dev)
    if len(fresh) < len(dev):
        say(f"the model may know {len(dev) - len(fresh):,} development trees, so they are not scored")
    texts = set().union(*map(spellings, fresh))
    others = [tree for tree in trees if texts.isdisjoint(spellings(tree))]
    if not fresh or (trees and not others):
        warn("the model may know or would train on all the development trees, so they cannot score it")
        return trees, None
    if len(others) < len(trees):
        say(f"leaving out {len(trees) - len(others):,} training trees that repeat a development sentence")
    return others, fresh


def _held_out(groups: list[list[Sentence]], total: int, earlier: Seen) -> list[Sentence]:
    """About one in ten of `total` trees: those that earlier rounds held out, and evenly spaced new ones."""
    share = max(total // HELD_OUT_EVERY, 1)
    chosen = [group for group in groups if earlier.was_held_out(group[0])]
    new = [group for group in groups if not earlier.was_held_out(group[0]) and len(group) <= total / 2]
    if len(chosen) > 2 * share:  # an earlier round's own development file has joined the trees
        chosen = chosen[:: len(chosen) // share]
    if len(chosen) < share:
        # At least every other new tree is left to learn from.
        every = min(max(len(new) // (share - len(chosen)), 2), HELD_OUT_EVERY)
        chosen += new[every - 1 :: every]
    return [tree for group in chosen for tree in group]


def learn_tokeniser(
    trees: Sequence[Sentence], raw: Sequence[Passage], dev: Sequence[Sentence] = (), earlier: Splitter | None = None
) -> Splitter:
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

    def right(tokeniser: Splitter) -> int:
        return sum(tree.words in map(words_from, tokeniser.split(text_of(tree), True)) for tree in dev)

    return earlier if earlier and right(earlier) >= right(learnt) else learnt
