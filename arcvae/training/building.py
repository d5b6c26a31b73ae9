"""From sentences and settings to an untrained model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import torch

from arcvae.data.batches import Corpus
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.data.text_vectors import learn_vectors
from arcvae.data.vectors import Vectors, read_vectors
from arcvae.data.vocabulary import RESERVED, build_vocabulary, normalise
from arcvae.methods import Method, family
from arcvae.methods.presets import Settings
from arcvae.model import hugging_face
from arcvae.model.network import Network
from arcvae.model.rules import has_universal_tags
from arcvae.parsing.model import Model
from arcvae.runtime.errors import ArcvaeError, warn
from arcvae.runtime.files import PathLike
from arcvae.text.spelling import reader, usual_capitals

MAX_VECTOR_SENTENCES = 100_000  # the counts behind text vectors take memory in proportion to the text
MAX_ORDER_SENTENCES = 5_000


def build(
    kind: type[Method],
    settings: Settings,
    labelled: Sequence[Sentence],
    unlabelled: Sequence[Sentence],
    vectors: PathLike | None = None,
    init: Model | None = None,
    plain: bool = False,
) -> Model:
    """With `plain`, spellings that look alike are one word. They stay so in a model that goes on from such a one."""
    capitals = init.capitals if init else None
    if plain:
        capitals = sorted({*(capitals or ()), *usual_capitals(s.words for s in chain(labelled, unlabelled))})
    as_read = reader(capitals)
    labelled, unlabelled = ([_respelt(s, as_read(s.words)) for s in part] for part in (labelled, unlabelled))
    parts = (labelled, unlabelled) if labelled else (unlabelled, [])  # without trees, raw text trains the inputs
    vocabulary = build_vocabulary(*parts, settings.min_target_count, settings.max_targets, settings.min_word_count)
    table = transformer = None
    if init:
        if vectors:
            raise ArcvaeError("a model to continue from brings its own word vectors; give one or the other")
        if settings.pretrained_encoder != init.method.settings.pretrained_encoder:
            raise ArcvaeError("a model to continue from keeps its own pretrained_encoder, or its lack of one")
        vocabulary = vocabulary.after(init.vocabulary) if labelled else init.vocabulary
        table = init.method.network.inputs.vectors[RESERVED:]
    elif found := _word_vectors([*labelled, *unlabelled], vectors, settings):
        vocabulary = replace(vocabulary, pretrained=found.words, pretrained_size=found.table.shape[1])
        table = torch.from_numpy(found.table / (found.table.std() or 1))
    if settings.pretrained_encoder and not init:
        description, transformer = hugging_face.fetch(settings.pretrained_encoder)
        vocabulary = replace(vocabulary, pretrained_encoder=description)
    network = Network(vocabulary, settings)
    if transformer is not None and network.inputs.pretrained:
        network.inputs.pretrained.transformer.load_state_dict(transformer.state_dict())
    if table is not None:
        network.inputs.vectors[RESERVED:] = table
    method = kind(network, vocabulary, settings)
    if init:
        _copy_weights(init.method, method)
    return Model(method, vocabulary, capitals=capitals)


def read_word_order(model: Model, text: Sequence[Sentence]) -> None:
    """For prior=rules, from the tags alone. A model that is trained further keeps the order that it has."""
    rules = model.method.network.rules
    if not rules or rules.table.any():
        return
    if not (tagged := list(filter(has_universal_tags, text))):
        raise ArcvaeError(
            "prior=rules reads universal tags, such as NOUN and VERB, and no sentence has them; "
            "give the text as CoNLL-U with its UPOS column filled"
        )
    corpus = Corpus(evenly_spaced(tagged, MAX_ORDER_SENTENCES), model.indexer)
    rules.read([corpus.batch(indices, model.device) for indices in corpus.group(model.method.settings.batch_size)])


def _respelt(sentence: Sentence, words: list[str]) -> Sentence:
    return sentence if words == sentence.words else Sentence(words, sentence.tags, sentence.heads, sentence.labels)


def _word_vectors(text: Sequence[Sentence], file: PathLike | None, settings: Settings) -> Vectors | None:
    if not file:
        size = settings.text_vectors
        return learn_vectors(evenly_spaced(text, MAX_VECTOR_SENTENCES), size) if size else None
    if settings.text_vectors not in (0, "auto"):
        raise ArcvaeError("give either a file of word vectors or the setting text_vectors, not both")
    forms = {word for sentence in text for word in sentence.words}
    forms |= set(map(normalise, forms))
    found = read_vectors(file, settings.max_vectors, forms)
    if forms.isdisjoint(found.words):
        warn(f"{file}: none of the training words has a vector here; is it for another language?")
    return found


def _copy_weights(earlier: Method, method: Method) -> None:
    """New vocabulary entries are new rows at the end of a table, so the old rows copy straight over."""
    weights, is_akin = method.state_dict(), family(type(earlier)) == family(type(method))
    for name, old in earlier.state_dict().items():
        if name in weights and (is_akin or name.startswith("network.")):  # two methods' decoders share only names
            if weights[name].shape[1:] != old.shape[1:] or len(weights[name]) < len(old):
                raise ArcvaeError(f"cannot continue from that model with other sizes or inputs: {name} differs")
            weights[name][: len(old)] = old
