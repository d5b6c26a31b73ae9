"""What a run record says of its data and its machine. It holds no text of the data."""

import hashlib
import platform
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import torch

from arcvae.data.sentence import Sentence
from arcvae.data.splits import fingerprint
from arcvae.runtime import VERSION
from arcvae.runtime.devices import uses_bfloat16
from arcvae.runtime.files import PathLike, file_hash


def describe_sentences(sentences: Sequence[Sentence]) -> dict[str, Any]:
    return {"sentences": len(sentences), "words": sum(map(len, sentences)), "hash": fingerprint(sentences)}


def describe_data(
    labelled: Sequence[Sentence], unlabelled: Sequence[Sentence], dev: Sequence[Sentence], vectors: PathLike | None
) -> dict[str, Any]:
    parts = {"labelled": labelled, "unlabelled": unlabelled, "dev": dev}
    return {name: describe_sentences(part) for name, part in parts.items()} | {"vectors": file_hash(vectors)}


def weights_hash(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().double().numpy().tobytes())
    return digest.hexdigest()[:16]


def describe_machine(device: torch.device, precision: str) -> dict[str, Any]:
    return {
        "arcvae": VERSION,
        "torch": str(torch.__version__),
        "date": date.today().isoformat(),
        "device": device.type,
        "processor": torch.cuda.get_device_name(device) if device.type == "cuda" else _cpu_name(),
        "threads": torch.get_num_threads(),
        "precision": "bfloat16" if uses_bfloat16(device, precision) else "float32",
    }


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.processor() or platform.machine())} ({torch.backends.cpu.get_cpu_capability()})"
