"""From a treebank's name or folder to its training, development and test sentences."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from arcvae.data import synthetic
from arcvae.data.checks import require_trees
from arcvae.data.download import cache_folder, download
from arcvae.data.reading import read
from arcvae.data.registry import RELEASES
from arcvae.data.sentence import Sentence
from arcvae.data.splits import Split, hold_out, labelled_split
from arcvae.errors import error_at, unknown
from arcvae.files import PathLike, numbered_lines

SYNTHETIC = "synthetic"
PARTS = ("train", "dev", "test")


@dataclass(frozen=True)
class Treebank:
    name: str
    train: list[Sentence] = field(repr=False)
    dev: list[Sentence] = field(repr=False)
    test: list[Sentence] = field(repr=False)
    note: str = ""  # what a table of results on it must say

    def split(self, labelled: float = 0.1, seed: int = 1, raw_tags: str = "gold") -> Split:
        """Labelled and unlabelled training sentences. Seed 1 gives Wang & Tu's choice, each other seed another."""
        return labelled_split(self.train, labelled, seed - 1, raw_tags)


def treebank(name: PathLike) -> Treebank:
    """A treebank by its name (see `arcvae data`) or its Universal Dependencies folder."""
    name = str(name)
    if name == SYNTHETIC:
        sentences = synthetic.generate()
        rest, test = hold_out(sentences)
        return Treebank(name, *hold_out(rest, 9), test, "synthetic data, generated from a small grammar")
    if name in RELEASES:
        return _read_folder(name, find_local(name) or download(RELEASES[name]))
    if Path(name).is_dir():
        return _read_folder(Path(name).resolve().name, Path(name))
    raise unknown("treebank or folder", name, [*RELEASES, SYNTHETIC])


def inventory() -> Iterator[tuple[str, ...]]:
    """Each known treebank's name, sentences in each part, licence and place."""
    for name, release in RELEASES.items():
        sizes, folder = list(release.sentences), find_local(name)
        if folder:  # a local copy may be another version
            files = part_files(folder)
            sizes = [sum(map(_count_sentences, files.get(part, []))) for part in PARTS]
        place = str(folder or "downloads on first use")
        yield name, *(str(size or "-") for size in sizes), release.licence, place
    generated = treebank(SYNTHETIC)
    yield SYNTHETIC, *(str(len(getattr(generated, part))) for part in PARTS), "MIT", "built in"


def _count_sentences(file: Path) -> int:
    return sum(line.startswith("1\t") for _, line in numbered_lines(file))


def find_local(name: str) -> Path | None:
    roots = [Path(root) for root in (os.environ.get("ARCVAE_DATA"), cache_folder()) if root]
    folders = (root / child for root in roots for child in (RELEASES[name].repository, name))
    return next((folder for folder in folders if part_files(folder)), None)


def part_files(folder: Path) -> dict[str, list[Path]]:
    """Large treebanks spread a part over several files."""
    found = {
        part: sorted(folder.glob(f"*-ud-{part}*.conllu")) or sorted(folder.glob(f"*-ud-{part}*.conllu.gz"))
        for part in PARTS
    }
    return {part: files for part, files in found.items() if files}


def _read_folder(name: str, folder: Path) -> Treebank:
    parts = {part: [s for file in files for s in read(file)] for part, files in part_files(folder).items()}
    if "test" not in parts:
        raise error_at(folder, None, "no *-ud-test.conllu file; is this a Universal Dependencies folder?")
    for part, sentences in parts.items():
        require_trees(sentences, f"{part} part")
    test = parts["test"]
    if len(parts) == 3:
        return Treebank(name, parts["train"], parts["dev"], test)
    if "train" in parts:
        return Treebank(name, *hold_out(parts["train"]), test, "no development part: training split 90/10")
    if "dev" in parts:
        return Treebank(name, *hold_out(parts["dev"]), test, "no training part: development split 90/10")
    if len(test) < 3:
        raise error_at(folder, None, "too few sentences to split into training, development and test")
    rest, test = hold_out(test)
    return Treebank(name, *hold_out(rest, 9), test, "test part only: split 80/10/10")
