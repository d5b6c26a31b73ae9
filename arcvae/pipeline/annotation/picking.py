"""Which sentences to annotate next: those that promise the most for each word to correct.

A word's promise is the parser's doubt of all its uses in the text, shrunk by how often the trees have it already.
So a common word that is still unknown counts for much, a rare one for little, and each pick lowers the next's worth.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from arcvae.data.coercion import each_sentence
from arcvae.data.reading import CHUNK_WORDS, in_chunks
from arcvae.data.sentence import Sentence
from arcvae.data.spelling import plain
from arcvae.parsing.completion import with_comments
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser

SENTENCE_COST = 2  # in words, so that fragments do not crowd out sentences
SHRINKING = 1.5  # error falls as n^-0.5 with n examples, so one more saves n^-1.5
OWN_DOUBT = 0.5  # the weight of a sentence's own wrong heads, which decide once its words are all known
SHORTLIST = 3000  # sentences held in memory, besides the picks
_ROUND = re.compile(r"^# *picked_in_round *= *([0-9]{1,9})", re.MULTILINE)


class _Candidate(NamedTuple):
    parse: Parse
    words: list[str]  # those without a head yet
    doubt: float


def least_confident(parser: Parser, sentences: str | Iterable[Any], count: int, **options: Any) -> list[Parse]:
    """Each pick says which round it is for, so that training can tell it from ordinary sentences."""

    def is_open(sentence: Sentence) -> bool:
        is_partial = sentence.has_heads and None in sentence.heads
        return is_partial or not (parser.seen.was_trained_on(sentence) or parser.seen.was_held_out(sentence))

    candidates = filter(is_open, each_sentence(sentences, options.pop("format", "auto"), parser.tokeniser))
    chunks = (parser.parse(chunk, **options) for chunk in in_chunks(candidates, CHUNK_WORDS))
    picks = best_picks(chunks, count, parser.vocabulary.words)
    comment = {"picked_in_round": str(parser.record.get("round", 0) + 1)}
    for pick in picks:
        if pick.source and pick.given.source:
            pick.source = with_comments(pick.source, comment)
            pick.given.source = with_comments(pick.given.source, comment)
    return picks


def round_of(tree: Sentence) -> int:
    """The round in which a parser picked it, or 0 if none did."""
    found = tree.source and _ROUND.search(tree.source.text)
    return int(found[1]) if found else 0


def best_picks(chunks: Iterable[Sequence[Parse]], count: int, known: Mapping[str, int]) -> list[Parse]:
    """Each wording once. `known` counts the words of the trees."""
    doubt = defaultdict[str, float](float)
    seen = Counter(known)
    kept: dict[tuple[str, ...], _Candidate] = {}

    def worth(candidate: _Candidate) -> float:
        promise = sum(doubt[word] / (1 + seen[word]) ** SHRINKING for word in dict.fromkeys(candidate.words))
        return (promise + OWN_DOUBT * candidate.doubt) / (len(candidate.words) + SENTENCE_COST)

    for parses in chunks:
        for parse in parses:
            if (wording := tuple(parse.words)) not in kept:
                arcs = enumerate(zip(wording, parse.confidence, strict=True), 1)
                unsure = [
                    (plain(word).lower(), 1 - chance) for place, (word, chance) in arcs if place not in parse.pinned
                ]
                for word, own in unsure:
                    doubt[word] += own
                kept[wording] = _Candidate(parse, [word for word, _ in unsure], sum(own for _, own in unsure))
        kept = dict(heapq.nlargest(count + SHORTLIST, kept.items(), key=lambda item: worth(item[1])))

    picks: list[Parse] = []
    waiting = [(-worth(entry), order, entry) for order, entry in enumerate(kept.values())]
    while waiting and len(picks) < count:  # a worth can only fall, so only the first needs working out again
        before, order, entry = heapq.heappop(waiting)
        if (now := -worth(entry)) > before:
            heapq.heappush(waiting, (now, order, entry))
        else:
            picks.append(entry.parse)
            seen.update(entry.words)
    return picks
