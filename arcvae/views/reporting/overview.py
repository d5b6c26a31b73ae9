"""A report folder's README: one scoreboard, and then every page's tables and figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from arcvae.experiments.claims import CLAIM_COLUMNS
from arcvae.experiments.records import read_manifest
from arcvae.runtime.errors import warn
from arcvae.runtime.files import write_text
from arcvae.views.reporting.tables import to_markdown
from arcvae.views.reporting.text import in_markdown

MARK = "<!-- Written by arcvae's notebooks, which will overwrite any change. -->"
PREFACE = "preface.md"  # a person's own words, which open the README
PAGE_ORDER = [
    "raw_text",
    "beyond_the_papers",
    "main_results",
    "ct_comparison",
    "ratio_sweep",
    "context_ablation",
    "encoder_timing",
    "objective_ablation",
    "transformer_encoders",
]
SCOREBOARD = (
    "Each published claim beside our measurement and its 95% interval. A claim *holds* if the whole interval is on "
    "its side, is *contradicted* if the whole interval is on the other, and is otherwise *inconclusive*. "
    "W&T is Wang & Tu (2020) and C&T is Corro & Titov (2019). Unless a treebank is the paper's own, compare gains, "
    "not scores. The intervals are not corrected for their number."
)


def conclusion(claims: pd.DataFrame) -> list[str]:
    """Each claim's verdicts in a sentence."""
    sentences = []
    for claim, rows in claims.groupby("claim", sort=False):
        found = [f"{verdict} on {', '.join(own['data'])}" for verdict, own in rows.groupby("verdict", sort=False)]
        sentences.append(f"“{claim}”: {'; '.join(found)}.")
    return sentences or ["No claim has the runs that it needs."]


def write_overview(folder: Path) -> None:
    readme = folder / "README.md"
    if readme.exists() and not readme.read_bytes().startswith(MARK.encode()):
        warn(f"{readme} is not arcvae's, so it is left alone and the report has no overview")
        return
    found = read_manifest(folder)["pages"]
    pages = {name: found[name] for name in [*PAGE_ORDER, *found] if name in found}
    preface = (folder / PREFACE).read_text(encoding="utf-8").strip() if (folder / PREFACE).exists() else "# Reports"
    parts = [MARK, preface, *_scoreboard(pages)]
    for name, page in pages.items():
        parts += _page(folder, name, page)
    write_text(readme, "\n\n".join(parts) + "\n")


def _scoreboard(pages: dict[str, Any]) -> Iterator[str]:
    claims = pd.DataFrame([claim for page in pages.values() for claim in page["claims"]], columns=CLAIM_COLUMNS)
    if not claims.empty:
        counts = ", ".join(f"{verdict}: {count}" for verdict, count in claims["verdict"].value_counts().items())
        partial = [name for name, page in pages.items() if any("INCOMPLETE" in note for note in page["notes"])]
        yield from ["## Scoreboard", SCOREBOARD, f"Of {len(claims)} rows, {counts}."]
        if partial:
            yield f"**Runs are still missing from {in_markdown(', '.join(partial))}.** Rows without runs are left out."
        yield to_markdown(claims.astype(dict.fromkeys(["published", "ours", "low", "high"], float)))


def _page(folder: Path, name: str, page: dict[str, Any]) -> Iterator[str]:
    yield f"## {in_markdown(page['title'])}"
    yield _bullets([f"From the notebook {name}, which gives the method and our departures.", *page["notes"]])
    for item in page["items"]:
        file, caption = folder / name / item["file"], in_markdown(item["caption"])
        if file.suffix == ".svg":
            yield from [caption, f"![{caption}](<{name}/{file.name}>)"]
        elif file.exists():
            exports = ", ".join(f"[{kind}](<{name}/{file.stem}.{kind}>)" for kind in ("csv", "md", "tex"))
            yield from [f"{caption} ({exports})", file.read_text(encoding="utf-8").strip()]
    if page["verdict"]:
        yield from ["Verdict:", _bullets(page["verdict"])]


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {in_markdown(line)}" for line in lines)
