"""Typed, checked settings. Each part of a model declares its own, and docs/settings.md explains them all."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from arcvae.runtime.errors import ArcvaeError, unknown

Size = Annotated[int, Field(ge=1)]
Count = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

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
