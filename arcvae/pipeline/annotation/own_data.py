"""The steps of the notebook `your_own_data` that are more than one call."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from arcvae.data.checks import is_uncorrected
from arcvae.data.conllu import digest, format_conllu
from arcvae.data.overlap import without
from arcvae.data.reading import stream, write
from arcvae.data.sentence import Sentence, source_of
from arcvae.data.summary import check
from arcvae.parsing.parser import Parser
from arcvae.pipeline.annotation.doubts import Doubt, recorded_doubts
from arcvae.pipeline.annotation.identity import id_of, places_among
from arcvae.pipeline.annotation.lines import lines_of
from arcvae.pipeline.annotation.tree_file import TreeFile, trees_in
from arcvae.runtime.errors import ArcvaeError, error_at, reporting, warn
from arcvae.runtime.files import PathLike, file_hash, write_text
from arcvae.views.draw.arcs import MAX_WORDS
from arcvae.views.reporting.tables import table

MAX_CAUSES = 5
INPUTS = "inputs.txt"  # in the folder of a round: a hash of its trees, files and choices
PICKED = "picked.txt"  # a hash of each draft as it was written, which tells whether anyone has touched it since
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|\d[\d,]*""")


@dataclass(frozen=True)
class Project:
    """The user's two files, and the folder `out` for all that is made from them. `trees` may be left empty."""

    trees: PathLike
    raw: PathLike
    format: str
    out: PathLike

    @property
    def corrected(self) -> Path:
        """The picked sentences, finished or not. The view and any other editor correct them in this one file."""
        return Path(self.out, "corrected.conllu")

    def picks(self) -> list[Sentence]:
        """Those that have been copied into the user's own file count there, and not here as well."""
        picks = trees_in(self.corrected)
        copied = places_among(picks, self._own_trees(), self.trees)
        return [tree for number, tree in enumerate(picks) if number not in copied]

    def gold(self) -> list[Sentence]:
        """The trees to learn from."""
        return [*self._own_trees(), *filter(_is_gold, self.picks())]

    def round_folder(self, vectors: PathLike, *choices: Any) -> Path:
        """A new one, unless a round has had these very trees, files and choices. Its model then serves again."""
        files = [file_hash(self.raw), file_hash(vectors)]
        inputs = digest(repr([list(map(lines_of, self.gold())), files, self.format, choices]))
        for number in count(1):
            folder = Path(self.out, f"round-{number}")
            if not folder.exists():
                write_text(folder / INPUTS, inputs)
            if (folder / INPUTS).exists() and (folder / INPUTS).read_text(encoding="utf-8") == inputs:
                break
        return folder

    def pick(self, parser: Parser, wanted: int) -> None:
        """Add drafts to the corrected trees, in place of earlier drafts that nobody has touched."""
        kept = self._worth_keeping()
        known = [*self._own_trees(), *kept]
        names = set(map(id_of, kept)) - {""}  # by which a respelt sentence is still known
        sentences = without(stream(self.raw, self.format, tokeniser=parser.tokeniser), known)
        candidates = (one for one in sentences if len(one) <= MAX_WORDS and id_of(one) not in names)
        with reporting(on_warning=lambda message: None):  # the steps before this one have read and parsed the text
            drafts = parser.with_confidence(parser.least_confident(candidates, wanted))

        # Picking takes a while, so the file is read again.
        write([*self._worth_keeping(), *drafts], self.corrected)
        written = trees_in(self.corrected)
        marks = [digest(lines_of(draft)) for draft in written[len(written) - len(drafts) :]]
        write_text(Path(self.out, PICKED), "\n".join(marks))

    def doubts(self, parser: Parser, wanted: int) -> dict[PathLike, list[Doubt]]:
        """The likeliest errors that training found, by the file that holds their trees."""
        found: dict[PathLike, list[Doubt]] = {}
        trees = [tree for tree in self.gold() if len(tree) <= MAX_WORDS]
        for doubt in recorded_doubts(parser.record, trees)[:wanted]:
            found.setdefault(source_of(doubt.tree).file, []).append(doubt)
        return found

    def _own_trees(self) -> list[Sentence]:
        return list(filter(_is_gold, trees_in(self.trees))) if self.trees else []

    def _worth_keeping(self) -> list[Sentence]:
        record = Path(self.out, PICKED)
        untouched = record.read_text(encoding="utf-8").split() if record.exists() else []
        trees = trees_in(self.corrected)
        half_corrected = TreeFile(self.corrected, trees).notes()
        return [
            tree
            for number, tree in enumerate(trees)
            if number in half_corrected or digest(lines_of(tree)) not in untouched
        ]


def _is_gold(tree: Sentence) -> bool:
    return tree.has_heads and not is_uncorrected(tree)


class File(NamedTuple):
    path: PathLike
    format: str = "conllu"
    setting: str = "format"  # the notebook's name for that format


def check_files(files: dict[str, File], others: Iterable[PathLike] = ()) -> Any:
    """A table of what the files hold, by name. `others` need only be there."""
    files = {name: file for name, file in files.items() if file.path}
    for path in [*(file.path for file in files.values()), *filter(None, others)]:
        if not Path(path).is_file():
            raise error_at(path, None, f"no such file; a path that is not absolute starts from {Path.cwd()}")
    found = {}
    problems = []
    for name, file in files.items():
        warnings: list[str] = []
        with reporting(on_warning=warnings.append):
            found[name] = check(file.path, file.format)
        for message in _one_for_each_cause([*warnings, *found[name].pop("warnings")]):
            warn(message.replace("--format", file.setting))
        for message in _one_for_each_cause(found[name].pop("problems")):
            problems.append(message.replace("--format", file.setting))
    if problems:
        raise ArcvaeError("\n".join(problems))
    if "trees" in found and found["trees"]["fit_for"] != "training":
        raise error_at(files["trees"].path, None, "no word has a HEAD; are the trees and the raw text swapped?")
    return table(pd.DataFrame(found).rename(lambda name: name.replace("_", " ")).reset_index(names=""))


def _one_for_each_cause(problems: Sequence[str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for problem in problems:
        alike.setdefault(_PARTICULARS.sub("", problem), []).append(problem)
    if len(problems) > MAX_CAUSES and all("no tabs" in own[0] or "columns" in own[0] for own in alike.values()):
        alike = {"": list(problems)}  # a file of another kind
    lines = [f"{first} ({len(rest):,} more like it)" if rest else first for first, *rest in alike.values()]
    if len(lines) > MAX_CAUSES:
        return [*lines[:MAX_CAUSES], "There are other causes too, which `arcvae check` lists."]
    return lines


def write_beside(sentences: Sequence[Sentence], path: Path) -> Path:
    """Write to `path` or, if that holds anything else, such as corrections, under its name with a number."""
    content = "".join(format_conllu(sentences)).encode()
    chosen = path
    for number in count(2):
        if not chosen.exists() or chosen.read_bytes() == content:
            break
        chosen = path.with_stem(f"{path.stem}-{number}")
    write(sentences, chosen)
    return chosen
