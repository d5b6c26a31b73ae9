"""From sentences and settings to a parser that is ready to be trained."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import torch

from arcvae.core.batch import Corpus, Vocabulary, build_vocabulary
from arcvae.data.overlap import Seen
from arcvae.data.sentence import Sentence
from arcvae.data.spelling import reader, usual_capitals
from arcvae.data.splits import evenly_spaced
from arcvae.data.vectors import learn_vectors, vectors_for
from arcvae.methods import Method, assemble
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser
from arcvae.parts import hugging_face
from arcvae.parts.pretrained import held_or_named, pretrained_encoder
from arcvae.parts.rules import NetworkWithRules, has_universal_tags
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike
from arcvae.training.base_weights import base_model, copy_base, with_base_names
from arcvae.training.continuing import continued, extended
from arcvae.training.plan import Data, Plan, WordVectors

MAX_VECTOR_SENTENCES = 100_000  # the counts behind text vectors take memory in proportion to the text
MAX_ORDER_SENTENCES = 5_000
MAX_STANDARD_SENTENCES = 2_000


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
    if init:
        vocabulary = extended(init.vocabulary, vocabulary) if trees else init.vocabulary
    description, folder_to_copy = held_or_named(_encoder_of(settings, init), settings.fine_tune)
    vocabulary = replace(vocabulary, pretrained_encoder=description)

    if not init:
        if not isinstance(vectors, WordVectors):
            vectors = _word_vectors([*trees, *raw], vectors, settings)
        method = _fresh(kind, settings, vocabulary, vectors)
    elif vectors:
        raise ArcvaeError("a model to continue from brings its own word vectors; give one or the other")
    else:
        method = continued(kind, settings, vocabulary, init)

    seen = (init.seen if init else Seen()).after_round([*data.trees, *data.related], data.dev)
    parser = Parser(method.to(plan.device), tokeniser=data.tokeniser, capitals=capitals, seen=seen)
    _read_word_order(parser, [*data.trees, *data.raw])
    if encoder := pretrained_encoder(method.network):
        if folder_to_copy:
            encoder.copy_from(folder_to_copy)
        if settings.middle_layers and not (init or settings.base):
            encoder.standardise([sentence.words for sentence in evenly_spaced(trees or raw, MAX_STANDARD_SENTENCES)])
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
    if not settings.base:
        return assemble(kind, vocabulary, settings, vectors)
    base = base_model(bool(settings.pretrained_encoder))
    method = assemble(kind, with_base_names(vocabulary, base.vocabulary), settings, vectors)
    copy_base(method.network, method.vocabulary, base)
    return method


def _encoder_of(settings: Settings, init: Parser | None) -> str:
    """The description of the pretrained encoder to start with, if there is one."""
    if not settings.pretrained_encoder:
        return ""
    if init or settings.base:
        return (init or base_model(True)).vocabulary.pretrained_encoder
    return json.dumps(hugging_face.identify(settings.pretrained_encoder))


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
