"""Reading text as people save it, and writing so that a crash leaves no half file."""

import codecs
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from arcvae.runtime.errors import ArcvaeError, error_at

PathLike = str | os.PathLike[str]

MODEL_FORMAT = 3  # of checkpoints too
RECORD_FORMAT = 2
SCRATCH_PREFIX = ".part-"
MAX_LINE_CHARACTERS = 1_000_000
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_SIGNATURES = {
    b"%PDF-": "a PDF document (.pdf); save its text as plain text",
    b"PK\x03\x04": "a Word document (.docx), or another zip archive such as .odt or .xlsx; save it as plain text",
    b"\xd0\xcf\x11\xe0": "an older Word or Excel document (.doc or .xls); save it as plain text",
    b"\xfd7zXZ": "an xz archive; unpack it",
    b"BZh91AY": "a bzip2 archive; unpack it",
}


def shipped(name: str) -> Path:
    """A folder that is inside the package when it is installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def as_path(value: Any, name: str = "a path") -> Path:
    """A path as a user gives it: "~" is their home, and papermill passes a folder called 2024 as a number."""
    if isinstance(value, bool) or not isinstance(value, str | os.PathLike | int | float):
        raise ArcvaeError(f"{name} must name a file or folder, not {value!r}")
    return Path(os.path.expanduser(str(value)))  # noqa: PTH111 Path's own method raises for an unknown ~name


def display_name(path: PathLike) -> str:
    return "standard input" if path == "-" else str(path)


class BadLine(str):
    """Stands in for a line that cannot be read as text. Its content is the cause."""


LONG_LINE = BadLine(f"the line reaches the limit of {MAX_LINE_CHARACTERS:,} characters; break it into sentences")
LOST_CHARACTER = BadLine(
    "a character was lost in an earlier conversion, and U+FFFD stands for it; put the right one back"
)


def numbered_lines(path: PathLike, tolerant: bool = False) -> Iterator[tuple[int, str]]:
    """Lines without their endings, from UTF-8 or marked UTF-16, gzipped or not. "-" is standard input.

    Only CR and LF end a line: other Unicode separators may be part of a word.
    If `tolerant`, a line that is too long or wrongly encoded comes as a BadLine, and reading goes on.
    """
    name = display_name(path)
    number = 0
    try:
        with _open_text(path) as stream:
            while chunk := stream.readline(MAX_LINE_CHARACTERS):
                number += 1
                line = chunk.rstrip("\n").lstrip("\ufeff")  # joined files have a mark at each seam
                if "\0" in line:
                    raise error_at(name, number, "binary data, not text; save the file as UTF-8 text")
                if number == 1 and line.startswith("version https://git-lfs"):
                    raise error_at(name, 1, "a Git LFS pointer, not the data; run `git lfs pull`")
                if len(chunk) == MAX_LINE_CHARACTERS:
                    line = LONG_LINE
                elif not line.isascii() and _UNDECODABLE.search(line):
                    line = BadLine("the encoding is not UTF-8; save the file as UTF-8")
                if isinstance(line, BadLine) and not tolerant:
                    raise error_at(name, number, line)
                yield number, line
                while len(chunk) == MAX_LINE_CHARACTERS and chunk[-1] != "\n":  # the rest of a long line
                    chunk = stream.readline(MAX_LINE_CHARACTERS)
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise error_at(name, number + 1, f"the file is damaged or cut short ({error}); copy it again") from None
    except OSError as error:
        raise error_at(name, None, f"cannot be read: {error.strerror or error}") from None


@contextmanager
def _open_text(path: PathLike) -> Iterator[io.TextIOWrapper]:
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if path == "-" else stack.enter_context(as_path(path).open("rb"))
        if raw.peek(2)[:2] == b"\x1f\x8b":
            raw = stack.enter_context(gzip.open(raw))
        for signature, kind in _SIGNATURES.items():
            if raw.peek(len(signature)).startswith(signature):
                raise error_at(display_name(path), None, f"this is {kind}")
        utf16 = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        stream = io.TextIOWrapper(raw, "utf-16" if utf16 else "utf-8", errors="surrogateescape")
        stack.callback(stream.detach)  # leaves standard input open
        yield stream


def file_hash(path: PathLike | None) -> str | None:
    if not path:
        return None
    try:
        with as_path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise error_at(path, None, f"cannot be read: {error.strerror}") from None


def require_writable(path: PathLike) -> None:
    """Find out before the work is done that `atomically` could not put a file there."""
    try:
        target = as_path(path).resolve()
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            raise error_at(path, None, "cannot be written: this is a folder; name a file")
        if target.is_file() or not as_path(path).exists():
            folder = next(parent for parent in target.parents if parent.exists())
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise error_at(path, None, f"cannot be written: {error.strerror or error}") from None


@contextmanager
def atomically(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder at. It becomes `path` only if all goes well."""
    target = as_path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or pipe must not be replaced
        return
    target = target.resolve()
    scratch = target.with_name(f"{SCRATCH_PREFIX}{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if scratch.is_file():
            with scratch.open("r+b") as file:  # or a power cut could leave the new name on an empty file
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, scratch)
        elif target.is_dir():
            target.rmdir()  # fails unless it is empty
        scratch.replace(target)
    except OSError as error:
        raise error_at(path, None, f"cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: PathLike, content: dict[str, Any]) -> None:
    """One top-level key a line: small, and readable in a diff."""
    compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    entries = (f"{compact(key)}: {compact(value)}" for key, value in content.items())
    write_text(path, "{\n" + ",\n".join(entries) + "\n}\n")


def read_json(path: PathLike, newest_format: int) -> dict[str, Any]:
    try:
        return parse_json(as_path(path).read_bytes(), path, newest_format)
    except OSError as error:
        raise error_at(path, None, f"cannot be read: {error.strerror}") from None


def parse_json(text: str | bytes, path: PathLike, newest_format: int) -> dict[str, Any]:
    """One of our stored files, unless a later release wrote it."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "damaged or cut short: this is not valid JSON; copy it again"
        raise error_at(path, getattr(error, "lineno", None), cause) from None
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise error_at(path, None, "not written by arcvae: it has no format version")
    if version > newest_format:
        raise error_at(path, None, f"format {version} is newer than this release reads; upgrade arcvae")
    return content
