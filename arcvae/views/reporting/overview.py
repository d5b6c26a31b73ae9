"""A report folder's Markdown: a page for each experiment, and a README that leads with the published claims."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from arcvae.experiments import aims
from arcvae.experiments.claims import CLAIM_COLUMNS
from arcvae.experiments.layout import in_languages
from arcvae.experiments.records import read_manifest
from arcvae.runtime.errors import warn
from arcvae.runtime.files import write_text
from arcvae.views.reporting.sentences import with_span
from arcvae.views.reporting.tables import to_markdown
from arcvae.views.reporting.text import in_markdown

MARK = "<!-- Written by arcvae's notebooks, which will overwrite any change. -->"
PREFACE, POSTSCRIPT = "preface.md", "postscript.md"  # a person's own words, which open and close the README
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
    "raw_text",
    "transformer_encoders",
]
HOW_TO_READ = (
    "Figures are gains in test UAS unless a row says otherwise, with 95% intervals. A claim *holds* if the whole "
    "interval is on its side, is *contradicted* if the whole interval is on the other, and is otherwise "
    "*inconclusive*. W&T is Wang & Tu (2020) and C&T is Corro & Titov (2019). The intervals are not corrected for "
    "their number, and with one language and one seed they cover only the choice of test sentences."
)
NUMBERS = dict.fromkeys(["published", "ours", "low", "high"], float)


def write_overview(folder: Path) -> None:
    found = read_manifest(folder)["pages"]
    pages = {name: found[name] for name in [*PAGE_ORDER, *found] if name in found}
    for name, page in pages.items():
        _write(folder / name / "README.md", _page(folder / name, page))
    preface, postscript = (_own_words(folder / name) for name in (PREFACE, POSTSCRIPT))
    _write(
        folder / "README.md",
        [preface or "# Reports", *_scoreboard(pages), *_targets(pages), *_index(pages), postscript],
    )


def _write(readme: Path, parts: Iterable[str]) -> None:
    if readme.exists() and not readme.read_bytes().startswith(MARK.encode()):
        warn(f"{readme} is not arcvae's, so it is left alone and the report lacks that page")
    else:
        write_text(readme, "\n\n".join([MARK, *filter(None, parts)]) + "\n")


def _own_words(file: Path) -> str:
    return file.read_text(encoding="utf-8").strip() if file.exists() else ""


def _scoreboard(pages: dict[str, Any]) -> Iterator[str]:
    rows = [_headline(name, row) for name, page in pages.items() for row in page.get("headlines") or _last_rows(page)]
    if partial := [name for name, page in pages.items() if page.get("missing")]:
        yield f"**Runs are still missing from {in_markdown(', '.join(partial))}.** Rows without runs are left out."
    if rows:
        yield _table(["The papers claim", "Published", "Ours", "Verdict", "Measured on"], "- -: -: - -", rows)
        yield HOW_TO_READ
    claims = pd.DataFrame([claim for page in pages.values() for claim in page["claims"]], columns=CLAIM_COLUMNS)
    if not claims.empty:
        yield f"<details><summary>The {len(claims)} rows behind these, by language</summary>"
        yield from [to_markdown(in_languages(claims.astype(NUMBERS))), "</details>"]


def _last_rows(page: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """For a page that names no headlines."""
    return {row["claim"]: row | {"conditions": row["data"]} for row in page["claims"]}.values()


def _headline(page: str, row: dict[str, Any]) -> list[str]:
    theirs, ours, low, high = pd.Series(row)[list(NUMBERS)].astype(float)
    verdict = row["verdict"] + ", but smaller" * (row["verdict"] == "holds" and high < theirs)
    verdict = verdict if verdict == "inconclusive" else f"**{verdict}**"
    claim = _link(row["claim"], page) + f" ({in_markdown(row['source'])})" * bool(row["source"])
    return [
        claim,
        "–" if pd.isna(theirs) else f"{theirs:.2f}",
        with_span(ours, low, high),
        verdict,
        in_markdown(row["conditions"]),
    ]


def _targets(pages: dict[str, Any]) -> Iterator[str]:
    rows = []
    for name, page in pages.items():
        for row in in_languages(pd.DataFrame(page.get("targets", []), columns=aims.COLUMNS)).itertuples():
            measured = "–" if pd.isna(row.ours) else with_span(*pd.Series([row.ours, row.low, row.high], dtype=float))
            rows.append([_link(str(row.measure), name), row.aim, measured, row.outcome, in_markdown(str(row.data))])
    if rows:
        yield from ["## Our own aims", _table(["Measure", "Aim", "Ours", "Outcome", "Data"], "- - -: - -", rows)]


def _index(pages: dict[str, Any]) -> Iterator[str]:
    rows = [[_link(page["title"], name), in_markdown(page.get("answer", ""))] for name, page in pages.items()]
    yield from ["## Every experiment", _table(["Question", "Answer"], "- -", rows)]


def _page(folder: Path, page: dict[str, Any]) -> Iterator[str]:
    yield from [f"# {in_markdown(page['title'])}", in_markdown(page.get("answer", ""))]
    for item in page["items"]:
        file, caption = folder / item["file"], in_markdown(item["caption"])
        if file.suffix == ".svg":
            yield from [f"![{caption}](<{file.name}>)", caption]
        elif file.exists():
            exports = ", ".join(f"[{kind}](<{file.stem}.{kind}>)" for kind in ("csv", "md", "tex"))
            yield from [f"{caption} ({exports})", file.read_text(encoding="utf-8").strip()]
    notes = [f"From the notebook {folder.name}, which gives the method and our departures.", *page["notes"]]
    yield from ["## Notes", "\n".join(f"- {in_markdown(note)}" for note in notes), "[All the reports](../README.md)"]


def _link(text: str, page: str) -> str:
    return f"[{in_markdown(text)}](<{page}/README.md>)"


def _table(header: list[str], alignments: str, rows: Iterable[list[Any]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, alignments.split(), *rows])
