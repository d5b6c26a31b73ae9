"""What `train` and `load` return."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import torch

from arcvae.core.batch import Corpus, Indexer, Vocabulary
from arcvae.data.coercion import each_sentence
from arcvae.data.overlap import Seen
from arcvae.data.reading import CHUNK_WORDS
from arcvae.data.sentence import Sentence
from arcvae.data.splits import evenly_spaced
from arcvae.data.tags import unusable_tags, without_tags
from arcvae.data.tokens import Splitter
from arcvae.methods import Method, method_class
from arcvae.parsing import generative, storage
from arcvae.parsing.completion import as_given
from arcvae.parsing.decoding import Decoding
from arcvae.parsing.encoding import Encoding, encode
from arcvae.parsing.keeping import keeping, kept_arcs
from arcvae.parsing.notes import with_notes
from arcvae.parsing.parse import Parse, as_decoded, finish
from arcvae.parsing.steps import Step
from arcvae.parsing.storage import Stored
from arcvae.parts.spellings import PlainIndexer
from arcvae.runtime.devices import choose_device, map_on_cores
from arcvae.runtime.errors import ArcvaeError, error_at, is_out_of_memory, warn
from arcvae.runtime.files import PathLike
from arcvae.runtime.lookup import from_pipeline

CPU_BATCH_SIZE = 1000
GPU_BATCH_SIZE = 20_000
MAX_KEPT_WORDS = 2 * CHUNK_WORDS  # a word's states take a kilobyte, so larger inputs keep only their scores
# The mean probability of a word's best head under the model "multilingual" is 0.42 in Wolof and 0.67 in Tamil.
GUESSING = 0.55
TELLING_WORDS = 200


@dataclass(eq=False, repr=False)
class Parser:
    """A trained method, and all else that a model's folder holds. `record` tells how it was trained."""

    method: Method
    record: dict[str, Any] = field(default_factory=dict)
    # These two calibrate its confidence.
    temperatures: dict[str, float] = field(default_factory=dict)
    tail: float | None = None
    # What it has for text. Without these, rules split the text, and words are looked up as written.
    tokeniser: Splitter | None = None
    capitals: list[str] | None = None
    steps: dict[str, Step] = field(default_factory=dict)  # what it does to each parse, by name and in order
    seen: Seen = field(default_factory=Seen)

    def __repr__(self) -> str:
        return f"<Parser: {self.record.get('method', 'in training')}, on {self.device}>"

    @property
    def settings(self) -> Any:
        return self.method.settings

    @property
    def vocabulary(self) -> Vocabulary:
        return self.method.vocabulary

    @property
    def device(self) -> torch.device:
        return next(self.method.parameters()).device

    @property
    def is_calibrated(self) -> bool:
        """Whether it had enough development data to make its confidence a probability."""
        return bool(self.temperatures)

    @property
    def is_multilingual(self) -> bool:
        """Whether it is "universal" or "multilingual", which have learnt many languages and no one of them well."""
        return "languages" in self.record

    @property
    def decoding(self) -> Decoding:
        settings = self.settings
        is_projective = settings.tree == "eisner"
        return Decoding(is_projective, settings.single_root, settings.minimum_risk, self.temperatures, self.tail)

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.vocabulary) if self.capitals is None else PlainIndexer(self.vocabulary, self.capitals)

    @cached_property
    def _knows_punctuation(self) -> bool:
        vocabulary = self.vocabulary
        return "punct" in vocabulary.labels or any(map(_is_mark, vocabulary.words))

    def parse(
        self,
        sentences: str | Iterable[Any],
        *,
        format: str = "auto",
        retag: bool = False,
        keep_heads: bool = False,
        batch_size: int | None = None,
    ) -> list[Parse]:
        """Parse a text, or a list of sentences: strings, lists of tokens, our sentences or TokenLists.

        `format` says how to read strings, as in `arcvae.read`: by default, a text is "prose".
        Heads and relations in the input are ignored; with `keep_heads`, they are kept.
        Missing tags are predicted; with `retag`, all tags are.
        """
        given = list(each_sentence(sentences, format, self.tokeniser))
        kept = [kept_arcs(sentence, self.vocabulary) if keep_heads else None for sentence in given]
        given = as_given(given, retag)
        inputs = self._with_usable_tags(given)
        if not self._knows_punctuation and any(_is_mark(word) for sentence in given for word in sentence.words):
            warn("this model's trees had no punctuation, so it parses marks as words; add some, or remove these")
        corpus = Corpus(inputs, self.indexer)
        device = self.device
        keeps_states = corpus.lengths.sum() <= MAX_KEPT_WORDS
        for_other_trees = partial(finish, steps=[step.for_other_trees() for step in self.steps.values()])

        def parse_batch(indices: list[int]) -> dict[int, Parse]:
            """Work here is cheap, because one thread can run Python while another runs the network."""
            encodings = self._encode_or_halve(corpus, inputs, indices)
            found = {}
            for index, encoding in zip(indices, encodings, strict=True):
                found[index] = as_decoded(encoding, given[index], for_other_trees)
                if arcs := kept[index]:
                    found[index] = keeping(found[index], arcs)
            finish(list(found.values()), self.steps.values())
            if not keeps_states:
                for parse in found.values():
                    parse.encoding.forget_states()
            return found

        default_size = CPU_BATCH_SIZE if device.type == "cpu" else GPU_BATCH_SIZE
        by_index = {}
        for found in map_on_cores(parse_batch, corpus.group(batch_size or default_size), device):
            by_index.update(found)
        parses = [by_index[index] for index in range(len(given))]
        if self.is_multilingual and self.settings.pretrained_encoder:
            _warn_if_guessing(parses)
        return parses

    def with_confidence(self, parses: Sequence[Parse]) -> list[Sentence]:
        """Copies to `write`, with each arc's probability in MISC and the tree's in a comment.

        The numbers of a parser that is not calibrated are written under other names.
        """
        if not all(isinstance(parse, Parse) for parse in parses):
            raise ArcvaeError("with_confidence takes parses; call parse first")
        return list(map(with_notes, parses))

    def least_confident(self, sentences: str | Iterable[Any], count: int, **options: Any) -> list[Parse]:
        """Parses of the sentences to annotate next, the most rewarding first. `options` are those of `parse`.

        Sentences that the model has had as trees are skipped, unless their trees are to be completed.
        """
        return from_pipeline("picking")(self, sentences, count, **options)

    def likelihood(self, sentences: str | Iterable[Any], samples: int = 50, seed: int = 1) -> generative.Likelihood:
        """A VAE's ELBO of these sentences, its terms, and an importance-weighted bound, from `samples` draws of z."""
        batches = self._as_read(sentences).batches(CPU_BATCH_SIZE, self.device)
        return generative.likelihood(self.method, batches, samples, seed)

    def likelihood_by_sentence(self, sentences: str | Iterable[Any], samples: int = 50, seed: int = 1) -> Any:
        """A DataFrame with a row for each sentence: the same figures as sums in nats, and its number of words."""
        import pandas as pd  # slow to import, and parsing does not need it

        corpus = self._as_read(sentences)
        rows = generative.sentence_bounds(self.method, corpus.batches(CPU_BATCH_SIZE, self.device), samples, seed)
        order = [index for group in corpus.group(CPU_BATCH_SIZE) for index in group]
        table = pd.DataFrame(rows, order, [*generative.Likelihood._fields[:-1], "unknown_words", "words"])
        return table.sort_index().astype({"unknown_words": int, "words": int})

    def _as_read(self, sentences: str | Iterable[Any]) -> Corpus:
        """Parsing gives the tags that the network reads."""
        return Corpus([parse.encoding.sentence for parse in self.parse(sentences)], self.indexer)

    def sample_dependents(self, sentence: Any, head: int, count: int = 10, seed: int | None = None) -> list[str]:
        """Words that a VAE generates from the z of one word, counted from 1, of one sentence."""
        parses = self.parse([sentence])
        if len(parses) != 1:
            raise ArcvaeError(f"sample_dependents takes one sentence, and this is {len(parses)}")
        return generative.sample_dependents(parses[0], head, count, seed)

    def save(self, folder: PathLike) -> None:
        """Write the model to a new or empty folder."""
        storage.save(folder, self)

    def _with_usable_tags(self, sentences: list[Sentence]) -> list[Sentence]:
        unusable, cause = unusable_tags(sentences, self.vocabulary.tags)
        if unusable:
            sentences = [without_tags(sentence, unusable) for sentence in sentences]
            if self.settings.tags:
                warn(f"{cause}; the parser treats them as missing, and --retag would replace them in the output")
        if self.settings.tags and any(None in sentence.tags for sentence in sentences):
            if not self.settings.tagger:
                warn("this model reads tags and has no tagger, so it will parse untagged words poorly")
            elif self.is_multilingual and not self.settings.pretrained_encoder:
                warn("this model can only guess the tags of your language, so it will parse untagged words poorly")
        return sentences

    def _encode_or_halve(self, corpus: Corpus, sentences: Sequence[Sentence], indices: list[int]) -> list[Encoding]:
        """The retry comes after the error is handled, because the error holds on to the failed attempt's memory."""
        try:
            batch = corpus.batch(indices, self.device)
            own = [sentences[index] for index in indices]
            return encode(self.method, self.indexer, self.decoding, batch, own)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        if len(indices) == 1:
            sentence = sentences[indices[0]]
            cause = f"out of memory on {self.device} for this one sentence of {len(sentence):,} words"
            remedy = "free some memory" if self.device.type == "cpu" else "parse with --device cpu"
            raise sentence.error(f"{cause}; split it, or {remedy}")
        half = len(indices) // 2
        first = self._encode_or_halve(corpus, sentences, indices[:half])
        return first + self._encode_or_halve(corpus, sentences, indices[half:])


