"""Semi-supervised dependency parsing with variational autoencoders."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from arcvae.data.reading import read, stream, write
from arcvae.data.sentence import Sentence
from arcvae.data.summary import check
from arcvae.errors import ArcvaeError, ArcvaeWarning
from arcvae.evaluation.attachment import evaluate

if TYPE_CHECKING:
    from arcvae.data.treebanks import treebank
    from arcvae.evaluation.paired import gain
    from arcvae.methods.base import Method
    from arcvae.parser import load
    from arcvae.training.train import train

__version__ = "0.1.0"
__all__ = [
    "ArcvaeError",
    "ArcvaeWarning",
    "Method",
    "Sentence",
    "check",
    "evaluate",
    "gain",
    "load",
    "read",
    "stream",
    "train",
    "treebank",
    "write",
]

# Torch's idle threads spin by default, and two runs that share cores then slow each other tenfold or more.
# It reads this when it is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# Imported on first use, so that reading and scoring files loads no torch.
_LAZY = {
    "Method": "arcvae.methods.base",
    "gain": "arcvae.evaluation.paired",
    "load": "arcvae.parser",
    "train": "arcvae.training.train",
    "treebank": "arcvae.data.treebanks",
}


def __getattr__(name: str) -> Any:
    if name in ("examples", "experiments", "methods", "trees", "views"):
        return import_module(f"arcvae.{name}")
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'arcvae' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
