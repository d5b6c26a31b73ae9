from functools import partial

import pytest
import torch
from small_models import small_method
from torch.distributions import Normal, kl_divergence

from arcvae.methods import PerturbParse
from arcvae.trees.relaxed import gumbel

make = partial(small_method, PerturbParse, labelled_elbo=1, language_model_size=5)
pytestmark = pytest.mark.usefixtures("fixed_noise")


def test_gumbel_noise_samples_each_words_head_from_the_softmax():
    torch.manual_seed(0)
    scores = torch.tensor([1.5, 0.0, -1.0, 0.5]).expand(100_000, -1)
    frequencies = (scores + gumbel(scores)).argmax(-1).bincount() / len(scores)
    torch.testing.assert_close(frequencies, scores[0].softmax(0), atol=0.005, rtol=0)


def test_trees_are_perturbed_in_training_only():
    method, batch_of = make()
    assert torch.equal(method.sample_tree(batch_of(0)), method.sample_tree(batch_of(0)))
    method.training = True  # leaves the network's dropout off
    assert not torch.equal(method.sample_tree(batch_of(0)), method.sample_tree(batch_of(0)))


@pytest.mark.parametrize("messages", ["before", "after"])
def test_the_language_model_reads_only_earlier_words(messages):
    method, batch_of = make(messages=messages)
    targets, tree, z = batch_of(0).targets, torch.rand(1, 5, 5).double(), torch.rand(1, 3).double()
    for position in range(1, 5):
        other = targets.index_fill(1, torch.tensor(position), 0)
        moved = (method.generator(targets, tree, z) != method.generator(other, tree, z))[0].any(-1)
        assert moved.tolist() == [m > position for m in range(5)]


@pytest.mark.parametrize("messages", ["before", "after"])
def test_the_graph_convolution_is_its_equation(messages):
    method, batch_of = make(messages=messages, sentence_latent=False)
    model, batch = method.generator, batch_of(0)
    tree = method.sample_tree(batch)
    o = [model.first_state, *model.reader(model.words(batch.targets))[0]]
    source, total = o[messages == "after" :], 0
    for m in range(1, 5):
        g = model.own(o[m]) + sum(tree[0, m, h] * model.from_head(source[h]) for h in range(m))
        g = g + sum(tree[0, d, m] * model.from_dependent(source[d]) for d in range(1, m))
        total += model.decoder.log_probabilities(g.tanh())[batch.targets[0, m]]
    torch.testing.assert_close(method.unlabelled_loss(batch), -total)


def test_the_kl_of_the_sentence_vector_matches_torch():
    method, batch_of = make()
    batch = batch_of(0)
    mean, log_variance = method.posterior(method.summary(method.generator.words(batch.targets))[0, -1])
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum()
    torch.testing.assert_close(method.terms(batch, method.sample_tree(batch))[1], expected)


def test_labelled_sentences_are_generated_from_their_gold_trees():
    method, batch_of = make()
    batch, gold = batch_of(0), torch.zeros(1, 5, 5).double()
    gold[0, [1, 2, 3, 4], [2, 0, 4, 2]] = 1
    expected = method.parsing_loss(batch, *method.network(batch)) + method.autoencoding_loss(batch, gold)
    torch.testing.assert_close(method.labelled_loss(batch), expected)


@pytest.mark.parametrize("sentence_latent", [True, False])
def test_a_padded_batch_equals_its_sentences_alone(sentence_latent):
    method, batch_of = make(sentence_latent=sentence_latent)
    for loss in (method.labelled_loss, method.unlabelled_loss):
        torch.testing.assert_close(loss(batch_of(0, 1)), loss(batch_of(0)) + loss(batch_of(1)))


def test_the_gradient_reaches_the_arc_scores(monkeypatch):
    method, batch_of = make()
    batch = batch_of(0, 1)
    states, scores = (x.detach() for x in method.network(batch))
    perturbation, method.training = gumbel(scores), True
    monkeypatch.setattr("arcvae.methods.perturb_parse.gumbel", lambda _: perturbation)

    def loss(s):
        monkeypatch.setattr(method.network, "forward", lambda _: (states, s))
        return method.unlabelled_loss(batch)

    assert torch.autograd.gradcheck(loss, scores.requires_grad_())
    assert torch.autograd.grad(loss(scores), scores)[0].abs().max() > 1e-3
