"""From a treebank's name or folder to its training, development and test sentences."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

from arcvae.data import synthetic
from arcvae.data.checks import is_uncorrected, require_trees
from arcvae.data.download import cache_folder, download, download_repository
from arcvae.data.paths import require_distinct
from arcvae.data.reading import sentences_of
from arcvae.data.registry import PARTS, RELEASES, Repository
from arcvae.data.sentence import Sentence
from arcvae.data.splits import Split, hold_out, labelled_split
from arcvae.data.tags import is_penn
from arcvae.runtime.errors import ArcvaeError, error_at, refuse, warn
from arcvae.runtime.files import PathLike, as_path, numbered_lines

SYNTHETIC = "synthetic_hard"  # what stands in for a real treebank
GENERATED = {"synthetic": synthetic.easy, SYNTHETIC: synthetic.hard}
SMALL_TEST_PARTS = ("es_udt", "fr_udt")  # 300 sentences cannot show a gain of half a point
CONLL_FILE = re.compile(r".*\.conll[ux]?(\.gz)?")


@dataclass(frozen=True)
class Treebank:
    name: str
    train: list[Sentence] = field(repr=False)
    dev: list[Sentence] = field(repr=False)
    test: list[Sentence] = field(repr=False)
    note: str = ""  # what a table of results on it must say
    penn_tags: list[list[str | None]] = field(default_factory=list, repr=False)  # of the test part, if it has them

    @property
    def scores_punctuation(self) -> bool:
        """Results on the Penn Treebank leave punctuation out; those on Universal Dependencies count it."""
        return not self.penn_tags

    def split(self, labelled: float = 0.1, seed: int = 1, raw_tags: str = "gold") -> Split:
        """Labelled and unlabelled training sentences. Seed 1 gives Wang & Tu's choice, each other seed another."""
        return labelled_split(self.train, labelled, seed - 1, raw_tags)


def treebank(name: PathLike) -> Treebank:
    """A treebank by its short name (see `arcvae data`), its repository's name, or a folder that holds its parts."""
    name = str(name)
    if name in GENERATED:
        rest, test = hold_out(GENERATED[name]())
        return Treebank(name, *hold_out(rest, 9), test, "synthetic data, generated from a small grammar")
    if name in RELEASES:
        bank = _read_folder(name, find_local(name) or download(RELEASES[name]))
        return _with_half_of_dev_as_test(bank) if name in SMALL_TEST_PARTS else bank
    if as_path(name).is_dir():
        return _with_penn_tags(_read_folder(as_path(name).resolve().name, as_path(name)))
    repository = Repository.named(name)
    if not repository:
        raise _unknown(name)
    folder = find_local(name) or download_repository(repository)
    bank = _read_folder(name, folder)
    origin = f"UD {repository.version}" if folder.name == repository.folder else "a local copy, of no stated release"
    return replace(bank, note="; ".join(filter(None, [origin, bank.note])))


def _with_half_of_dev_as_test(bank: Treebank) -> Treebank:
    dev, moved = hold_out(bank.dev, 2)
    return replace(bank, dev=dev, test=bank.test + moved, note="half of the development part joins the test part")


def _unknown(name: str) -> ArcvaeError:
    """A name such as de_gsd is no misspelling of es_gsd, so only names of its own language are suggested."""
    alike = [known for known in [*RELEASES, *GENERATED] if known[:2] == name[:2].lower()]
    nearest = get_close_matches(name, alike, n=1)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return ArcvaeError(
        f"unknown treebank or folder {name!r}; {hint}`arcvae data` lists the short names, and any other treebank "
        "of Universal Dependencies goes by its repository's name, such as UD_German-GSD"
    )


