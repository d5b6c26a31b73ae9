"""Sentences and a treebank to try things on, with no download."""

from dataclasses import replace
from pathlib import Path

from arcvae.data import treebanks
from arcvae.data.reading import read
from arcvae.data.sentence import Sentence
from arcvae.data.splitter import Rules

__all__ = ["sentences", "treebank"]

HELD_OUT_SENTENCES = 400


def sentences() -> list[Sentence]:
    """English without trees, written for arcvae: full of ambiguous attachments and words with several senses."""
    return read(Path(__file__).parent / "bundled" / "sentences.txt", "text", tokeniser=Rules())


def treebank(name: str = "") -> treebanks.Treebank:
    """That treebank, or else the first known one on this disk, or else the generated one.

    Its development and test parts are thinned, so that scoring them takes a moment.
    """
    bank = treebanks.treebank(name or treebanks.at_hand()[0])
    dev, test = (part[:: -(-len(part) // HELD_OUT_SENTENCES)] for part in (bank.dev, bank.test))
    return replace(bank, dev=dev, test=test)
