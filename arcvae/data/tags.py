"""The tags and relations of the schemes that we know, and which of an input's tags a model can use."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain

from arcvae.data.sentence import PENN_PUNCTUATION, Sentence, universal


def name_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


UNIVERSAL = name_set("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X")
TAG_SCHEMES = {"UD": UNIVERSAL, "UD v1": UNIVERSAL - {"CCONJ"} | {"CONJ"}}
_IN_ALL = "appos cc compound conj dep det discourse dislocated goeswith list parataxis punct reparandum root vocative"
_IN_UD = "acl advcl advmod amod aux case ccomp cop csubj expl iobj mark nmod nsubj nummod xcomp"
RELATION_SCHEMES = {
    "UD": name_set(f"{_IN_ALL} {_IN_UD} clf fixed flat obj obl orphan"),
    "UD v1": name_set(f"{_IN_ALL} {_IN_UD} auxpass csubjpass dobj foreign mwe name neg nsubjpass remnant"),
    "SUD": name_set(f"{_IN_ALL} clf comp fixed flat mod orphan subj udep unk"),
}
STRAY_SHARE = 0.2  # of words. If more than that have names outside a scheme, the trees follow another
MIN_TELLING_WORDS = 30  # fewer may well all be names, or numbers
FILLER_SHARE = 0.9
FOREIGN_SHARE = 0.5
SLIPS = 3  # so many faults of a kind, and SLIP_SHARE of the chances for one, are taken for mistakes
SLIP_SHARE = 0.05


def main_part(name: str) -> str:
    """A name without its subtype, or what SUD adds after @, / or $."""
    return re.split("[:@/$]", name)[0]


def scheme_of(counts: Mapping[str, int], schemes: Mapping[str, frozenset[str]]) -> str | None:
    """The scheme that best fits the names that were counted, if any does."""
    strays = {
        scheme: sum(count for name, count in counts.items() if main_part(name) not in names)
        for scheme, names in schemes.items()
    }
    best = min(strays, key=strays.__getitem__)
    return best if strays[best] <= STRAY_SHARE * sum(counts.values()) else None


def scored_part(gold: Iterable[Sentence]) -> Callable[[str | None], str]:
    """From a relation to what LAS compares of it.

    In UD that leaves out the subtype. In another scheme a colon may mean more: SUD's comp:obj is not comp:obl.
    """
    counts = Counter(label for tree in gold for label in tree.labels if label)
    if scheme_of(counts, RELATION_SCHEMES) in ("UD", "UD v1"):
        return universal
    return lambda label: label or "_"


def is_penn(tags: Iterable[str | None]) -> bool:
    seen = set(tags)
    return "NN" in seen and not seen.isdisjoint(PENN_PUNCTUATION)


def punctuation_test(gold: Sequence[Sentence]) -> Callable[[str, str | None], bool]:
    """From a word and its tag to whether it is punctuation.

    UD and Penn define their tags for it. In another tag set they are the tags that are mostly given to marks.
    Where no tag is for punctuation, the word's own characters decide.
    """
    counts = tag_counts(gold)
    tags = {"PUNCT", *PENN_PUNCTUATION}
    if not is_penn(counts):
        pairs = (pair for tree in gold for pair in zip(tree.words, tree.tags, strict=True))
        on_marks = Counter(tag for word, tag in pairs if _is_marks(word))
        tags.update(tag for tag in counts.keys() - UNIVERSAL if on_marks[tag] > counts[tag] / 2)
    has_such_tags = not tags.isdisjoint(counts)
    return lambda word, tag: tag in tags if tag and has_such_tags else _is_marks(word)


def _is_marks(word: str) -> bool:
    return all(unicodedata.category(character)[0] == "P" or character == "`" for character in word)


def tag_counts(sentences: Iterable[Sentence]) -> Counter[str]:
    return Counter(filter(None, chain.from_iterable(sentence.tags for sentence in sentences)))


def unusable_tags(sentences: Sequence[Sentence], known: Collection[str]) -> tuple[set[str], str]:
    """The tags to treat as missing, and why. A universal tag that a few trees happened to lack is not among them."""
    counts = tag_counts(sentences)
    if not counts or len(known) < 2:
        return set(), ""
    is_universal = len(UNIVERSAL.intersection(known)) > len(known) / 2
    foreign = [tag for tag, _ in counts.most_common() if tag not in known and not (is_universal and tag in UNIVERSAL)]
    [(commonest, count)] = counts.most_common(1)
    words = sum(map(len, sentences))
    if count >= FILLER_SHARE * words and words >= (3 if commonest == "X" else MIN_TELLING_WORDS):
        return set(counts), f"nearly all the words have the one tag {commonest!r}"
    share = sum(counts[tag] for tag in foreign) / counts.total()
    cause = f"there are tags that no tree has, such as {', '.join(map(repr, foreign[:3]))}"
    return set(counts if share > FOREIGN_SHARE else foreign), cause  # two tag sets may share names, but not meanings


def without_tags(sentence: Sentence, tags: Collection[str]) -> Sentence:
    kept = [None if tag in tags else tag for tag in sentence.tags]
    return Sentence(sentence.words, kept, sentence.heads, sentence.labels, source=sentence.source)


def has_ud_relations(trees: Sequence[Sentence]) -> bool:
    """Whether their relations are those of version 2 of Universal Dependencies, but for a few slips."""
    uses = relation_counts(trees)
    foreign = sum(count for relation, count in uses.items() if relation not in RELATION_SCHEMES["UD"])
    return bool(uses) and not is_habit(foreign, uses.total())


def relation_counts(trees: Sequence[Sentence]) -> Counter[str]:
    return Counter(universal(label) for tree in trees for label in tree.labels if label)


def is_habit(faults: int, chances: int) -> bool:
    is_the_usual_way = faults > 1 and faults > chances / 2
    return is_the_usual_way or faults > SLIPS + SLIP_SHARE * chances
