"""Methods small enough to check by enumeration."""

import torch

from arcvae import Sentence
from arcvae.core.batch import Corpus, Indexer, Vocabulary
from arcvae.methods import VAE
from arcvae.methods.identity import is_built_in
from arcvae.training.build import build
from arcvae.training.plan import Data, Plan, settled
from arcvae.training.presets import preset_settings
from arcvae.training.train import start_optimiser

CPU = torch.device("cpu")
SENTENCES = [
    Sentence(["owls", "see", "small", "voles"], ["N", "V", "A", "N"], [2, 0, 4, 2], ["s", "root", "m", "o"]),
    Sentence(["voles", "hide"], ["N", "V"], [2, 0], ["s", "root"]),
]


def untrained(kind, trees, raw=(), preset="tiny", vectors=None, **changes):
    """A parser, and its data. Every built-in method gets the VAE's defaults, so that tests can compare them."""
    data = Data(list(trees), list(raw), [])
    asked = preset_settings(preset, changes, "vae" if is_built_in(kind) else kind)
    return build(data, settled(Plan(kind, preset, asked, vectors=vectors), data)), data


def small_method(kind, sentences=SENTENCES, **changes):
    """A float64 method with random weights and no dropout, and a function that makes its batches."""
    torch.manual_seed(0)
    plain = {"min_target_count": 1, "latent_size": 3, "characters": True, "head_gradient": 1}
    parser, _ = untrained(kind, sentences, **plain | changes)
    for parameter in parser.method.parameters():
        torch.nn.init.normal_(parameter, std=0.25)
    corpus = Corpus(sentences, parser.indexer, with_trees=True)
    return parser.method.double().eval(), lambda *indices: corpus.batch(list(indices), CPU)


def stop_in(epoch):
    """A callback that interrupts training, before that epoch's checkpoint."""

    def callback(point, parser):
        if point["epoch"] == epoch:
            raise KeyboardInterrupt

    return callback


def same_weights(a, b):
    a, b = a.method.state_dict(), b.method.state_dict()
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def optimiser_of(bank, kind=VAE, device=CPU, **changes):
    raw = [sentence.unlabelled(keep_tags=False) for sentence in bank.train[60:200]]
    parser, data = untrained(kind, bank.train[:60], raw, **changes)
    parser.method.to(device)
    return start_optimiser(parser, data, seed=1)


def batch_of_lengths(lengths):
    sentences = [Sentence(["a"] * int(length)) for length in lengths]
    return Corpus(sentences, Indexer(Vocabulary())).batch(list(range(len(sentences))), CPU)
