from itertools import product

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from arcvae import Sentence
from arcvae.data.batches import Corpus, Indexer
from arcvae.methods import VAE
from arcvae.model import noise
from arcvae.settings import preset_settings
from arcvae.training.building import build, resolve

SENTENCES = [
    Sentence(["owls", "see", "small", "voles"], ["N", "V", "A", "N"], [2, 0, 4, 2], ["s", "root", "m", "o"]),
    Sentence(["voles", "hide"], ["N", "V"], [2, 0], ["s", "root"]),
]


def make(**changes):
    """A float64 VAE with random weights and no dropout, and a function that makes its batches."""
    torch.manual_seed(0)
    plain = {"min_target_count": 1, "latent_size": 3, "characters": True, "head_gradient": 1}
    settings = resolve(preset_settings("tiny", plain | changes), SENTENCES)
    vae, vocabulary = build(VAE, settings, SENTENCES, [])
    for parameter in vae.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    corpus = Corpus(SENTENCES, Indexer(vocabulary), with_trees=True)
    return vae.double().eval(), lambda *indices: corpus.batch(np.array(indices), torch.device("cpu"))


@pytest.fixture(autouse=True)
def fixed_noise(monkeypatch):
    monkeypatch.setattr(noise, "normal", lambda x: torch.full_like(x, 0.7))


def word_log_probabilities(vae, batch, states):
    """r[m, h] of the first sentence, one softmax at a time."""
    mean, log_variance = vae.posterior(states[0])
    logits = vae.decoder.output(vae.decoder.hidden(mean + 0.7 * (log_variance / 2).exp()))
    return torch.stack([torch.stack([row.log_softmax(0)[word] for row in logits]) for word in batch.targets[0]])


@pytest.mark.parametrize("self_attachment", [False, True])
def test_the_sums_over_heads_match_enumeration(self_attachment):
    vae, batch_of = make(self_attachment=self_attachment)
    batch, words = batch_of(0), [1, 2, 3, 4]
    states, scores = vae.network(batch)
    r, log_q = word_log_probabilities(vae, batch, states), scores[0].log_softmax(-1)
    assignments = list(product(*([h for h in range(5) if self_attachment or h != m] for m in words)))
    log_p = torch.stack([log_q[words, heads].sum() for heads in assignments])
    likelihood = torch.stack([r[words, heads].sum() for heads in assignments])

    terms = vae.terms(batch, states, scores)
    assert log_p.exp().sum().item() == pytest.approx(1)
    torch.testing.assert_close(terms.reconstruction.sum(), log_p.exp() @ likelihood)
    torch.testing.assert_close(terms.kl_y.sum(), log_p.exp() @ (log_p + np.log(len(assignments))))
    torch.testing.assert_close(terms.head_entropy.sum(), -log_p.exp() @ log_p)


@pytest.mark.parametrize("spread", ["log_variance", "variance", "deviation"])
@pytest.mark.parametrize(("per", "root_latent"), [("position", True), ("position", False), ("dependent", True)])
def test_the_gaussian_kl_matches_torch_under_each_reading(spread, per, root_latent):
    vae, batch_of = make(spread=spread, kl_z_per=per, root_latent=root_latent)
    batch = batch_of(0)
    states, scores = vae.network(batch)
    output = vae.posterior.spread(states[0])
    positive = torch.nn.functional.softplus(output) + 1e-6
    deviation = {"log_variance": output.exp().sqrt(), "variance": positive.sqrt(), "deviation": positive}[spread]
    k = kl_divergence(Normal(vae.posterior.mean(states[0]), deviation), Normal(0, 1)).sum(-1)
    expected = k[0 if root_latent else 1 :] if per == "position" else scores[0, 1:].softmax(-1) @ k
    torch.testing.assert_close(vae.terms(batch, states, scores).kl_z.sum(), expected.sum())


def test_the_bound_is_tight_at_the_true_posterior():
    vae, batch_of = make()
    batch = batch_of(0)
    states, scores = vae.network(batch)
    r = word_log_probabilities(vae, batch, states).detach().fill_diagonal_(-1e9)
    evidence = (r[1:].logsumexp(-1) - np.log(4)).sum().item()
    ours, best = (vae.terms(batch, states, s) for s in (scores, r[None]))
    assert (ours.reconstruction - ours.kl_y).sum().item() < evidence
    assert (best.reconstruction - best.kl_y).sum().item() == pytest.approx(evidence)


@pytest.mark.parametrize("parse_loss", ["log", "probability"])
def test_the_joint_loss_is_the_papers(parse_loss):
    weights = {"alpha": 0.7, "beta_z": 0.3, "beta_y": 0.6, "labelled_elbo": 1, "label_weight": 0}
    vae, batch_of = make(**weights, tagger=False, parse_loss=parse_loss)
    labelled, unlabelled = batch_of(0), batch_of(1)

    def elbo(batch):
        terms = vae.terms(batch, *vae.network(batch))
        return (terms.reconstruction - 0.3 * terms.kl_z - 0.6 * terms.kl_y).sum()

    q = vae.network(labelled)[1][0].softmax(-1)[[1, 2, 3, 4], [2, 0, 4, 2]]
    parse = (q.log() if parse_loss == "log" else q).sum()
    expected = 0.7 * (-parse - elbo(labelled)) - 0.3 * elbo(unlabelled)
    torch.testing.assert_close(vae.joint_loss(labelled, unlabelled), expected)


def test_a_padded_batch_equals_its_sentences_alone():
    vae, batch_of = make(labelled_elbo=1, beta_y=1, layers=2)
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
