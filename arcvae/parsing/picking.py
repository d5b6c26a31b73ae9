"""Which sentences to annotate next."""

import heapq
from collections.abc import Iterable, Sequence

from arcvae.parsing.parse import Parse

SENTENCE_COST = 5  # taking up a sentence costs an annotator about as much as this many words; a guess


def least_confident(chunks: Iterable[Sequence[Parse]], count: int) -> list[Parse]:
    """Those with the most wrong heads to expect for the work of annotating them, each wording once."""
    kept: dict[tuple[str, ...], tuple[float, Parse]] = {}
    for parses in chunks:
        for parse in parses:
            work = len(parse) - len(parse.pinned) + SENTENCE_COST
            kept.setdefault(tuple(parse.words), ((len(parse) - sum(parse.confidence)) / work, parse))
        kept = dict(heapq.nlargest(count, kept.items(), key=lambda item: item[1][0]))
    return [parse for _, parse in kept.values()]
