"""Spellings that look alike, made equal for look-up. What is written back is always the user's own."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial

import regex

MAX_FORMS = 50_000
JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and in the scripts of India
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_ALIKE = str.maketrans(dict.fromkeys("’‘‚‛ʼ´`", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‑−", "-"))


def is_invisible(text: str) -> bool:
    return not text.isascii() and bool(_INVISIBLE.fullmatch(text))


def composed(text: str) -> str:
    """In NFC, and without invisible characters."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def folded(text: str) -> str:
    """Also with straight quotes, one kind of hyphen, and no ligatures or wide forms."""
    return unicodedata.normalize("NFKC", composed(text).translate(_ALIKE))


@lru_cache(maxsize=2**15)
def plain(word: str) -> str:
    """Folded, but never empty."""
    return folded(word).strip() or word  # NFKC makes a lone accent a space and a mark


def lower(word: str) -> str:
    """Letter for letter. Python's own turns İ into two characters."""
    return word.replace("İ", "i").lower()


def usual_capitals(sentences: Iterable[Sequence[str]]) -> list[str]:
    """The words that mostly have capitals when they do not open a sentence."""
    forms = Counter(plain(word) for words in sentences if not "".join(words).isupper() for word in words[1:])
    usual = {lower(form): form for form, _ in reversed(forms.most_common(MAX_FORMS))}
    return sorted(form for form in usual.values() if form != lower(form))


def reader(capitals: Iterable[str] | None) -> Callable[[list[str]], list[str]]:
    """From a sentence's words to those that a model looks up. Without `capitals`, they are the same."""
    if capitals is None:
        return _as_written
    return partial(_as_read, {lower(form): form for form in capitals})


def _as_written(words: list[str]) -> list[str]:
    return words


def _as_read(capitals: Mapping[str, str], words: list[str]) -> list[str]:
    """Plain words. A sentence that is all in capitals gets the usual ones."""
    text = "".join(words)
    read = words if text.isascii() and "`" not in text else list(map(plain, words))
    if not text.isupper():
        return read
    shouted = [place for place, word in enumerate(read) if word.isupper()]
    if len(shouted) > 1:
        initial = read[shouted[0]][0]
        read = [capitals.get(lower(word), lower(word)) for word in read]
        read[shouted[0]] = initial + read[shouted[0]][1:]
    return read
