"""Conversion to and from the `conllu` package's sentences."""

from typing import Any

from conllu import Metadata, Token, TokenList
from conllu.parser import DEFAULT_FIELD_PARSERS, parse_comment_line
from conllu.serializer import serialize_field

from arcvae.data.conllu import format_conllu, read_conllu
from arcvae.data.sentence import COLUMNS, Sentence
from arcvae.errors import ArcvaeError


def to_tokenlist(sentence: Sentence) -> TokenList:
    # Cell by cell, because conllu.parse would split a form that holds two spaces.
    fields = [name.lower() for name in (sentence.source.columns if sentence.source else COLUMNS)]
    tokens, metadata = [], Metadata()
    for line in next(format_conllu([sentence])).rstrip("\n").split("\n"):
        if line[0] == "#":
            metadata.update(parse_comment_line(line) or [(line[1:].strip(), None)])
        else:
            cells = line.split("\t")
            tokens.append(Token({name: _parse_cell(name, cells, i) for i, name in enumerate(fields)}))
    return TokenList(tokens, metadata, default_fields=fields)


def _parse_cell(name: str, cells: list[str], index: int) -> Any:
    parse = DEFAULT_FIELD_PARSERS.get(name)
    return parse(cells, index) if parse else cells[index]


def from_tokenlist(tokens: TokenList) -> Sentence:
    if not tokens:
        raise ArcvaeError("a TokenList has no words")
    standard = [name.lower() for name in COLUMNS]
    fields = standard + [name for name in tokens[0] if name not in standard]
    lines = [f"# {key} = {value}" if value else f"# {key}" for key, value in tokens.metadata.items()]
    lines = [line for line in lines if not line.startswith("# global.columns")]
    if fields != standard:
        lines.insert(0, f"# global.columns = {' '.join(fields).upper()}")
    lines += ["\t".join(serialize_field(token.get(name)) for name in fields) for token in tokens]
    [sentence] = read_conllu(enumerate(lines, 1), "TokenList")
    return sentence
