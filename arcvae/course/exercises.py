"""Each exercise's test cases and usual mistakes. docs/solutions.md has the worked answers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev, stdev

import torch
from torch.distributions import Categorical, Gumbel, Normal, kl_divergence

from arcvae.data.checks import tree_fault
from arcvae.data.sentence import Sentence
from arcvae.evaluation.paired import mean_interval


@dataclass(frozen=True)
class Exercise:
    cases: Sequence[tuple]  # arguments; one empty tuple where the answer is a value
    right: Callable
    moral: str
    hint: str
    mistakes: Mapping[str, Callable]  # a hint for each wrong function that we can recognise


def _numbers(*shape: int, seed: int = 0) -> torch.Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def _around(factor: float, spread: Callable) -> Callable:
    return lambda gains: (fmean(gains) - factor * spread(gains), fmean(gains) + factor * spread(gains))


_GAUSSIAN = (_numbers(5), _numbers(5, seed=1))
_Q, _R = _numbers(3, 4).softmax(-1), -_numbers(3, 4, seed=1).exp()

EXERCISES = {
    "1.1": Exercise(
        [()],
        lambda: [2, 0, 5, 5, 2],
        "Both modifiers depend on the noun, and both nouns on the verb.",
        "Give five numbers. The verb's head is 0. Which word do “the” and “small” tell you about?",
        {
            "Count the words from 1, since 0 is the root.": lambda: [1, 0, 4, 4, 1],
            "“The” belongs to the noun, not to the adjective that follows it.": lambda: [2, 0, 4, 5, 2],
        },
    ),
    "1.2": Exercise(
        [([2, 0, 2], [2, 0, 1]), ([0, 1, 1, 3], [2, 0, 1, 1])],
        lambda gold, predicted: 100 * fmean(a == b for a, b in zip(gold, predicted, strict=True)),
        "Every word counts once, however long its arc.",
        "Pair the two lists with zip, and count the equal pairs.",
        {"That is a share; UAS is a percentage.": lambda g, p: fmean(a == b for a, b in zip(g, p, strict=True))},
    ),
    "2.1": Exercise(
        [(_numbers(4, 3), _numbers(3, 3, seed=1), _numbers(4, 3, seed=2))],
        lambda dependents, w, heads: torch.einsum("hi,ij,mj->mh", heads, w, dependents),
        "Two matrix products score all the arcs at once.",
        "The result is [words, words]. First apply W to every dependent, then take dot products with every head.",
        {
            "Rows should be dependents and columns heads; yours are the other way round.": lambda d, w, h: h @ w @ d.T,
            "W multiplies the dependent as a column vector, so for rows you need W.T.": lambda d, w, h: d @ w @ h.T,
        },
    ),
    "2.2": Exercise(
        [([2, 0, 2],), ([2, 1, 0],), ([0, 0, 1],), ([2, 3, 1],), ([0, 3, 4, 2],), ([3, 4, 0, 3],), ([0, 2],)],
        lambda heads: tree_fault(Sentence(["w"] * len(heads), heads=heads)) is None,
        "One root and no cycle are all that a tree needs. Its arcs may cross.",
        "Exactly one head is 0, and from every word, following heads reaches 0 within len(heads) steps.",
        {"You found the single root, but words can still form a cycle.": lambda heads: heads.count(0) == 1},
    ),
    "3.1": Exercise(
        [(*_GAUSSIAN, _numbers(5, seed=2))],
        lambda mean, log_variance, noise: mean + log_variance.exp().sqrt() * noise,
        "The noise does not depend on the weights, so gradients pass through the mean and the variance.",
        "Shift by the mean, and scale the noise by the standard deviation.",
        {"That scales by the variance. The deviation is its square root.": lambda m, v, e: m + v.exp() * e},
    ),
    "3.2": Exercise(
        [_GAUSSIAN],
        lambda mean, log_variance: kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(),
        "It is zero only when the mean is 0 and the variance 1: when z says nothing of the sentence.",
        "Return one number: half the sum of μ² + σ² − 1 − log σ².",
        {
            "The half is missing.": lambda m, v: (m**2 + v.exp() - 1 - v).sum(),
            "Sum over the dimensions, to get one number.": lambda m, v: (m**2 + v.exp() - 1 - v) / 2,
        },
    ),
    "4.1": Exercise(
        [()],
        lambda: 20**20,
        "That is about 10²⁶, against 400 terms in the closed form.",
        "Each word chooses among the root and the other words, and the choices multiply.",
        {"A word cannot be its own head.": lambda: 21**20, "The root is a possible head too.": lambda: 19**20},
    ),
    "4.2": Exercise(
        [(_Q, _R)],
        lambda q, r: torch.einsum("mh,mh->", q, r),
        "This one line is the method's whole trick.",
        "Weigh each arc's r by its q, and add them all up.",
        {"The words' log-probabilities add up; do not average them.": lambda q, r: (q * r).sum(-1).mean()},
    ),
    "5.1": Exercise(
        [(_numbers(200, 6) * torch.tensor([1, 0.05, 0.3, 0.001, 2, 0.2]) + torch.tensor([0, 0, 0, 3, 0, 0]),)],
        lambda means: int((means.var(0) > 0.01).sum()),
        "A unit that is the same for every word tells the decoder nothing, however large it is.",
        "Take the variance over words, which is axis 0, and count the units above 0.01.",
        {"That is the standard deviation; the threshold is on the variance.": lambda m: int((m.std(0) > 0.01).sum())},
    ),
    "5.2": Exercise(
        [(_R.masked_fill(torch.eye(4, dtype=torch.bool)[1:], -1e9),)],  # no word is its own head
        lambda r: Categorical(logits=r).probs,
        "So at full weight q follows the decoder, and a decoder that knows nothing makes q uniform.",
        "The best q is the true posterior: proportional to prior × exp(r), and the prior is uniform.",
        {
            "Each word's heads must sum to 1, so normalise along the last axis.": lambda r: r.softmax(0),
            "Normalise each row, so that it sums to 1.": lambda r: r.exp(),
        },
    ),
    "6.1": Exercise(
        [(_numbers(6).sigmoid(),)],
        lambda uniform: Gumbel(0.0, 1.0).icdf(uniform),
        "Add it to scores and take the best: that is a sample from their softmax.",
        "Take minus the logarithm, twice.",
        {"The outer minus sign is missing.": lambda u: (-u.log()).log()},
    ),
    "6.2": Exercise(
        [([0.2, 0.9, 0.4],), ([1.0, -0.5, 1.3],)],
        lambda gains: mean_interval(gains)[1:],
        "Three positive gains are not always enough to exclude zero.",
        "Return (mean − margin, mean + margin), where the margin is 4.303 × stdev / √3.",
        {
            "1.96 is for many runs. With three, the factor is 4.303.": _around(1.96 / math.sqrt(3), stdev),
            "Divide the deviation by √3, to get that of the mean.": _around(4.303, stdev),
            "Use the sample's deviation, which divides by n − 1.": _around(4.303 / math.sqrt(3), pstdev),
        },
    ),
}
