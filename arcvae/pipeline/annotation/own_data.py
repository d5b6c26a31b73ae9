"""The steps of the notebook `your_own_data` that are more than one call."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from arcvae.data.conllu import format_conllu
from arcvae.data.plain_text import split_again
from arcvae.data.raw_text import read_raw_text
from arcvae.data.reading import write
from arcvae.data.sentence import Sentence
from arcvae.data.splits import fingerprint
from arcvae.data.summary import check
from arcvae.data.surface import shows_spacing, tokens_of
from arcvae.data.tokens import Token
from arcvae.methods.identity import digest
from arcvae.parsing.confidence import calibrate
from arcvae.parsing.parser import Parser
from arcvae.pipeline.annotation.correcting import trees_in
from arcvae.pipeline.annotation.doubts import Doubt
from arcvae.pipeline.annotation.learning_curve import LearningCurve
from arcvae.pipeline.prepare import learn_tokeniser
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import PathLike, file_hash, write_text
from arcvae.views.reporting.figures import house_style, new_figure
from arcvae.views.reporting.tables import table

MAX_CAUSES = 5
EXCERPT = 4  # words on each side of a doubtful one
INPUTS = "inputs.txt"  # in the folder of a round: a hash of its files and choices
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|\d[\d,]*""")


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
        found[name] = check(file.path, file.format)
        for message in _one_for_each_cause(found[name].pop("warnings")):
            warn(message.replace("--format ", f"{file.setting} = "))
        for message in _one_for_each_cause(found[name].pop("problems")):
            problems.append(message.replace("--format ", f"{file.setting} = "))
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


def tokenisation(trees: Sequence[Sentence], raw: Sequence[Sentence], shown: int = 6) -> Any:
    """A table of raw sentences as training will split them: those with the most splits that no space shows."""
    if not any(map(shows_spacing, trees)) and raw[0].is_guessed:
        warn("the trees have no `# text` lines and no SpaceAfter=No, so rules split the raw text; check their work")
    sample, _ = read_raw_text(raw, "auto")
    tokeniser = learn_tokeniser(trees, sample)
    split = [tokens_of(split_again(sentence, tokeniser)) for sentence in raw[:300]]
    split.sort(key=lambda tokens: -sum(bool(t.parts) or not t.space_after for t in tokens) / (len(tokens) + 10))
    rows = [" │ ".join(map(_as_shown, tokens)) for tokens in split[:shown]]
    return table(pd.DataFrame({"Raw sentences, split into words": rows}))


def _as_shown(token: Token) -> str:
    return f"{token.form} = {' + '.join(token.parts)}" if token.parts else token.form


def doubts_table(found: Sequence[Doubt]) -> Any:
    rows = []
    for doubt in found:
        words = list(doubt.tree.words)
        words[doubt.word - 1] = f"[{words[doubt.word - 1]}]"
        excerpt = " ".join(words[max(doubt.word - 1 - EXCERPT, 0) : doubt.word + EXCERPT])
        rows.append((doubt.place, excerpt, doubt.annotated, doubt.suggested))
    return table(pd.DataFrame(rows, columns=["place", "word", "you wrote", "the parser prefers"]))


def outlook(curve: LearningCurve, trees: int, more: int = 100) -> str:
    gain = curve.forecast(trees + more) - curve.forecast(trees)
    amount = "less than 1" if gain < 1 else f"about {gain:.0f}"
    return f"If the curve goes on like this, {more} trees beyond your {trees:,} would add {amount} LAS."


@house_style()
def curve_figure(curve: LearningCurve, trees: int, more: int = 100) -> Figure:
    figure = new_figure(5.5, 3)
    axes = figure.subplots()
    counts = np.linspace(curve.trees[0], trees + more)
    axes.plot(curve.trees, curve.las, "o", color="#0072b2", label="measured")
    axes.plot(counts, list(map(curve.forecast, counts)), "--", color="#0072b2", label="forecast")
    axes.axvline(trees, color="0.4", linewidth=1, label="your trees now")
    axes.set(xlabel="Trees to learn from", ylabel="LAS without raw text")
    axes.legend(loc="lower right")
    return figure


def calibrate_like(parser: Parser, trial: Parser, trees: Sequence[Sentence]) -> None:
    """For a parser that has learnt from all the trees. `trial` was trained alike, but without these."""
    calibrate(trial, trees)
    parser.temperatures = trial.temperatures
    parser.tail = trial.tail
    parser.record.update(temperatures=trial.temperatures, tail=trial.tail)


def round_folder(out: PathLike, files: Iterable[PathLike], *choices: Any) -> Path:
    """The folder of the round that had these very files and choices, so that its models serve again, or a new one."""
    inputs = digest([[file_hash(file) for file in files], choices])
    for number in count(1):
        folder = Path(out, f"round-{number}")
        if not folder.exists():
            write_text(folder / INPUTS, inputs)
        if (folder / INPUTS).exists() and (folder / INPUTS).read_text(encoding="utf-8") == inputs:
            break
    return folder


def has_learnt(parser: Parser, trees: Sequence[Sentence]) -> bool:
    """Whether it was trained on just these."""
    return parser.record["data"]["labelled"]["hash"] == fingerprint([tree for tree in trees if tree.has_heads])


def with_corrections(trees: Sequence[Sentence], file: PathLike) -> list[Sentence]:
    """Also the file's trees, except those that have been copied among the others already."""
    known = {tuple(tree.words) for tree in trees if tree.has_heads}
    return [*trees, *(tree for tree in trees_in(file) if tuple(tree.words) not in known)]


def newest(path: Path) -> Path:
    """The last in the series of names that `unused` gives."""
    return list(takewhile(Path.exists, _names(path)))[-1]


def unused(path: Path) -> Path:
    return next(name for name in _names(path) if not name.exists())


def write_beside(sentences: Sequence[Sentence], path: Path) -> Path:
    """Write to `path` or, if that holds anything else, such as corrections, under its name with a number."""
    content = "".join(format_conllu(sentences)).encode()
    chosen = next(name for name in _names(path) if not name.exists() or name.read_bytes() == content)
    write(sentences, chosen)
    return chosen


def _names(path: Path) -> Iterator[Path]:
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")
