"""What a grid keeps of a run besides its record, if asked: the model, and its parses of the test sentences."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from arcvae.data.reading import write
from arcvae.data.sentence import Sentence
from arcvae.parsing.parser import Parser
from arcvae.runtime.files import atomically

PREDICTIONS = "test.conllu"


def kept_files(parser: Parser, parses: Sequence[Sentence]) -> dict[str, bytes]:
    """In memory, since a worker may not share our disk."""
    with TemporaryDirectory() as folder:
        parser.save(model := Path(folder, "model"))
        write(parses, model / PREDICTIONS)
        return {file.name: file.read_bytes() for file in model.iterdir()}


def write_kept(folder: Path, files: Mapping[str, bytes]) -> None:
    """In place of an earlier try at the same run."""
    with atomically(folder) as scratch:
        scratch.mkdir()
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        shutil.rmtree(folder, ignore_errors=True)
