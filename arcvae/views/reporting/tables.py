"""Tables for a notebook, and for a paper."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from arcvae.runtime.files import PathLike, as_path, write_text
from arcvae.views.escaping import FIT_TO_LINE, in_csv, in_latex, in_markdown

_VERDICT_COLOURS = {"holds": "#0072b22e", "contradicted": "#d55e002e"}  # translucent, for light and dark themes
# Plain \textbf is wider than other digits, which would shift the decimal point out of line.
_LATEX_BOLD = r"\textbf{{\fontseries{{b}}\selectfont {}}}"


def table(frame: pd.DataFrame) -> Any:
    """A pandas Styler with two decimals and no row numbers. Text stays text, even if it looks like HTML or TeX."""
    styler = frame.reset_index(drop=True).style.hide()
    floats = dict.fromkeys(frame.select_dtypes("floating"), "{:z,.2f}")  # or a small loss would show as -0.00
    styler.format(floats, precision=2, thousands=",", na_rep="–", escape="html")
    words = [name for name in frame if not _has_numbers(frame, name)]
    styler.set_table_styles({name: [{"selector": "", "props": "text-align: left"}] for name in words})
    if "verdict" in frame:
        styler.map(lambda verdict: f"background: {_VERDICT_COLOURS.get(verdict, 'none')}", subset="verdict")
    for row, column in _bold_cells(frame):
        styler.set_properties(subset=([row], [column]), **{"font-weight": "bold"})
    return styler.format_index(escape="html", axis=1).set_table_attributes('class="tex2jax_ignore mathjax_ignore"')


def save_table(frame: pd.DataFrame, stem: PathLike, caption: str = "", *, label: str = "", tex: bool = False) -> None:
    """Write STEM.csv, STEM.md and STEM.tex. The last needs the package booktabs, and with a caption is a float.

    The float's label is "tab:STEM" unless one is given. With `tex`, the caption is LaTeX, and may hold mathematics.
    """
    label = label or "tab:" + re.sub(r"[^\w.-]+", "-", as_path(stem).name)
    as_text = frame.map(lambda cell: in_csv(cell) if isinstance(cell, str) else cell)
    as_text = as_text.rename(columns=lambda name: in_csv(str(name)))
    write_text(f"{stem}.csv", as_text.round(4).to_csv(index=False, lineterminator="\n"))
    write_text(f"{stem}.md", to_markdown(frame) + "\n")
    write_text(f"{stem}.tex", to_latex(frame, caption if tex else in_latex(caption), label) + "\n")


def to_markdown(frame: pd.DataFrame) -> str:
    titles, *rows = _cells(frame, in_markdown, "**{}**")
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, _alignments(frame, "-:", "-"), *rows])


def to_latex(frame: pd.DataFrame, caption: str, label: str) -> str:
    """The caption is LaTeX already. Numbers have two decimals and stand to the right, so their points are in line."""
    titles, *rows = (" & ".join(row) + r" \\" for row in _cells(frame, in_latex, _LATEX_BOLD))
    columns = "".join(_alignments(frame, "r", "l"))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", titles, r"\midrule", *rows]
    lines += [r"\bottomrule", r"\end{tabular}}}"]
    # A wide table shrinks to the line. The first command lets it compile in a paper that has no graphicx.
    lines.insert(0, r"{\providecommand{\resizebox}[3]{#3}\noindent" + FIT_TO_LINE + "{%")
    if caption:
        heading = [rf"\caption{{{caption}}}", rf"\label{{{label}}}", r"\smallskip"]
        lines = [r"\begin{table}", r"\centering", *heading, *lines, r"\end{table}"]
    return "\n".join(lines)


def _cells(frame: pd.DataFrame, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    """As text, with the columns' titles for a first row."""
    rows = [[escape(_shown(cell)) for cell in row] for row in frame.astype(object).itertuples(index=False)]
    for row, name in _bold_cells(frame):
        column = list(frame).index(name)
        rows[row][column] = bold.format(rows[row][column])
    return [[escape(str(name)) for name in frame], *rows]


def _bold_cells(frame: pd.DataFrame) -> list[tuple[int, str]]:
    """Each by its row's number and its column. A column may have been dropped since they were marked."""
    return [(row, column) for row, column in frame.attrs.get("bold", ()) if column in frame]


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return "–"
    return format(cell, "z,.2f" if isinstance(cell, float) else ",").replace("-", "−")


def _alignments(frame: pd.DataFrame, numbers: str, words: str) -> list[str]:
    return [numbers if _has_numbers(frame, name) else words for name in frame]


def _has_numbers(frame: pd.DataFrame, name: str) -> bool:
    return is_numeric_dtype(frame[name]) or any(column == name for _, column in _bold_cells(frame))
