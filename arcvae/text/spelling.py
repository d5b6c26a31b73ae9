"""Spellings that look alike, made equal for look-up. What is written back is always the user's own."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial

import regex

MAX_FORMS = 50_000
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_ALIKE = str.maketrans(dict.fromkeys("’‘‚‛ʼ´`", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‑−", "-"))


def is_invisible(text: str) -> bool:
    return not text.isascii() and bool(_INVISIBLE.fullmatch(text))


def composed(word: str) -> str:
    """In NFC, and without invisible characters unless it has no others."""
    return word if word.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", word) or word)


@lru_cache(maxsize=2**15)
def plain(word: str) -> str:
    """With straight quotes, one kind of hyphen, and no ligatures or wide forms."""
    folded = unicodedata.normalize("NFKC", composed(word).translate(_ALIKE))
    return folded.strip() or word  # NFKC makes a lone accent a space and a mark


def usual_capitals(sentences: Iterable[Sequence[str]]) -> list[str]:
    """The words that mostly have capitals when they do not open a sentence."""
    forms = Counter(plain(word) for words in sentences if not "".join(words).isupper() for word in words[1:])
    usual = {form.lower(): form for form, _ in reversed(forms.most_common(MAX_FORMS))}
    return sorted(form for lower, form in usual.items() if form != lower)


def reader(capitals: Iterable[str] | None) -> Callable[[list[str]], list[str]]:
    """From a sentence's words to those that a model looks up. Without `capitals`, they are the same."""
    return _as_written if capitals is None else partial(_as_read, {form.lower(): form for form in capitals})


def _as_written(words: list[str]) -> list[str]:
    return words


def _as_read(capitals: Mapping[str, str], words: list[str]) -> list[str]:
    """Plain words. A sentence that is all in capitals gets the usual ones."""
    text = "".join(words)
    read = words if text.isascii() and "`" not in text else list(map(plain, words))
    if text.isupper() and len(shouted := [place for place, word in enumerate(read) if word.isupper()]) > 1:
        read = [capitals.get(word.lower(), word.lower()) for word in read]
        read[shouted[0]] = read[shouted[0]][0].upper() + read[shouted[0]][1:]
    return read
