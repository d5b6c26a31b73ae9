"""A first look at a user's files, before any training."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from arcvae.data.plain_text import split_again
from arcvae.data.sentence import Sentence
from arcvae.data.summary import check
from arcvae.data.surface import shows_spacing, tokens_of
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import PathLike
from arcvae.training.text import SAMPLE_LINES
from arcvae.training.prepare import learn_tokeniser
from arcvae.views.reporting.tables import table

MAX_CAUSES = 5
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|\d[\d,]*""")


def check_files(files: dict[str, tuple[PathLike, str]], others: Iterable[PathLike] = ()) -> Any:
    """A table of what the files hold. They go by name, each with its format; `others` need only be there."""
    for path in filter(None, [*(path for path, _ in files.values()), *others]):
        if not Path(path).is_file():
            raise error_at(path, None, f"no such file; a path that is not absolute starts from {Path.cwd()}")
    found = {name: check(path, format) for name, (path, format) in files.items() if path}
    problems = [problem for summary in found.values() for problem in _one_for_each_cause(summary.pop("problems"))]
    for summary in found.values():
        for message in _one_for_each_cause(summary.pop("warnings")):
            warn(message)
    if problems:
        raise ArcvaeError("\n".join(problems).replace("--format ", "format = "))
    if "trees" in found and found["trees"]["fit_for"] != "training":
        raise error_at(files["trees"][0], None, "no word has a HEAD; are the trees and the raw text swapped?")
    return table(pd.DataFrame(found).rename(lambda name: name.replace("_", " ")).reset_index(names=""))


def _one_for_each_cause(problems: Sequence[str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for problem in problems:
        alike.setdefault(_PARTICULARS.sub("", problem), []).append(problem)
    if len(problems) > MAX_CAUSES and all("no tabs" in own[0] or "columns" in own[0] for own in alike.values()):
        alike = {"": list(problems)}  # a file of another kind
    lines = [first + f" ({len(rest):,} more like it)" * bool(rest) for first, *rest in alike.values()]
    return lines[:MAX_CAUSES] + ["There are other causes too, which `arcvae check` lists."] * (len(lines) > MAX_CAUSES)


def tokenisation(trees: Sequence[Sentence], raw: Sequence[Sentence], count: int = 6) -> Any:
    """A table of raw sentences as training will split them: those with the most splits that no space shows."""
    if not any(map(shows_spacing, trees)) and raw[0].is_guessed:
        warn("the trees have no `# text` lines and no SpaceAfter=No, so rules split the raw text; check their work")
    tokeniser = learn_tokeniser(trees, raw[:SAMPLE_LINES])
    split = [tokens_of(split_again(sentence, tokeniser)) for sentence in raw[:300]]
    split.sort(key=lambda tokens: -sum(bool(t.parts) or not t.space_after for t in tokens) / (len(tokens) + 10))
    shown = ([f"{t.form} = {' + '.join(t.parts)}" if t.parts else t.form for t in tokens] for tokens in split[:count])
    return table(pd.DataFrame({"Raw sentences, split into words": list(map(" │ ".join, shown))}))
