"""A notebook's tables and figures: shown as it runs, and saved for a paper."""

import html
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from arcvae.experiments.layout import in_languages
from arcvae.experiments.records import Record, enter_in_manifest
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike
from arcvae.views.export import save_figure
from arcvae.views.reporting.overview import write_overview
from arcvae.views.reporting.sentences import conclusion
from arcvae.views.reporting.tables import save_table, table


class Measurements(Protocol):
    @property
    def records(self) -> Sequence[Record]: ...

    def notes(self) -> list[str]: ...


class Report:
    """With a `folder`, each table and figure is also saved in `folder/name`, and `close` writes the page there.

    `others` are any further measurements behind the tables, such as timings beside a grid.
    With `notes_last`, `close` shows where the records come from, so that the answer can come first.
    """

    def __init__(
        self,
        name: str,
        title: str,
        results: Measurements,
        folder: PathLike | None = None,
        others: Sequence[Measurements] = (),
        notes_last: bool = False,
    ) -> None:
        self._results = results
        self._notes = [note for part in (results, *others) for note in part.notes()]
        self._records = [record for part in (results, *others) for record in part.records]
        self._page = Path(folder, name) if folder else None
        self._items: list[dict[str, str]] = []
        missing = sum(len(getattr(part, name, ())) for part in (results, *others) for name in ("untrained", "failures"))
        self._entry: dict[str, Any] = {"title": title, "missing": missing, "claims": [], "headlines": [], "verdict": []}
        self._notes_last = notes_last and not missing
        if not self._notes_last:
            display(_paragraphs(self._notes))

    def answer(self, *sentences: str) -> None:
        """What the page comes to. It stands under the title, and in the README."""
        self._entry["answer"] = text = " ".join(sentences)
        display(HTML(f'<p class="tex2jax_ignore mathjax_ignore" style="font-size: 1.15em">{html.escape(text)}</p>'))

    def headline(self, statement: str, claims: pd.DataFrame, conditions: str) -> None:
        """Put the last row of a table from `Results.claim`, which is the mean if there is one, on the scoreboard."""
        if not claims.empty:
            row, theirs = _rows(claims)[-1], claims.dropna(subset="published")
            if row["published"] is None and not theirs.empty:  # the paper has fewer languages
                row |= {"published": theirs["published"].mean(), "source": theirs["source"].iloc[0]}
            self._entry["headlines"].append(row | {"claim": statement, "conditions": conditions})

    def targets(self, aims: pd.DataFrame) -> None:
        """A table from `aims`, which the README repeats."""
        self.table("targets", aims, "What we aimed at, and what we measured on test data, with its 95% interval.")
        self._entry["targets"] = _rows(aims)

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        """Saved as CSV, Markdown and LaTeX."""
        if not frame.empty:
            frame = in_languages(frame)
            display(_paragraphs([caption]), table(frame))
            self._items.append({"file": f"{name}.md", "caption": caption})
            if self._page:
                save_table(frame, self._page / name)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Saved as SVG."""
        if any(axes.has_data() and (axes.patches or len(axes.lines) > 1) for axes in figure.axes):
            display(figure, _paragraphs([caption]))
            self._items.append({"file": f"{name}.svg", "caption": caption})
            if self._page:
                save_figure(figure, self._page / f"{name}.svg")

    def verdicts(self, claims: pd.DataFrame, caption: str) -> None:
        """A table from `Results.claim`, and what it comes to. Its published claims go on the scoreboard."""
        self.table("verdicts", claims, caption)
        self._entry |= {"claims": _rows(claims[claims["published"].notna()]), "verdict": conclusion(claims)}
        display(_paragraphs(self._entry["verdict"]))

    def close(self) -> None:
        """Write the page, the README and the manifest. Then, if any run failed, say so with an error."""
        if self._notes_last:
            display(_paragraphs(self._notes))
        if self._page:
            enter_in_manifest(self._page, self._records, **self._entry, notes=self._notes, items=self._items)
            write_overview(self._page.parent)
        if failures := getattr(self._results, "failures", None):
            causes = "; ".join(f"{title}: {cause}" for title, cause in list(failures.items())[:3])
            raise ArcvaeError(f"the tables lack {len(failures)} failed run{'s' * (len(failures) > 1)}. {causes}")


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.round(4).to_json(orient="records"))


def _paragraphs(lines: Sequence[str]) -> HTML:
    text = "<br>".join(map(html.escape, lines))
    return HTML(f'<p class="tex2jax_ignore mathjax_ignore" style="margin: 0.8em 0 0.3em">{text}</p>')
