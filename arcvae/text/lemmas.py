"""A lemma as an edit of its word, so that what "ponies" teaches serves for "berries"."""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache

from arcvae.text.spelling import composed, plain

SAME = "=\t\t\t\t"  # the fields are a case, an old and a new beginning, and an old and a new ending
_CASES: dict[str, Callable[[str], str]] = {"a": str.lower, "A": str.capitalize, "AA": str.upper, "=": str}


@lru_cache(maxsize=2**15)
def edit_between(word: str, lemma: str) -> str:
    lemma = composed(lemma)
    case = next((name for name, change in _CASES.items() if change(lemma) == lemma), "=")
    if composed(word) == lemma and (case != "a" or word.upper() == word.lower()):
        return SAME
    stem = _CASES[case](plain(word))
    start, lemma_start, size = SequenceMatcher(None, stem, lemma, autojunk=False).find_longest_match()
    if size < 2 and (start or lemma_start):  # chance, as the "e" of "were" and "be"
        start = lemma_start = size = 0
    return "\t".join([case, stem[:start], lemma[:lemma_start], stem[start + size :], lemma[lemma_start + size :]])


@lru_cache(maxsize=2**15)
def edited(word: str, edit: str) -> str | None:
    """None if the edit does not fit the word."""
    if edit == SAME:
        return composed(word)
    case, old_start, new_start, old_end, new_end = edit.split("\t")
    stem = _CASES[case](plain(word))
    if not (stem.startswith(old_start) and stem[len(old_start) :].endswith(old_end)):
        return None
    return (new_start + stem[len(old_start) : len(stem) - len(old_end)] + new_end).strip() or None
