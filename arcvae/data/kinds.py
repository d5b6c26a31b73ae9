"""What a file is, judged by its first lines: CoNLL-U, plain text, or something that only looks like text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from arcvae.runtime.errors import error_at, warn

SAMPLE_LINES = 300
CONLL_NAME = re.compile(r"\.conll\w*(\.gz)?$", re.IGNORECASE)
_CONLL_LINE = re.compile(
    r"1(-\d+)?(\t[^\t]*){6,}$|# *(sent_id|global\.columns) *="
    r"|1(-\d+)?( +\S+){4} +(_|\S+=\S+) +(_|\d+)( +\S+){2} +(_|\S+=\S+)$"  # its tabs have become spaces
)
_AS_TEXT = "save it as plain text"
_EXTRACT = "copy its sentences alone to a text file"


class Kind(NamedTuple):
    name: str
    remedy: str
    opening: str  # a pattern for how such a file starts
    usual_line: str = ""  # a pattern for how most of its lines start


_OTHER_KINDS = (
    Kind("RTF", _AS_TEXT, r"\{\\rtf"),
    Kind("LaTeX", _AS_TEXT, r"\\documentclass"),
    Kind(
        "HTML or XML",
        _AS_TEXT,
        r"<(\?xml|!doctype|!--|(html|head|body|meta|div|p|h[1-6]|ul|table|article|section|doc|text|tei)[\s>])",
        r".*(</\w+>|<br ?/?>)|<\w+( [^<>]*=[^<>]*)>",
    ),
    Kind(
        "JSON or JSON lines", _EXTRACT, r'\[?\s*\{\s*"[^"]*"\s*:|[\[{]\n\s*["\[{]|\[+"[^"]*", ?"', r'[\[{]".*[\]}],?$'
    ),
    Kind("a table in CSV", _EXTRACT, r'(?=.*[,;])("?\w+"?[,;])*"?(text|sentence)"?([,;]"?\w+"?)*\n'),
    Kind("a file of subtitles", _EXTRACT, r"WEBVTT|\d+\n[\d:,.]+ --> "),
)
_NUMBERED = Kind(
    'a table of the form "number, tab, sentence"',
    "keep only the column of sentences, as `cut -f2` does",
    r"[\w.:-]*\d[.)]?\t.*\n[\w.:-]*\d[.)]?\t|\d+\t.*\Z",
    r"[\w.:-]*\d[.)]? *\t",
)


def format_of(start: Sequence[tuple[int, str]], file: str, format: str) -> str:
    """The same format, or "conllu" if "auto" finds that.

    A file that looks like another kind is refused. Looks may deceive, so a format of text that was named stands.
    """
    filled = [(number, line[:1000].strip(" ")) for number, line in start if line.strip()]
    is_named_text = format not in ("auto", "conllu")
    conll_line = next((number for number, line in filled if _CONLL_LINE.match(line)), None)
    if conll_line and is_named_text:
        warn(str(error_at(file, conll_line, f"this looks like CoNLL-U, but is read as --format {format} says")))
        return format
    if conll_line or (format == "auto" and CONLL_NAME.search(file)):
        format = "conllu"
    if conll_line:
        return format
    kinds = _OTHER_KINDS if format == "conllu" else (*_OTHER_KINDS, _NUMBERED)
    kind = next((kind for kind in kinds if _is_of(kind, [line for _, line in filled])), None)
    if kind and is_named_text:
        warn(str(error_at(file, filled[0][0], f"this looks like {kind.name}, but is read as --format {format} says")))
    elif kind:
        other_way = "" if format == "conllu" else "; if it is plain text already, say how it is laid out with --format"
        raise error_at(file, filled[0][0], f"this looks like {kind.name}; {kind.remedy}{other_way}")
    return format


def _is_of(kind: Kind, lines: Sequence[str]) -> bool:
    if re.match(kind.opening, "\n".join(lines[:2]), re.IGNORECASE):
        return True
    usual = sum(bool(re.match(kind.usual_line, line)) for line in lines) if kind.usual_line else 0
    return usual > max(len(lines) / 2, 1)
