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
    for part, title in TITLES.items():
        if part in record:
            scores = Scores(**{"counts": []} | record[part])
            yield f"{title:<15} {scores}"
    if "expected" in record and "test" not in record:
        if record["settings"].get("cross_validation"):
            yield "Those scores are of brief trials on fewer trees. The parser itself should do a little better."
        yield _expectation(record)


def _expectation(record: Mapping[str, Any]) -> str:
    expected = record["expected"]
    given = "plain text" if expected["from_text"] else "words like those of the trees"
    interval = f"a 95% interval of {expected['low']:.0f} to {expected['high']:.0f}"
    trees = f"{expected['trees']:,}"
    if not record["settings"].get("cross_validation"):
        method = f"on {trees} held-out trees"
    elif record["continued"]:
        method = f"by cross-validation on the {trees} new trees alone"
    else:
        method = f"by cross-validation on {trees} trees"
    return f"LAS on {given} is about {expected['las']:.0f}, with {interval}, judged {method}."
