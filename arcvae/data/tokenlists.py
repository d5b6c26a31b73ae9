"""Between a sentence's CoNLL-U lines and the `conllu` package's sentences."""

from typing import Any

from conllu import Metadata, Token, TokenList
from conllu.parser import DEFAULT_FIELD_PARSERS, parse_comment_line
from conllu.serializer import serialize_field

from arcvae.data.source import COLUMNS
from arcvae.runtime.errors import ArcvaeError


def to_tokenlist(text: str, columns: tuple[str, ...]) -> TokenList:
    # Cell by cell, because conllu.parse would split a form that holds two spaces.
    fields = [name.lower() for name in columns]
    tokens = []
    metadata = Metadata()
    if columns != COLUMNS:
        metadata["global.columns"] = " ".join(columns)
    for line in text.split("\n"):
        if line[0] == "#":
            metadata.update(parse_comment_line(line) or [(line[1:].strip(), None)])
        else:
            cells = line.split("\t")
            tokens.append(Token({name: _parse_cell(name, cells, i) for i, name in enumerate(fields)}))
    return TokenList(tokens, metadata, default_fields=fields)


def _parse_cell(name: str, cells: list[str], index: int) -> Any:
    parse = DEFAULT_FIELD_PARSERS.get(name)
    return parse(cells, index) if parse else cells[index]


def to_lines(tokens: TokenList) -> tuple[list[tuple[int, str]], tuple[str, ...]]:
    """Its CoNLL-U lines, numbered, and their columns."""
    if not tokens:
        raise ArcvaeError("a TokenList has no words")
    standard = [name.lower() for name in COLUMNS]
    fields = standard + [name for name in tokens[0] if name not in standard]
    lines = [f"# {key} = {value}" if value else f"# {key}" for key, value in tokens.metadata.items()]
    lines = [line for line in lines if not line.startswith("# global.columns")]
    if fields != standard:
        lines.insert(0, f"# global.columns = {' '.join(fields).upper()}")
    lines += ["\t".join(serialize_field(token.get(name)) for name in fields) for token in tokens]
    return list(enumerate(lines, 1)), tuple(name.upper() for name in fields)
