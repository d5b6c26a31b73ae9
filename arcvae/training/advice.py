"""What a user should hear before a run starts: data that would spoil a score or teach little."""

from collections import Counter
from collections.abc import Iterator, Sequence

from arcvae.data.overlap import MIN_TELLING_WORDS, letters, spellings
from arcvae.data.sentence import Sentence
from arcvae.data.tags import tag_counts
from arcvae.training.plan import Data, Plan

MAX_UNKNOWN_TAGS = 0.1
MIN_TAG_OVERLAP = 0.5


def concerns(plan: Plan, data: Data) -> Iterator[str]:
    settings = plan.settings
    if not (data.trees or data.drafts) and settings.prior != "rules":
        remedy = "" if plan.init else "; give text with universal tags, and keep the default preset and sizes"
        yield f"there are no trees, so nothing tells the model what syntax is; expect a very poor parser{remedy}"
    if not settings.clean_dev:
        yield from leaks("development", data.dev, data.trees, data.raw)
    if settings.tags:
        yield from _tag_concerns("unlabelled text", data.raw, data.trees, settings.tagger)
        yield from _tag_concerns("development data", data.dev, data.trees, settings.tagger)


def leaks(role: str, scored: Sequence[Sentence], trees: Sequence[Sentence], raw: Sequence[Sentence]) -> Iterator[str]:
    """A warning for each part that is trained on and shares sentences with one that is scored."""
    spelt = [spellings(sentence) for sentence in scored if len(sentence) >= MIN_TELLING_WORDS]
    wanted = set().union(*spelt)
    for source, part in (("training trees", trees), ("unlabelled text", raw)):
        shared = wanted.intersection(letters(sentence.words) for sentence in part)
        count = sum(not shared.isdisjoint(own) for own in spelt)
        if count:
            yield f"{count:,} of the {len(scored):,} {role} sentences also occur in the {source}, so may score too well"


def _tag_concerns(role: str, sentences: Sequence[Sentence], trees: Sequence[Sentence], tagger: bool) -> Iterator[str]:
    known = tag_counts(trees)
    found = tag_counts(sentences)
    words = sum(map(len, sentences))
    is_plain_text = tagger and not found and role == "unlabelled text"  # which is what the tagger is for
    if found.total() < words and not is_plain_text:
        outcome = "a tagger trained on the trees predicts them" if tagger else "set tagger=true to predict them"
        yield f"the tags of {words - found.total():,} of the {words:,} words of the {role} are missing; {outcome}"
    if not (found and known):
        return

    unknown = Counter({tag: count for tag, count in found.items() if tag not in known})
    overlap = sum(min(count / found.total(), known[tag] / known.total()) for tag, count in found.items())
    if unknown.total() > MAX_UNKNOWN_TAGS * found.total():
        names = ", ".join(repr(tag) for tag, _ in unknown.most_common(3))
        sign = f"{unknown.total() / found.total():.0%} are tags that no tree has, such as {names}"
    elif overlap < MIN_TAG_OVERLAP:
        sign = f"their frequencies overlap by only {overlap:.0%}"
    else:
        return
    remedy = "convert them, or drop them with --raw-tags none" if role == "unlabelled text" else "convert them"
    yield f"the tags of the {role} are unlike those of the trees: {sign}; {remedy}"
