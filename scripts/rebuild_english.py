"""Rebuilds the English model that ships in the package: python scripts/rebuild_english.py FOLDER."""

import sys

from arcvae.data.treebanks import Treebank, treebank
from arcvae.evaluation.attachment import evaluate
from arcvae.experiments.scoring import measure_calibration
from arcvae.parsing import storage
from arcvae.parsing.calibration import calibrate
from arcvae.parsing.parser import Parser
from arcvae.runtime.cores import one_thread
from arcvae.runtime.files import PathLike
from arcvae.training.record import describe_sentences
from arcvae.training.train import train

# Small enough for 5 MB. Every sentence has its tree, so the ELBO is there to train the decoder.
SETTINGS = {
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


def rebuild(folder: PathLike) -> None:
    storage.require_free_folder(folder)
    bank = treebank("en_ewt")
    with one_thread():
        raw = [sentence.unlabelled() for sentence in bank.train]
        parser = train(bank.train, raw, dev=bank.dev, method="vae", settings=SETTINGS)
    pack(parser, bank, folder)


def pack(parser: Parser, bank: Treebank, folder: PathLike) -> None:
    """Round the weights to float16, and calibrate and score those on bare words."""
    for parameter in parser.model.method.parameters():
        parameter.data = parameter.data.half().float()
    calibrate(parser, bank.dev)
    parses = parser.parse(bank.test, retag=True)
    pairs = [
        pair for gold, parse in zip(bank.test, parses, strict=True) for pair in zip(gold.tags, parse.tags, strict=True)
    ]
    record = parser.record
    record["data"]["test"] = describe_sentences(bank.test)
    record["test"] = evaluate(bank.test, parses).summary() | {
        "tag_accuracy": 100 * sum(a == b for a, b in pairs) / len(pairs)
    }
    record["test_calibration"] = measure_calibration(bank.test, parses)
    storage.save_model(folder, parser.model, half=True)
    print(record["test"])


if __name__ == "__main__":
    rebuild(sys.argv[1])
