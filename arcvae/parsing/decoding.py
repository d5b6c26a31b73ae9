"""From arc scores to trees, and to probabilities that can be believed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from arcvae.core.trees import FORBIDDEN, tempered
from arcvae.trees.distribution import TreeDistribution


@dataclass(frozen=True)
class Decoding:
    projective: bool
    single_root: bool
    minimum_risk: bool
    temperatures: Mapping[str, float] = field(default_factory=dict)  # by where a sentence's tags come from
    tail: float | None = None

    def trees(self, scores: Tensor, lengths: Tensor) -> TreeDistribution:
        return TreeDistribution(scores, lengths, self.projective, self.single_root)

    def choose(self, trees: TreeDistribution) -> Tensor:
        return trees.safest if self.minimum_risk else trees.best

    def calibrated(self, scores: Tensor, tag_source: str) -> Tensor:
        """Divide by the temperature, and shrink each head's gap g from the word's best to tail · log(1 + g / tail).

        Heads far behind are right more often than a softmax allows. A temperature high enough for them would leave
        the parser too unsure of close calls.
        """
        scores = tempered(scores, self.temperatures.get(tag_source, self.temperatures.get("given", 1.0)))
        if self.tail is None:
            return scores
        is_self = torch.eye(scores.shape[-1], dtype=torch.bool)
        gaps = (scores.masked_fill(is_self, FORBIDDEN).amax(-1, keepdim=True) - scores).clamp(min=0)
        return torch.where(scores > FORBIDDEN / 2, scores + gaps - self.tail * (gaps / self.tail).log1p(), scores)
