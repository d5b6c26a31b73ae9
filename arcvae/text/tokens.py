"""What a tokeniser gives, and what one learns from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


class Token(NamedTuple):
    form: str
    space_after: bool
    parts: tuple[str, ...] = ()  # the words of a multiword token


class Splitter(Protocol):
    def split(self, text: str, one_sentence: bool) -> Iterator[list[Token]]: ...


def text_from(tokens: Sequence[Token]) -> str:
    return "".join([token.form + " " * token.space_after for token in tokens]).removesuffix(" ")


def words_from(tokens: Sequence[Token]) -> list[str]:
    return [word for token in tokens for word in token.parts or (token.form,)]
