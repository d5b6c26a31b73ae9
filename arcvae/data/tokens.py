"""What a tokeniser gives, and what one learns from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import regex

from arcvae.data.spelling import plain

# Of the web or of email. It is one token, however long.
ADDRESS = regex.compile(
    r"""(?:(?<![a-z])(?:[a-z]{3,8}://|www\.|mailto:)|(?<![\w.+%-])[a-z0-9][\w.+%-]{0,63}@(?=[\w-]+\.\w))
    (?:[^\p{Han}\p{Thai}\p{Hiragana}\p{Katakana}\p{P}\p{S}]|[-.,;:!?'_~/\#@$&*+=%]|\([\w-]*\))*
    (?:[^\p{Han}\p{Thai}\p{Hiragana}\p{Katakana}\p{P}\p{S}]|[/=]|\([\w-]*\))""",
    regex.VERBOSE | regex.IGNORECASE,
)


class Token(NamedTuple):
    form: str
    space_after: bool
    parts: tuple[str, ...] = ()  # the words of a multiword token


class Splitter(Protocol):
    def split(self, text: str, one_sentence: bool) -> Iterator[list[Token]]: ...


def text_from(tokens: Sequence[Token]) -> str:
    return "".join([form + " " if space_after else form for form, space_after, _ in tokens]).removesuffix(" ")


def words_from(tokens: Sequence[Token]) -> list[str]:
    return [word for token in tokens for word in token.parts or (token.form,)]


def plain_forms(tokens: Sequence[Token], places: Iterable[int]) -> list[str]:
    """A place beyond either end has an empty one."""
    return [plain(tokens[place].form) if 0 <= place < len(tokens) else "" for place in places]
