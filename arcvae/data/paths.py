"""From folders and shell patterns to the files that they stand for."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path

from arcvae.data.kinds import CONLL_NAME
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import PathLike, as_path, numbered_lines

Paths = PathLike | Iterable[PathLike]

_TEXT_NAME = re.compile(r"(\.te?xt|^[^.]+)(\.gz)?$", re.IGNORECASE)
_NO_DATA = re.compile(r"\.|(readme|licen[cs]e|copying|changelog|contributing)\b", re.IGNORECASE)
_PART = re.compile(r"(?<![a-z])(train|dev|test)(?![a-z])")


def files_named(paths: Paths, format: str, part: str = "train") -> list[PathLike]:
    """Each file once, in the order given. A folder that holds a treebank gives only that `part` of it."""
    if isinstance(paths, str) or not isinstance(paths, Iterable):
        paths = [paths]
    files: dict[str, PathLike] = {}
    for path in paths:
        try:
            for match in _matches(path):
                is_folder = match != "-" and as_path(match).is_dir()
                for file in _files_in(as_path(match), format, part) if is_folder else [match]:
                    files.setdefault(os.path.realpath(file), file)
        except OSError as error:
            raise error_at(path, None, f"cannot be read: {error.strerror}") from None
    if not files:
        raise ArcvaeError("no file was named")
    return list(files.values())


def _matches(path: PathLike) -> list[PathLike]:
    """A file's own name may hold a pattern's signs, so that comes first."""
    if not re.search(r"[*?[]", str(path)) or as_path(path).exists():
        return [path]
    matches = sorted(glob.glob(str(as_path(path)), recursive=True))  # noqa: PTH207 (it may be absolute)
    if not matches:
        raise error_at(path, None, "cannot be read: no file has this name or matches this pattern")
    return list(matches)


def _files_in(folder: Path, format: str, part: str) -> list[PathLike]:
    entries = sorted(entry for entry in folder.glob("*") if not _NO_DATA.match(entry.name))
    files = [entry for entry in entries if _is_data(entry, format)]
    if not files:
        wanted = "CoNLL-U" if format == "conllu" else "CoNLL-U or .txt"
        raise error_at(folder, None, f"the folder has no {wanted} file; name the files, or give a pattern")
    if part == "dev" and any(_part_of(file) == "dev" for file in files):
        files = [file for file in files if _part_of(file) == "dev"]
    files = [file for file in files if _part_of(file) in (part, None)]
    if not files:
        raise error_at(folder, None, f"the folder has no {part} part, only others; to use one of those, name its file")
    require_distinct([file for file in files if _part_of(file) and CONLL_NAME.search(file.name)])
    if others := [entry.name for entry in entries if entry not in files]:
        names = ", ".join(others[:5])
        warn(f"{folder}: left out {len(others):,} of its entries ({names}); to use one, name it or give a pattern")
    return list(files)


def require_distinct(pieces: Sequence[Path]) -> None:
    """Of the CoNLL-U files of one part, none may be a copy of another, or a parser's output for it."""
    if len(pieces) < 2:
        return
    sentences = {piece: _sentence_hashes(piece) for piece in pieces}
    for first, second in combinations(pieces, 2):
        if len(sentences[first] & sentences[second]) > min(len(sentences[first]), len(sentences[second])) / 2:
            cause = f"{first.name} and {second.name} hold the same sentences; move the extra file out of the folder"
            raise error_at(first.parent, None, cause)


def _sentence_hashes(file: Path) -> set[int]:
    """Of each sentence's letters alone, since a parser may split its words otherwise."""
    sentences: list[list[str]] = [[]]
    for _, line in numbered_lines(file, tolerant=True):
        cells = line.split("\t")
        if cells[0] == "1":
            sentences.append([])
        if cells[0].isdigit():
            sentences[-1] += cells[1:2]
    return {hash("".join(words)) for words in sentences if words}


def _is_data(entry: Path, format: str) -> bool:
    is_conll = format in ("auto", "conllu") and CONLL_NAME.search(entry.name)
    is_text = format != "conllu" and _TEXT_NAME.search(entry.name)
    return bool(is_conll or is_text) and entry.is_file() and entry.stat().st_size > 0


def _part_of(file: Path) -> str | None:
    parts = _PART.findall(file.name.lower())
    return parts[-1] if parts else None
