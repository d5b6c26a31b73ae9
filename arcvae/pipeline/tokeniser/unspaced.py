"""Clues to where words end in a script without spaces: words that the trees have, and letters that keep together."""

import math
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import regex

from arcvae.data.spelling import MAX_FORMS, folded

LONGEST_WORD = 6  # in characters as a reader sees them
_RUN = regex.compile(r"[\p{Lo}\p{Lm}\p{M}]+")  # of letters that have no capitals


@dataclass(frozen=True)
class Lexicon:
    """Each table has counts. `words` are those of the trees; `letters` and their `pairs` are of the raw text too."""

    words: Mapping[str, int] = field(default_factory=dict)
    letters: Mapping[str, int] = field(default_factory=dict)
    pairs: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def learn(cls, words: Iterable[str], texts: Iterable[str]) -> Self:
        # Each run counts once, since the raw text often has the trees' sentences again.
        runs = dict.fromkeys(run for text in texts for run in _RUN.findall(folded(text)))
        letters: Counter[str] = Counter()
        pairs: Counter[str] = Counter()
        for run in runs:
            characters = regex.findall(r"\X", run)
            letters.update(characters)
            pairs.update(first + second for first, second in pairwise(characters))
        known = Counter(filter(_RUN.fullmatch, map(folded, words)))
        return cls(dict(known.most_common(MAX_FORMS)), _repeated(letters), _repeated(pairs))

    def clues(self, characters: Sequence[str], gap: int, true_ends: Container[int] = ()) -> list[str]:
        """Features of the gap before `characters[gap]`. In training, `true_ends` are the gaps at which words end."""

        def length_if_known(start: int, end: int) -> int:
            if start < 0 or end > len(characters):
                return 0
            # A word of the trees is not known from its own occurrence, or no word would ever look new in training.
            is_own = start in true_ends and end in true_ends
            return end - start if self.words.get("".join(characters[start:end]), 0) > is_own else 0

        lengths = range(1, LONGEST_WORD + 1)
        before = max(length_if_known(gap - length, gap) for length in lengths)
        after = max(length_if_known(gap, gap + length) for length in lengths)
        across = max(length_if_known(start, start + size) for size in lengths for start in range(gap - size + 1, gap))
        around = [characters[place] if 0 <= place < len(characters) else " " for place in range(gap - 2, gap + 2)]
        scripts = list(map(_script, around))
        return [
            f"word before {min(before, 4)}",
            f"word after {min(after, 4)}",
            f"word across {across}",
            f"words {min(before, 2)} {min(after, 2)} {across > 0}",
            *(f"bond {place} {self._bond(*pair)}" for place, pair in enumerate(pairwise(around))),
            f"scripts {' '.join(scripts[1:3])}",
            f"scripts {' '.join(scripts)}",
        ]

    @cached_property
    def _total(self) -> int:
        return max(sum(self.letters.values()), 1)

    def _bond(self, first: str, second: str) -> str:
        """How many times more often than by chance two letters meet, in powers of four."""
        if not _RUN.fullmatch(first + second):
            return "none"
        expected = (self.letters.get(first, 0) + 0.5) * (self.letters.get(second, 0) + 0.5) / self._total
        found = self.pairs.get(first + second)
        if found:
            return str(math.floor(math.log(found / expected, 4)))
        return f"unmet {math.floor(math.log(expected, 4))}"


def _repeated(counts: Counter[str]) -> dict[str, int]:
    """What occurs once would tell a sentence of the raw text only about itself."""
    return {text: count for text, count in counts.most_common(MAX_FORMS) if count > 1}


@lru_cache(maxsize=2**13)
def _script(character: str) -> str:
    """The first word of its name in Unicode, such as HIRAGANA or CJK."""
    return unicodedata.name(character[0], "?").replace("-", " ").split()[0]