def _warn_if_guessing(parses: Sequence[Parse]) -> None:
    chances = [chance for parse in evenly_spaced(parses, 50) for chance in parse.q.max(-1)]
    if len(chances) >= TELLING_WORDS and fmean(chances) < GUESSING:
        warn(
            "this model is guessing, so XLM-R probably lacks this language. These drafts are not worth correcting: "
            "annotate twenty sentences from nothing, and train on those"
        )


def _is_mark(word: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in word)


def load(folder: PathLike, device: str = "auto", *, method: type[Method] | None = None) -> Parser:
    """Open a model that `Parser.save` or `arcvae train` wrote.

    The models "english", "multilingual" and "universal" are in the package.
    `method` is your own class, if one trained it. Without the class it opens as a plain parser.
    """
    stored = read_stored(folder)
    return open_stored(stored, choose_device(device), method and method_class(method))


def read_stored(folder: PathLike) -> Stored:
    stored = Stored.read(folder)
    if not stored and folder in storage.BUNDLED:  # a user's own model of that name comes first
        stored = Stored.read(storage.BUNDLED[str(folder)])
    if not stored:
        raise error_at(folder, None, "not a model: expected a folder with model.json, as `arcvae train` writes")
    if not stored.is_finished:
        warn(f"{folder}: its training is unfinished, so this is the best epoch so far")
    return stored


def open_stored(stored: Stored, device: torch.device, kind: type[Method] | None) -> Parser:
    parser = Parser(**stored.fields(kind))
    parser.method.to(device)
    return parser
