from dataclasses import replace
from itertools import product

import pytest
import torch
from small_models import SENTENCES, small_method

import arcvae
from arcvae import ArcvaeError, Sentence
from arcvae.core.learnt_prior import MAX_OFFSET
from arcvae.methods import VAE, LearntPriorTeacherVAE, LearntPriorVAE, TeacherVAE
from arcvae.views.widgets.round_trip import RoundTrip

WORDS = [1, 2, 3, 4]
TREES = list(product(*([head for head in range(5) if head != word] for word in WORDS)))
SHORT = {"epochs": 2, "epoch_steps": 3}


def make(sentences=SENTENCES, **changes):
    return small_method(VAE, sentences, prior="learnt", tagger=False, **changes)


def log_joint(vae, batch, z, heads, with_tags=True):
    """log p(heads, words, tags | z) of the first sentence, one choice at a time."""
    total = 0
    for m, head in enumerate(heads, 1):
        choices = {h: vae.offsets(z[h])[MAX_OFFSET + m - h if h else -1] for h in range(len(z)) if h != m}
        total += choices[head] - torch.stack(list(choices.values())).logsumexp(0)
        source = z[head] if m < head else vae.to_right(z[head])
        total += vae.decoder.output(vae.decoder.hidden(source)).log_softmax(0)[batch.targets[0, m]]
        if with_tags:
            total += vae.tag_decoder(source).log_softmax(0)[batch.tags[0, m]]
    return total


@pytest.mark.usefixtures("fixed_noise")
@pytest.mark.parametrize("with_tags", [True, False])
def test_the_elbo_matches_enumeration_and_is_tight_at_the_true_posterior(with_tags):
    untagged = Sentence(SENTENCES[0].words, None, SENTENCES[0].heads, SENTENCES[0].labels)
    vae, batch_of = make([*SENTENCES, untagged], beta_z=1)
    batch = batch_of(0 if with_tags else 2)
    states, scores = vae.network(batch)
    z, kl_z = vae.sample_latents(batch, states)
    log_p = torch.stack([log_joint(vae, batch, z[0], heads, with_tags) for heads in TREES])
    log_q = torch.stack([scores[0].log_softmax(-1)[WORDS, heads].sum() for heads in TREES])
    torch.testing.assert_close(vae.elbo(batch, states, scores), log_q.exp() @ (log_p - log_q) - kl_z.sum())

    best = vae.log_head_prior(batch, z) + vae.log_p_word(batch, z) + vae.log_p_tag(batch, z)
    torch.testing.assert_close(vae.elbo(batch, states, best), log_p.logsumexp(0) - kl_z.sum())


@pytest.mark.usefixtures("fixed_noise")
def test_a_labelled_sentence_teaches_the_generative_model_its_gold_tree():
    vae, batch_of = make(beta_z=0.3, labelled_elbo=0.4)
    batch = batch_of(0)
    states, scores = vae.network(batch)
    z, kl_z = vae.sample_latents(batch, states)
    elbo = log_joint(vae, batch, z[0], SENTENCES[0].heads) - 0.3 * kl_z.sum()
    torch.testing.assert_close(vae.labelled_loss(batch), vae.parsing_loss(batch, states, scores) - 0.4 * elbo)


@pytest.mark.usefixtures("fixed_noise")
def test_padding_and_far_heads_change_nothing():
    long = Sentence(["owls"] * 30, ["N"] * 30, list(range(30)), ["root"] + ["m"] * 29)
    vae, batch_of = make([*SENTENCES, long])
    for loss in (vae.labelled_loss, vae.unlabelled_loss):
        torch.testing.assert_close(loss(batch_of(1, 2)), loss(batch_of(1)) + loss(batch_of(2)))


@pytest.mark.usefixtures("fixed_noise")
def test_tags_that_the_model_may_not_read_are_not_generated():
    vae, batch_of = make(tags=False)
    batch = batch_of(0)
    assert vae.unlabelled_loss(batch) == vae.unlabelled_loss(replace(batch, tags=batch.tags.flip(1)))


@pytest.mark.usefixtures("fixed_noise")
def test_with_a_teacher_the_generative_model_learns_the_teachers_trees():
    settings = {"prior": "learnt", "tagger": False, "hide_words": 0, "hide_tags": 0, "beta_z": 0.3}
    vae, batch_of = small_method(TeacherVAE, SENTENCES, reconstruction=0.4, **settings)
    assert type(vae) is LearntPriorTeacherVAE
    batch = batch_of(0)
    states, scores = vae.network(batch)
    z, kl_z = vae.sample_latents(batch, states)
    teachers = vae.prior(scores, batch)[0]
    expected = sum(teachers[WORDS, heads].prod() * log_joint(vae, batch, z[0], heads) for heads in TREES)

    whole = vae.unlabelled_loss(batch)
    vae.settings = vae.settings.changed({"reconstruction": 0})
    torch.testing.assert_close(vae.unlabelled_loss(batch) - whole, 0.4 * (expected - 0.3 * kl_z.sum()))


@pytest.mark.parametrize("weight", [0, 0.5])
def test_trees_are_decoded_from_q_and_the_generative_models_vote(weight):
    vae, batch_of = make(evidence=weight)
    batch = batch_of(0)
    states, scores = vae.network(batch)
    z = vae.latent_means(states)
    decoded = vae.decoding_scores(batch, states, scores)
    for heads in TREES[::17]:
        words = vae.log_p_word(batch, z)[0, WORDS, heads].sum()
        vote = log_joint(vae, batch, z[0], heads) - words
        torch.testing.assert_close(decoded[0, WORDS, heads].sum(), scores[0, WORDS, heads].sum() + weight * vote)


@pytest.mark.slow
def test_it_is_stored_as_a_vae_and_any_method_can_go_on_from_it(bank, tmp_path):
    trees = bank.train[:40]
    raw = [tree.unlabelled() for tree in bank.train[40:80]]
    options = {"dev": bank.dev[:10], "progress": False}
    settings = SHORT | {"prior": "learnt"}
    trained = arcvae.train(trees, raw, method="vae", preset="tiny", settings=settings, out=tmp_path / "m", **options)
    parser = arcvae.load(tmp_path / "m")
    assert parser.record["method"] == "vae" and type(parser.method) is LearntPriorVAE
    bounds = parser.likelihood(bank.test[:5], 10)
    assert bounds == trained.likelihood(bank.test[:5], 10) and bounds.elbo < bounds.importance_weighted < 0
    assert len(parser.sample_dependents(trees[0].words, 1, 3)) == 3
    assert RoundTrip(parser.parse(bank.test[:1])[0]).log_p.max() < 0

    for method, prior in {"vae": "learnt", "teacher-vae": "learnt", "self-training": "uniform"}.items():
        assert arcvae.train(trees, raw, method=method, init=parser, settings=SHORT, **options).settings.prior == prior
    with pytest.raises(ArcvaeError, match="prior=learnt is for"):
        arcvae.train(trees, raw, method="crf-ae", settings=settings, **options)
