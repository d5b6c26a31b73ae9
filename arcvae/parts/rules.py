"""A prior over heads from the guidelines of Universal Dependencies, for text that has tags but few or no trees.

The rules are knowledge put in, after Naseem et al. (2010) and Martínez Alonso et al. (2017). They say little of word
order, which differs by language, so that is learnt from the raw text. docs/reference/methods.md has the equations.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from arcvae.core.batch import Batch, Sentence, Vocabulary
from arcvae.core.decoder import HeadPrior
from arcvae.core.method import refer_to
from arcvae.core.network import Network
from arcvae.core.trees import FORBIDDEN
from arcvae.trees.distribution import TreeDistribution

_NOUN = "NOUN PROPN"
_MARKER = "ADP AUX PART SCONJ"
_WORD = f"{_NOUN} VERB ADJ ADV PRON NUM INTJ SYM X {_MARKER} DET CCONJ PUNCT"
TAGS = {tag: row for row, tag in enumerate(["root", *_WORD.split()])}
TAGS_READ = TAGS | {"CONJ": TAGS["CCONJ"]}  # its name in version 1 of the guidelines

# Where the dependent stands.
BEFORE = 0
AFTER = 1
EITHER = slice(None)

LEAST_UNIVERSAL = 0.9  # the share of a sentence's tags that the rules must know
ROUNDS = 3
UNSEEN_ARCS = 0.3  # added to the count of each kind of arc
SHARPNESS = 1.5
ORDER_WEIGHT = 0.7


def rule_table(has_postpositions: bool) -> Tensor:
    """Scores as [dependent's tag, head's tag, side]."""
    usual = AFTER if has_postpositions else BEFORE
    rules: list[tuple[str, str, Any, float]] = [
        (f"ADJ DET NUM ADP {_NOUN}", _NOUN, EITHER, 3),
        (f"{_NOUN} PRON ADV AUX PART SCONJ PUNCT VERB", "VERB", EITHER, 3),
        ("ADV", "ADJ", EITHER, 3),
        ("CCONJ", f"{_NOUN} VERB ADJ ADV", EITHER, 3),
        (_WORD, f"{_MARKER} DET CCONJ PUNCT", EITHER, -4),  # function words head nothing
        (_MARKER, _WORD, usual, 1.5),
        ("DET CCONJ", _WORD, BEFORE, 1.5),
        (f"{_NOUN} VERB", f"{_NOUN} VERB", usual, -0.1),  # breaks ties: prepositions go with heads that come first
        ("VERB", "root", EITHER, 3),
        (f"{_NOUN} ADJ", "root", EITHER, 1.5),
        (_WORD, "root", EITHER, -3),
    ]
    table = torch.zeros(len(TAGS), len(TAGS), 2)
    for dependents, heads, side, score in rules:
        for dependent in dependents.split():
            table[TAGS[dependent], [TAGS[head] for head in heads.split()], side] += score
    return table


def has_universal_tags(sentence: Sentence) -> bool:
    return sum(tag in TAGS_READ for tag in sentence.tags) >= LEAST_UNIVERSAL * len(sentence.tags)


class Rules(nn.Module):
    """An arc scores its rules, plus the word order that the text shows, less the logarithm of its length."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        rows = [TAGS_READ.get(tag, TAGS["X"]) for tag in ["X", "root", *vocabulary.tags, "X"]]  # the last is MISSING
        self.universal = nn.Buffer(torch.tensor(rows), persistent=False)
        self.table = nn.Buffer(torch.zeros(len(TAGS), len(TAGS), 2))
        self.order = nn.Buffer(torch.zeros_like(self.table))

    def forward(self, batch: Batch, with_order: bool = True) -> Tensor:
        """[batch, dependent, head]"""
        distance = (batch.positions[:, None] - batch.positions).abs() * (batch.positions > 0)
        table = self.table + self.order if with_order else self.table
        return table[self._cells(batch)] - distance.clamp(min=1).log()

    @torch.no_grad()
    def read(self, text: Sequence[Batch]) -> None:
        """Settle on which side adpositions stand, and then learn the order by expectation-maximisation."""
        self.table[:] = rule_table(self._has_postpositions(text))
        self.order[:] = 0
        for _ in range(ROUNDS):
            arcs = torch.full_like(self.order, UNSEEN_ARCS)
            for batch in text:
                trees = TreeDistribution(SHARPNESS * self(batch), batch.lengths, projective=True)
                arcs.index_put_(self._cells(batch), trees.marginals * batch.is_word[..., None], accumulate=True)
            tag_given_side = arcs / arcs.sum(0, keepdim=True)
            side_given_tags = arcs / arcs.sum(2, keepdim=True)
            self.order[:] = ORDER_WEIGHT * (tag_given_side * side_given_tags).log()

    def _cells(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Each arc's place in a table."""
        tags = self.universal[batch.tags]
        return tags[:, :, None], tags[:, None], (batch.positions[:, None] > batch.positions).long()

    def _has_postpositions(self, text: Sequence[Batch]) -> bool:
        """A preposition often follows punctuation, and seldom precedes it."""
        tags = torch.cat([self.universal[batch.tags][batch.is_position] for batch in text])
        is_edge = (tags == TAGS["root"]) | (tags == TAGS["PUNCT"])
        is_adposition = tags == TAGS["ADP"]
        return bool((is_adposition & is_edge.roll(-1)).sum() > (is_adposition & is_edge.roll(1)).sum())


class NetworkWithRules(Network):
    """The network's scores are added to the rules', so q starts as the rules and learns where they are wrong."""

    def __init__(self, vocabulary: Vocabulary, *others: Any) -> None:
        super().__init__(vocabulary, *others)
        self.rules = Rules(vocabulary)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        batch, _ = self.tagged(batch)
        states, scores = super().forward(batch)
        return states, torch.where(batch.may_be_head, scores + self.rules(batch), FORBIDDEN)


class RulePrior(HeadPrior):
    """p(h | m) ∝ exp(rules), for a VAE whose network has them."""

    is_part_of_q = True
    network: NetworkWithRules

    def __init__(self, vocabulary: Vocabulary, settings: Any, network: NetworkWithRules) -> None:
        super().__init__(vocabulary, settings)
        refer_to(self, "network", network)

    def scores(self, batch: Batch) -> Tensor:
        batch, _ = self.network.tagged(batch)
        return self.network.rules(batch)
