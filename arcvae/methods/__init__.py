"""Training objectives, one to a file."""

from arcvae.errors import unknown
from arcvae.methods.base import Method
from arcvae.methods.supervised import Supervised
from arcvae.methods.vae import VAE

__all__ = ["VAE", "Method", "Supervised"]

METHODS: dict[str, type[Method]] = {"supervised": Supervised, "vae": VAE}


def method_class(method: str | type[Method]) -> type[Method]:
    if isinstance(method, type) and issubclass(method, Method):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method]


def method_name(method: type[Method]) -> str:
    """A user's class gets a name that no built-in method can have."""
    return next((name for name, known in METHODS.items() if known is method), f"class {method.__name__}")
