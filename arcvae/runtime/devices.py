"""Which device to compute on, and in which precision."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import torch
from torch import Tensor

from arcvae.runtime.errors import ArcvaeError

CPU = torch.device("cpu")
# Torch has no public test for this in every version that we accept.
CPU_HAS_BFLOAT16: bool = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """Apple's MPS is untried, so it is taken only by name."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = "cuda" if available["cuda"] else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ArcvaeError(f"unknown device {name!r}; choose from auto, cpu, cuda, cuda:N, mps") from None
    too_high = device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()
    if too_high or not available.get(device.type):
        raise ArcvaeError(f"this machine has no device {str(name)!r}; use auto or cpu")
    return device


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy from the host, for which the host does not wait."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def uses_bfloat16(device: torch.device, precision: str) -> bool:
    """With "auto", only where the hardware multiplies in it. Emulating it is slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and CPU_HAS_BFLOAT16


def mixed_precision(device: torch.device, precision: str) -> Callable[[], AbstractContextManager]:
    """Makes the context in which to compute. Each thread needs one of its own."""
    if not uses_bfloat16(device, precision):
        return nullcontext
    # Threads share the cache of rounded weights, so with it gradients would depend on their timing.
    return partial(torch.autocast, device.type, torch.bfloat16, cache_enabled=False)
