import pytest
import torch
from enumeration import all_trees, tree_scores

from arcvae import Sentence
from arcvae.data.batches import Corpus, Indexer
from arcvae.methods import TeacherVAE
from arcvae.methods.schedule import TrainingData
from arcvae.model.layers import copy_parameters
from arcvae.settings import preset_settings
from arcvae.training.building import build, resolve

TEXT = [Sentence(["The", "cook", "sees", "boxes"], ["DET", "NOUN", "VERB", "NOUN"]), Sentence(["Go", "!"])]


def prepare(bank, text=TEXT, **changes):
    settings = resolve(preset_settings("tiny", changes | {"characters": True}), bank.dev)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        method, vocabulary = build(TeacherVAE, settings, bank.dev, text)
        corpus = Corpus(text, Indexer(vocabulary))
        data = TrainingData(corpus, corpus, settings, 1)
        data.averaged = copy_parameters(method.eval().network)
        for parameter in [*method.parameters(), *data.averaged.parameters()]:
            torch.nn.init.normal_(parameter, std=0.3)
    method.before_epoch(1, data)
    return method, data.averaged, corpus.batch(torch.arange(len(text)).numpy(), torch.device("cpu"))


def test_the_loss_is_the_students_surprise_at_the_teachers_trees(bank):
    method, teacher, batch = prepare(bank, TEXT[:1], hide_words=0, hide_tags=0, reconstruction=0)
    trees = all_trees(4, projective=False, single_root=True)
    chances = tree_scores(teacher(batch)[1][0] / method.settings.teacher_temperature, trees).softmax(0)
    expected = -(chances * tree_scores(method.network(batch)[1][0].log_softmax(-1), trees)).sum()
    assert method.unlabelled_loss(batch).item() == pytest.approx(expected.item(), rel=1e-4)


def test_only_hidden_words_are_reconstructed_and_the_teacher_gets_no_gradient(bank):
    for share in (0, 0.99):
        method, teacher, batch = prepare(bank, hide_words=share, reconstruction=1)
        method.unlabelled_loss(batch).backward()
        assert bool(method.decoder.output.weight.grad.any()) == bool(share)
        assert all(parameter.grad is None for parameter in teacher.parameters())


def test_a_hidden_word_leaves_no_trace_in_the_input(bank):
    other = Sentence(["The", "Zebras", "sees", "boxes"], ["DET", "ADJ", "VERB", "NOUN"])
    method, _, batch = prepare(bank, [TEXT[0], other])
    second, nothing = (batch.positions == 2).expand(2, -1), torch.zeros(2, 5, dtype=torch.bool)
    for words, tags, same in ((second, second, True), (second, nothing, False), (nothing, second, False)):
        assert torch.allclose(*method.network.embed(batch.hiding(words, tags))) == same
