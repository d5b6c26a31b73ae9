"""What a run record says of its data and its machine. It holds no text of the data."""

import hashlib
import platform
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import torch

from arcvae.core.device import uses_bfloat16
from arcvae.data.sentence import Sentence
from arcvae.data.splits import fingerprint
from arcvae.data.surface import tokens_of
from arcvae.methods import method_name
from arcvae.methods.identity import class_key, digest
from arcvae.runtime import VERSION
from arcvae.runtime.files import RECORD_FORMAT, file_hash
from arcvae.training.plan import Data, Plan, WordVectors


def start_record(plan: Plan, data: Data) -> dict[str, Any]:
    """All that decides what a run learns."""
    return {
        "format": RECORD_FORMAT,
        "method": method_name(plan.kind),
        "class": class_key(plan.kind),
        "preset": plan.preset,
        "seed": plan.seed,
        "settings": plan.settings.model_dump(mode="json"),
        "changed": sorted(plan.asked),
        "data": {
            "labelled": describe_sentences(data.trees),
            "unlabelled": describe_sentences(data.raw),
            "dev": describe_sentences(data.dev),
            "related": describe_sentences(data.related),
            "annotation": _columns_hash([*data.trees, *data.dev]),
            "vectors": None if isinstance(plan.vectors, WordVectors) else file_hash(plan.vectors),
        },
        "continued": plan.init is not None,
        "init": plan.init and weights_hash(plan.init.method),
        "machine": describe_machine(plan.device, plan.settings.precision),
    }


def describe_sentences(sentences: Sequence[Sentence]) -> dict[str, Any]:
    return {"sentences": len(sentences), "words": sum(map(len, sentences)), "hash": fingerprint(sentences)}


def _columns_hash(trees: Sequence[Sentence]) -> str:
    """Of all else that the trees teach: lemmas, features, XPOS, spacing and multiword tokens. Comments do not count."""
    tokens = [[(token.parts, token.space_after) for token in tokens_of(tree)] for tree in trees]
    return digest([tokens, [[tree.lemmas, tree.features, tree.xpos] for tree in trees if tree.source]])


def weights_hash(module: torch.nn.Module) -> str:
    hashed = hashlib.sha256()
    for tensor in module.state_dict().values():
        hashed.update(tensor.cpu().double().numpy().tobytes())
    return hashed.hexdigest()[:16]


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
