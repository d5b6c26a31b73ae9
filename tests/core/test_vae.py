from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from small_models import small_method
from torch.distributions import Normal, kl_divergence

from arcvae.methods import VAE

make = partial(small_method, VAE)
pytestmark = pytest.mark.usefixtures("fixed_noise")


def word_log_probabilities(vae, batch, states):
    """r[m, h] of the first sentence, one softmax at a time."""
    mean, log_variance = vae.posterior(states[0])
    logits = vae.decoder.output(vae.decoder.hidden(mean + 0.7 * (log_variance / 2).exp()))
    return torch.stack([torch.stack([row.log_softmax(0)[word] for row in logits]) for word in batch.targets[0]])


def test_the_sums_over_heads_match_enumeration():
    vae, batch_of = make()
    batch, words = batch_of(0), [1, 2, 3, 4]
    states, scores = vae.network(batch)
    r, log_q = word_log_probabilities(vae, batch, states), scores[0].log_softmax(-1)
    assignments = list(product(*([h for h in range(5) if h != m] for m in words)))
    log_p = torch.stack([log_q[words, heads].sum() for heads in assignments])
    likelihood = torch.stack([r[words, heads].sum() for heads in assignments])

    terms = vae.terms(batch, states, scores)
    assert log_p.exp().sum().item() == pytest.approx(1)
    torch.testing.assert_close(terms.reconstruction.sum(), log_p.exp() @ likelihood)
    torch.testing.assert_close(terms.kl_y.sum(), log_p.exp() @ (log_p + np.log(len(assignments))))
    assert 4 * vae.diagnose([batch])["head_entropy"] == pytest.approx((-log_p.exp() @ log_p).item())


def test_the_gaussian_kl_matches_torch():
    vae, batch_of = make()
    batch = batch_of(0)
    states, scores = vae.network(batch)
    posterior = Normal(vae.posterior.mean(states[0]), vae.posterior.spread(states[0]).exp().sqrt())
    torch.testing.assert_close(
        vae.terms(batch, states, scores).kl_z.sum(), kl_divergence(posterior, Normal(0, 1)).sum()
    )


def test_the_bound_is_tight_at_the_true_posterior():
    vae, batch_of = make()
    batch = batch_of(0)
    states, scores = vae.network(batch)
    r = word_log_probabilities(vae, batch, states).detach().fill_diagonal_(-1e9)
    evidence = (r[1:].logsumexp(-1) - np.log(4)).sum().item()
    ours, best = (vae.terms(batch, states, s) for s in (scores, r[None]))
    assert (ours.reconstruction - ours.kl_y).sum().item() < evidence
    assert (best.reconstruction - best.kl_y).sum().item() == pytest.approx(evidence)


def test_the_joint_loss_is_the_papers():
    weights = {"alpha": 0.7, "beta_z": 0.3, "beta_y": 0.6, "labelled_elbo": 1, "label_weight": 0}
    vae, batch_of = make(**weights, tagger=False)
    labelled, unlabelled = batch_of(0), batch_of(1)

    def elbo(batch):
        terms = vae.terms(batch, *vae.network(batch))
        return (terms.reconstruction - 0.3 * terms.kl_z - 0.6 * terms.kl_y).sum()

    q = vae.network(labelled)[1][0].softmax(-1)[[1, 2, 3, 4], [2, 0, 4, 2]]
    parse = q.log().sum()
    expected = 0.7 * (-parse - elbo(labelled)) - 0.3 * elbo(unlabelled)
    torch.testing.assert_close(vae.joint_loss(labelled, unlabelled), expected)


@pytest.mark.parametrize("change", [{}, {"context": "partial"}, {"context": "none"}, {"scorer": "additive"}])
def test_a_padded_batch_equals_its_sentences_alone(change):
    vae, batch_of = make(labelled_elbo=1, beta_y=1, layers=2, **change)
    alone = vae.labelled_loss(batch_of(0)) + vae.labelled_loss(batch_of(1))
    torch.testing.assert_close(vae.labelled_loss(batch_of(0, 1)), alone)


def test_the_gradient_of_the_elbo():
    vae, batch_of = make(beta_y=0.5, beta_z=0.5, lstm_size=2)
    batch = batch_of(0, 1)
    states, scores = (x.detach().requires_grad_() for x in vae.network(batch))
    assert torch.autograd.gradcheck(lambda v, s: vae.elbo(batch, v, s), (states, scores))


def test_head_gradient_scales_the_gradient_to_the_scores_but_not_the_loss():
    results = []
    for share in (1, 0.25):
        vae, batch_of = make(head_gradient=share, beta_y=0)
        states, scores = vae.network(batch_of(0))
        elbo = vae.elbo(batch_of(0), states, scores)
        results.append((elbo, torch.autograd.grad(elbo, scores)[0] / share))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize(("context", "moved"), [("full", [0, 1, 2, 3, 4]), ("partial", [2, 3, 4]), ("none", [2])])
def test_a_word_moves_only_the_latent_vectors_that_may_see_it(context, moved):
    vae, batch_of = make(context=context)
    batch = batch_of(0)
    other = replace(batch, words=batch.words[:, [0, 1, 3, 3, 4]])
    first, second = (vae.latent_means(vae.latent_context(b, vae.network(b)[0]))[0] for b in (batch, other))
    assert (first != second).any(-1).nonzero().flatten().tolist() == moved


def test_without_context_z_is_the_words_embedding_and_costs_no_kl():
    vae, batch_of = make(context="none")
    batch = batch_of(0)
    states, scores = vae.network(batch)
    r = vae.decoder(vae.network.inputs.words.table(batch.words), batch.targets)
    terms = vae.terms(batch, states, scores)
    torch.testing.assert_close(terms.reconstruction.sum(), (scores.softmax(-1) * r)[0, 1:].sum())
    assert not terms.kl_z.any()


def test_the_additive_scorer_is_its_equation():
    vae, batch_of = make(scorer="additive")
    (states, scores), arcs = vae.network(batch_of(0)), vae.network.arcs
    hidden = arcs.head.weight @ states[0, 4] + arcs.dependent.weight @ states[0, 3] + arcs.dependent.bias
    torch.testing.assert_close(scores[0, 3, 4], arcs.output @ hidden.tanh())


def test_relations_score_the_same_with_and_without_gradients():
    vae, batch_of = make()
    batch = batch_of(0, 1)
    states, _ = vae.network(batch)
    expected = vae.network.labels(states, batch.heads.clamp(min=0))
    with torch.no_grad():
        torch.testing.assert_close(vae.network.labels(states, batch.heads.clamp(min=0)), expected)
