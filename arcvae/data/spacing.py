"""White space other than one plain space, kept in MISC as UDPipe does, so that a text can be rebuilt."""

import re
from collections.abc import Sequence
from itertools import chain

from arcvae.data.tokens import Token, text_from

Marks = dict[int, list[str]]  # items for MISC, by a token's place in its sentence

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()}


def spacing_marks(text: str, sentences: Sequence[Sequence[Token]]) -> list[Marks]:
    """For each of the sentences that the text was split into. A lone line end after a sentence gets no mark."""
    marks: list[Marks] = [{} for _ in sentences]
    tokens = list(chain.from_iterable(sentences))
    if not tokens or text.removesuffix("\n") == text_from(tokens):
        return marks
    spans = _spans(text, tokens)
    if spans[0][0]:
        marks[0][0] = [f"SpacesBefore={_escaped(text[: spans[0][0]])}"]
    next_starts = [start for start, _ in spans[1:]] + [len(text)]
    places = zip(spans, next_starts, strict=True)
    for sentence, own in zip(sentences, marks, strict=True):
        for place, token in enumerate(sentence):
            (start, end), next_start = next(places)
            after = text[end:next_start]
            is_line_end = after == "\n" and place == len(sentence) - 1
            if after not in ("", " ") and not is_line_end:
                own.setdefault(place, []).append(f"SpacesAfter={_escaped(after)}")
            if text[start:end] != token.form:
                own.setdefault(place, []).append(f"SpacesInToken={_escaped(text[start:end])}")
    return marks


def _spans(text: str, tokens: Sequence[Token]) -> list[tuple[int, int]]:
    """Where each token starts and ends. A space inside a token stands for any white space."""
    spans = []
    end = 0
    for token in tokens:
        pieces = token.form.split(" ")
        start = text.index(pieces[0], end)
        for piece in pieces:
            end = text.index(piece, end) + len(piece)
        spans.append((start, end))
    return spans


def as_written(lines: str) -> str:
    """The text behind CoNLL-U lines that we made, with the white space around it."""
    parts = []
    covered = 0  # the last word of the latest multiword token
    for line in lines.split("\n"):
        if line[0] == "#":
            continue
        cells = line.split("\t")
        first, _, last = cells[0].partition("-")
        if int(first) <= covered:
            continue
        covered = int(last or first)
        if "Spaces" not in cells[-1]:
            parts.append(cells[1] if "SpaceAfter=No" in cells[-1] else cells[1] + " ")
            continue
        misc = {name: _unescaped(value) for name, value in re.findall(r"(\w+)=([^|]*)", cells[-1])}
        usual = "" if "SpaceAfter" in misc else " "
        parts += [misc.get("SpacesBefore", ""), misc.get("SpacesInToken", cells[1]), misc.get("SpacesAfter", usual)]
    return "".join(parts)


def _escaped(text: str) -> str:
    return re.sub(r"[\s|\\]", lambda found: _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04X}", text)


def _unescaped(value: str) -> str:
    return re.sub(r"\\u(\w{4})|\\.", lambda found: _CHARACTERS.get(found[0]) or chr(int(found[1], 16)), value)
