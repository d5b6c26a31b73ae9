"""What a run has learned so far."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from arcvae.methods import Method

Point = dict[str, Any]  # one evaluation on the learning curve


@dataclass
class History:
    curve: list[Point] = field(default_factory=list)
    best: Point = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def epochs(self) -> int:
        return self.curve[-1]["epoch"] if self.curve else 0

    @property
    def seconds(self) -> float:
        return self.curve[-1]["seconds"] if self.curve else 0.0

    @property
    def epochs_since_best(self) -> int:
        return self.epochs - self.best.get("epoch", 0)

    def add(self, point: Point, averaged: Method, choose: bool = True, margin: float = 0.0) -> None:
        """The latest point is the best unless we `choose` by development scores, and it is over `margin` behind."""
        self.curve.append(point)
        if not (choose and self.best) or (point["dev_uas"] + margin, point["dev_las"]) >= max(map(_score, self.curve)):
            self.best, self.best_weights = point, {name: value.clone() for name, value in averaged.state_dict().items()}


def _score(point: Point) -> tuple[float, float]:
    return point["dev_uas"], point["dev_las"]
