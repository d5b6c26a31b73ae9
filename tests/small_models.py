"""Methods small enough to check by enumeration."""

import numpy as np
import torch

from arcvae import Sentence
from arcvae.core.batch import Corpus
from arcvae.core.schedule import TrainingData
from arcvae.methods import VAE
from arcvae.methods.identity import is_built_in
from arcvae.training.build import build
from arcvae.training.presets import preset_settings, resolve

SENTENCES = [
    Sentence(["owls", "see", "small", "voles"], ["N", "V", "A", "N"], [2, 0, 4, 2], ["s", "root", "m", "o"]),
    Sentence(["voles", "hide"], ["N", "V"], [2, 0], ["s", "root"]),
]


def small_method(kind, sentences=SENTENCES, **changes):
    """A float64 method with random weights and no dropout, and a function that makes its batches."""
    torch.manual_seed(0)
    plain = {"min_target_count": 1, "latent_size": 3, "characters": True, "head_gradient": 1}
    settings = resolve(
        preset_settings("tiny", plain | changes, "vae" if is_built_in(kind) else kind), sentences, kind.projective
    )
    method = (model := build(kind, settings, sentences, [])).method
    for parameter in method.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    corpus = Corpus(sentences, model.indexer, with_trees=True)
    return method.double().eval(), lambda *indices: corpus.batch(np.array(indices), torch.device("cpu"))


def same_weights(a, b):
    a, b = a.method.state_dict(), b.method.state_dict()
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def prepare(bank, kind=VAE, **changes):
    labelled, raw = bank.train[:60], [sentence.unlabelled(keep_tags=False) for sentence in bank.train[60:200]]
    settings = resolve(preset_settings("tiny", changes), labelled)
    indexer = (model := build(kind, settings, labelled, raw)).indexer
    return model.method, TrainingData(Corpus(labelled, indexer, True), Corpus(raw, indexer), settings, seed=1)
