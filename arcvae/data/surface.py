"""A sentence as it was written: its tokens, their spacing and its text, all read from its CoNLL-U lines."""

import re
from collections.abc import Iterable
from itertools import accumulate

from arcvae.data.sentence import Sentence
from arcvae.data.tokens import Token, text_from

_TEXT_COMMENT = re.compile(r"^# *text *=(.*)", re.MULTILINE)
_NEW_PARAGRAPH = re.compile(r"^# *new(par|doc)\b", re.MULTILINE)
_RANGE = re.compile(r"([0-9]+)-([0-9]+)")


def tokens_of(sentence: Sentence) -> list[Token]:
    """The text comment gives the spacing, if it spells the same tokens; or else SpaceAfter does."""
    source = sentence.source
    words = sentence.words
    if not source:
        return [Token(word, True) for word in words]
    form_at = source.columns.index("FORM")
    tokens = []
    covered = 0  # the last word of the latest multiword token
    for line in source.text.split("\n"):
        cells = line.split("\t")
        space_after = "SpaceAfter=No" not in line
        if cells[0].isdigit() and int(cells[0]) > covered:
            tokens.append(Token(words[int(cells[0]) - 1], space_after))
        elif (span := _RANGE.fullmatch(cells[0])) and covered < int(span[1]) <= min(int(span[2]), len(words)):
            covered = int(span[2])
            tokens.append(Token(cells[form_at], space_after, tuple(words[int(span[1]) - 1 : covered])))
    chunks = commented_text(sentence)
    if "".join(chunks) != "".join(text_from(tokens).split()):
        return tokens
    spaces = set(accumulate(map(len, chunks)))
    offset = 0
    for place, token in enumerate(tokens[:-1]):
        offset += len("".join(token.form.split()))
        tokens[place] = token._replace(space_after=offset in spaces)
    return tokens


def commented_text(sentence: Sentence) -> list[str]:
    """The text comment, split at its spaces."""
    comment = sentence.source and _TEXT_COMMENT.search(sentence.source.text)
    return comment[1].split() if comment else []


def text_of(sentence: Sentence) -> str:
    return " ".join(commented_text(sentence)) if sentence.is_guessed else text_from(tokens_of(sentence))


def shows_spacing(sentence: Sentence) -> bool:
    text = sentence.source.text if sentence.source else ""
    return "SpaceAfter=No" in text or bool(_TEXT_COMMENT.search(text))


def opens_paragraph(sentence: Sentence) -> bool:
    return bool(sentence.source and _NEW_PARAGRAPH.search(sentence.source.text))


def paragraphs_of(sentences: Iterable[Sentence]) -> list[list[Sentence]]:
    paragraphs: list[list[Sentence]] = []
    for sentence in sentences:
        if not paragraphs or opens_paragraph(sentence):
            paragraphs.append([])
        paragraphs[-1].append(sentence)
    return paragraphs
