"""Widgets, figures and tables for notebooks and papers."""

from importlib import import_module
from typing import Any

# Imported on first use: the widgets need torch, and the figures seaborn, and neither needs the other.
_MODULES = {
    "arc_posterior": "widgets.posterior",
    "comparison": "widgets.comparison",
    "latent_space": "widgets.latent",
    "perturb_and_parse": "widgets.perturbation",
    "training_monitor": "widgets.monitor",
    "tree": "pictures",
    "heat_map": "pictures",
    "autoencoder": "pictures",
    "Report": "report",
    "claims_figure": "figures",
    "lengths_figure": "figures",
    "save_figure": "figures",
    "timing_figure": "figures",
    "learning_curves": "curves",
    "save_table": "tables",
    "table": "tables",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
