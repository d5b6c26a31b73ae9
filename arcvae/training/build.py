"""From sentences and settings to a parser that is ready to be trained."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import torch

from arcvae.core.batch import Corpus, Vocabulary, build_vocabulary
from arcvae.core.schedule import TrainingData
from arcvae.data.overlap import Seen
from arcvae.data.sentence import Sentence
from arcvae.data.spelling import reader, usual_capitals
from arcvae.data.splits import evenly_spaced
from arcvae.data.vectors import learn_vectors, vectors_for
from arcvae.methods import Method, Supervised, assemble
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser
from arcvae.parts import hugging_face
from arcvae.parts.pretrained import pretrained_encoder
from arcvae.parts.rules import NetworkWithRules, has_universal_tags
from arcvae.runtime.errors import ArcvaeError, say
from arcvae.runtime.files import PathLike
from arcvae.runtime.progress import bar
from arcvae.training.base_weights import copy_base, with_base_names
from arcvae.training.continuing import continued, extended
from arcvae.training.plan import Data, Plan, WordVectors
from arcvae.training.sharing import TwoRateOptimiser

MAX_VECTOR_SENTENCES = 100_000  # the counts behind text vectors take memory in proportion to the text
MAX_ORDER_SENTENCES = 5_000
TUNING_BATCH_SIZE = 250
RISING_SHARE = 0.1  # of the tuning steps. The encoder's rate rises while the scorers are random, and then falls to 0


def build(data: Data, plan: Plan) -> Parser:
    kind = plan.kind
    settings = plan.settings
    init = plan.init
    vectors = plan.vectors
    capitals = _capitals(data, settings, init)
    as_read = reader(capitals)
    trees = [_respelt(sentence, as_read(sentence.words)) for sentence in data.trees]
    raw = [_respelt(sentence, as_read(sentence.words)) for sentence in data.raw]
    # Without trees, the raw text is what trains the inputs.
    vocabulary = build_vocabulary(trees, raw, settings) if trees else build_vocabulary(raw, [], settings)

    if not init:
        if not isinstance(vectors, WordVectors):
            vectors = _word_vectors([*trees, *raw], vectors, settings)
        method = _fresh(kind, settings, vocabulary, vectors)
    elif vectors:
        raise ArcvaeError("a model to continue from brings its own word vectors; give one or the other")
    else:
        method = continued(kind, settings, extended(init.vocabulary, vocabulary) if trees else init.vocabulary, init)

    seen = (init.seen if init else Seen()).after_round([*data.trees, *data.related], data.dev)
    parser = Parser(method.to(plan.device), tokeniser=data.tokeniser, capitals=capitals, seen=seen)
    _read_word_order(parser, [*data.trees, *data.raw])
    return parser


def _capitals(data: Data, settings: Settings, init: Parser | None) -> list[str] | None:
    """None means that words are looked up as written. A model that reads plain spellings goes on doing so."""
    capitals = init.capitals if init else None
    if not settings.plain_spellings:
        return capitals
    usual = usual_capitals(sentence.words for sentence in chain(data.trees, data.raw))
    return sorted({*(capitals or ()), *usual})


def _respelt(sentence: Sentence, words: list[str]) -> Sentence:
    return sentence if words == sentence.words else Sentence(words, sentence.tags, sentence.heads, sentence.labels)


def _fresh(kind: type[Method], settings: Settings, vocabulary: Vocabulary, word_vectors: WordVectors) -> Method:
    words, vectors = word_vectors
    vocabulary = replace(vocabulary, pretrained=words, pretrained_size=vectors.shape[1])
    if settings.base:
        method = assemble(kind, with_base_names(vocabulary), settings, vectors)
        copy_base(method.network, method.vocabulary)
        return method
    if not settings.pretrained_encoder:
        return assemble(kind, vocabulary, settings, vectors)
    description, transformer = hugging_face.fetch(settings.pretrained_encoder)
    method = assemble(kind, replace(vocabulary, pretrained_encoder=description), settings, vectors)
    encoder = pretrained_encoder(method.network)
    assert encoder
    encoder.transformer.load_state_dict(transformer.state_dict())
    return method


def _word_vectors(text: Sequence[Sentence], file: PathLike | None, settings: Settings) -> WordVectors:
    """From a file or from the text itself, scaled to unit variance. There may be none."""
    found = None
    if file:
        if settings.text_vectors not in (0, "auto"):
            raise ArcvaeError("give either a file of word vectors or the setting text_vectors, not both")
        found = vectors_for(text, file, settings.max_vectors)
    elif settings.text_vectors:
        found = learn_vectors(evenly_spaced(text, MAX_VECTOR_SENTENCES), settings.text_vectors)
    if not found:
        return WordVectors([], torch.zeros(0, 0))
    return WordVectors(found.words, torch.from_numpy(found.table / (found.table.std() or 1)))


def _read_word_order(parser: Parser, text: Sequence[Sentence]) -> None:
    """For prior=rules, from the tags alone. A model that is trained further keeps the order that it has."""
    network = parser.method.network
    if not isinstance(network, NetworkWithRules) or network.rules.table.any():
        return
    tagged = list(filter(has_universal_tags, text))
    if not tagged:
        raise ArcvaeError(
            "prior=rules reads universal tags, such as NOUN and VERB, and no sentence has them; "
            "give the text as CoNLL-U with its UPOS column filled"
        )
    corpus = Corpus(evenly_spaced(tagged, MAX_ORDER_SENTENCES), parser.indexer)
    network.rules.read(list(corpus.batches(parser.settings.batch_size, parser.device)))


def tune_encoder(parser: Parser, trees: Sequence[Sentence], seed: int) -> None:
    """Fine-tune a pretrained encoder on the trees alone, before it is frozen.

    A frozen encoder reads each raw sentence once. One that went on learning would read it in every step, twice.
    """
    encoder = pretrained_encoder(parser.method.network)
    steps = parser.settings.tuning_steps
    if not (encoder and steps and trees):
        return
    say(f"fine-tuning {parser.settings.pretrained_encoder} on the trees, for {steps} steps")
    encoder.set_tuning(True)
    settings = parser.settings.changed({"batch_size": TUNING_BATCH_SIZE, "batch_sentences": None})
    method = Supervised(parser.method.network, parser.vocabulary, settings).train()
    data = TrainingData(Corpus(trees, parser.indexer, with_trees=True), Corpus([], parser.indexer), settings, seed)
    optimiser = TwoRateOptimiser(method, data)
    for step, batch in enumerate(bar(data.labelled.take(steps), "fine-tuning"), 1):
        rising = step / (RISING_SHARE * steps)
        falling = (steps + 1 - step) / ((1 - RISING_SHARE) * steps)
        optimiser.adam.param_groups[1]["lr"] = min(rising, falling) * settings.fine_tuning_rate
        optimiser.step(method.supervised_loss, (batch, None))
        if step % 60 == 0:
            say(f"fine-tuning step {step}  arc loss {method.take_log()['arc_loss']:.3f}")
    encoder.set_tuning(settings.fine_tune)
