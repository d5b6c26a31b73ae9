"""What the network made of one sentence. Every later question about the sentence is answered from this."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from arcvae.core.batch import RESERVED, UNKNOWN, Batch, Corpus, Indexer
from arcvae.core.device import mixed_precision
from arcvae.core.method import Method
from arcvae.core.network import LabelScorer
from arcvae.data.sentence import Sentence
from arcvae.parsing.decoding import Decoding


@dataclass(eq=False, repr=False)
class Encoding:
    """Tables are [dependent, head] with the root at 0, on the host and not calibrated."""

    method: Method
    indexer: Indexer
    decoding: Decoding
    sentence: Sentence  # with the tags that the network read, and the tree as decoded, before any pin or rule
    given_tags: list[str | None]
    scores: np.ndarray  # the network's, whose softmax is q
    decoding_scores: np.ndarray  # the method's, from which trees are decoded
    tag_scores: np.ndarray | None  # [position, tag], if the tagger ran
    kept_states: np.ndarray | None
    chosen: Sentence | None = None  # the parse's own tree, where a pin or a rule made it differ
    known_label_scores: dict[int, np.ndarray] = field(default_factory=dict)

    def changed(self, **changes: Any) -> "Encoding":
        """Like `dataclasses.replace`, but with the answers so far: an unpickled one has no model to ask again."""
        other = object.__new__(Encoding)
        vars(other).update(vars(self) | changes)
        return other

    def forget_states(self) -> None:
        self.kept_states = None
        vars(self).pop("states", None)

    @cached_property
    def label_names(self) -> list[str]:
        return self.method.vocabulary.labels

    @cached_property
    def tag_names(self) -> list[str]:
        return self.method.vocabulary.tags

    @cached_property
    def batch(self) -> Batch:
        return Corpus([self.sentence], self.indexer).batch([0], next(self.method.parameters()).device)

    @cached_property
    @torch.no_grad()
    def states(self) -> Tensor:
        """[1, position, feature]. They are encoded again only if there were too many to keep."""
        if self.kept_states is None:
            given = Sentence(self.sentence.words, self.given_tags)
            return self.method.network(Corpus([given], self.indexer).batch([0], self.batch.words.device))[0]
        return torch.from_numpy(self.kept_states[None]).to(next(self.method.parameters()))

    def label_scores(self, word: int) -> np.ndarray:
        """[head, label]: the log-probability of each of a word's relations, under each head."""
        score_labels({self: [word]})
        return self.known_label_scores[word]

    def best_label(self, word: int, head: int) -> str:
        """A decoded arc keeps its label: a batch is scored in lower precision, which can turn a close call."""
        label = self.sentence.labels[word - 1]
        if label and head == self.sentence.heads[word - 1]:
            return label
        return self.label_names[self.label_scores(word)[head].argmax()]

    def likely_relations(self, heads: np.ndarray) -> dict[tuple[int, int], tuple[str, float]]:
        """The label and its probability for each (word, head) of `heads`, which is [words, candidates]."""
        tree = self.chosen or self.sentence
        score_labels({self: range(1, len(self.scores))})
        found = {}
        for word, candidates in enumerate(heads.tolist(), 1):
            for head in candidates:
                own = tree.labels[word - 1] if head == tree.heads[word - 1] else None
                label = own or self.best_label(word, head)
                chance = 0.0
                if label in self.label_names:
                    chance = math.exp(self.label_scores(word)[head, self.label_names.index(label)])
                found[word, head] = (label, chance)
        return found

    @cached_property
    @torch.no_grad()
    def z(self) -> np.ndarray | None:
        return _first(self.method.latent_means(self.method.latent_context(self.batch, self.states)))

    @cached_property
    @torch.no_grad()
    def evidence(self) -> np.ndarray | None:
        """r: the log-probability that each head gives each word. None without such a decoder."""
        r = self.method.evidence(self.batch, self.states)
        if r is None:
            return None
        # The decoder has one class for all the words that it lacks, so any one of them gets only its share of that.
        is_rare = (self.batch.targets == UNKNOWN)[..., None]
        return _first(r - is_rare * math.log(max(self.method.vocabulary.other_targets, 1)))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's answers for this sentence, in place of the model."""
        score_labels({self: range(1, len(self.scores))})
        names = {entry.name for entry in fields(self)} - {"method", "indexer", "kept_states"}
        return {name: getattr(self, name) for name in [*sorted(names), "label_names", "tag_names", "z", "evidence"]}

    def __deepcopy__(self, memo: Any) -> "Encoding":
        return self  # it never changes


