"""How to compute on a CPU or a GPU: copies, precision and random numbers."""

import threading
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

# Torch has no public test for this in every version that we accept.
CPU_HAS_BFLOAT16: bool = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


class _Thread(threading.local):
    generator: torch.Generator | None = None  # None stands for torch's global generator


# All noise is drawn from THREAD.generator. A caller with several threads can give each its own, so that runs repeat.
THREAD = _Thread()


def coin(chance: float | Tensor, like: Tensor) -> Tensor:
    """True with that chance, in each cell of the shape of `like`."""
    return torch.rand(like.shape, generator=THREAD.generator, device=like.device) < chance


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy from the host, for which the host does not wait."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in it. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and CPU_HAS_BFLOAT16


def uses_bfloat16(device: torch.device, precision: str) -> bool:
    """With "auto", only on a CPU. A GPU's time goes to starting operations, and each cast would be one more."""
    if precision == "auto":
        return device.type == "cpu" and has_bfloat16(device)
    return precision == "bfloat16"


def mixed_precision(device: torch.device, precision: str) -> AbstractContextManager:
    if not uses_bfloat16(device, precision):
        return nullcontext()
    # Threads share the cache of rounded weights, so with it gradients would depend on their timing.
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)


def full_precision(x: Tensor) -> AbstractContextManager:
    return nullcontext() if x.is_meta else torch.autocast(x.device.type, enabled=False)


def lstm_precision(x: Tensor) -> AbstractContextManager:
    """Autocast may run a GPU's LSTM in float16, whose gradients underflow. A CPU's needs hardware for bfloat16."""
    return nullcontext() if x.is_cpu and CPU_HAS_BFLOAT16 else full_precision(x)
