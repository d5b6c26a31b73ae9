import pytest
import torch
from enumeration import all_trees, tree_scores
from small_models import CPU, untrained

from arcvae import ArcvaeWarning, Sentence
from arcvae.core.batch import RESERVED, Corpus, Indexer
from arcvae.methods import TeacherVAE
from arcvae.training.presets import preset_settings
from arcvae.training.train import start_optimiser

TEXT = [Sentence(["The", "cook", "sees", "boxes"], ["DET", "NOUN", "VERB", "NOUN"]), Sentence(["Go", "!"])]
HEADS_ALONE = {"reconstruction": 0, "teach_relations": 0, "teach_tagger": 0, "guess_tags": 0}


def prepare(bank, text=TEXT, **changes):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        parser, data = untrained(TeacherVAE, bank.dev, text, characters=True, **changes)
        teacher = start_optimiser(parser, data, 1).averaged.network
        for parameter in [*parser.method.parameters(), *teacher.parameters()]:
            torch.nn.init.normal_(parameter, std=0.3)
    return parser.method.eval(), teacher, Corpus(text, parser.indexer).batch(list(range(len(text))), CPU)


def test_the_loss_is_the_students_surprise_at_the_teachers_trees(bank):
    method, teacher, batch = prepare(bank, TEXT[:1], hide_words=0, hide_tags=0, **HEADS_ALONE)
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


def added_by(bank, text, weight, **changes):
    """What one term adds to the loss, at weight 2."""
    clean = {"hide_words": 0, "hide_tags": 0} | HEADS_ALONE | changes
    (without, _, _), (method, teacher, batch) = (prepare(bank, text, **clean | {weight: w}) for w in (0, 2))
    return (method.unlabelled_loss(batch) - without.unlabelled_loss(batch)).item() / 2, method, teacher, batch


def surprise(teachers, students, temperature):
    return torch.nn.functional.cross_entropy(students, (teachers / temperature).softmax(-1), reduction="sum").item()


def test_the_student_imitates_the_relations_of_the_teachers_likeliest_heads(bank):
    added, method, teacher, batch = added_by(bank, TEXT[:1], "teach_relations")
    heads = method.prior(teacher(batch)[1], batch).argmax(-1)
    scores = (network.labels(network(batch)[0], heads)[0, 1:] for network in (teacher, method.network))
    assert added == pytest.approx(surprise(*scores, method.settings.teacher_temperature), rel=1e-4)


def test_the_tagger_is_taught_only_where_raw_text_lacks_tags(bank):
    assert added_by(bank, TEXT[:1], "teach_tagger")[0] == 0
    added, method, teacher, batch = added_by(bank, TEXT[1:], "teach_tagger")
    scores = (network.tagger(batch, network.inputs.vectors)[0, 1:] for network in (teacher, method.network))
    assert added == pytest.approx(surprise(*scores, method.settings.teacher_temperature), rel=1e-4)


@pytest.mark.usefixtures("fixed_noise")
def test_a_sentences_loss_does_not_depend_on_whether_its_batch_mates_have_tags(bank):
    method, _, both = prepare(bank, hide_words=0, hide_tags=0, teach_tagger=3)
    corpus = Corpus(TEXT, Indexer(method.head_prior.vocabulary))
    alone = [method.unlabelled_loss(corpus.batch([i], CPU)) for i in (0, 1)]
    assert method.unlabelled_loss(both).item() == pytest.approx(sum(alone).item(), rel=1e-5)


def test_under_preset_paper_the_teacher_is_not_the_student(bank, train):
    settings = preset_settings("paper", {"lstm_size": 8, "layers": 1}, "teacher-vae")
    parser, data = untrained(TeacherVAE, bank.dev, **settings.model_dump())
    method = parser.method
    start_optimiser(parser, data, 1).step(method.joint_loss, ([0, 1, 2], None))
    assert not torch.equal(method.running_average.arcs.bilinear.weight, method.network.arcs.bilinear.weight)
    with pytest.warns(ArcvaeWarning, match="the teacher is the student"):
        train(unlabelled=bank.dev, settings={"averaging": 0, "epochs": 1})


def test_only_hidden_tags_are_guessed(bank):
    assert added_by(bank, TEXT[:1], "guess_tags")[0] == 0
    added, method, _, batch = added_by(bank, TEXT[:1], "guess_tags", hide_tags=1 - 1e-9)
    states = method.network(batch.hiding(batch.is_word & False, batch.is_word))[0]
    log_p = method.tag_guesser(states)[0, 1:].log_softmax(-1)
    assert added == pytest.approx(-log_p[range(4), batch.tags[0, 1:] - RESERVED].sum().item(), rel=1e-4)


def test_it_is_the_default_and_learns_vectors_from_enough_text_unless_given_some(train, file):
    text = [[f"w{(start * 7 + offset**2) % 150}" for offset in range(8)] for start in range(100)]
    once = {"epochs": 1, "epoch_steps": 2, "warmup_epochs": 0}
    parsers = [
        train(unlabelled=raw, settings=once, vectors=vectors)
        for raw, vectors in ((text, None), (text[:1], None), (text, file("the 1 2\nw1 3 1\n")))
    ]
    assert [parser.vocabulary.pretrained_size for parser in parsers] == [50, 0, 2]
    assert all(parser.record["method"] == "teacher-vae" and parser.settings.characters for parser in parsers)


@pytest.mark.parametrize("preset", [None, "tiny"])
def test_it_goes_on_from_a_model_that_reads_less_and_the_reverse(bank, train, preset):
    once = {"epochs": 1, "epoch_steps": 2, "warmup_epochs": 0}
    taught = train(unlabelled=bank.dev, init=train(settings=once), preset=preset, settings=once)
    assert taught.record["method"] == "teacher-vae" and not taught.settings.characters
    assert train(init=train(unlabelled=bank.dev, settings=once), preset=preset, settings=once).settings.characters
