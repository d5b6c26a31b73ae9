"""Checks and counts on annotated trees."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence

from arcvae.data.sentence import Sentence
from arcvae.data.surface import commented_text, tokens_of
from arcvae.runtime.errors import ArcvaeError, skipping, warn

MAX_MISSPELT = 0.1  # the share of trees whose words may fail to spell their text by mere slips


def tree_fault(sentence: Sentence) -> ArcvaeError | None:
    """Why the heads that are given cannot be part of a tree with one root, if they cannot."""
    heads = sentence.heads
    for word, head in enumerate(heads, 1):
        if head is not None and not 0 <= head <= len(heads):
            cause = f"HEAD {head} is out of range: the sentence has {len(heads)} words"
            return sentence.error(f"{cause}; give the ID of one of them, or 0 for the root", word)
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if len(roots) > 1:
        cause = f"two roots: words {roots[0]} and {roots[1]} both have HEAD 0"
        return sentence.error(f"{cause}; attach one to the other, or split the sentence", roots[1])
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word and not reached_from[word]:
            reached_from[word] = start
            word = heads[word - 1] or 0
        if reached_from[word] == start:
            cause = f"the heads form a cycle through word {word}; give one of its words a head outside it"
            return sentence.error(cause if roots or None in heads else f"no root (HEAD 0): {cause}", word)
    return None


def text_fault(sentence: Sentence) -> ArcvaeError | None:
    """Where its tokens stop spelling its `# text`, if it has one and they do. Spaces do not count."""
    rest = "".join(commented_text(sentence))
    if not rest:
        return None
    word = 1
    for token in tokens_of(sentence):
        letters = "".join(token.form.split())
        if not rest.startswith(letters):
            return sentence.error(f"the words do not spell `# text`: it has {rest[:20]!r} for {token.form!r}", word)
        rest = rest.removeprefix(letters)
        word += len(token.parts) or 1
    if rest:
        return sentence.error(f"the words do not spell `# text`: it goes on with {rest[:20]!r}", len(sentence))
    return None


def tree_mark(heads: Iterable[int | None], labels: Iterable[str | None]) -> str:
    """What a parse's `# parser_tree` comment holds, so that we can tell later whether anyone changed the tree."""
    return f"{zlib.crc32(repr((list(heads), list(labels))).encode()):08x}"


def is_uncorrected(tree: Sentence) -> bool:
    """Whether its `# parser_tree` comment still describes it."""
    found = tree.source and re.search(r"^# *parser_tree *= *(\w+)", tree.source.text, re.MULTILINE)
    return bool(found and found[1] == tree_mark(tree.heads, tree.labels))


def require_trees(sentences: Sequence[Sentence], role: str) -> None:
    """Refuse gold data that has a broken tree, or no heads at all."""
    if not sentences:
        raise ArcvaeError(f"the {role} has no sentences")
    for sentence in sentences:
        if fault := tree_fault(sentence):
            raise fault
    if not any(sentence.has_heads for sentence in sentences):
        raise sentences[0].error(f"the {role} needs trees, but no word has a HEAD; raw text goes in as unlabelled")


def without_broken_trees(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    with skipping(True) as on_fault:
        for sentence in sentences:
            if fault := tree_fault(sentence):
                on_fault(fault)
            else:
                yield sentence


def crossing_arcs(sentence: Sentence) -> tuple[int, int]:
    """How many arcs cross another, and how many there are, the root's included."""
    spans = sorted((min(w, h), max(w, h)) for w, h in enumerate(sentence.heads, 1) if h is not None)
    crossed = set()
    for i, (left, right) in enumerate(spans):
        for j in range(i + 1, len(spans)):
            if spans[j][0] >= right:
                break
            if left < spans[j][0] and right < spans[j][1]:
                crossed |= {i, j}
    return len(crossed), len(spans)


def crossing_share(sentences: Iterable[Sentence]) -> float:
    counts = list(map(crossing_arcs, sentences))
    return sum(crossing for crossing, _ in counts) / max(sum(arcs for _, arcs in counts), 1)


def with_real_text(trees: Sequence[Sentence], use: str) -> list[Sentence]:
    """The trees whose words spell their text. If many do not, the others are no fair sample, and none is kept."""
    faults = list(map(text_fault, trees))
    found = list(filter(None, faults))
    if len(found) > MAX_MISSPELT * len(trees):
        warn(f"{found[0]}; {len(found):,} of {len(trees):,} trees are like that, so there is no {use}")
        return []
    if found:
        warn(f"{found[0]}; the {use} leaves out such trees, {len(found):,} in all")
    return [tree for tree, fault in zip(trees, faults, strict=True) if not fault]
