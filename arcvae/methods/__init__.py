"""Training objectives, one to a file."""

from arcvae.methods.base import Method
from arcvae.methods.crf_autoencoder import CRFAutoencoder
from arcvae.methods.perturb_parse import PerturbParse
from arcvae.methods.self_training import SelfTraining
from arcvae.methods.supervised import Supervised
from arcvae.methods.teacher_vae import TeacherPrior, TeacherVAE
from arcvae.methods.vae import VAE
from arcvae.model.decoder import HeadPrior, WordDecoder
from arcvae.runtime.errors import unknown

__all__ = [
    "VAE",
    "CRFAutoencoder",
    "HeadPrior",
    "Method",
    "PerturbParse",
    "SelfTraining",
    "Supervised",
    "TeacherPrior",
    "TeacherVAE",
    "WordDecoder",
]

METHODS: dict[str, type[Method]] = {
    "supervised": Supervised,
    "vae": VAE,
    "self-training": SelfTraining,
    "crf-ae": CRFAutoencoder,
    "perturb-parse": PerturbParse,
    "teacher-vae": TeacherVAE,
}


def method_class(method: str | type[Method]) -> type[Method]:
    if isinstance(method, type) and issubclass(method, Method):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method]


def method_name(method: type[Method]) -> str:
    """A user's class gets a name that no built-in method can have."""
    return next((name for name, known in METHODS.items() if known is method), f"class {method.__name__}")


def family(method: type[Method]) -> str:
    """The nearest built-in method among its ancestors, whose settings it inherits."""
    return next((method_name(kind) for kind in method.__mro__ if kind in METHODS.values()), "vae")


NEED_NO_TREES = ", ".join(name for name, kind in METHODS.items() if not kind.needs_trees)
