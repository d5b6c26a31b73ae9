"""`make demo`: what raw text adds to a hundred trees, in print and as an HTML report."""

import math
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from markupsafe import Markup

from arcvae import views
from arcvae.data import treebanks
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.paired import gain
from arcvae.experiments.profiles import PROFILES
from arcvae.parsing.parser import Parser
from arcvae.pipeline.on_treebank import train_and_test
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import as_path, write_json, write_text
from arcvae.views.draw.markup import tag

METHODS = {"without raw text": "supervised", "with raw text": "teacher-vae"}
TREES = 100
DRAWN = 4
MOST_WORDS_DRAWN = 14
DEV_TREES = 110  # at most; a tenth of the training trees would choose the epoch by chance
TITLE = f"What raw text adds to {TREES} trees"
LEGEND = (
    "UAS is the share of test words with the right head, and LAS needs the right relation too; both count punctuation. "
    "The 95% interval covers the choice of test sentences, but not the luck of one training run."
)
_HEAD = Markup("""<meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em }
p { max-width: 46em } th, td { padding: 0.2em 1.5em 0.2em 0; text-align: right } section { margin: 2.5em 0 }
</style>""")


def main(
    out: Annotated[Path, typer.Option(help="The folder for the report and the run records.")] = Path("out/demo"),
    seed: Annotated[int, typer.Option(min=0, help="Chooses the trees, and the random numbers of training.")] = 1,
    treebank: Annotated[str, typer.Option(help="A name or a folder, in place of the French treebank.")] = "",
) -> None:
    """Train one parser on a hundred trees and another on raw text as well, and compare them."""
    out = as_path(out)
    bank = treebanks.treebank(treebank) if treebank else _real_or_generated()
    bank = replace(bank, dev=list(evenly_spaced(bank.dev, DEV_TREES)))
    if len(bank.train) <= TREES:
        raise ArcvaeError(f"the demo needs more than {TREES} training trees, and {bank.name} has {len(bank.train)}")
    parsers = [_train(bank, method, seed, out / "runs") for method in METHODS.values()]
    before, after = (parser.parse(bank.test, retag=True) for parser in parsers)

    sizes = {part: parsers[1].record["data"][part]["sentences"] for part in ("dev", "unlabelled", "test")}
    data = f"{bank.name} ({bank.note})" if bank.note else bank.name
    setting = (
        f"{data}, seed {seed}. Both parsers have the same encoder, inputs "
        f"and weight averaging, and the same {TREES} trees; {sizes['dev']} more only choose the epoch. The second "
        f"also reads {sizes['unlabelled']:,} sentences of bare words, and learns its word vectors from them. "
        f"Both are tested on {sizes['test']:,} other sentences of bare words."
    )
    tested = [evaluate(bank.test, parses) for parses in (before, after)]
    rows = [(*names, score.uas, score.las) for names, score in zip(METHODS.items(), tested, strict=True)]
    scores = pd.DataFrame(rows, columns=["parser", "method", "UAS", "LAS"])
    interval = gain(bank.test, before, after)
    result = f"Gain from raw text: {interval.mean:+.2f} UAS (95% interval {interval.low:+.2f} to {interval.high:+.2f})"

    table = Markup(views.table(scores).to_html())
    summary = [tag("h1", TITLE), tag("p", setting), table, tag("p", tag("strong", result)), tag("p", LEGEND)]
    page = [tag("head", _HEAD, tag("title", TITLE)), tag("body", summary, list(_fixed(bank.test, before, after)))]
    report = out / "report.html"
    write_text(report, f"<!doctype html>{tag('html', page, lang='en')}")
    print("", setting, scores.to_string(index=False, float_format="{:.2f}".format), result, sep="\n\n")
    print(f"Report, with sentences that the raw text fixed: {report}")


def _real_or_generated() -> treebanks.Treebank:
    try:
        return treebanks.treebank(PROFILES["demo"].treebanks[0])
    except ArcvaeError as error:
        remark = "No real treebank is at hand, so this demo uses SYNTHETIC data: an illustration, and no evidence."
        print(error, remark, sep="\n", file=sys.stderr)
        return treebanks.treebank(treebanks.SYNTHETIC)


def _train(bank: treebanks.Treebank, method: str, seed: int, runs: Path) -> Parser:
    """Unlike a grid, this keeps the parser, whose trees the report draws."""
    profile = PROFILES["demo"]
    started = time.process_time()
    settings = profile.settings
    share = math.nextafter(TREES / len(bank.train), 0)  # rounded up, it would label one more
    parser, _ = train_and_test(bank, share, "none", seed=seed, method=method, preset=profile.preset, settings=settings)
    record = parser.record | {"core_seconds": time.process_time() - started}
    write_json(runs / f"{bank.name}-{method}-seed-{seed}.json", record)
    return parser


def _fixed(gold: Sequence[Sentence], before: Sequence[Sentence], after: Sequence[Sentence]) -> Iterator[Markup]:
    """Short sentences that gained heads, first those with the fewest left wrong."""
    old, new = ([right for _, right, _ in evaluate(gold, parses).counts] for parses in (before, after))
    better = [i for i in range(len(gold)) if new[i] > old[i]]
    worse = [i for i in range(len(gold)) if new[i] < old[i]]
    yield tag("h2", "Sentences that the raw text fixed")
    yield tag(
        "p",
        f"It gave {len(better):,} test sentences more right heads, and {len(worse):,} fewer. "
        "These are the clearest cases among the short ones. Mistakes are marked.",
    )
    better.sort(key=lambda i: (len(gold[i]) > MOST_WORDS_DRAWN, len(gold[i]) - new[i], old[i] - new[i]))
    for i in better[:DRAWN]:
        pictures = [
            views.tree(parses[i], gold[i], f"{name.capitalize()}: {right[i]} of {len(gold[i])} heads right")
            for name, parses, right in zip(METHODS, (before, after), (old, new), strict=True)
        ]
        yield tag("section", [Markup(picture._repr_html_()) for picture in pictures])


if __name__ == "__main__":
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        typer.run(main)
    except ArcvaeError as error:
        sys.exit(f"error: {error}")
