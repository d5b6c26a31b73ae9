"""The step that makes a parser's trees obey those rules of Universal Dependencies that its training trees follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from arcvae.core.trees import FORBIDDEN
from arcvae.data.sentence import Sentence
from arcvae.parsing.encoding import score_labels
from arcvae.parsing.migration import Parts
from arcvae.parsing.parse import Parse, trees_of
from arcvae.parsing.parser import Parser
from arcvae.pipeline.validity.repair import Repair
from arcvae.pipeline.validity.rules import Fault, Tree


@dataclass(frozen=True)
class Mending:
    rules: frozenset[str]

    def __call__(self, parses: Sequence[Parse]) -> None:
        broken = []
        suspects = {}
        for parse in parses:
            tree = Tree(parse, self.rules)
            if faults := tree.faults():
                broken.append((parse, tree, faults))
                suspects[parse.encoding] = [word for fault in faults for word in fault.words]
        score_labels(suspects)
        for parse, tree, faults in broken:
            _mend(parse, tree, faults)

    def for_other_trees(self) -> Self:
        return self

    def describe(self, parts: Parts) -> None:
        parts["model"]["rules"] = sorted(self.rules)

    def write_weights(self, folder: Path) -> None:
        pass

    @classmethod
    def read(cls, parts: Parts, folder: Path) -> Self:
        return cls(frozenset(map(str, parts["model"]["rules"])))


def rules_of(parser: Parser) -> frozenset[str]:
    step = parser.steps.get("rules")
    return step.rules if isinstance(step, Mending) else frozenset()


def _mend(parse: Parse, tree: Tree, faults: list[Fault]) -> None:
    encoding = parse.encoding
    scores = encoding.decoding_scores.astype(float)
    projective = encoding.decoding.projective
    if not parse.may_move:
        scores[~np.eye(len(scores), dtype=bool)[tree.heads]] = FORBIDDEN
    elif parse.pinned or parse.forbidden:
        trees = trees_of(parse, scores)
        scores = trees.scores[0].numpy()
        projective = trees.projective
    Repair(tree, encoding, scores, projective, parse.kept_labels).run(faults)
    parse.tags = tree.tags[1:]
    parse.heads = list(tree.heads[1:])
    parse.labels = tree.labels[1:]
    encoding.chosen = Sentence(parse.words, [], list(parse.heads), list(parse.labels))
