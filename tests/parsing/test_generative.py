from collections import Counter
from itertools import product

import pytest
import torch
from small_models import SENTENCES, small_method
from torch.distributions import Normal

from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.methods import VAE, HeadPrior, LearntPriorVAE, Supervised, TeacherPrior, WordDecoder
from arcvae.parsing.generative import RARE_WORD, best_predictors, likelihood
from arcvae.parsing.parser import Parser

GRID = torch.linspace(-6, 6, 41, dtype=torch.float64)


def small_model(kind=VAE, max_targets=1000, **changes):
    """Its z is one number, so that an integral over it is a sum."""
    method, batch_of = small_method(kind, latent_size=1, max_targets=max_targets, **changes)
    return Parser(method), batch_of


@torch.no_grad()
def test_the_importance_weighted_bound_nears_the_integral_and_the_elbo_lies_below():
    model, batch_of = small_model()
    model.method.decoder.hidden[0].weight *= 8  # so that z matters
    first, second = model.method.decoder.log_probabilities(GRID[:, None]).exp()[:, batch_of(1).targets[0, 1:]].T
    weights = Normal(0, 1).log_prob(GRID).softmax(0)
    each = [weights] * 3
    exact = 0
    for heads in product((0, 2), (0, 1)):
        factors = [
            own * (first if heads[0] == h else 1) * (second if heads[1] == h else 1) for h, own in enumerate(each)
        ]
        exact += torch.stack([factor.sum() for factor in factors]).prod() / 4
    found = likelihood(model.method, [batch_of(1)], 3000, seed=1)
    assert found.importance_weighted == pytest.approx(exact.log().item() / 2, abs=0.03)
    assert found.elbo == pytest.approx(found.reconstruction - found.kl_z - found.kl_y)
    assert found.elbo < found.importance_weighted - 0.1


@pytest.mark.usefixtures("fixed_noise")
def test_the_terms_are_those_of_training_whatever_the_padding():
    model, batch_of = small_model(max_targets=1)
    terms = [model.method.terms(batch_of(n), *model.method.network(batch_of(n))) for n in (0, 1)]
    found = likelihood(model.method, [batch_of(0, 1)], 1, seed=1)
    for name in ("reconstruction", "kl_z", "kl_y"):
        assert getattr(found, name) == pytest.approx(sum(getattr(own, name).sum().item() for own in terms) / 6)
    assert found.unknown_share == pytest.approx(4 / 6)


@torch.no_grad()
def test_sampled_words_follow_the_heads_distribution():
    model, batch_of = small_model()
    vae = model.method
    vae.decoder.hidden[0].weight *= 8
    mean, log_variance = (part[0, 2, 0] for part in vae.posterior(vae.network(batch_of(0))[0]))
    weights = Normal(mean, (log_variance / 2).exp()).log_prob(GRID).softmax(0)
    expected = weights @ vae.decoder.log_probabilities(GRID[:, None]).exp()
    counts = Counter(words := model.sample_dependents(SENTENCES[0], 2, 20_000, seed=1))
    names = [RARE_WORD, "(the root)", *model.vocabulary.targets]
    assert [counts[name] / 20_000 for name in names] == pytest.approx(expected.tolist(), abs=0.015)
    assert words == model.sample_dependents(SENTENCES[0], 2, 20_000, seed=1)


class Mirrored(WordDecoder):
    def forward(self, z, targets):
        return super().forward(-z, targets).triu() + super().forward(3 * z, targets).tril(-1)


@pytest.mark.parametrize("kind", [type("Own", (VAE,), {"decoder_class": Mirrored}), LearntPriorVAE])
@torch.no_grad()
def test_sampled_words_come_from_the_decoder_that_was_trained(kind, monkeypatch):
    monkeypatch.setattr("torch.randn", lambda *shape, generator: torch.zeros(shape))
    monkeypatch.setattr("torch.multinomial", lambda chances, *_, **__: seen.append(chances[0]) or torch.zeros(1).long())
    model, batch_of = small_model(kind, prior="learnt" if kind is LearntPriorVAE else "uniform")
    vae, batch, seen = model.method, batch_of(0), []
    for head, places in [(2, [1, 3]), (0, [1])]:
        model.sample_dependents(SENTENCES[0], head, 1)
        for word in range(len(seen[-1])):
            batch.targets[:] = word
            expected = vae.evidence(batch, vae.network(batch)[0])[0, places, head].exp().mean()
            assert seen[-1][word].item() == pytest.approx(expected.item(), rel=1e-4)


class Lexical(HeadPrior):
    def scores(self, batch):
        return 1.0 * batch.targets[:, None] * batch.positions


class ByTagAndZ(HeadPrior):
    def scores_given_z(self, batch, z):
        return (batch.tags + z[..., 0])[:, None]


def with_prior(prior):
    model, batch_of = small_model(type("Own", (VAE,), {"prior_class": prior}))
    return likelihood(model.method, [batch_of(0, 1)], 5, seed=1)


@pytest.mark.parametrize("prior", [TeacherPrior, Lexical])
def test_a_prior_that_reads_the_words_is_left_out_of_the_bounds(prior):
    with pytest.warns(ArcvaeWarning, match="uniform prior"):
        assert with_prior(prior) == with_prior(HeadPrior)


@pytest.mark.filterwarnings("error")
def test_a_prior_that_reads_tags_and_z_counts_in_the_bounds():
    assert with_prior(ByTagAndZ).kl_y != with_prior(HeadPrior).kl_y


def test_the_best_predictor_is_counted_against_the_gold_head(monkeypatch):
    model, batch_of = small_model()

    def by_next_word(batch, states):
        return (batch.positions == batch.positions[:, None] + 1).double()[None]

    monkeypatch.setattr(model.method, "evidence", by_next_word)
    found = best_predictors(model.method, [batch_of(0), batch_of(1)])  # a last word has no next, and takes the root
    assert [found[name] for name in ("true_head", "neighbour", "true_head_is_neighbour", "chance")] == pytest.approx(
        [400 / 6, 400 / 6, 300 / 6, 200 / 6]
    )


@pytest.mark.parametrize(("kind", "changes"), [(Supervised, {}), (VAE, {"context": "none"})])
def test_a_model_without_a_gaussian_z_says_so(kind, changes):
    with pytest.raises(ArcvaeError, match="no Gaussian z"):
        small_model(kind, **changes)[0].likelihood(SENTENCES)


@pytest.mark.usefixtures("fixed_noise")
def test_each_sentence_has_its_own_bounds_in_the_order_given():
    model, _ = small_model()
    table = model.likelihood_by_sentence(SENTENCES, samples=2)
    assert list(table["words"]) == [4, 2]
    for sentence, row in zip(SENTENCES, table.itertuples(index=False), strict=True):
        assert [total / row.words for total in row[:-1]] == pytest.approx(list(model.likelihood([sentence], 2)))


def test_each_is_one_call_on_a_parser(parser, bank):
    found = parser.likelihood(bank.dev[:10], samples=5)
    assert found.elbo < found.importance_weighted < 0 and found.reconstruction > found.unigram
    assert len(parser.sample_dependents("The cook sees a box.", head=3, count=4)) == 4
    for bad, message in [({"head": 7}, "from 0, the root, to 6"), ({"head": 1, "count": 0}, "from 1 up")]:
        with pytest.raises(ArcvaeError, match=message):
            parser.sample_dependents("The cook sees a box.", **bad)
    with pytest.raises(ArcvaeError, match="no sentences"):
        parser.likelihood([])
