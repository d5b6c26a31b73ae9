"""Splitting, joining and respelling a sentence's words.

A token is a piece of the text. Most tokens are one word, but a multiword token, such as "du", is several.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from arcvae.data.sentence import Sentence, source_of
from arcvae.data.surface import tokens_of
from arcvae.data.tokens import Token, text_from, words_from
from arcvae.pipeline.annotation.lines import lines_of, with_lines
from arcvae.runtime.errors import ArcvaeError

Row = dict[str, str]  # a line's cells, by their columns' names


class Edit(NamedTuple):
    """The tokens from `start` up to `stop` give way to `new` ones."""

    start: int
    stop: int
    new: list[Token]


def token_at(tokens: Sequence[Token], word: int) -> int:
    """The place of the token that holds a word."""
    owners = [place for place, token in enumerate(tokens) for _ in words_from([token])]
    return owners[word - 1]


def spelling_of(token: Token) -> str:
    return " + ".join(token.parts) or token.form


def respelling(sentence: Sentence, word: int, typed: str) -> Edit:
    """Spaces part tokens, and plus signs part the words of one token. Only a single new word changes the text."""
    tokens = tokens_of(sentence)
    place = token_at(tokens, word)
    token = tokens[place]
    plus = " + " if "+" in token.form else "+"
    pieces = typed.replace(plus, " ").split()
    if not typed.strip():
        raise ArcvaeError("a word needs a spelling; to be rid of it, join it to its neighbour")

    if len(pieces) < 2:
        new = [Token(" ".join(typed.split()), token.space_after)]
    elif plus in typed or "".join(pieces) != "".join(token.form.split()):
        new = [token._replace(parts=tuple(pieces))]
    else:
        new = []
        rest = token.form.strip()
        for piece in pieces[:-1]:
            rest = rest.removeprefix(piece)
            new.append(Token(piece, rest != rest.lstrip()))
            rest = rest.lstrip()
        new.append(Token(pieces[-1], token.space_after))
    return Edit(place, place + 1, new)


def joining(sentence: Sentence, word: int) -> Edit:
    """Of a word and the next. If they are in different tokens, those two tokens become one word."""
    if word == len(sentence):
        raise ArcvaeError("this is the last word, so there is none to join it to")
    tokens = tokens_of(sentence)
    place = token_at(tokens, word)
    if token_at(tokens, word + 1) != place:
        pair = tokens[place : place + 2]
        return Edit(place, place + 2, [Token(text_from(pair), pair[1].space_after)])

    parts = list(tokens[place].parts)
    first = word - 1 - len(words_from(tokens[:place]))
    parts[first : first + 2] = [parts[first] + parts[first + 1]]
    return Edit(place, place + 1, [tokens[place]._replace(parts=tuple(parts) if len(parts) > 1 else ())])


def edited(sentence: Sentence, edit: Edit) -> tuple[Sentence, dict[int, int]]:
    """Also the new number of each word that lives on. Such a word keeps its line, and the arcs to it stay."""
    tokens = tokens_of(sentence)
    old = tokens[edit.start : edit.stop]
    first = len(words_from(tokens[: edit.start])) + 1
    last = first + len(words_from(old)) - 1
    growth = len(words_from(edit.new)) - len(words_from(old))
    moved = {word: word for word in range(first)}
    moved |= {first + was: first + now for was, now in _heirs(words_from(old), words_from(edit.new)).items()}
    moved |= {word: word + growth for word in range(last + 1, len(sentence) + 1)}

    def new_id(name: str) -> str | None:
        """Of a word, a multiword token such as 3-4, or an empty node such as 3.1."""
        if "-" in name:
            return "-".join(str(moved[int(end)]) for end in name.split("-"))
        word, dot, rest = name.partition(".")
        if dot and first <= int(word) <= last:
            return f"{last + growth}.{rest}"
        return f"{moved[int(word)]}{dot}{rest}" if word.isdigit() and int(word) in moved else None

    columns = source_of(sentence).columns
    comments = []
    before, inside, nodes, after = [], [], [], []
    for line in lines_of(sentence).split("\n"):
        if line.startswith("#"):
            comments.append(line)
            continue
        row = dict(zip(columns, line.split("\t"), strict=True))
        word = int(row["ID"].replace(".", "-").split("-")[0])
        if word < first:
            before.append(row)
        elif word > last:
            after.append(row)
        elif "." in row["ID"]:
            nodes.append(row)
        else:
            inside.append(row)

    heirs = {moved[int(row["ID"])]: row for row in inside if row["ID"].isdigit() and int(row["ID"]) in moved}
    for row in [*before, *nodes, *after]:
        row["ID"] = new_id(row["ID"]) or row["ID"]
    rows = [*before, *_rows_for(edit.new, first, heirs), *nodes, *after]
    for row in rows:
        row["HEAD"] = new_id(row.get("HEAD", "_")) or "_"
        edges = [edge.partition(":") for edge in row.get("DEPS", "_").split("|")]
        row["DEPS"] = "|".join(f"{new_id(head)}:{label}" for head, _, label in edges if new_id(head)) or "_"
        if row["HEAD"] == "_":
            row["DEPREL"] = "_"

    if text_from(old) != text_from(edit.new):
        tokens[edit.start : edit.stop] = edit.new
        comments = [f"# text = {text_from(tokens)}" if _is_text(line) else line for line in comments]
    lines = ["\t".join(row.get(name, "_") for name in columns) for row in rows]
    return with_lines(sentence, "\n".join([*comments, *lines])), moved


def _heirs(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Which new word takes each old word's place. In a split or a join, the longest takes the place of the longest."""
    if len(old) == len(new):
        return {place: place for place in range(len(old))}
    return {old.index(max(old, key=len)): new.index(max(new, key=len))}


def _rows_for(tokens: Sequence[Token], first: int, heirs: Mapping[int, Row]) -> list[Row]:
    rows = []
    word = first
    for token in tokens:
        spacing = [] if token.space_after else ["SpaceAfter=No"]
        if token.parts:
            span = f"{word}-{word + len(token.parts) - 1}"
            rows.append({"ID": span, "FORM": token.form, "MISC": "|".join(spacing) or "_"})
            spacing = []
        for form in words_from([token]):
            row = heirs.get(word, {})
            others = [item for item in row.get("MISC", "_").split("|") if not item.startswith(("_", "Space"))]
            rows.append(row | {"ID": str(word), "FORM": form, "MISC": "|".join([*others, *spacing]) or "_"})
            word += 1
    return rows


def _is_text(comment: str) -> bool:
    return comment.replace(" ", "").startswith("#text=")