@torch.inference_mode()
def encode(
    method: Method, indexer: Indexer, decoding: Decoding, batch: Batch, sentences: Sequence[Sentence]
) -> list[Encoding]:
    """The one place where a parser encodes. Trees are searched on the host, to which they must come anyway."""
    network = method.network
    with mixed_precision(batch.words.device, method.settings.precision):
        batch, tag_scores = network.tagged(batch)
        states, scores = network(batch)
        decoding_scores = method.decoding_scores(batch, states, scores)
        heads = decoding.choose(decoding.trees(decoding_scores.float().cpu(), batch.host_lengths))
        labels = network.labels.best(states, heads.to(states.device))

    sizes = [len(sentence) + 1 for sentence in sentences]
    own_scores = _tables(scores, sizes)
    own_decoding_scores = own_scores if decoding_scores is scores else _tables(decoding_scores, sizes)
    own_tag_scores = None if tag_scores is None else _rows(tag_scores, sizes)
    own_states = _rows(states, sizes)
    vocabulary = method.vocabulary
    encodings = []
    trees = zip(sentences, batch.tags.tolist(), heads.tolist(), labels.tolist(), strict=True)
    for row, (sentence, tag_rows, tree, label_rows) in enumerate(trees):
        words = slice(1, sizes[row])
        tags = sentence.tags
        if tag_scores is not None:
            tags = [own or vocabulary.tags[tag - RESERVED] for own, tag in zip(tags, tag_rows[words], strict=True)]
        names: list[str | None] = [vocabulary.labels[label] for label in label_rows[words]]
        encoding = Encoding(
            method=method,
            indexer=indexer,
            decoding=decoding,
            sentence=Sentence(sentence.words, tags, tree[words], names),
            given_tags=sentence.tags,
            scores=own_scores[row],
            decoding_scores=own_decoding_scores[row],
            tag_scores=own_tag_scores[row] if own_tag_scores else None,
            kept_states=own_states[row],
        )
        encodings.append(encoding)
    return encodings


def _rows(batched: Tensor, sizes: list[int]) -> list[np.ndarray]:
    """Each sentence's part without padding. They are copies, or one parse would hold on to its whole batch."""
    return [rows[:size].copy() for rows, size in zip(batched.float().cpu().numpy(), sizes, strict=True)]


def _tables(batched: Tensor, sizes: list[int]) -> list[np.ndarray]:
    """The same for [batch, dependent, head]."""
    return [table[:size, :size].copy() for table, size in zip(batched.float().cpu().numpy(), sizes, strict=True)]


def score_labels(wanted: Mapping[Encoding, Iterable[int]]) -> None:
    """Work out `label_scores` for those words of those sentences, all in one go, which is much faster."""
    encodings = list(wanted)
    missing = [
        (row, word)
        for row, encoding in enumerate(encodings)
        for word in set(wanted[encoding])
        if word not in encoding.known_label_scores
    ]
    if not missing:
        return
    states = pad_sequence([encoding.states[0] for encoding in encodings], batch_first=True)
    rows, words = torch.tensor(missing, device=states.device).T
    scores = _under_each_head(encodings[0].method.network.labels, states, rows, words)
    for (row, word), own in zip(missing, scores.half().cpu().numpy(), strict=True):
        encoding = encodings[row]
        encoding.known_label_scores[word] = own[: len(encoding.scores)].copy()


@torch.no_grad()
def _under_each_head(scorer: Any, states: Tensor, rows: Tensor, words: Tensor) -> Tensor:
    """[word, head, label] log-probabilities. `rows` says which sentence of `states` each word is in."""
    size = states.shape[1]
    if type(scorer) is LabelScorer:  # its scores for all heads at once
        dependents = scorer.dependent(states[rows, words, None])
        heads = scorer.head(states)[rows]
        weights = scorer.bilinear(dependents).view(len(words), -1, heads.shape[-1])
        scores = heads @ weights.mT + scorer.linear(dependents)
    else:
        each_head = (rows.new_full(states.shape[:2], head) for head in range(size))
        scores = torch.stack([scorer(states, heads)[rows, words] for heads in each_head], 1)
    if hasattr(scorer, "allowed"):
        scores.masked_fill_(~scorer.allowed[torch.arange(size).clamp(max=1)], -torch.inf)
    return scores.log_softmax(-1)


def _first(batched: Tensor | None) -> np.ndarray | None:
    return None if batched is None else batched[0].cpu().numpy()
