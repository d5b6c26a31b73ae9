"""A step on several cores."""

import threading

import pytest
import torch
from small_models import optimiser_of, same_weights
from torch.nn.functional import dropout

from arcvae.core.fit import Optimiser
from arcvae.methods import VAE
from arcvae.runtime.devices import own_generator
from arcvae.training.sharing import SharingOptimiser

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:the best epoch came before")]
LARGE = {"batch_size": 1000, "unlabelled_batch_size": 1000}


@pytest.fixture(autouse=True)
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("epoch", [1, 2])
def test_a_step_split_among_cores_has_the_gradient_of_the_whole(bank, fixed_noise, monkeypatch, epoch):
    monkeypatch.setattr("arcvae.training.sharing.MIN_SHARD_WORDS", 1)
    optimiser = optimiser_of(bank, batch_size=2000, unlabelled_batch_size=2000, precision="float32")
    method = optimiser.method.eval()
    for parameter in method.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    phase = next(method.phases(epoch, optimiser.data))
    Optimiser.backward(optimiser, phase.loss, phase.steps[0])
    whole = [parameter.grad for parameter in method.parameters()]
    method.zero_grad()
    optimiser.backward(phase.loss, phase.steps[0])
    assert len(optimiser.split(phase.steps[0], 4)) == 4 and torch.get_num_threads() == 4
    torch.testing.assert_close([parameter.grad for parameter in method.parameters()], whole, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_runs_on_several_cores_repeat(bank, train, monkeypatch, precision):
    if precision == "bfloat16":  # torch's plain LSTM can emulate it on any CPU
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
        monkeypatch.setattr("arcvae.core.device.CPU_HAS_BFLOAT16", True)
    options = {"unlabelled": bank.dev, "settings": LARGE | {"precision": precision}}
    assert same_weights(train(bank.train[:300], **options), train(bank.train[:300], **options))


def test_a_users_loss_runs_on_several_threads_and_repeats_whatever_noise_it_draws(bank, train):
    threads = set()

    class Noisy(VAE):
        sums_over_sentences = True

        def unlabelled_loss(self, batch):
            threads.add(threading.get_ident())
            states, scores = self.network(batch)
            return -self.elbo(batch, dropout(states, 0.3) + torch.randn_like(states), scores)

    options = {"unlabelled": bank.train[300:900], "settings": LARGE, "method": Noisy}
    assert same_weights(train(bank.train[:300], **options), train(bank.train[:300], **options))
    assert len(threads) > 1 and threading.get_ident() not in threads


@pytest.mark.parametrize(("members", "is_shared"), [({}, False), ({"sums_over_sentences": True}, True)])
def test_a_batch_is_cut_only_if_the_class_itself_says_that_its_loss_is_a_sum(bank, members, is_shared):
    parent = type("Parent", (VAE,), {"sums_over_sentences": True})
    assert isinstance(optimiser_of(bank, type("Mine", (parent,), members)), SharingOptimiser) == is_shared


def test_a_threads_own_generator_follows_its_seed_and_leaves_the_global_one():
    def draw(seed):
        with own_generator(seed, for_any_code=True):
            x = torch.ones(50)
            return [torch.rand(50), torch.rand_like(x), dropout(x), x.clone().normal_(), x.multinomial(9)]

    before = torch.get_rng_state()
    for first, again, other in zip(draw(1), draw(1), draw(2), strict=True):
        assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)
