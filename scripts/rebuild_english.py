"""Rebuilds the English model that ships in the package: python scripts/rebuild_english.py FOLDER."""

import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from arcvae import examples
from arcvae.data.overlap import Seen, whole_marks
from arcvae.data.reading import read
from arcvae.data.spelling import reader, usual_capitals
from arcvae.data.splitter import Rules
from arcvae.data.surface import paragraphs_of, text_of, tokens_of
from arcvae.data.treebanks import Treebank, treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.evaluation.paired import mean_interval, sentence_values
from arcvae.experiments.scoring import measure_calibration
from arcvae.methods import Supervised
from arcvae.parsing import storage
from arcvae.parsing.confidence import calibrate
from arcvae.parsing.parser import Parser
from arcvae.pipeline.morphology.filling import Filling
from arcvae.pipeline.morphology.model import train_morphology
from arcvae.pipeline.tokeniser.tokeniser import Tokeniser
from arcvae.pipeline.train import train
from arcvae.pipeline.validity.mending import Mending
from arcvae.pipeline.validity.rules import rules_followed
from arcvae.runtime.devices import one_thread
from arcvae.runtime.files import PathLike
from arcvae.training.record import describe_sentences
from arcvae.views.widgets.round_trip import RoundTrip

# Small enough for 5 MB. Every sentence of EWT has its tree, so in this first stage the ELBO only regularises.
FIRST_STAGE: dict[str, Any] = {
    "clean_dev": False,
    "tags": False,
    "characters": True,
    "min_word_count": 2,
    "word_size": 48,
    "character_size": 96,
    "tagger_size": 48,
    "lstm_size": 144,
    "label_size": 40,
    "latent_size": 32,
    "decoder_size": 48,
    "max_targets": 3000,
    "rare_word_dropout": 1.0,
    "dropout": 0.2,
    "alpha": 0.9,
    "labelled_elbo": 0.1,
    "head_gradient": 0.1,
    "batch_size": 1000,
    "unlabelled_batch_size": 40,
    "epochs": 12,
    "epoch_steps": 500,
    "warmup_epochs": 0,
    "learning_rate": 0.005,
    "averaging": 0.998,
    "tree": "mst",
}
# The second stage gives that network a new generative model, with a learnt prior and more words.
SECOND_STAGE: dict[str, Any] = FIRST_STAGE | {
    "prior": "learnt",
    "evidence": 0,  # q alone parses, which is what the lessons describe
    "decoder_size": 24,
    "min_target_count": 4,
    "max_targets": 6000,
    "dropout": 0.3,
    "epochs": 6,
    "patience": 6,
    "learning_rate": 0.004,
}
# Web text seldom speaks of forks or homework. These sentences, which have no trees, teach the decoder such words.
EVERYDAY_TEXT = Path(__file__).with_name("everyday_english.txt")
MAX_WEIGHTS = 7000  # of each of the tokeniser's choices
MORPHOLOGY_ROWS = 8191
MORPHOLOGY_SIZE = 24


def rebuild(folder: PathLike) -> None:
    storage.require_free_folder(folder)
    bank = treebank("en_ewt")
    with one_thread():
        raw = [sentence.unlabelled() for sentence in bank.train]
        parser = train(bank.train, raw, dev=bank.dev, method="vae", settings=FIRST_STAGE, words_only=True)
        parser = with_learnt_prior(parser, bank)
    pack(add_text(parser, bank), bank, folder)


def with_learnt_prior(first: Parser, bank: Treebank) -> Parser:
    vocabulary = replace(first.vocabulary, targets={}, other_targets=0)
    network_alone = Parser(Supervised(first.method.network, vocabulary, first.settings))
    # The text is repeated until each of its words is common enough for the decoder.
    raw = read(EVERYDAY_TEXT, "text", tokeniser=Rules()) * SECOND_STAGE["min_target_count"]
    second = train(
        bank.train, raw, dev=bank.dev, method="vae", settings=SECOND_STAGE, init=network_alone, words_only=True
    )

    # The mean of the two networks parses better than either, and the generative model reads it just as well.
    for weight, earlier in zip(second.method.network.parameters(), first.method.network.parameters(), strict=True):
        weight.data = (weight.data + earlier.data) / 2
    return second


def add_text(parser: Parser, bank: Treebank) -> Parser:
    """What `train` adds for text, made smaller."""
    paragraphs = [list(map(tokens_of, paragraph)) for paragraph in paragraphs_of(bank.train)]
    capitals = usual_capitals(sentence.words for sentence in bank.train)
    tokeniser = Tokeniser.learn(paragraphs, max_weights=MAX_WEIGHTS)
    morphology = train_morphology(bank.train, reader(capitals), 1, MORPHOLOGY_ROWS, MORPHOLOGY_SIZE)
    assert morphology
    steps: dict[str, Any] = {
        "rules": Mending(frozenset(rules_followed(bank.train))),
        "morphology": Filling(morphology, True),
    }
    return replace(parser, tokeniser=tokeniser, capitals=capitals, steps=steps)


def pack(parser: Parser, bank: Treebank, folder: PathLike) -> None:
    """Round the weights to float16, and calibrate and score those on bare words."""
    for parameter in parser.method.parameters():
        parameter.data = parameter.data.half().float()
    # Only whole sentences are listed, to save room.
    parser.seen = Seen(frozenset().union(*map(whole_marks, bank.train)))
    calibrate(parser, bank.dev)

    parses = parser.parse([tree.words for tree in bank.test])
    is_right = [
        a == b
        for tree, parse in zip(bank.test, parses, strict=True)
        for a, b in zip(tree.tags, parse.tags, strict=True)
    ]
    record = parser.record
    record["dev"] = evaluate(bank.dev, parser.parse([tree.words for tree in bank.dev])).summary()
    record["data"]["test"] = describe_sentences(bank.test)
    record["test"] = evaluate(bank.test, parses).summary() | {"tag_accuracy": 100 * fmean(is_right)}
    record["test_calibration"] = measure_calibration(bank.test, parses)
    text = "\n\n".join(" ".join(map(text_of, paragraph)) for paragraph in paragraphs_of(bank.test))
    record["test_from_paragraphs"] = evaluate(bank.test, parser.parse(text, format="paragraphs"), full=True).summary()
    record["cheap_unlikely_heads"] = cheap_unlikely_heads(parser)
    storage.save(folder, parser, half=True)
    print(record["test"], record["test_from_paragraphs"])


def cheap_unlikely_heads(parser: Parser) -> dict[str, float]:
    """Of the heads with q under 1% in the example sentences, which it has never read: how many would lower the loss."""
    counts = np.array([RoundTrip(parse).cheap_unlikely_heads() for parse in parser.parse(examples.sentences())])
    cheap, unlikely = counts.T
    return mean_interval(sentence_values(cheap, unlikely).tolist())._asdict()


if __name__ == "__main__":
    rebuild(sys.argv[1])
