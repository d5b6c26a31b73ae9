"""A grid's tables and learning curves, as a Markdown page."""

from pathlib import Path

import matplotlib
import pandas as pd

from arcvae.experiments.results import Results
from arcvae.files import PathLike, atomically, write_text
from arcvae.views.curves import learning_curves


def save_report(results: Results, stem: PathLike) -> None:
    """Write STEM.md, and its figure as STEM.svg."""
    figure = Path(f"{stem}.svg")
    # Without a date or random names, so that the same records give the same file.
    with atomically(figure) as scratch, matplotlib.rc_context({"svg.hashsalt": "arcvae", "svg.fonttype": "none"}):
        learning_curves(results.curves()).savefig(scratch, metadata={"Date": None})
    machines = (record["machine"] for record in results.records)
    conditions = (
        f"{m['processor']}; {m['threads']} threads; {m['precision']}; torch {m['torch']}; arcvae {m['arcvae']}"
        for m in machines
    )
    tables = {
        "Test scores, with punctuation": results.scores(),
        "Gain in test UAS, with its 95% interval over seeds": results.gains(),
        "Posterior of the kept weights, in nats per development word": results.health(),
        "Every run": results.runs(),
    }
    parts = [
        "# Does unlabelled text help a parser?",
        "Written by `notebooks/experiments/main_results.ipynb`, which gives the method.",
        "\n".join(f"- {_literal(line)}" for line in [*results.notes(), *dict.fromkeys(conditions)]),
        *(f"## {title}\n\n{_markdown(table)}" for title, table in tables.items() if not table.empty),
        f"## Learning curves\n\n![Development UAS, reconstruction, KL and head entropy by epoch](<{figure.name}>)",
    ]
    write_text(f"{stem}.md", "\n\n".join(parts) + "\n")


def _markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda cell: _literal(cell) if isinstance(cell, str) else cell)
    return cells.astype(object).where(table.notna(), None).to_markdown(index=False, floatfmt=".2f", missingval="–")


def _literal(text: str) -> str:
    """A treebank's folder may have any name."""
    return text.translate({ord(mark): f"\\{mark}" for mark in "\\`*[]<>|$&"})
