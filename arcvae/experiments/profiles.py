"""How large an experiment is."""

from dataclasses import dataclass, field
from typing import Any

from arcvae.errors import ArcvaeError, unknown


@dataclass(frozen=True)
class Profile:
    preset: str
    treebanks: tuple[str, ...]
    seeds: tuple[int, ...]
    settings: dict[str, Any] = field(default_factory=dict)  # changes to the preset


PROFILES = {
    "smoke": Profile("tiny", ("synthetic",), (1, 2)),
    "demo": Profile("fast", ("fr_sequoia",), (1,), {"epochs": 8, "epoch_steps": 50}),
    "laptop": Profile("fast", ("en_ewt", "fr_sequoia"), (1, 2, 3)),
    "paper": Profile("paper", ("en_ewt", "fr_sequoia"), (1, 2, 3)),
}


def choose_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    return PROFILES[name]


def as_list(value: Any) -> list[Any]:
    """A notebook parameter as a list. Papermill passes "a,b" as one string, and "1" as one number."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, list | tuple | range):
        return list(value)
    return [] if value is None else [value]


def as_number(name: str, value: Any, kind: type[int] | type[float]) -> Any:
    try:
        return kind(str(value))
    except ValueError:
        raise ArcvaeError(f"{name} must be a {'whole ' * (kind is int)}number, not {value!r}") from None


def as_flag(name: str, value: Any) -> bool:
    """Papermill passes "false" as a string, which would count as true."""
    if str(value).lower() not in ("true", "false", "1", "0"):
        raise ArcvaeError(f"{name} must be true or false, not {value!r}")
    return str(value).lower() in ("true", "1")
