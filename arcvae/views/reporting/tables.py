"""Tables for a notebook, and for a paper."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from arcvae.runtime.files import PathLike, write_text
from arcvae.views.escaping import in_csv, in_latex, in_markdown

_VERDICT_COLOURS = {"holds": "#0072b22e", "contradicted": "#d55e002e"}  # translucent, for light and dark themes


def table(frame: pd.DataFrame) -> Any:
    """A pandas Styler with two decimals and no row numbers. Text stays text, even if it looks like HTML or TeX."""
    styler = frame.reset_index(drop=True).style.hide()
    styler.format(_floats(frame, "{:z,.2f}"), precision=2, thousands=",", na_rep="–", escape="html")
    words = [name for name in frame if not _has_numbers(frame, name)]
    styler.set_table_styles({name: [{"selector": "", "props": "text-align: left"}] for name in words})
    if "verdict" in frame:
        styler.map(lambda verdict: f"background: {_VERDICT_COLOURS.get(verdict, 'none')}", subset="verdict")
    for row, column in frame.attrs.get("bold", ()):
        styler.set_properties(subset=([row], [column]), **{"font-weight": "bold"})
    return styler.format_index(escape="html", axis=1).set_table_attributes('class="tex2jax_ignore mathjax_ignore"')


def save_table(frame: pd.DataFrame, stem: PathLike) -> None:
    """Write STEM.csv, STEM.md and STEM.tex. The last needs the LaTeX package booktabs."""
    write_text(f"{stem}.csv", _escaped(frame, in_csv).round(4).to_csv(index=False, lineterminator="\n"))
    write_text(f"{stem}.md", to_markdown(frame) + "\n")
    cells = _escaped(frame, in_latex, r"\textbf{{{}}}")
    styler = cells.style.hide().format(_floats(cells, "{:z.2f}"), precision=2, na_rep="--")
    write_text(f"{stem}.tex", styler.to_latex(hrules=True, column_format="".join(_alignments(frame, "r", "l"))))


def to_markdown(frame: pd.DataFrame) -> str:
    cells = _escaped(frame, in_markdown, "**{}**").astype(object)
    rows = [list(cells.columns), _alignments(frame, "-:", "-"), *cells.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(_shown, row)) + " |" for row in rows)


def _floats(frame: pd.DataFrame, form: str) -> dict[Any, Any]:
    """Pandas' own precision would show a small loss as -0.00."""
    return dict.fromkeys(frame.select_dtypes("floating"), form)


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return "–" if pd.isna(cell) else format(cell, "z,.2f" if isinstance(cell, float) else ",").replace("-", "−")


def _alignments(frame: pd.DataFrame, numbers: str, words: str) -> list[str]:
    return [numbers if _has_numbers(frame, name) else words for name in frame]


def _has_numbers(frame: pd.DataFrame, name: str) -> bool:
    return is_numeric_dtype(frame[name]) or any(column == name for _, column in frame.attrs.get("bold", ()))


def _escaped(frame: pd.DataFrame, escape: Callable[[str], str], bold: str = "{}") -> pd.DataFrame:
    frame = frame.reset_index(drop=True)
    escaped = frame.copy()
    for name in frame:
        if not is_numeric_dtype(frame[name]):
            escaped[name] = frame[name].map(lambda cell: escape(cell) if isinstance(cell, str) else cell)
    for row, column in frame.attrs.get("bold", ()):
        escaped.at[row, column] = bold.format(escaped.at[row, column])
    return escaped.rename(columns=lambda name: escape(str(name)))
