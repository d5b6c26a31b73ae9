"""Rebuilds the model "universal", which ships in the package: python scripts/rebuild_universal.py POOL FOLDER.

POOL has an unpacked CoNLL-U file for each treebank, and a table of them, index.tsv.
The model's card says how to sample them.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from arcvae.core.batch import RESERVED, UNKNOWN, Batch, Vocabulary
from arcvae.core.device import coin
from arcvae.core.network import Network
from arcvae.data.overlap import Seen, whole_marks
from arcvae.data.reading import read
from arcvae.data.sentence import Sentence, universal
from arcvae.methods import Supervised
from arcvae.parsing import storage
from arcvae.parsing.parser import Parser
from arcvae.parsing.steps import Step
from arcvae.pipeline.train import train
from arcvae.pipeline.validity.mending import Mending
from arcvae.pipeline.validity.rules import RELATIONS, RULES
from arcvae.runtime.devices import one_thread

# The sizes are those of preset fast, so that its networks can start from this one.
SETTINGS: dict[str, Any] = {
    "words": False,
    "characters": True,
    "min_word_count": 10**9,  # the tagger knows no words either
    "min_target_count": 10**9,  # nor is there a decoder
    "dropout": 0.15,
    "input_dropout": 0.15,
    "batch_size": 1200,
    "epochs": 12,
    "epoch_steps": 600,
    "patience": 12,
    "learning_rate": 0.004,
    "averaging": 0.998,
    "tree": "mst",
}
LEFT_OUT = {"Arabic-PUD"}  # it translates the sentences of Hindi-PUD, on which we test
HIDDEN_SHARE = 0.4  # of the batches
CREDITS = ("language", "words", "licence", "repository", "commit", "contributors")


class HidingLetters(Supervised):
    """Some batches look as if they were in a script that the pool lacks, so the parser learns to rely on tags then."""

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__(network, vocabulary, settings)
        is_letter = [False] * RESERVED + [character.isalpha() for character in vocabulary.characters]
        self.is_letter = torch.nn.Buffer(torch.tensor(is_letter), persistent=False)

    def labelled_loss(self, batch: Batch) -> Tensor:
        return super().labelled_loss(self.with_letters_hidden(batch))

    def with_letters_hidden(self, batch: Batch) -> Batch:
        is_hidden = self.is_letter[batch.spellings] & coin(HIDDEN_SHARE, batch.spellings[:1, :1])
        return replace(batch, spellings=batch.spellings.masked_fill(is_hidden, UNKNOWN))


def rebuild(pool: Path, folder: Path) -> None:
    storage.require_free_folder(folder)
    treebanks, trees = read_pool(pool)
    with one_thread():
        trained = train(trees, dev=[], method=HidingLetters, settings=SETTINGS, skip_bad=True, words_only=True)
    store(folder, trained, treebanks, trees)


def read_pool(pool: Path) -> tuple[list[dict[str, str]], list[Sentence]]:
    """The rows of its table, and the trees of them all."""
    with (pool / "index.tsv").open(encoding="utf-8", newline="") as index:
        listed = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    treebanks = [row for row in listed if row["file"].partition(".")[0] not in LEFT_OUT]
    files = [pool / row["file"].removesuffix(".xz") for row in treebanks]
    return treebanks, [without_subtypes(tree) for tree in read(files)]


def store(folder: Path, trained: Parser, treebanks: list[dict[str, str]], trees: list[Sentence]) -> None:
    method = Supervised(trained.method.network, trained.vocabulary, trained.settings)
    record = trained.record | {"method": "supervised", "class": None, "languages": len(treebanks)}
    # Only whole sentences are listed, to save room.
    seen = Seen(frozenset().union(*map(whole_marks, trees)))
    steps: dict[str, Step] = {"rules": Mending(frozenset(RULES))}
    storage.save(folder, Parser(method, record, capitals=trained.capitals, steps=steps, seen=seen), half=True)
    with (folder / "treebanks.csv").open("w", encoding="utf-8", newline="") as credits:
        writer = csv.DictWriter(credits, CREDITS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(treebanks)


def without_subtypes(tree: Sentence) -> Sentence:
    """Each language has subtypes of its own, such as nmod:poss. A relation that is not universal teaches nothing."""
    relations = map(universal, tree.labels)
    return Sentence(tree.words, tree.tags, tree.heads, [name if name in RELATIONS else None for name in relations])


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]), Path(sys.argv[2]))
