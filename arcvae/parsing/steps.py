"""A step is something that a parser does to its parses after decoding, such as mending trees or filling in lemmas."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, Self

from arcvae.parsing.migration import Parts
from arcvae.parsing.parse import Finish, Parse


class Step(Protocol):
    def __call__(self, parses: Sequence[Parse]) -> None:
        """Change parses that have just been decoded."""

    def for_other_trees(self) -> Finish:
        """What to do when a pin or a sample gives a parse another tree. Each parse keeps this, so it must be small."""

    def describe(self, parts: Parts) -> None:
        """Put its entry in the content of the model's JSON files."""

    def write_weights(self, folder: Path) -> None:
        """Write any file of its own to the model's folder."""

    @classmethod
    def read(cls, parts: Parts, folder: Path) -> Self:
        """From what those two stored."""
