"""The public names of all training methods. The VAEs are in the core, and their rivals are here."""

import pkgutil
import sys
from typing import Any

from arcvae.core.batch import RESERVED, Vocabulary
from arcvae.core.decoder import HeadPrior, WordDecoder
from arcvae.core.learnt_prior import LearntPriorVAE
from arcvae.core.method import Method
from arcvae.core.schedule import Phase
from arcvae.core.teacher import LearntPriorTeacherVAE, TeacherPrior, TeacherVAE
from arcvae.core.vae import VAE
from arcvae.methods.baselines import SelfTraining, Supervised
from arcvae.methods.crf_autoencoder import CRFAutoencoder
from arcvae.methods.perturb_parse import PerturbParse
from arcvae.parts.assembly import build_network
from arcvae.parts.rules import NetworkWithRules, RulePrior
from arcvae.runtime.errors import ArcvaeError, unknown

__all__ = [
    "VAE",
    "CRFAutoencoder",
    "HeadPrior",
    "LearntPriorTeacherVAE",
    "LearntPriorVAE",
    "Method",
    "PerturbParse",
    "Phase",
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
# What each of these methods becomes under prior=learnt.
WITH_LEARNT_PRIOR: dict[type[Method], type[Method]] = {VAE: LearntPriorVAE, TeacherVAE: LearntPriorTeacherVAE}
NEED_NO_TREES = ", ".join(name for name, kind in METHODS.items() if not kind.needs_trees)


def method_class(method: str | type[Method]) -> type[Method]:
    """From a class, a built-in method's name, or a name such as "my_module:MyVAE"."""
    if isinstance(method, str) and ":" in method:
        return _imported(method)
    if isinstance(method, type) and issubclass(method, Method):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method]


def _imported(name: str) -> type[Method]:
    if "" not in sys.path:
        sys.path.append("")  # the present folder, in which a notebook looks for modules but a command does not
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:  # a user's module may raise anything
        raise ArcvaeError(f"method {name} cannot be imported: {type(error).__name__}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise ArcvaeError(f"method {name} is not a subclass of arcvae.Method")
    return found


def method_name(method: type[Method]) -> str:
    """A user's class gets a name that no built-in method can have."""
    for name, known in METHODS.items():
        if method in (known, WITH_LEARNT_PRIOR.get(known)):
            return name
    return f"class {method.__name__}"


def family(method: type[Method]) -> str:
    """The nearest built-in method among its ancestors, whose defaults it inherits."""
    return next((method_name(kind) for kind in method.__mro__ if kind in METHODS.values()), "vae")


def assemble(kind: type[Method], vocabulary: Vocabulary, settings: Any, vectors: Any = None) -> Method:
    """An untrained method, with the parts that the settings ask for. `vectors` are those of `vocabulary.pretrained`."""
    network = build_network(vocabulary, settings)
    if vectors is not None:
        network.inputs.vectors[RESERVED:] = vectors
    if settings.prior == "learnt":
        kind = WITH_LEARNT_PRIOR.get(kind, kind)
    method = kind(network, vocabulary, settings)
    # A method's own class of prior outranks the setting.
    if isinstance(network, NetworkWithRules) and isinstance(method, VAE) and type(method.head_prior) is HeadPrior:
        method.head_prior = RulePrior(vocabulary, settings, network)
    return method
