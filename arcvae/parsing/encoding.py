"""What the network made of one sentence. Every later question about the sentence is answered from this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.data.sentence import Sentence
from arcvae.model.network import LabelScorer
from arcvae.parsing.decoding import Decoding
from arcvae.parsing.model import Model


@dataclass(eq=False, repr=False)
class Encoding:
    """Tables are [dependent, head] with the root at 0, on the host and not calibrated."""

    model: Model
    decoding: Decoding
    sentence: Sentence
    scores: np.ndarray  # the network's, whose softmax is q
    decoding_scores: np.ndarray  # the method's, from which trees are decoded
    kept_states: np.ndarray | None

    @cached_property
    def label_names(self) -> list[str]:
        return self.model.vocabulary.labels

    @cached_property
    def batch(self) -> Batch:
        return self.model.batch([self.sentence])

    @cached_property
    @torch.no_grad()
    def states(self) -> Tensor:
        """[1, position, feature]. They are encoded again only if there were too many to keep."""
        if self.kept_states is None:
            return self.model.method.network(self.batch)[0]
        return torch.from_numpy(self.kept_states[None]).to(self.model.device)

    @cached_property
    @torch.no_grad()
    def relations(self) -> tuple[np.ndarray, np.ndarray]:
        """The best label of every arc, and its probability."""
        scorer, states, positions = self.model.method.network.labels, self.states, torch.arange(len(self.scores))
        if type(scorer) is LabelScorer:  # its scores for all heads at once, as [dependent, label, head]
            dependents, heads = scorer.dependent(states)[0], scorer.head(states)[0]
            scores = scorer.bilinear(dependents).unflatten(-1, (-1, heads.shape[-1])) @ heads.T
            scores += scorer.linear(dependents)[..., None]
        else:
            each_head = positions.to(states.device)[:, None, None].expand(-1, 1, len(positions))
            scores = torch.stack([scorer(states, heads)[0] for heads in each_head], -1)
        if hasattr(scorer, "allowed"):
            scores.masked_fill_(~scorer.allowed[positions.clamp(max=1)].T, -torch.inf)
        chances, labels = scores.softmax(1).max(1)
        return labels.short().cpu().numpy(), chances.cpu().numpy()

    def likely_relations(self, heads: np.ndarray) -> dict[tuple[int, int], tuple[str, float]]:
        """The same by name, for each (word, head) of `heads`, which is [words, candidates]."""
        labels, chances = self.relations
        arcs = [(word, head) for word, candidates in enumerate(heads.tolist(), 1) for head in candidates]
        return {arc: (self.label_names[labels[arc]], float(chances[arc])) for arc in arcs}

    @cached_property
    @torch.no_grad()
    def z(self) -> np.ndarray | None:
        method = self.model.method
        return _first(method.latent_means(method.latent_context(self.batch, self.states)))

    @cached_property
    @torch.no_grad()
    def evidence(self) -> np.ndarray | None:
        """r: the log-probability that each head gives each word. None without such a decoder."""
        return _first(self.model.method.evidence(self.batch, self.states))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's answers for this sentence, in place of the model."""
        names = ("scores", "decoding_scores", "decoding", "label_names", "relations", "z", "evidence")
        return {name: getattr(self, name) for name in names}

    def __deepcopy__(self, memo: Any) -> "Encoding":
        return self  # it never changes


def _first(batched: Tensor | None) -> np.ndarray | None:
    return None if batched is None else batched[0].cpu().numpy()
