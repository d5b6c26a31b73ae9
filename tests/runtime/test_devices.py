"""Choosing a device, on simulated machines. The errors have torch's own wording."""

import numpy as np
import pytest
import torch

from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.runtime.devices import choose_device
from arcvae.runtime.errors import is_gpu_failure, is_out_of_memory

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nFor debugging consider passing"
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver"


@pytest.fixture
def machine(monkeypatch):
    """One card, on which any operation raises `error`."""

    def simulate(error=None, is_built=True, is_available=True):
        def ones(*shape, device):
            if error and device.type == "cuda":
                raise RuntimeError(error)
            return torch.full(shape, 1)

        monkeypatch.setattr("torch.ones", ones)
        monkeypatch.setattr("torch.backends.cuda.is_built", lambda: is_built)
        monkeypatch.setattr("torch.cuda.is_available", lambda: is_available)
        monkeypatch.setattr("torch.cuda.device_count", lambda: int(is_available))
        monkeypatch.setattr("torch.cuda.get_device_name", lambda device: "Tesla V100")

    return simulate


def test_auto_takes_a_card_that_works(machine):
    machine()
    assert choose_device("auto").type == "cuda"


def test_auto_leaves_a_card_without_kernels_and_says_why(machine):
    machine(NO_KERNELS)
    with pytest.warns(ArcvaeWarning, match=r"no kernels for the Tesla V100.*CPU"):
        assert choose_device("auto").type == "cpu"


@pytest.mark.filterwarnings("error")
def test_auto_never_takes_mps_and_is_silent_without_a_card(machine):
    machine(is_available=False)
    assert (choose_device("auto").type, choose_device("mps").type) == ("cpu", "mps")


@pytest.mark.parametrize(
    ("state", "name", "cause"),
    [
        ({"is_built": False, "is_available": False}, "cuda", "built without CUDA"),
        ({"error": OLD_DRIVER, "is_available": False}, "cuda", "driver on your system is too old"),
        ({"error": NO_KERNELS}, "cuda", "no kernels"),
        ({"error": "CUDA error: invalid device ordinal"}, "cuda:1", "cuda:0"),
    ],
)
def test_a_card_that_was_asked_for_is_refused_with_the_cause(machine, state, name, cause):
    machine(**state)
    with pytest.raises(ArcvaeError, match=cause) as caught:
        choose_device(name)
    assert "\n" not in str(caught.value) and is_gpu_failure(str(caught.value))


@pytest.mark.parametrize("name", ["gpu", "meta", "cuda:", "cuda:-1", "cuda:01", "cuda:256", ""])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(ArcvaeError, match="unknown device"):
        choose_device(name)


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="has an Apple GPU")
def test_mps_is_refused_where_there_is_none():
    with pytest.raises(ArcvaeError, match="cannot use the device mps"):
        choose_device("mps")


@pytest.mark.parametrize("library", [torch, np])
def test_a_cpus_full_memory_is_recognised(library):
    with pytest.raises((RuntimeError, MemoryError)) as caught:
        library.empty(2**58)
    assert is_out_of_memory(caught.value)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.OutOfMemoryError(), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), True),
        (RuntimeError("MPS backend out of memory (MPS allocated: 17.03 GiB)"), True),
        (RuntimeError("Invalid buffer size: 16.00 GiB"), True),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), False),
        (ArcvaeError("out of memory for this one sentence"), False),
    ],
)
def test_so_is_a_gpus(error, expected):
    assert is_out_of_memory(error) == expected
