from functools import partial

import pytest
import torch
from enumeration import all_trees, tree_scores
from small_models import SENTENCES, small_method

from arcvae import Sentence
from arcvae.methods import CRFAutoencoder

make = partial(small_method, CRFAutoencoder, label_weight=0, labelled_elbo=1, evidence=1, tagger=False)


def enumerated(crf, batch):
    """Every tree, its log-probability under the encoder, and the log-probability of the words given it."""
    trees = all_trees(int(batch.lengths[0]), True, crf.settings.single_root)
    log_p = crf.decoder.log_probabilities(crf.network.inputs.words.table(batch.words))[0]
    r = log_p[:, batch.targets[0]].T
    return trees, tree_scores(crf.network(batch)[1][0], trees).log_softmax(0), tree_scores(r, trees)


@pytest.mark.parametrize("single_root", [True, False])
def test_the_unlabelled_loss_sums_over_trees_and_hard_em_takes_the_best(single_root):
    (exact, batch_of), (hard, _) = (make(hard_em=hard_em, single_root=single_root) for hard_em in (False, True))
    _, log_p, r = enumerated(exact, batch_of(0))
    torch.testing.assert_close(exact.unlabelled_loss(batch_of(0)), -(log_p + r).logsumexp(0))
    torch.testing.assert_close(hard.unlabelled_loss(batch_of(0)), -(log_p + r).max())
    assert exact.unlabelled_loss(batch_of(0)) < hard.unlabelled_loss(batch_of(0))


@pytest.mark.parametrize(
    ("heads", "kept"),
    [
        ([2, 0, 4, 2], [2, 0, 4, 2]),
        ([2, 0, None, None], [2, 0, None, None]),
        ([2, 0, 2, 1], [2, 0, 2, None]),  # the arc from 1 to 4 crosses the root's
    ],
)
def test_the_labelled_loss_sums_over_the_trees_that_fit_the_gold_arcs(heads, kept):
    crf, batch_of = make([Sentence(SENTENCES[0].words, heads=heads)])
    trees, log_p, r = enumerated(crf, batch_of(0))
    fits = [all(given in (None, head) for given, head in zip(kept, tree, strict=True)) for tree in trees.tolist()]
    torch.testing.assert_close(crf.labelled_loss(batch_of(0)), -(log_p + r)[fits].logsumexp(0))


@pytest.mark.parametrize("hard_em", [False, True])
def test_a_padded_batch_equals_its_sentences_alone(hard_em):
    crf, batch_of = make(hard_em=hard_em)
    for loss in (crf.labelled_loss, crf.unlabelled_loss):
        torch.testing.assert_close(loss(batch_of(0, 1)), loss(batch_of(0)) + loss(batch_of(1)))


@pytest.mark.parametrize("hard_em", [False, True])
def test_the_gradient(hard_em, monkeypatch):
    crf, batch_of = make(hard_em=hard_em)
    batch = batch_of(0, 1)
    states, scores = (x.detach() for x in crf.network(batch))

    def loss(s, r):
        monkeypatch.setattr(crf.network, "forward", lambda _: (states, s))
        monkeypatch.setattr(crf, "reconstruction", lambda _: r)
        return crf.joint_loss(batch, batch)

    assert torch.autograd.gradcheck(loss, (scores.requires_grad_(), torch.rand_like(scores, requires_grad=True)))


def test_trees_are_decoded_with_the_decoders_evidence():
    crf, batch_of = make()
    trees, log_p, r = enumerated(crf, batch_of(0))
    decoded = tree_scores(crf.decoding_scores(batch_of(0), *crf.network(batch_of(0)))[0], trees)
    torch.testing.assert_close(decoded.log_softmax(0), (log_p + r).log_softmax(0))
