"""A notebook's tables and figures: shown as it runs, and saved with a page in Markdown and a line on the scoreboard."""

import html
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from arcvae.experiments.layout import in_languages
from arcvae.experiments.records import Measurements, Record, counted, enter_in_manifest, read_manifest
from arcvae.runtime.errors import ArcvaeError, warn
from arcvae.runtime.files import PathLike, as_path, shipped, write_text
from arcvae.views.escaping import in_markdown
from arcvae.views.export import save_figure
from arcvae.views.reporting.sentences import overall, size_of, with_span
from arcvae.views.reporting.tables import save_table, table, to_markdown

MARK = "<!-- Written by arcvae's notebooks, which will overwrite any change. -->"
PAGE_ORDER = [
    "paper_as_printed",
    "main_results",
    "ct_comparison",
    "ratio_sweep",
    "context_ablation",
    "encoder_timing",
    "decoder",
    "objective_ablation",
    "no_trees",
    "beyond_the_papers",
    "few_trees",
    "raw_text",
    "transformer_encoders",
]
SCOREBOARD_HEAD = (
    "| The papers claim | Published | Measured | Is there a gain? | Size beside the published | Measured on |\n"
    "| - | -: | -: | - | - | - |\n"
)
HOW_TO_READ = (
    "Figures are gains in test UAS, the percentage of words with the right head, unless a row says otherwise. "
    "Measured gains have 95% intervals. The claim of a gain *holds* if the whole interval is above zero, is "
    "*contradicted* if it is below, and is otherwise *inconclusive*. The gain is *smaller* or *larger* if the whole "
    "interval is below or above the published figure. W&T is Wang & Tu (2020) and C&T is "
    "Corro & Titov (2019). The intervals are not corrected for their number, and with one language and one seed "
    "they cover only the choice of test sentences."
)


class Report:
    """With a `folder`, each table and figure is also saved in `folder/name`, in place of an earlier report's.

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
        parts = [results, *others]
        self._failures = results.failures
        self._caveat = results.caveat()
        self._notes = list(dict.fromkeys(note for part in parts for note in part.notes()))
        self._records = [record for part in parts for record in part.records]
        self._folder = as_path(folder, "report_dir") / name if folder else None
        self._answer = ""  # in Markdown
        self._body: list[str] = []  # the page's paragraphs, in Markdown
        missing = sum(len(part.untrained) + len(part.failures) for part in parts)
        self._entry: dict[str, Any] = {"title": title, "missing": missing, "answer": "", "headlines": []}
        self._shipped = _shipped_beside(name, self._records, self._folder)
        if self._folder:
            _remove_earlier_report(self._folder)
        if missing:
            _show(f"INCOMPLETE: this page lacks {counted(missing, 'run')}; see the notes at its end.")

    def answer(self, *sentences: str, apart: bool = False) -> None:
        """What the page comes to. It stands under the title. With `apart` it is a list, and the README has its start.

        If the runs are the user's own, what the shipped runs gave follows.
        """
        lines = list(filter(None, [self._caveat, *sentences]))
        self._entry["answer"] = " ".join(filter(None, [self._caveat, *sentences[:1]]) if apart else lines)
        if self._shipped:
            lines.append(f"Those are your runs. In the runs that ship with arcvae: {self._shipped['answer']}")
        if apart:
            self._answer = "\n".join(f"- {in_markdown(line)}" for line in lines)
            _show("\n".join(f"• {line}" for line in lines), "font-size: 1.1em")
        else:
            self._answer = in_markdown(" ".join(lines))
            _show(" ".join(lines), "font-size: 1.1em")

    def headline(self, statement: str, claims: pd.DataFrame, conditions: str, comparable: bool = True) -> None:
        """Put a table from `Results.claim` on the scoreboard, unless the paper has no figure for these runs.

        Its size is judged only if it is `comparable`, that is, measured as the paper measured it.
        """
        if self._caveat or claims["published"].isna().all():
            return
        row = json.loads(overall(claims).round(6).iloc[0].to_json())
        self._entry["headlines"].append(row | {"claim": statement, "conditions": conditions, "comparable": comparable})

    def beside_shipped(self) -> None:
        """If the runs are the user's own: a table of the headlines so far, with the shipped runs' and the paper's."""
        if not self._shipped:
            return
        rows = [
            (row["claim"], whose, row["published"], with_span(*_interval(row)), row["verdict"], row["conditions"])
            for whose, page in (("yours", self._entry), ("arcvae's", self._shipped))
            for row in page["headlines"]
        ]
        frame = pd.DataFrame(rows, columns=["claim", "runs", "published", "measured", "verdict", "measured on"])
        frame = frame.sort_values("claim", kind="stable")
        self.table("beside", frame, "Your runs beside those that ship with arcvae, with 95% intervals.")

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        """Saved as CSV, Markdown and LaTeX."""
        if frame.empty:
            return
        frame = in_languages(frame)
        if {"published", "low", "high", "verdict"} <= set(frame) and frame["published"].notna().any():
            frame = frame.assign(size=list(map(size_of, frame["low"], frame["high"], frame["published"])))
        if self._shipped:
            frame = frame.rename(columns={"ours": "yours"})
        _show(caption)
        display(table(frame))
        if self._folder:
            save_table(frame, self._folder / name, caption, label=f"tab:{self._folder.name}-{name}")
            self._body += [f"{in_markdown(caption)} ([csv](<{name}.csv>))", to_markdown(frame)]
            self._write_page(self._folder)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Saved as SVG. A figure with nothing but a line at zero is left out."""
        if not any(axes.patches or len(axes.lines) > 1 for axes in figure.axes):
            return
        display(figure)
        _show(caption)
        if self._folder:
            save_figure(figure, self._folder / f"{name}.svg")
            self._body += [f"![{in_markdown(caption)}](<{name}.svg>)", in_markdown(caption)]
            self._write_page(self._folder)

    def close(self) -> None:
        """Show the notes, and write the page, the README and the manifest. Then, if any run failed, raise an error."""
        _show("\n".join(self._notes))
        if self._folder:
            self._write_page(self._folder)
            enter_in_manifest(self._folder, self._records, **self._entry)
            _write_overview(self._folder.parent)
        if self._failures:
            causes = "; ".join(f"{title}: {cause}" for title, cause in list(self._failures.items())[:3])
            raise ArcvaeError(f"the tables lack {counted(len(self._failures), 'failed run')}. {causes}")

    def _write_page(self, folder: Path) -> None:
        """After each table and figure, so that the page lists them all even if the notebook stops before its end."""
        notes = [f"From the notebook {folder.name}, which gives the method and our departures.", *self._notes]
        opening = [f"# {in_markdown(self._entry['title'])}", self._answer]
        listed = "\n".join(f"- {in_markdown(note)}" for note in notes)
        _write_readme(folder, [*opening, *self._body, "## Notes", listed, "[All the reports](../README.md)"])


def _shipped_beside(name: str, records: Sequence[Record], folder: Path | None) -> dict[str, Any] | None:
    """The shipped page of that name, if this one rests on other runs and is not written in its place."""
    reports = shipped("reports")
    page = read_manifest(reports)["pages"].get(name)
    if not page or (folder and folder.parent.resolve() == reports.resolve()):
        return None
    is_same = {record.get("file") for record in records if record.get("is_shipped")} == set(page["records"])
    return None if is_same and all(record.get("is_shipped") for record in records) else page


def _remove_earlier_report(folder: Path) -> None:
    """Its page links to each of its tables and figures. Any other file is the user's."""
    readme = folder / "README.md"
    drawn = [file for file in sorted(folder.glob("*")) if file.suffix in (".csv", ".md", ".tex", ".svg")]
    if _is_someone_elses(readme):
        if names := ", ".join(file.name for file in drawn if file != readme):
            warn(f"{readme} is not arcvae's, so these files stay, and may show earlier runs: {names}")
        return
    page = _own_words(readme)
    for file in drawn:
        linked = file if file.suffix == ".svg" else file.with_suffix(".csv")
        if f"](<{linked.name}>)" in page:
            file.unlink()


