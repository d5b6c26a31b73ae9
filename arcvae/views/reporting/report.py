"""A notebook's tables and figures: shown as it runs, and saved for a paper."""

import html
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from arcvae.experiments.records import Record, enter_in_manifest
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike
from arcvae.views.export import save_figure
from arcvae.views.reporting.overview import conclusion, write_overview
from arcvae.views.reporting.tables import save_table, table


class Measurements(Protocol):
    @property
    def records(self) -> Sequence[Record]: ...

    def notes(self) -> list[str]: ...


class Report:
    """With a `folder`, each table and figure is also saved in `folder/name`, and `close` lists them in its README.

    `others` are any further measurements behind the tables, such as timings beside a grid.
    """

    def __init__(
        self,
        name: str,
        title: str,
        results: Measurements,
        folder: PathLike | None = None,
        others: Sequence[Measurements] = (),
    ) -> None:
        self._title, self._results = title, results
        self._notes = [note for part in (results, *others) for note in part.notes()]
        self._records = [record for part in (results, *others) for record in part.records]
        self._page = Path(folder, name) if folder else None
        self._items: list[dict[str, str]] = []
        self._claims: list[dict[str, Any]] = []
        self._conclusion: list[str] = []
        display(_paragraphs(self._notes))

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        """Saved as CSV, Markdown and LaTeX."""
        if not frame.empty:
            display(_paragraphs([caption]), table(frame))
            self._items.append({"file": f"{name}.md", "caption": caption})
            if self._page:
                save_table(frame, self._page / name)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Saved as SVG."""
        if any(axes.has_data() and (axes.patches or len(axes.lines) > 1) for axes in figure.axes):
            display(_paragraphs([caption]), figure)
            self._items.append({"file": f"{name}.svg", "caption": caption})
            if self._page:
                save_figure(figure, self._page / f"{name}.svg")

    def verdicts(self, claims: pd.DataFrame, caption: str) -> None:
        """A table from `Results.claim`, and what it comes to. Its published claims go on the scoreboard."""
        self.table("verdicts", claims, caption)
        self._claims = json.loads(claims[claims["published"].notna()].round(4).to_json(orient="records"))
        self._conclusion = conclusion(claims)
        display(_paragraphs(self._conclusion))

    def close(self) -> None:
        """Write the README and the manifest. Then, if any run failed, say so with an error."""
        if self._page:
            entry = {"title": self._title, "notes": self._notes, "items": self._items}
            enter_in_manifest(self._page, self._records, **entry, claims=self._claims, verdict=self._conclusion)
            write_overview(self._page.parent)
        if failures := getattr(self._results, "failures", None):
            causes = "; ".join(f"{title}: {cause}" for title, cause in list(failures.items())[:3])
            raise ArcvaeError(f"the tables lack {len(failures)} failed run{'s' * (len(failures) > 1)}. {causes}")


def _paragraphs(lines: Sequence[str]) -> HTML:
    text = "<br>".join(map(html.escape, lines))
    return HTML(f'<p class="tex2jax_ignore mathjax_ignore" style="margin: 0.8em 0 0.3em">{text}</p>')
