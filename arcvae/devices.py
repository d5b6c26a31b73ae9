"""Which device to compute on, and in which precision."""

from contextlib import AbstractContextManager, nullcontext

import torch

from arcvae.errors import ArcvaeError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, present in available.items() if present)
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ArcvaeError(f"unknown device {name!r}; choose from auto, cpu, cuda, cuda:N, mps") from None
    too_high = device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()
    if too_high or not available.get(device.type):
        raise ArcvaeError(f"this machine has no device {str(name)!r}; use auto or cpu")
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # Torch has no public test for this in every version that we accept.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def uses_bfloat16(device: torch.device, precision: str) -> bool:
    return precision == "bfloat16" or (precision == "auto" and has_fast_bfloat16(device))


def mixed_precision(device: torch.device, precision: str) -> AbstractContextManager:
    if not uses_bfloat16(device, precision):
        return nullcontext()
    # Threads share the cache of rounded weights, so with it gradients would depend on their timing.
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)


def full_precision(device: torch.device) -> AbstractContextManager:
    """Suspend mixed precision, for sums whose small differences matter."""
    active = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if active else nullcontext()
