"""The step that fills in a parse's lemmas, features and XPOS, as far as the model has learnt them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from arcvae.data.sentence import Sentence, universal
from arcvae.parsing.migration import Parts
from arcvae.parsing.parse import Columns, Finish, Parse
from arcvae.parsing.storage import halved, read_tensors, write_tensors
from arcvae.pipeline.morphology.model import Morphology
from arcvae.pipeline.validity.rules import fitting_features

WEIGHTS = "morphology.safetensors"


@dataclass(frozen=True)
class Filling:
    model: Morphology
    obeys_rules: bool = False  # whether the parser has the rules of Universal Dependencies too

    def __call__(self, parses: Sequence[Parse]) -> None:
        read = [Sentence(one.encoding.indexer.as_read(one.words), one.tags, one.heads, one.labels) for one in parses]
        found = self.model.predict(read, [word for parse in parses for word in parse.words])
        start = 0
        for parse in parses:
            parse.columns = {name: cells[start : start + len(parse)] for name, cells in found.items()}
            start += len(parse)
        _fill(parses, self.obeys_rules)

    def for_other_trees(self) -> Finish:
        return partial(_fill, obeys_rules=self.obeys_rules)

    def describe(self, parts: Parts) -> None:
        parts["text"]["morphology"] = self.model.describe()

    def write_weights(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS, halved(self.model.state_dict()))

    @classmethod
    def read(cls, parts: Parts, folder: Path) -> Self:
        model = Morphology(**parts["text"]["morphology"]).requires_grad_(False)
        model.load_state_dict(read_tensors(folder / WEIGHTS)[0])
        return cls(model, obeys_rules=bool(parts["model"]["rules"]))


def _fill(parses: Sequence[Parse], obeys_rules: bool) -> None:
    """Only cells that were empty change."""
    for parse in parses:
        source = parse.source
        if not source:
            continue
        columns = _fitting(parse) if obeys_rules else parse.columns
        columns = {name: cells for name, cells in columns.items() if name in source.columns}
        if "FEATS" in columns and source.line_per_word and any(source.column("FEATS")):
            del columns["FEATS"]  # where some words have features, "_" says that a word has none
        parse.source = source.completed(columns)


def _fitting(parse: Parse) -> Columns:
    """The predicted columns, with what Universal Dependencies demands of split words and fixed expressions."""
    columns = dict(parse.columns)
    labels = " ".join(filter(None, parse.labels))
    if "goeswith" not in labels and "fixed" not in labels and "ExtPos" not in "".join(columns.get("FEATS", ())):
        return columns
    if "FEATS" in columns:
        columns["FEATS"] = fitting_features(parse, columns["FEATS"])
    if "LEMMA" in columns:
        words = zip(columns["LEMMA"], parse.labels, strict=True)
        columns["LEMMA"] = ["_" if universal(label) == "goeswith" else lemma for lemma, label in words]
    return columns
