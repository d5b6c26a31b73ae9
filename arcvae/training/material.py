"""What a run trains on: checked, sorted into its roles, and searched for what would spoil its scores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from arcvae.data.checks import require_trees, without_broken_trees
from arcvae.data.coercion import each_sentence
from arcvae.data.overlap import MIN_TELLING_WORDS, letters, spellings
from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out
from arcvae.data.tags import unusable_tags, without_tags
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.progress import Progress

MAX_UNKNOWN_TAGS, MIN_TAG_OVERLAP = 0.1, 0.5


class Material(NamedTuple):
    trees: list[Sentence]
    raw: list[Sentence]
    dev: list[Sentence]


def sort_out(labelled: Iterable[Any], dev: Iterable[Any] | None, skip_bad: bool, report: Progress) -> Material:
    """The trees in their roles. The raw sentences are those among them that have no heads."""

    def checked(items: Iterable[Any], role: str) -> list[Sentence]:
        sentences = list(without_broken_trees(each_sentence(items)) if skip_bad else each_sentence(items))
        require_trees(sentences, role)
        return sentences

    labelled = list(labelled)
    given = checked(labelled, "training data") if labelled else []
    held_out = None if dev is None else checked(dev, "development data")
    trees, bare = [s for s in given if s.has_heads], [s for s in given if not s.has_heads]
    if held_out is None and len(trees) == 1:
        raise trees[0].error("one tree is too few to hold any out; add trees, or give development data")
    if bare:
        report.say(f"{len(bare):,} training sentences have no heads and count as unlabelled")
    if held_out is None and trees:
        trees, held_out = hold_out(trees)
        report.say(f"no development data: holding out {len(held_out):,} of the trees, one in ten")
    if partial := [sentence for sentence in trees if None in sentence.heads]:
        report.say(f"{len(partial):,} trees lack some heads, so their sentences count as unlabelled too")
    return Material(trees, bare + partial, held_out or [])


def with_raw(material: Material, unlabelled: Iterable[Sentence]) -> Material:
    raw = list(map(_compact, chain(unlabelled, material.raw)))
    if not (material.trees or raw):
        raise ArcvaeError("the training data has no sentences")
    return material._replace(raw=raw)


def _compact(sentence: Sentence) -> Sentence:
    """Only words and tags, so that a million sentences fit in memory."""
    blank = _blank(len(sentence))
    return Sentence(sentence.words, sentence.tags if any(sentence.tags) else blank, blank, blank)


@cache
def _blank(length: int) -> list[Any]:
    return [None] * length


def leaks(role: str, scored: Sequence[Sentence], material: Material) -> Iterator[str]:
    """A warning for each part that is trained on and shares sentences with one that is scored."""
    spelt = [spellings(sentence) for sentence in scored if len(sentence) >= MIN_TELLING_WORDS]
    wanted = set().union(*spelt)
    for source, part in (("training trees", material.trees), ("unlabelled text", material.raw)):
        seen = wanted.intersection(letters(sentence.words) for sentence in part)
        if count := sum(not seen.isdisjoint(own) for own in spelt):
            yield f"{count:,} of the {len(scored):,} {role} sentences also occur in the {source}, so may score too well"


def without_unusable_tags(material: Material, report: Progress) -> Material:
    known = {tag for tree in material.trees for tag in tree.tags if tag}
    unusable, cause = unusable_tags(material.raw, known)
    if not unusable:
        return material
    report.warn(f"the tags of the unlabelled text are unlike those of the trees: {cause}; they count as missing")
    return material._replace(raw=[_compact(without_tags(sentence, unusable)) for sentence in material.raw])


def tag_concerns(material: Material, has_tagger: bool) -> Iterator[str]:
    """For a model that reads tags."""
    known = _tag_counts(material.trees)
    known.pop(None, 0)
    for role, part in (("unlabelled text", material.raw), ("development data", material.dev)):
        found = _tag_counts(part)
        if missing := found.pop(None, 0):
            outcome = "a tagger trained on the trees predicts them" if has_tagger else "set tagger=true to predict them"
            total = missing + found.total()
            yield f"the tags of {missing:,} of the {total:,} words of the {role} are missing; {outcome}"
        if not found or not known:
            continue
        unknown = Counter({tag: count for tag, count in found.items() if tag not in known})
        overlap = sum(min(count / found.total(), known[tag] / known.total()) for tag, count in found.items())
        if unknown.total() > MAX_UNKNOWN_TAGS * found.total():
            names = ", ".join(repr(tag) for tag, _ in unknown.most_common(3))
            sign = f"{unknown.total() / found.total():.0%} are tags that no tree has, such as {names}"
        elif overlap < MIN_TAG_OVERLAP:
            sign = f"their frequencies overlap by only {overlap:.0%}"
        else:
            continue
        remedy = "convert them" + ", or drop them with --raw-tags none" * (part is material.raw)
        yield f"the tags of the {role} are unlike those of the trees: {sign}; {remedy}"


def _tag_counts(sentences: Iterable[Sentence]) -> Counter[str | None]:
    return Counter(chain.from_iterable(sentence.tags for sentence in sentences))
