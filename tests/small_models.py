"""Methods small enough to check by enumeration."""

import numpy as np
import torch

from arcvae import Sentence
from arcvae.data.batches import Corpus, Indexer
from arcvae.settings import preset_settings
from arcvae.training.building import build
from arcvae.training.choosing import resolve

SENTENCES = [
    Sentence(["owls", "see", "small", "voles"], ["N", "V", "A", "N"], [2, 0, 4, 2], ["s", "root", "m", "o"]),
    Sentence(["voles", "hide"], ["N", "V"], [2, 0], ["s", "root"]),
]


def small_method(kind, sentences=SENTENCES, **changes):
    """A float64 method with random weights and no dropout, and a function that makes its batches."""
    torch.manual_seed(0)
    plain = {"min_target_count": 1, "latent_size": 3, "characters": True, "head_gradient": 1}
    settings = resolve(preset_settings("tiny", plain | changes), sentences, kind.projective)
    method, vocabulary = build(kind, settings, sentences, [])
    for parameter in method.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    corpus = Corpus(sentences, Indexer(vocabulary), with_trees=True)
    return method.double().eval(), lambda *indices: corpus.batch(np.array(indices), torch.device("cpu"))
