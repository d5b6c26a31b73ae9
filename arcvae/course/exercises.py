"""Each exercise's test cases and usual mistakes. docs/solutions.md has the worked answers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean, pstdev, stdev

import torch
from torch.distributions import Categorical, Gumbel, Normal, kl_divergence

from arcvae.data.checks import tree_fault
from arcvae.data.sentence import Sentence
from arcvae.evaluation.paired import mean_interval


@dataclass(frozen=True)
class Exercise:
    cases: Sequence[tuple]  # arguments of several sizes; one empty tuple where the answer is a value
    right: Callable
    moral: str
    hint: str
    mistakes: Mapping[str, Callable]  # a hint for each wrong function that we can recognise
    parts: Sequence[str] = ()  # where the answer is a list, a hint for each item


def _numbers(*shape: int, seed: int = 0) -> torch.Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def _chances(words: int, seed: int = 0) -> torch.Tensor:
    """[word, head], like the two tables below."""
    return _numbers(words, words + 1, seed=seed).softmax(-1)


def _evidence(words: int) -> torch.Tensor:
    return -_numbers(words, words + 1, seed=1).exp()


def _may_be_head(words: int) -> torch.Tensor:
    return ~torch.eye(words + 1, dtype=torch.bool)[1:]


def _without_self(scores: torch.Tensor) -> torch.Tensor:
    return scores.where(_may_be_head(len(scores)), -1e9)


def _equal(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(a == b for a, b in zip(first, second, strict=True))


def _around(factor: float, spread: Callable) -> Callable:
    return lambda gains: (fmean(gains) - factor * spread(gains), fmean(gains) + factor * spread(gains))


def _kl(q: torch.Tensor, p: torch.Tensor) -> torch.Tensor:
    return kl_divergence(Categorical(q), Categorical(p)).sum()


def _elbo(
    q: torch.Tensor, r: torch.Tensor, mean: torch.Tensor, log_variance: torch.Tensor, z: int = 1, y: int = 1
) -> torch.Tensor:
    """`z` and `y` weigh the KL terms."""
    kl_z = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum()
    return (q * r).sum() - z * kl_z - y * _kl(q, _may_be_head(len(q)).float())


def _elbo_with_heads(count: Callable[[int], int]) -> Callable:
    """As if each of n words had count(n) possible heads."""
    return lambda q, *rest: _elbo(q, *rest) - len(q) * math.log(count(len(q)) / len(q))


_SIZES = (3, 5, 8)
_GAUSSIANS = [(_numbers(n), _numbers(n, seed=1)) for n in _SIZES]
_SPREADS = torch.tensor([1, 0.05, 0.3, 0.001, 2, 0.2, 0.04, 1])

EXERCISES = {
    "1.1": Exercise(
        [()],
        lambda: [2, 0, 5, 5, 2],
        "Both modifiers depend on the noun, and both nouns on the verb.",
        "Give a list of five numbers, one for each word. Words count from 1, and the root is 0.",
        {"Count the words from 1, since 0 is the root.": lambda: [1, 0, 4, 4, 1]},
        [
            "Look at “Owls”. It says who does something, so its head is the word for what is done.",
            "Look at “hunt”. The main verb depends on no other word, so its head is the root.",
            "Look at “the”. It belongs to a noun, even if an adjective comes between them.",
            "Look at “small”. Which word names the things that are small?",
            "Look at “voles”. It says what is hunted, so its head is the word for what is done to them.",
        ],
    ),
    "1.2": Exercise(
        [([2, 0, 2], [2, 0, 1]), ([0, 1, 1, 3], [2, 0, 1, 1])],
        lambda gold, predicted: 100 * _equal(gold, predicted) / len(gold),
        "Every word counts once, however long its arc.",
        "UAS is 100 times the number of words with the right head, divided by the number of words.",
        {
            "That is the number of right heads. Divide it by the number of words, and multiply by 100.": _equal,
            "Divide by the number of words too.": lambda g, p: 100 * _equal(g, p),
            "That is a share; UAS is a percentage.": lambda g, p: _equal(g, p) / len(g),
            "That is the percentage of wrong heads.": lambda g, p: 100 - 100 * _equal(g, p) / len(g),
        },
    ),
    "2.1": Exercise(
        [(_numbers(n + 1, n), _numbers(n, n, seed=1), _numbers(n + 1, n, seed=2)) for n in _SIZES],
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
        [(mean, log_variance, _numbers(len(mean), seed=2)) for mean, log_variance in _GAUSSIANS],
        lambda mean, log_variance, noise: mean + log_variance.exp().sqrt() * noise,
        "The noise does not depend on the weights, so gradients pass through the mean and the variance.",
        "Shift by the mean, and scale the noise by the standard deviation.",
        {"That scales by the variance. The deviation is its square root.": lambda m, v, e: m + v.exp() * e},
    ),
    "3.2": Exercise(
        _GAUSSIANS,
        lambda mean, log_variance: kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(),
        "It is zero only when the mean is 0 and the variance 1: when z says nothing of the sentence.",
        "Return one number: half the sum of μ² + σ² − 1 − log σ².",
        {
            "The half is missing.": lambda m, v: (m**2 + v.exp() - 1 - v).sum(),
            "Sum over the dimensions, to get one number.": lambda m, v: (m**2 + v.exp() - 1 - v) / 2,
        },
    ),
    "3.3": Exercise(
        [(_chances(n)[0], _chances(n, seed=2)[0], _evidence(n)[0].exp()) for n in _SIZES],
        lambda q, prior, likelihood: q @ likelihood.log() - _kl(q, prior),
        "You needed neither p(x) nor the posterior, which is why we can train with it.",
        "Take the mean of log likelihood under q, and subtract KL(q ‖ prior).",
        {
            "That is the reconstruction alone. Subtract the KL from the prior.": lambda q, p, x: q @ x.log(),
            "The KL is a cost: subtract it.": lambda q, p, x: q @ x.log() + _kl(q, p),
            "The KL is the wrong way round: average under q.": lambda q, p, x: q @ x.log() - _kl(p, q),
            "That is log p(x) itself, which a whole sentence does not let us compute.": lambda q, p, x: (p @ x).log(),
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
        [(_chances(n), _evidence(n)) for n in _SIZES],
        lambda q, r: torch.einsum("mh,mh->", q, r),
        "This one line is the method's whole trick.",
        "Weigh each arc's r by its q, and add them all up.",
        {"The words' log-probabilities add up; do not average them.": lambda q, r: (q * r).sum(-1).mean()},
    ),
    "4.3": Exercise(
        [(_without_self(_chances(n).log()).softmax(-1), _evidence(n), *_numbers(2, n + 1, n - 1)) for n in _SIZES],
        _elbo,
        "That is the objective of Wang & Tu (2020), and you have derived all of it.",
        "Reconstruction − KL_z − KL_y, with n = len(q). If you get nan, use torch.xlogy(q, q) for q log q.",
        {
            "Both KL terms are costs: subtract them.": partial(_elbo, z=-1, y=-1),
            "The KL of z is missing.": partial(_elbo, z=0),
            "The KL of the heads is missing.": partial(_elbo, y=0),
            "The prior is missing from KL_y: each word adds log n.": _elbo_with_heads(lambda n: 1),
            "A word has n possible heads, not n + 1.": _elbo_with_heads(lambda n: n + 1),
        },
    ),
    "5.1": Exercise(
        [(_numbers(50 * n, n) * _SPREADS[:n] + torch.arange(n),) for n in _SIZES],
        lambda means: int((means.var(0) > 0.01).sum()),
        "A unit that is the same for every word tells the decoder nothing, however large it is.",
        "Take the variance over words, which is axis 0, and count the units above 0.01.",
        {"That is the standard deviation; the threshold is on the variance.": lambda m: int((m.std(0) > 0.01).sum())},
    ),
    "5.2": Exercise(
        [(_without_self(_evidence(n)),) for n in _SIZES],
        lambda r: Categorical(logits=r).probs,
        "So at full weight q follows the decoder, and a decoder that knows nothing makes q uniform.",
        "The best q is the true posterior: proportional to prior × exp(r), and the prior is uniform.",
        {
            "Each word's heads must sum to 1, so normalise along the last axis.": lambda r: r.softmax(0),
            "Normalise each row, so that it sums to 1.": lambda r: r.exp(),
        },
    ),
    "6.1": Exercise(
        [(_numbers(n).sigmoid(),) for n in _SIZES],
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
    "7.1": Exercise(
        [(_chances(n, seed=2), _evidence(n)) for n in _SIZES],
        lambda prior, r: Categorical(logits=prior.log() + r).probs,
        "Where the decoder cannot tell the heads apart, the best q is the prior itself.",
        "Multiply the prior by exp(r), and make each row sum to 1.",
        {
            "That leaves out the prior.": lambda prior, r: r.softmax(-1),
            "r is a logarithm and the prior is not, so they cannot be added.": lambda p, r: (p + r).softmax(-1),
            "Normalise each row, so that it sums to 1.": lambda prior, r: prior * r.exp(),
        },
    ),
    "7.2": Exercise(
        [(_chances(n, seed=2), _numbers(n, n + 1)) for n in _SIZES],
        lambda teacher, scores: torch.nn.functional.cross_entropy(scores, teacher, reduction="sum"),
        "It is lesson 2's loss, with the teacher's probabilities in place of the gold heads.",
        "Take the log-softmax of each row of scores, weigh it by the teacher, add up, and change the sign.",
        {
            "A loss is to be minimised: the minus sign is missing.": lambda t, s: (t * s.log_softmax(-1)).sum(),
            "Add the words' losses; do not average them.": lambda t, s: -(t * s.log_softmax(-1)).sum(-1).mean(),
            "The teacher gives the weights, and the student the logarithm.": lambda t, s: (
                -(s.softmax(-1) * t.log()).sum()
            ),
            "That is the KL, which has the same gradient. Leave out its constant part.": lambda t, s: _kl(
                t, s.softmax(-1)
            ),
        },
    ),
}
