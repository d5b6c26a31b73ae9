"""A lemma as an edit of its word, so that what "ponies" teaches serves for "berries".

An edit has five fields: a case, an old and a new beginning, and an old and a new ending.

Languages differ in what counts as a letter. An English lemma has ' where its word has ’, but elsewhere ’ is a
consonant. So each function here takes `letters`: the characters that a language's lemmas do not fold to plain ones.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from difflib import Match, SequenceMatcher
from functools import lru_cache

from arcvae.data.spelling import JOINERS, composed, folded, lower, plain

SAME = "=\t\t\t\t"
CASES = ("a", "A", "AA", "=")  # lower case, a first capital, all capitals, and as written
DOTLESS = "ı"  # among the letters, it says that I pairs with ı, and İ with i
USUAL_LETTERS = JOINERS + "ʼ\ufe0f"  # where the trees show nothing else. The last is part of many an emoji
ADDRESS = re.compile(
    r"""(?ix) (?: [a-z+]+:// | www\. | mailto: ) \S+
    | [^\s@]+ @ [\w-]+ (?: \.[\w-]+ )+
    | (?: [\w-]+\. )+ (?: com | org | net | edu | gov | [a-z]{2,}/\S* )"""
)


def own_letters(pairs: Iterable[tuple[str, str | None]], earlier: str = USUAL_LETTERS) -> str:
    """From words and their lemmas. Each word votes for a character if keeping it brings the word nearer its lemma."""
    votes = Counter(earlier)
    for word, lemma in set(pairs):
        if not lemma:
            continue
        doubtful = set(word) - set(plain(word))
        if "I" in word:
            doubtful.add(DOTLESS)
        if word.startswith("İ") and lemma.startswith("i"):
            votes[DOTLESS] += 1
        for letter in doubtful:
            kept, lost = (_common_part(_stem(word, "a", own), _cased(lemma, "a", own)).size for own in (letter, ""))
            if kept != lost:
                votes[letter] += 1 if kept > lost else -1
    return "".join(sorted(letter for letter, count in votes.items() if count > 0))


@lru_cache(maxsize=2**15)
def edit_between(word: str, lemma: str, letters: str) -> str:
    case = _case_of(lemma, letters)
    if edited(word, SAME, letters) == lemma and (case != "a" or word.upper() == word.lower()):
        return SAME
    stem = _stem(word, case, letters)
    start, lemma_start, size = _common_part(stem, lemma)
    if size < 2 and (start or lemma_start):  # chance, as the "e" of "were" and "be"
        start = lemma_start = size = 0
    # A joiner at a cut belongs to neither side, so that an affix is one edit with or without it.
    size = len(stem[start : start + size].rstrip(JOINERS))
    old_start = stem[:start].rstrip(JOINERS)
    old_end = stem[start + size :].lstrip(JOINERS)
    return "\t".join([case, old_start, lemma[:lemma_start], old_end, lemma[lemma_start + size :]])


@lru_cache(maxsize=2**15)
def edited(word: str, edit: str, letters: str) -> str | None:
    """None if the edit does not fit the word."""
    if edit == SAME:
        return _respelt(word, composed, letters) or word
    case, old_start, new_start, old_end, new_end = edit.split("\t")
    for stem in (_stem(word, case, letters), _stem(word, case, "")):
        if stem.startswith(old_start) and stem[len(old_start) :].endswith(old_end):
            middle = stem.removeprefix(old_start).removesuffix(old_end).strip(JOINERS)
            return (new_start + middle + new_end).strip() or None
    return None


def unshouted(word: str, read: str, letters: str) -> str:
    """A word of a sentence in capitals, with its own letters, but in the case in which the model read it."""
    if not word.isupper() or read.isupper():
        return word
    case = _case_of(read, letters)
    return read if case == "=" else _cased(word, case, letters)


def _common_part(stem: str, lemma: str) -> Match:
    return SequenceMatcher(None, stem, lemma, autojunk=False).find_longest_match()


def _stem(word: str, case: str, letters: str) -> str:
    return _cased(_respelt(word, folded, letters).strip() or word, case, letters)


def _respelt(word: str, change: Callable[[str], str], letters: str) -> str:
    """The change is made between the language's own letters."""
    if not letters:
        return change(word)
    return re.sub(f"[^{re.escape(letters)}]+", lambda stretch: change(stretch[0]), word)


def _case_of(word: str, letters: str) -> str:
    return next(case for case in CASES if _cased(word, case, letters) == word)


def _cased(word: str, case: str, letters: str) -> str:
    small = big = word
    if DOTLESS in letters:
        small = word.replace("I", "ı")
        big = word.replace("i", "İ")
    match case:
        case "a":
            return lower(small)
        case "A":
            return big[0].title() + lower(small)[1:]
        case "AA":
            return big.upper()
    return word
