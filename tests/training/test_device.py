"""What a GPU needs of a step. A meta tensor has no values, so whatever would wait for a GPU raises."""

import pytest
import torch
from small_models import CPU, optimiser_of
from torch.utils._python_dispatch import TorchDispatchMode

from arcvae import ArcvaeError
from arcvae.methods import METHODS, Supervised
from arcvae.runtime.devices import choose_device

# The other methods send their scores to the CPU, for its compiled tree algorithms.
NEVER_WAIT = [
    ("supervised", {}),
    ("vae", {}),
    ("vae", {"encoder": "attention", "context": "partial"}),
    ("vae", {"prior": "learnt"}),
    ("teacher-vae", {}),
    ("teacher-vae", {"affix_tagger": True}),
]


class Operations(TorchDispatchMode):
    count = uploads = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.count += not function.is_view
        self.uploads += function is torch.ops.aten._to_copy.default and args[0].device != result.device
        return result


def stepper(bank, name, changes, device, lengths=range(7)):
    part = bank.__class__("part", [s for s in bank.train if len(s) in lengths], [], [])
    optimiser = optimiser_of(
        part, METHODS[name], device, labelled_elbo=1, epoch_steps=1, precision="float32", **changes
    )
    optimiser.method.before_epoch(2, optimiser.data)
    phase = next(optimiser.method.phases(2, optimiser.data))
    return optimiser.method, lambda: optimiser.step(phase.loss, phase.steps[0])


@pytest.mark.parametrize(("name", "changes"), NEVER_WAIT)
@pytest.mark.slow
def test_a_step_reads_nothing_from_the_device_and_uploads_only_its_batches_places(bank, name, changes):
    method, step = stepper(bank, name, changes, "meta")
    step()  # moves the corpus
    with Operations() as operations:
        step()
    assert operations.uploads == 1 + method.uses_unlabelled
    with pytest.raises(RuntimeError, match="meta"):
        method.take_log()


@pytest.mark.parametrize("name", METHODS)
def test_longer_sentences_take_no_more_operations(bank, name):
    counts = []
    for lengths in (range(7), range(14, 99)):
        _, step = stepper(bank, name, {}, CPU, lengths)
        step()
        with Operations() as operations:
            step()
        counts.append(operations.count)
    assert counts[1] <= 1.05 * counts[0]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
@pytest.mark.filterwarnings("error:RNN module weights")
@pytest.mark.parametrize(("name", "changes"), NEVER_WAIT)
def test_a_step_never_waits_for_a_real_gpu(bank, name, changes):
    _, step = stepper(bank, name, changes, "cuda")
    step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("name", ["vae", "teacher-vae"])
def test_the_code_for_a_gpu_gives_the_cpus_loss_and_gradients(bank, name, monkeypatch, fixed_noise):
    torch.manual_seed(0)
    optimiser = optimiser_of(bank, METHODS[name], labelled_elbo=1, hide_words=0, hide_tags=0)
    method, data = optimiser.method, optimiser.data
    optimiser.averaged.double()
    for parameter in method.double().eval().parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    batches = data.batches(data.joint_steps()[0], CPU)

    def gradients():
        loss = method.joint_loss(*batches)
        return loss, torch.autograd.grad(loss, list(method.parameters()), materialize_grads=True)

    expected = gradients()
    torch.testing.assert_close(gradients(), expected, rtol=1e-5, atol=1e-5)


def test_full_memory_names_the_setting_to_lower(train):
    class Greedy(Supervised):
        def labelled_loss(self, batch):
            raise torch.OutOfMemoryError

    with pytest.raises(ArcvaeError, match=r"out of memory.*batch_size"):
        train(method=Greedy)


def test_auto_never_takes_mps(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert (choose_device("auto").type, choose_device("mps").type) == ("cpu", "mps")
