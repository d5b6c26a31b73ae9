"""A yes or no that a rule guesses and the trees correct, by logistic regression on the rule's log-odds."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import chain
from typing import Any, NamedTuple, Self

RULE_LOG_ODDS = 1.5
MIN_ERROR_RATE = 0.002  # of the rule in one situation. Below it we save the time of looking closer
PENALTY = 0.1  # on squared weights
MIN_WEIGHT = 0.03  # smaller ones are not stored


class Example(NamedTuple):
    situation: str  # coarse, such as "between a letter and a hyphen"
    guess: bool
    features: Callable[[], list[str]]  # costly, so only called where the rule is in doubt
    answer: bool


@dataclass(frozen=True)
class Choice:
    """In a situation that the trees never showed, the rule stands."""

    doubtful: frozenset[str] = frozenset()
    weights: Mapping[str, float] = field(default_factory=dict)

    def doubts(self, situation: str, guess: bool) -> bool:
        return situation + "01"[guess] in self.doubtful

    def log_odds(self, guess: bool, features: Iterable[str]) -> float:
        return (RULE_LOG_ODDS if guess else -RULE_LOG_ODDS) + self.weigh(features)

    def weigh(self, features: Iterable[str]) -> float:
        return sum(filter(None, map(self.weights.get, features)))

    def to_json(self) -> dict[str, Any]:
        return {"doubtful": sorted(self.doubtful), "weights": self.weights}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(frozenset(stored["doubtful"]), {name: float(value) for name, value in stored["weights"].items()})

    @classmethod
    def learn(cls, examples: Callable[[], Iterable[Example]], max_weights: int, penalty: float = PENALTY) -> Self:
        """`examples` is called twice, so that they need not all be held at once."""
        seen = Counter((f"{case.situation}{case.guess:d}", case.guess == case.answer) for case in examples())
        wrong = {key: count for (key, is_right), count in seen.items() if not is_right}
        gate = cls(frozenset(key for key, count in wrong.items() if count > MIN_ERROR_RATE * seen[key, True]))
        hard = (case for case in examples() if gate.doubts(case.situation, case.guess))
        rows = Counter((tuple(case.features()), case.guess, case.answer) for case in hard)
        weights = _fit(rows, penalty) if rows else {}
        if len(weights) > max_weights:  # keep those that weigh most, and fit them again
            uses = Counter(chain.from_iterable(features for features, _, _ in rows))
            kept = set(nlargest(max_weights, weights, key=lambda name: abs(weights[name]) * uses[name] ** 0.25))
            weights = _fit(rows, penalty, kept)
        return cls(gate.doubtful, weights)


def _fit(
    rows: Mapping[tuple[tuple[str, ...], bool, bool], int], penalty: float, kept: Container[str] = ()
) -> dict[str, float]:
    """scikit-learn's regression takes no offset, which is how the rule comes in."""
    import numpy as np  # these are slow to import, and parsing needs none
    from scipy.optimize import minimize
    from scipy.sparse import csr_array
    from scipy.special import expit

    columns: dict[str, int] = {}
    used = [[name for name in features if name in kept] if kept else features for features, _, _ in rows]
    found = [columns.setdefault(name, len(columns)) for features in used for name in features]
    starts = np.cumsum([0, *map(len, used)])
    table = csr_array((np.ones(len(found)), found, starts), (len(rows), len(columns)))
    guesses, answers = (np.array([1 if row[part] else -1 for row in rows]) for part in (1, 2))
    counts = np.sqrt(list(rows.values()))  # or the common words would drown what the rare ones say of new ones

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = answers * (RULE_LOG_ODDS * guesses + table @ weights)
        value = counts @ np.logaddexp(0, -margins) + penalty / 2 * weights @ weights
        return value, penalty * weights - table.T @ (counts * answers * expit(-margins))

    best = minimize(loss, np.zeros(len(columns)), jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    return {
        name: round(weight, 2) for name, weight in zip(columns, best.tolist(), strict=True) if abs(weight) >= MIN_WEIGHT
    }
