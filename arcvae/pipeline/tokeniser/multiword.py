"""Tokens that hold several words. The trees' own show which edits part them: "du" to "de le" is "u" to "e le"."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from typing import NamedTuple

import regex

from arcvae.data.spelling import JOINERS, MAX_FORMS, lower, plain
from arcvae.data.tokens import Token, plain_forms
from arcvae.pipeline.tokeniser.boundaries import shape
from arcvae.pipeline.tokeniser.choice import Choice, Example

MAX_LENGTH = 60  # of a token that may be parted
HOPELESS = -4.0  # log-odds from which no neighbour brings an edit back
_CHARACTER = regex.compile(r"(?s)\p{Default_Ignorable_Code_Point}*.")  # with any invisible ones before it

# By the characters that are replaced and the one after them, or a space at the token's end: what may replace them.
Edits = Mapping[str, Sequence[str]]


class Edit(NamedTuple):
    start: int
    end: int
    new: str


def _key(form: str) -> str:
    return lower(plain(form))


@lru_cache(maxsize=2**12)
def _true_edits(form: str, parts: tuple[str, ...]) -> list[Edit]:
    words = " ".join(map(_key, parts))
    steps = SequenceMatcher(None, _key(form), words, autojunk=False).get_opcodes()
    spans: list[list[int]] = []
    for step, start, end, first, last in steps:
        if step != "equal":  # an edit that parts nothing goes with its neighbour, or it could be made alone
            if spans and not (" " in words[first:last] and " " in words[spans[-1][2] : spans[-1][3]]):
                start, _, first, _ = spans.pop()
            spans.append([start, end, first, last])
    return [Edit(start, end, words[first:last]) for start, end, first, last in spans]


def collect_edits(tokens: Iterable[Token]) -> Edits:
    edits = defaultdict(set)
    for token in tokens:
        for start, end, new in _true_edits(token.form, token.parts) if token.parts else ():
            edits[f"{_key(token.form)} "[start : end + 1]].add(new)
    return {old: sorted(new) for old, new in sorted(edits.items())}


def common_forms(forms: Iterable[str]) -> list[str]:
    return [form for form, _ in Counter(map(_key, forms)).most_common(MAX_FORMS)]


class Expander:
    def __init__(self, edits: Edits, forms: Iterable[str], choice: Choice, least_odds: float = 0.0) -> None:
        """`forms` have been seen as whole tokens. An edit is likelier if it leaves one of them."""
        self.edits = edits
        self.forms = frozenset(forms)
        self.choice = choice
        self.least_odds = least_odds
        self._any = regex.compile("|".join(map(regex.escape, edits)) or "(?!)")
        self._lengths = sorted(set(map(len, edits)))

    def _candidates(self, key: str) -> list[Edit]:
        padded = f"{key} "
        if len(key) > MAX_LENGTH or " " in key:
            return []
        return [
            Edit(start, start + length - 1, new)
            for start in (found.start() for found in self._any.finditer(padded, overlapped=True))
            for length in self._lengths
            if start + length <= len(padded) and (start or length > 1)
            for new in self.edits.get(padded[start : start + length], ())
        ]

    def _alone(self, key: str, edit: Edit) -> list[str]:
        """The features that need no neighbours."""
        return _spelling(key, edit) + _stem(key, edit, self.forms)

    def hopeful(self, form: str) -> list[tuple[float, Edit]]:
        """The edits that its spelling leaves open, with their log-odds. Worth caching."""
        key = _key(form)
        scored = ((self.choice.log_odds(False, self._alone(key, edit)), edit) for edit in self._candidates(key))
        return [(odds, edit) for odds, edit in scored if odds > HOPELESS]

    def parts(self, tokens: Sequence[Token], place: int, hopeful: list[tuple[float, Edit]]) -> tuple[str, ...]:
        form = tokens[place].form
        scored = [(odds + self.choice.weigh(_context(tokens, place, edit)), edit) for odds, edit in hopeful]
        chosen: list[Edit] = []
        for odds, edit in sorted(scored, reverse=True):
            if odds > self.least_odds and all(edit.end < other.start or other.end < edit.start for other in chosen):
                chosen.append(edit)
        words = _parted(form, chosen) if chosen else ()
        return words if len(words) > 1 else ()

    def examples(self, tokens: Sequence[Token]) -> Iterator[Example]:
        def features(place: int, edit: Edit) -> list[str]:
            return self._alone(_key(tokens[place].form), edit) + _context(tokens, place, edit)

        for place, token in enumerate(tokens):
            key, true = _key(token.form), _true_edits(token.form, token.parts) if token.parts else ()
            for edit in self._candidates(key):
                yield Example("", False, partial(features, place, edit), edit in true)


def _parted(form: str, edits: Sequence[Edit]) -> tuple[str, ...]:
    """The edits count characters in the token's key, but the words keep the token's own letters and capitals."""
    characters = _CHARACTER.findall(unicodedata.normalize("NFC", form))
    if len(characters) != len(_key(form)):  # a ligature is two letters in the key
        characters = list(plain(form))
    for start, end, new in sorted(edits, reverse=True):
        if form.isupper() and len(form) > 1:
            new = new.replace("i", "İ").upper() if "İ" in form else new.upper()
        elif start == 0 and form[0].isupper():
            new = form[0] + new[1:] if new[:1] == lower(form[0]) else new.capitalize()
        characters[start:end] = new
    return tuple(word.lstrip(JOINERS) or word for word in "".join(characters).split())


def _spelling(key: str, edit: Edit) -> list[str]:
    left = f" {key[: edit.start]}"
    right = f"{key[edit.end :]} "
    name = f"{key[edit.start : edit.end]}>{edit.new}"
    own = ["", f"|{right}", f"{left}|", f"{left}|{right}", f"{left}|{right}!", f"{min(len(left), 5)}"]
    own += [f"{left[len(left) - i :] if i < len(left) else left}|{right[:j]}" for i, j in _WINDOWS]
    return [*(f"{name}:{feature}" for feature in own), f"={key}", f"{left[-3:]}|", f"{min(len(left), 5)}|"]


_WINDOWS = ((0, 1), (0, 2), (0, 3), (0, 5), (1, 1), (2, 1), (1, 3), (2, 2), (3, 2), (4, 3))


def _stem(key: str, edit: Edit, forms: Container[str]) -> list[str]:
    """Whether the longest of the words that the edit makes is also found on its own."""
    words = f"{key[: edit.start]}{edit.new}{key[edit.end :]}".split()
    if len(words) < 2:
        return []
    stem = max(words, key=len)
    known = f"stem {stem in forms}"
    return [f"{known} {min(len(stem), 5)} {stem == words[0]}", f"{known}:{edit.new}"]


def _context(tokens: Sequence[Token], place: int, edit: Edit) -> list[str]:
    """French "des" is one word or two by its neighbours."""
    before, after = plain_forms(tokens, (place - 1, place + 1))
    near = [
        f"<{before.lower()}",
        f"<-{before[-1:].lower()}",
        f"<-{before[-2:].lower()}",
        f"<-{before[-3:].lower()}",
        f">{after.lower()}",
    ]
    return [f"{edit.new}:{feature}" for feature in (*near, f"^{shape(plain(tokens[place].form))[:1]}{not before:d}")]
