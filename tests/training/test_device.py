"""What a GPU needs of a step. A meta tensor has no values, so whatever would wait for a GPU raises."""

import pytest
import torch
from small_models import prepare
from torch.utils._python_dispatch import TorchDispatchMode

from arcvae.core.fit import Optimiser
from arcvae.methods import METHODS
from arcvae.runtime.devices import choose_device
from arcvae.training.sharing import take_step

CASES = [
    *((name, {}) for name in METHODS),
    ("teacher-vae", {"affix_tagger": True}),
    ("self-training", {"tree": "mst"}),
    ("crf-ae", {"hard_em": True}),
    ("vae", {"encoder": "attention", "context": "partial"}),
]


class Uploads(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.count += function is torch.ops.aten._to_copy.default and args[0].device != result.device
        return result


def stepper(bank, name, changes, device):
    short = bank.__class__("short", [s for s in bank.train if len(s) < 7], [], [])
    method, data = prepare(short, METHODS[name], labelled_elbo=1, epoch_steps=1, precision="float32", **changes)
    optimiser = Optimiser(method.to(device), data.words_per_batch)
    method.before_epoch(2, data)
    phase = next(method.phases(2, data))
    return method, lambda: take_step(optimiser, data, phase.loss, phase.steps[0])


@pytest.mark.parametrize(("name", "changes"), CASES)
@pytest.mark.slow
def test_a_step_reads_nothing_from_the_device_and_uploads_only_its_batches_places(bank, name, changes):
    method, step = stepper(bank, name, changes, "meta")
    step()  # moves the corpus
    with Uploads() as uploads:
        step()
    assert uploads.count == 1 + method.uses_unlabelled
    with pytest.raises(RuntimeError, match="meta"):
        method.take_log()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
@pytest.mark.filterwarnings("error:RNN module weights")
@pytest.mark.parametrize(("name", "changes"), CASES)
def test_a_step_never_waits_for_a_real_gpu(bank, name, changes):
    _, step = stepper(bank, name, changes, "cuda")
    step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("name", METHODS)
def test_the_code_for_a_gpu_gives_the_cpus_loss_and_gradients(bank, name, monkeypatch, fixed_noise):
    torch.manual_seed(0)
    method, data = prepare(bank, METHODS[name], labelled_elbo=1, hide_words=0, hide_tags=0)
    for parameter in method.double().eval().parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    method.before_epoch(2, data)
    batches = data.batches(data.joint_steps()[0], torch.device("cpu"))

    def gradients():
        loss = method.joint_loss(batches[0], batches[1] if method.uses_unlabelled else None)
        return loss, torch.autograd.grad(loss, list(method.parameters()), materialize_grads=True)

    expected = gradients()
    monkeypatch.setattr("arcvae.model.encoder.FUSED_DEVICES", ["cpu"])
    for module in ("inference", "relaxed"):
        monkeypatch.setattr(f"arcvae.trees.{module}.stays_on_device", lambda scores: True)
    torch.testing.assert_close(gradients(), expected, rtol=1e-5, atol=1e-5)


def test_auto_never_takes_mps(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert (choose_device("auto").type, choose_device("mps").type) == ("cpu", "mps")
