"""What a file is, judged by its first lines: CoNLL-U, plain text, or something that only looks like text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from arcvae.runtime.errors import error_at

SAMPLE_LINES = 300
CONLL_NAME = re.compile(r"\.conll\w*(\.gz)?$", re.IGNORECASE)
_CONLL_LINE = re.compile(r"1(-\d+)?(\t[^\t]*){6,}$|1(-\d+)? +\S.* _ .*_|# *(sent_id|global\.columns) *=")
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
    """The same format, or "conllu" if "auto" finds that. A file that is not what its format needs is refused."""
    filled = [(number, line[:1000].strip(" ")) for number, line in start if line.strip()]
    conll_line = next((number for number, line in filled if _CONLL_LINE.match(line)), None)
    if format == "auto" and (conll_line or CONLL_NAME.search(file)):
        format = "conllu"
    if format != "conllu" and conll_line:
        cause = f"this is CoNLL-U, not plain text; use --format conllu or auto, not {format}"
        raise error_at(file, conll_line, cause)
    if not conll_line:
        for kind in _OTHER_KINDS if format == "conllu" else (*_OTHER_KINDS, _NUMBERED):
            if _is_of(kind, [line for _, line in filled]):
                raise error_at(file, filled[0][0], f"this is {kind.name}, not plain text or CoNLL-U; {kind.remedy}")
    return format


def _is_of(kind: Kind, lines: Sequence[str]) -> bool:
    if re.match(kind.opening, "\n".join(lines[:2]), re.IGNORECASE):
        return True
    usual = sum(bool(re.match(kind.usual_line, line)) for line in lines) if kind.usual_line else 0
    return usual > max(len(lines) / 2, 1)
