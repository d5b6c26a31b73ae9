"""Which of an input's tags a model can use."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

from arcvae.data.sentence import Sentence

UNIVERSAL = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())  # noqa: SIM905
MIN_TELLING_WORDS = 30  # fewer may well all be names, or numbers
FILLER_SHARE, FOREIGN_SHARE = 0.9, 0.5


def unusable_tags(sentences: Sequence[Sentence], known: Collection[str]) -> tuple[set[str], str]:
    """The tags to treat as missing, and why. A universal tag that a few trees happened to lack is not among them."""
    counts = Counter(filter(None, chain.from_iterable(sentence.tags for sentence in sentences)))
    if not counts or len(known) < 2:
        return set(), ""
    is_universal = len(UNIVERSAL.intersection(known)) > len(known) / 2
    foreign = [tag for tag, _ in counts.most_common() if tag not in known and not (is_universal and tag in UNIVERSAL)]
    [(commonest, count)], words = counts.most_common(1), sum(map(len, sentences))
    if count >= FILLER_SHARE * words and words >= (3 if commonest == "X" else MIN_TELLING_WORDS):
        return set(counts), f"nearly all the words have the one tag {commonest!r}"
    share = sum(counts[tag] for tag in foreign) / counts.total()
    cause = f"there are tags that no tree has, such as {', '.join(map(repr, foreign[:3]))}"
    return set(counts if share > FOREIGN_SHARE else foreign), cause  # two tag sets may share names, but not meanings


def without_tags(sentence: Sentence, tags: Collection[str]) -> Sentence:
    kept = [None if tag in tags else tag for tag in sentence.tags]
    return Sentence(sentence.words, kept, sentence.heads, sentence.labels, source=sentence.source)