def _show(text: str, style: str = "margin: 0.8em 0 0.3em") -> None:
    lines = html.escape(text).replace("\n", "<br>")
    display(HTML(f'<p class="tex2jax_ignore mathjax_ignore" style="{style}">{lines}</p>'))


def _write_overview(folder: Path) -> None:
    """The scoreboard of published claims, and the answer of every page that the manifest has."""
    found = read_manifest(folder)["pages"]
    pages = {name: found[name] for name in [*PAGE_ORDER, *found] if name in found}
    parts = [_own_words(folder / "preface.md") or "# Reports"]
    unfinished = ", ".join(name for name, page in pages.items() if page.get("missing"))
    if unfinished:
        parts.append(f"**Runs are still missing from {in_markdown(unfinished)}.** Rows without runs are left out.")
    headlines = [_headline(name, row) for name, page in pages.items() for row in page.get("headlines", [])]
    if headlines:
        parts += [SCOREBOARD_HEAD + "\n".join(headlines), HOW_TO_READ]
    answers = [
        f"| {_link(page['title'], name)} | {in_markdown(page.get('answer', ''))} |" for name, page in pages.items()
    ]
    parts += ["## Every experiment", "\n".join(["| Question | Answer |", "| - | - |", *answers])]
    _write_readme(folder, [*parts, _own_words(folder / "postscript.md")])


def _headline(page: str, row: dict[str, Any]) -> str:
    ours, low, high = _interval(row)
    claim = _link(row["claim"], page)
    if row["source"]:
        claim += f" ({in_markdown(row['source'])})"
    theirs = math.nan if row["published"] is None else row["published"]
    size = size_of(low, high, theirs) if row.get("comparable", True) else "not comparable"
    published = "–" if math.isnan(theirs) else f"{theirs:.2f}"
    cells = [claim, published, with_span(ours, low, high), row["verdict"], size, in_markdown(row["conditions"])]
    return f"| {' | '.join(cells)} |"


def _interval(row: dict[str, Any]) -> list[float]:
    """JSON has null for a figure that is missing."""
    return [math.nan if row[name] is None else row[name] for name in ("ours", "low", "high")]


def _link(text: str, page: str) -> str:
    return f"[{in_markdown(text)}](<{page}/README.md>)"


def _own_words(file: Path) -> str:
    return file.read_text(encoding="utf-8").strip() if file.exists() else ""


def _is_someone_elses(readme: Path) -> bool:
    return readme.exists() and not readme.read_bytes().startswith(MARK.encode())


def _write_readme(folder: Path, paragraphs: list[str]) -> None:
    readme = folder / "README.md"
    if _is_someone_elses(readme):
        warn(f"{readme} is not arcvae's, so it is left alone and the report lacks that page")
    else:
        write_text(readme, "\n\n".join([MARK, *filter(None, paragraphs)]) + "\n")
