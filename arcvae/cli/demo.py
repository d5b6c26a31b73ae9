"""`make demo`: both parsers on a small treebank, their scores, and an HTML report."""

import sys
from pathlib import Path

from arcvae.cli.notebooks import run_notebooks
from arcvae.data.treebanks import SYNTHETIC, treebank
from arcvae.experiments.grid import run_grid
from arcvae.runtime.errors import ArcvaeError

REAL_TREEBANK = "fr_sequoia"


def main(out: Path = Path("out/demo")) -> None:
    try:
        name = treebank(REAL_TREEBANK).name
    except ArcvaeError as error:
        print(f"{error}\nNo real treebank is at hand, so this demo uses SYNTHETIC data.", file=sys.stderr)
        name = SYNTHETIC
    runs = {"treebanks": name, "methods": "supervised,vae", "seeds": "1", "runs_dir": str(out / "runs")}
    results = run_grid("demo", **runs)  # type: ignore[arg-type]
    # The notebook finds those runs on record, and only draws them.
    [report] = run_notebooks("main_results", runs | {"profile": "demo"}, out)
    print("", *results.notes(), "Test scores, with punctuation:", sep="\n")
    scores = results.scores()[["treebank", "method", "tags", "UAS", "LAS", "UAS, predicted tags"]]
    print(scores.to_string(index=False, float_format="{:.2f}".format))
    print(f"One seed and a short schedule cannot show that a gain is real.\nReport: {report}")


if __name__ == "__main__":
    main()
