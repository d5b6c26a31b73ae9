"""Two sets of parses of the same sentences, compared word by word."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from arcvae.data.checks import require_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part
from arcvae.evaluation.changes import BUCKETS, bucket
from arcvae.runtime.errors import ArcvaeError, unknown

GROUPS = ("relation", "tag", "arc length")
_COLUMNS = ["sentence", "position", "word", *GROUPS, "head", "head before", "head after", "LAS before", "LAS after"]


def error_analysis(
    gold: Iterable[Any], before: Iterable[Any], after: Iterable[Any], by: str = "relation"
) -> pd.DataFrame:
    """Both scores, and the heads that `after` fixed and broke, by gold "relation", "tag" or "arc length".

    With by="word", a row for each word whose head was fixed or broken. Sentences and positions count from 1.
    """
    if by not in (*GROUPS, "word"):
        raise unknown("breakdown", by, [*GROUPS, "word"])
    words = _words(as_sentences(gold), as_sentences(before), as_sentences(after))
    was_right, is_right = (words[f"head {when}"] == words["head"] for when in ("before", "after"))
    if by == "word":
        words["change"] = is_right.map({True: "fixed", False: "broken"})
        return words[was_right != is_right].drop(columns=["LAS before", "LAS after"]).reset_index(drop=True)
    words["UAS before"], words["UAS after"] = was_right, is_right
    groups = words.assign(fixed=is_right & ~was_right, broken=was_right & ~is_right).groupby(by)
    scores = 100 * groups[["UAS before", "UAS after", "LAS before", "LAS after"]].mean()
    table = pd.concat([groups.size().rename("words"), scores, groups[["fixed", "broken"]].sum()], axis="columns")
    order = (
        [name for name in BUCKETS if name in table.index]
        if by == "arc length"
        else table.words.nlargest(len(table)).index
    )
    return table.loc[order].assign(net=table["fixed"] - table["broken"]).reset_index()


def _words(gold: list[Sentence], *systems: list[Sentence]) -> pd.DataFrame:
    require_trees(gold, "gold data")
    if counts := [len(parses) for parses in systems if len(parses) != len(gold)]:
        raise ArcvaeError(f"there are {len(gold):,} gold sentences but {counts[0]:,} parses; parse the gold sentences")
    part = scored_part(gold)
    rows = []
    for number, (tree, *parses) in enumerate(zip(gold, *systems, strict=True), 1):
        for parse in parses:
            if parse.words != tree.words:
                raise parse.error(f"its words are not those of gold sentence {number:,}; parse the gold sentences")
            if None in parse.heads:
                raise parse.error("this word has no predicted HEAD", parse.heads.index(None) + 1)
        for place, head in enumerate(tree.heads):
            if head is not None:
                relation, heads = part(tree.labels[place]), [parse.heads[place] for parse in parses]
                is_right = [(p.heads[place], part(p.labels[place])) == (head, relation) for p in parses]
                groups = relation, tree.tags[place] or "_", BUCKETS[bucket(place + 1, head)]
                rows.append((number, place + 1, tree.words[place], *groups, head, *heads, *is_right))
    return pd.DataFrame(rows, columns=_COLUMNS)
