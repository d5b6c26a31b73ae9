"""A step on several cores."""

import threading

import pytest
import torch
from small_models import prepare, same_weights
from torch.nn.functional import dropout

from arcvae.core.fit import Optimiser
from arcvae.methods import VAE
from arcvae.runtime.devices import own_generator
from arcvae.training.sharing import backward_on_cores, split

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
    method, data = prepare(bank, batch_size=2000, unlabelled_batch_size=2000, precision="float32")
    for parameter in method.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    optimiser, phase = Optimiser(method.eval(), data.words_per_batch), next(method.phases(epoch, data))
    shards = split(method, data, phase.steps[0], 4)
    optimiser.per_word(phase.loss, *data.batches(phase.steps[0], optimiser.device)).backward()
    whole = [parameter.grad for parameter in method.parameters()]
    method.zero_grad()
    backward_on_cores(optimiser, data, phase.loss, shards)
    assert len(shards) == 4 and torch.get_num_threads() == 4
    torch.testing.assert_close([parameter.grad for parameter in method.parameters()], whole, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_runs_on_several_cores_repeat(bank, train, monkeypatch, precision):
    if precision == "bfloat16":  # torch's plain LSTM can emulate it on any CPU
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
        monkeypatch.setattr("arcvae.model.encoder.CPU_HAS_BFLOAT16", True)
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


def pure(self, batch):
    return self.network(batch)[1].mean()


def remembers(self, batch):
    self.last = batch


def adds_a_module(self, *parts):
    VAE.__init__(self, *parts)
    self.norm = torch.nn.BatchNorm1d(3)


@pytest.mark.parametrize(
    ("members", "shards"),
    [
        ({"after_step": remembers}, 4),
        ({"unlabelled_loss": pure}, 2),
        ({"__init__": adds_a_module}, 2),
        ({"unlabelled_loss": pure, "sums_over_sentences": True}, 4),
        ({"joint_loss": pure}, 1),
        ({"labelled_loss": remembers}, 1),
        ({"unlabelled_loss": lambda self, batch: self.network.eval()}, 1),
        ({"unlabelled_loss": lambda self, batch: remembers(self, batch)}, 1),
        ({"sums_over_sentences": False}, 1),
    ],
)
def test_a_batch_is_cut_only_where_the_loss_is_known_to_be_a_sum(bank, monkeypatch, members, shards):
    monkeypatch.setattr("arcvae.training.sharing.MIN_SHARD_WORDS", 1)
    method, data = prepare(bank, type("Mine", (VAE,), members))
    assert len(split(method, data, data.joint_steps()[0], 4)) == shards


def test_a_threads_own_generator_follows_its_seed_and_leaves_the_global_one():
    def draw(seed):
        with own_generator(seed, for_any_code=True):
            x = torch.ones(50)
            return [torch.rand(50), torch.rand_like(x), dropout(x), x.clone().normal_(), x.multinomial(9)]

    before = torch.get_rng_state()
    for first, again, other in zip(draw(1), draw(1), draw(2), strict=True):
        assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)
