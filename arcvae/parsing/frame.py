"""Sentences as one table, for analysis in pandas."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from arcvae.data.coercion import each_sentence
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError

_COLUMNS = ("sentence", "sent_id", "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel")
_SENTENCE_ID = re.compile(r"^# *sent_id *=(.*)", re.MULTILINE)


def to_frame(sentences: Iterable[Any]) -> pd.DataFrame:
    """A row for each word. A parse's words also have their confidence and, if the method has one, z as z_0, z_1..."""
    if isinstance(sentences, str):
        raise ArcvaeError("to_frame takes sentences; get them with arcvae.read(path) or parser.parse(text)")
    rows = []
    for number, sentence in enumerate(each_sentence(sentences), 1):
        found = sentence.source and _SENTENCE_ID.search(sentence.source.text)
        place = {"sentence": number, "sent_id": found[1].strip() if found else None}
        columns: dict[str, Iterable[Any]] = {
            "id": range(1, len(sentence) + 1),
            "form": sentence.words,
            "lemma": sentence.lemmas,
            "upos": sentence.tags,
            "xpos": sentence.xpos,
            "feats": sentence.features,
            "head": sentence.heads,
            "deprel": sentence.labels,
        }
        if isinstance(sentence, Parse):
            columns |= {"confidence": sentence.confidence, "label_probability": sentence.label_probabilities}
            if sentence.z is not None:
                columns |= {f"z_{dimension}": values for dimension, values in enumerate(sentence.z.T.tolist())}
        for cells in zip(*columns.values(), strict=True):
            rows.append(place | dict(zip(columns, cells, strict=True)))
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=_COLUMNS)
    # An unknown head would turn the others into floats.
    return frame.astype({"head": "Int64"}) if frame["head"].hasnans else frame
