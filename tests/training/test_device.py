"""What a GPU needs of a step. A meta tensor has no values, so whatever would wait for a GPU raises."""

import pytest
import torch
from small_models import CPU, optimiser_of
from torch.utils._python_dispatch import TorchDispatchMode

from arcvae import ArcvaeError
from arcvae.core import trees
from arcvae.core.device import uses_bfloat16
from arcvae.methods import METHODS, Supervised

# The other methods send their scores to the CPU, for its compiled tree algorithms.
NEVER_WAIT = [
    ("supervised", {}),
    ("vae", {}),
    ("vae", {"encoder": "attention", "context": "partial"}),
    ("vae", {"prior": "learnt"}),
    ("teacher-vae", {}),
    ("teacher-vae", {"affix_tagger": True}),
]


class SimulatedGPU(str):
    """Torch reads it as "cpu". The package reads its type, and so takes the branches that it takes on a GPU."""

    type = "simulated"


GPU = SimulatedGPU("cpu")


class OnApple(torch.Tensor):
    """Whatever is computed from it stays on an Apple GPU, which has no float64, until `cpu` is called."""

    is_mps = True
    is_cpu = False

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if function is torch.Tensor.cpu:
            return args[0].as_subclass(torch.Tensor)
        if function is torch.Tensor.numpy and not kwargs:
            raise TypeError("can't convert mps:0 device type tensor to numpy")
        result = super().__torch_function__(function, types, args, kwargs)
        if isinstance(result, cls) and result.dtype == torch.float64:
            raise TypeError("the MPS framework doesn't support float64")
        return result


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
    optimiser.device = GPU if device is GPU else optimiser.device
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


@pytest.mark.parametrize("device", [GPU, pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", METHODS)
def test_longer_sentences_take_no_more_operations(bank, name, device):
    """The meta device will not do: it unrolls an LSTM, which is one operation both on a CPU and in cuDNN."""
    counts = []
    for lengths in (range(7), range(14, 99)):
        _, step = stepper(bank, name, {}, device, lengths)
        step()
        with Operations() as operations:
            step()
        counts.append(operations.count)
    assert counts[1] <= 1.05 * counts[0]


@pytest.mark.gpu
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


def test_a_gpus_batches_give_the_cpus_loss_and_gradients(bank, fixed_noise):
    torch.manual_seed(0)
    optimiser = optimiser_of(bank, labelled_elbo=1, characters=True)
    method = optimiser.method.double().eval()
    for parameter in method.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    step = optimiser.data.joint_steps()[0]
    on_cpu, on_gpu = (optimiser.data.batches(step, device) for device in (CPU, GPU))
    assert len(on_gpu[0].spellings) > len(on_cpu[0].spellings)

    def gradients(batches):
        loss = method.joint_loss(*batches)
        return loss, torch.autograd.grad(loss, list(method.parameters()), materialize_grads=True)

    torch.testing.assert_close(gradients(on_gpu), gradients(on_cpu))


@pytest.fixture
def apple(monkeypatch):
    monkeypatch.setattr("arcvae.core.batch.upload", lambda tensor, device: tensor.as_subclass(OnApple))


@pytest.mark.parametrize("name", METHODS)
def test_a_step_asks_an_apple_gpu_for_no_float64(bank, apple, name):
    _, step = stepper(bank, name, {}, GPU)
    assert step().is_mps


def test_nor_does_parsing(bank, parser, apple):
    assert parser.parse(bank.test[:3])[0].marginals.sum(-1) == pytest.approx(1, abs=1e-4)
    assert parser.likelihood(bank.test[:3], samples=2).elbo < 0


def test_nor_do_the_cores_trees():
    scores, lengths = torch.randn(2, 5, 5), torch.tensor([4, 3])
    for function in (trees.best_tree, trees.marginals):
        torch.testing.assert_close(function(scores.as_subclass(OnApple), lengths), function(scores, lengths))


@pytest.mark.parametrize(("precision", "expected"), [("auto", False), ("float32", False), ("bfloat16", True)])
def test_a_recent_card_takes_bfloat16_only_when_asked(monkeypatch, precision, expected):
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda device: (9, 0))
    assert uses_bfloat16(torch.device("cuda"), precision) == expected


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (lambda: torch.empty(2**58), ArcvaeError, "out of memory.*batch_size"),
        (lambda: torch.ones(2) @ torch.ones(3), RuntimeError, "size"),
    ],
)
def test_full_memory_names_the_setting_to_lower_and_other_errors_pass(train, fault, raised, message):
    class Faulty(Supervised):
        def labelled_loss(self, batch):
            fault()

    with pytest.raises(raised, match=message):
        train(method=Faulty)
