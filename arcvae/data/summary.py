"""What `arcvae check` reports."""

from collections import Counter
from typing import Any

from arcvae.data.checks import crossing_arcs, tree_fault
from arcvae.data.reading import sentences_of
from arcvae.data.source import BLANK_INSIDE
from arcvae.runtime.errors import AllMalformedError, ArcvaeError, SentenceError, warn
from arcvae.runtime.files import PathLike


def check(path: PathLike, format: str = "auto") -> dict[str, Any]:
    """Counts of the well-formed sentences, and every problem, from one pass over a file of any size."""
    counts: Counter[str] = Counter()
    problems: list[str] = []
    longest, is_whole, last_broken = 0, True, ""

    def note(fault: ArcvaeError) -> None:
        counts["malformed"] += 1
        if BLANK_INSIDE in str(fault) and problems and problems[-1] is last_broken:  # that was its first half
            counts["broken"] -= 1
            problems.pop()
        problems.extend(map(str, fault.args if isinstance(fault, SentenceError) else [fault]))

    def doubt(concern: str) -> None:
        """Whoever names the format has answered it."""
        counts["doubts"] += format == "auto"
        (problems.append if format == "auto" else warn)(concern)

    try:
        for sentence in sentences_of(path, format, note, on_doubt=doubt):
            longest, (crossing, arcs) = max(longest, len(sentence)), crossing_arcs(sentence)
            counts.update(sentences=1, words=len(sentence), crossing=crossing, arcs=arcs)
            counts["tagged"] += len(sentence) - sentence.tags.count(None)
            if last_broken := str(tree_fault(sentence) or ""):
                counts["broken"] += 1
                problems.append(last_broken)
            elif arcs:
                counts["trees" if arcs == len(sentence) else "partial"] += 1
    except ArcvaeError as fault:  # of the whole file
        is_whole = False
        if not isinstance(fault, AllMalformedError):  # which only repeats the problems
            problems.append(str(fault))

    fit_for = "training" if counts["arcs"] and not problems else "unlabelled text"
    return {
        "sentences": counts["sentences"],
        "words": counts["words"],
        "longest_sentence": longest,
        "trees": counts["trees"],
        "partial_trees": counts["partial"],
        "broken_trees": counts["broken"],
        "malformed_sentences": counts["malformed"],
        "tagged_words": counts["tagged"],
        "crossing_arcs_percent": round(100 * counts["crossing"] / max(counts["arcs"], 1), 2),
        "fit_for": fit_for if is_whole and not (counts["malformed"] or counts["doubts"]) else "nothing",
        "problems": problems,
    }
