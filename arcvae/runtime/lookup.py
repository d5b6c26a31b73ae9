"""The one way from the workbench up to the pipeline, whose code is loaded only if a model or a caller needs it."""

from pkgutil import resolve_name
from typing import Any

PIPELINE = {
    # What a model's folder may hold.
    "tokeniser": "arcvae.pipeline.tokeniser.tokeniser:Tokeniser",
    "rules": "arcvae.pipeline.validity.mending:Mending",
    "morphology": "arcvae.pipeline.morphology.filling:Filling",
    # What stands behind `Parser.least_confident`, and behind a grid that is asked to train as `arcvae.train` does.
    "picking": "arcvae.pipeline.annotation.picking:least_confident",
    "on_treebank": "arcvae.pipeline.on_treebank",
}


def from_pipeline(name: str) -> Any:
    return resolve_name(PIPELINE[name])
