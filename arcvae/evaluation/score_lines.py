"""The scores in a run record, as the lines with which training ends."""

from collections.abc import Iterator, Mapping
from typing import Any

from arcvae.evaluation.attachment import Scores

TITLES = {
    "dev": "dev",
    "dev_from_text": "dev, from text",
    "test": "test",
    "test_untagged": "test, untagged",
    "test_from_text": "test, from text",
}


def score_lines(record: Mapping[str, Any]) -> Iterator[str]:
    """Whoever gave no trees to score on gets one score, and what it stands for."""
    expected = record.get("expected", {})
    source = None if "test" in record else expected.get("by")
    if source in (None, "dev") and ("test" in record or not record.get("settings", {}).get("cross_validation")):
        for part, title in TITLES.items():
            if part in record:
                scores = Scores(**{"counts": []} | record[part])
                yield f"{title:<15} {scores}"
    if source:
        metric = expected["metric"]
        given = "from plain text" if expected["from_text"] else "on the trees' own words and tags"
        interval = f"95% interval {expected['low']:.0f} to {expected['high']:.0f}"
        yield f"{metric} {given} is {expected[metric.lower()]:.0f} ({interval})."
        yield from _meaning(expected, source)
    if source and "round_gain" in record:
        gain = record["round_gain"]
        change = f"{gain['mean']:+.0f} (95% interval {gain['low']:+.0f} to {gain['high']:+.0f})"
        yield f"This round's {gain['trees']:,} trees changed {gain['metric']} on sentences like them by {change}."
    # A record with a rival has tried that preset already.
    if record.get("preset") == "fast" and record["settings"]["cross_validation"] and "encoder_trial" not in record:
        yield "If the language model XLM-R knows your language, --preset pretrained does far better with so few trees."


def _meaning(expected: Mapping[str, Any], source: str) -> Iterator[str]:
    trees = f"{expected['trees']:,} trees"
    if source == "cross-validation":
        yield f"It was measured on {trees}, each parsed by a brief trial that had not learnt from it."
        yield "Your parser had more trees and more time than the trials, so it is often better than this."
    else:
        yield f"It was measured on {trees} that the parser has not learnt from."
    if expected["picks_left_out"]:
        yield f"It leaves out the {expected['picks_left_out']:,} trees picked in later rounds, so that rounds compare."
    if expected["picks"] > expected["trees"] / 2:
        yield "The scored trees were picked for being hard, so expect more on ordinary text."
    else:
        yield "It stands for text like those trees. Expect less on text of another kind."
