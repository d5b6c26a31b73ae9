"""Parses as one table, for analysis in pandas."""

from collections.abc import Iterable

import pandas as pd

from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError


def to_frame(parses: Iterable[Parse]) -> pd.DataFrame:
    """A row for each word: its columns, its confidence and, if the method has one, its z as z_0, z_1 and so on."""
    rows = []
    for number, parse in enumerate(parses, 1):
        if not isinstance(parse, Parse):
            raise ArcvaeError("to_frame takes a list of parses; call parse first")
        columns = {
            "form": parse.words,
            "lemma": parse.lemmas,
            "upos": parse.tags,
            "xpos": parse.xpos,
            "feats": parse.features,
            "head": parse.heads,
            "deprel": parse.labels,
            "confidence": parse.confidence,
            "label_probability": parse.label_probabilities,
        }
        if parse.z is not None:
            columns |= {f"z_{dimension}": values for dimension, values in enumerate(parse.z.T.tolist())}
        for word, cells in enumerate(zip(*columns.values(), strict=True), 1):
            rows.append({"sentence": number, "id": word} | dict(zip(columns, cells, strict=True)))
    return pd.DataFrame(rows)
