"""All the settings under their flat names. Their values for a run are chosen in training/presets.py."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, Self

from pydantic import ValidationError

from arcvae.core.settings import Checked, Rate
from arcvae.methods import CRFAutoencoder, Method, PerturbParse, TeacherVAE
from arcvae.methods.identity import is_built_in
from arcvae.parts.assembly import PartSettings
from arcvae.runtime.errors import ArcvaeError, unknown


class DecodingSettings(Checked):
    tree: Literal["auto", "eisner", "mst"] = "auto"
    max_crossing: Rate = 0.05
    minimum_risk: bool = False


class TextSettings(Checked):
    """What `arcvae.train` does with the data, besides teaching the network."""

    tokeniser: bool = False
    plain_spellings: bool = False
    morphology: bool = False
    valid_trees: bool = False
    clean_dev: bool = False
    cross_validation: bool = False
    trust_drafts: bool = False


class CommonSettings(Method.Settings, PartSettings, DecodingSettings, TextSettings):
    """Those that count whatever the method is."""


class Settings(TeacherVAE.Settings, CRFAutoencoder.Settings, PerturbParse.Settings, CommonSettings):
    """With those of every built-in method, so that any run accepts and records them all."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Values may be strings, as they come from the command line."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "missing":
                raise ArcvaeError(f"setting {fault['loc'][0]} has no default, so it needs a value") from None
            place = f"setting {fault['loc'][0]}={fault['input']!r}" if fault["loc"] else "settings"
            raise ArcvaeError(f"{place}: {fault['msg']}") from None

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.of(self.model_dump() | dict(changes))


def settings_class(kind: type[Method]) -> type[Settings]:
    """With the settings that a user's class declares."""
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, Method.Settings)):
        raise ArcvaeError(f"{kind.__name__}.Settings must extend its parent's, as in: class Settings(VAE.Settings)")
    return Settings if is_built_in(kind.Settings) else _with_built_in(kind.Settings)


@cache
def _with_built_in(own: Any) -> type[Settings]:
    # Pickle cannot find this class by its name, so it is told how to make it again.
    return type("Settings", (own, Settings), {"__reduce__": lambda self: (_unpickle, (own, self.model_dump()))})


def _unpickle(own: Any, values: dict[str, Any]) -> Settings:
    return _with_built_in(own)(**values)