def inventory() -> Iterator[tuple[str, ...]]:
    """Each known treebank's name, sentences in each part, licence and place."""
    for name, release in RELEASES.items():
        sizes = list(release.sentences)
        folder = find_local(name)
        if folder:  # a local copy may be another version
            files = part_files(folder)
            sizes = [sum(map(_count_sentences, files.get(part, []))) for part in PARTS]
        place = str(folder or ("downloads on first use" if release.commit else "must be made by hand"))
        yield name, *(str(size or "-") for size in sizes), release.licence, place
    for bank in map(treebank, GENERATED):
        yield bank.name, *(str(len(getattr(bank, part))) for part in PARTS), "MIT", "built in"


def _count_sentences(file: Path) -> int:
    return sum(line.startswith("1\t") for _, line in numbered_lines(file))


def at_hand() -> list[str]:
    """The known treebanks that need no download. The hard generated one is last."""
    return [*filter(find_local, RELEASES), SYNTHETIC]


def find_local(name: str) -> Path | None:
    """For a short name or a repository's. The cache's folders are each of one release; a user's need not say which."""
    own_folder = (Repository.named(name) or RELEASES[name]).folder
    folders = [cache_folder() / own_folder]
    if data := os.environ.get("ARCVAE_DATA"):
        folders = [as_path(data) / own_folder, as_path(data) / name, *folders]
    return next((folder for folder in folders if part_files(folder)), None)


def part_files(folder: Path) -> dict[str, list[Path]]:
    """Universal Dependencies' file for each part, or its pieces if it has none, or else any file named for it."""
    found = {}
    for part in PARTS:
        files = _named_for(part, folder)
        wholes = [file for file in files if f"-ud-{part}.conllu" in file.name]
        found[part] = wholes or files
    if not any(found.values()):
        files = sorted(f for f in [*folder.glob("*"), *folder.glob("*/*")] if CONLL_FILE.fullmatch(f.name))
        found = {part: [f for f in files if part in re.split(r"[._-]", f.name.lower())] for part in PARTS}
        for part, files in found.items():
            if len(files) > 1:
                names = " and ".join(str(file.relative_to(folder)) for file in files[:2])
                raise error_at(folder, None, f"both {names} look like the {part} part; keep one")
    return {part: files for part, files in found.items() if files}


def _named_for(part: str, folder: Path) -> list[Path]:
    """A file that is there both packed and unpacked counts once."""
    packed = [file for file in folder.glob(f"*-ud-{part}*.conllu.gz") if not file.with_suffix("").exists()]
    return sorted([*folder.glob(f"*-ud-{part}*.conllu"), *packed])


def _read_part(file: Path) -> list[Sentence]:
    """Outside Universal Dependencies, the fifth column has the tags if the fourth is empty."""
    # A few lost characters in a released treebank are not its user's to mend, so they get no warning.
    sentences = list(sentences_of(file, "conllu", refuse, on_doubt=lambda message: None))
    if "-ud-" in file.name or any(any(sentence.tags) for sentence in sentences):
        return sentences
    return [replace(sentence, tags=sentence.xpos) for sentence in sentences]


def _with_penn_tags(bank: Treebank) -> Treebank:
    """English in CoNLL-U has Penn's tags in its fifth column too, but is scored as Universal Dependencies is."""
    source = bank.test[0].source
    columns = [[sentence.tags for sentence in bank.test]]
    if source and ".conllu" not in Path(source.file).name:
        columns.append([sentence.xpos for sentence in bank.test])
    return replace(bank, penn_tags=next((tags for tags in columns if is_penn(chain.from_iterable(tags))), []))


def _read_folder(name: str, folder: Path) -> Treebank:
    parts = {}
    for part, files in part_files(folder).items():
        for extra in _named_for(part, folder):
            if extra not in files:
                warn(f"{extra}: left out, because {files[0].name} is the {part} part")
        require_distinct(files)
        parts[part] = [sentence for file in files for sentence in _read_part(file)]
    if "test" not in parts:
        raise error_at(folder, None, "no test part: expected a file such as xx-ud-test.conllu or test.conllx")
    for part, sentences in parts.items():
        require_trees(sentences, f"{part} part")
        if draft := next(filter(is_uncorrected, sentences), None):
            raise draft.error("a treebank's trees must be gold, and this is still a parser's own; correct it")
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
