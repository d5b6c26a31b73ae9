"""What `train` and `load` return."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae.core.batch import RESERVED, Batch, Corpus, Indexer, Vocabulary
from arcvae.core.device import mixed_precision
from arcvae.data.coercion import each_sentence
from arcvae.data.overlap import Seen
from arcvae.data.reading import CHUNK_WORDS, in_chunks
from arcvae.data.sentence import Sentence
from arcvae.data.tags import unusable_tags, without_tags
from arcvae.methods import Method, method_class
from arcvae.parsing import generative, storage
from arcvae.parsing.completion import as_given, predicted_columns, with_notes
from arcvae.parsing.decoding import Decoding
from arcvae.parsing.encoding import Encoding
from arcvae.parsing.keeping import keeping, kept_arcs
from arcvae.parsing.parse import Parse, fill_lines, obey_rules
from arcvae.parsing.picking import least_confident
from arcvae.parsing.storage import Stored
from arcvae.parts.spellings import PlainIndexer
from arcvae.runtime.devices import choose_device, map_on_cores
from arcvae.runtime.errors import ArcvaeError, error_at, warn
from arcvae.runtime.files import PathLike
from arcvae.text.morphology import Morphology
from arcvae.text.tokeniser import Tokeniser

CPU_BATCH_SIZE = 1000
GPU_BATCH_SIZE = 20_000
MAX_KEPT_WORDS = 2 * CHUNK_WORDS  # a word's states take a kilobyte, so larger inputs keep only their scores


@dataclass(eq=False, repr=False)
class Parser:
    """A trained method, and all else that a model's folder holds. `record` tells how it was trained."""

    method: Method
    record: dict[str, Any] = field(default_factory=dict)
    # These two calibrate its confidence.
    temperatures: dict[str, float] = field(default_factory=dict)
    tail: float | None = None
    # What it has for text. Without these, rules split the text, and words are looked up as written.
    tokeniser: Tokeniser | None = None
    capitals: list[str] | None = None
    morphology: Morphology | None = None
    rules: list[str] = field(default_factory=list)  # those of Universal Dependencies that its parses obey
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
    def decoding(self) -> Decoding:
        settings = self.settings
        is_projective = settings.tree == "eisner"
        return Decoding(is_projective, settings.single_root, settings.minimum_risk, self.temperatures, self.tail)

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.vocabulary) if self.capitals is None else PlainIndexer(self.vocabulary, self.capitals)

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
        corpus = Corpus(inputs, self.indexer)
        device = self.device
        keeps_states = corpus.lengths.sum() <= MAX_KEPT_WORDS

        def parse_batch(indices: list[int]) -> dict[int, Parse]:
            encodings = self._encode_or_halve(corpus, inputs, indices)
            found = {}
            for index, encoding in zip(indices, encodings, strict=True):
                found[index] = self._as_decoded(encoding, given[index])
                if arcs := kept[index]:
                    found[index] = keeping(found[index], arcs)
            obey_rules(parse for index, parse in found.items() if not kept[index])
            if not keeps_states:
                for parse in found.values():
                    parse.encoding.forget_states()
            return found

        default_size = CPU_BATCH_SIZE if device.type == "cpu" else GPU_BATCH_SIZE
        by_index = {}
        for found in map_on_cores(parse_batch, corpus.group(batch_size or default_size), device):
            by_index.update(found)
        parses = [by_index[index] for index in range(len(given))]
        if self.morphology:
            for parse, columns in zip(parses, predicted_columns(parses, self.morphology, self.indexer), strict=True):
                parse.columns = columns
        for parse in parses:
            fill_lines(parse)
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

        def is_open(sentence: Sentence) -> bool:
            is_partial = sentence.has_heads and None in sentence.heads
            return is_partial or not self.seen.lists(sentence)

        candidates = filter(is_open, each_sentence(sentences, options.pop("format", "auto"), self.tokeniser))
        parses = (self.parse(chunk, **options) for chunk in in_chunks(candidates, CHUNK_WORDS))
        return least_confident(parses, count, self.vocabulary.words)

    def likelihood(self, sentences: str | Iterable[Any], samples: int = 50, seed: int = 1) -> generative.Likelihood:
        """A VAE's ELBO of these sentences, its terms, and an importance-weighted bound, from `samples` draws of z."""
        # Parsing gives the tags that the network reads.
        corpus = Corpus([parse.encoding.sentence for parse in self.parse(sentences)], self.indexer)
        return generative.likelihood(self.method, corpus.batches(CPU_BATCH_SIZE, self.device), samples, seed)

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
        if self.settings.tags and not self.settings.tagger and any(None in sentence.tags for sentence in sentences):
            warn("this model reads tags and has no tagger, so it will parse untagged words poorly")
        return sentences

    def _encode_or_halve(self, corpus: Corpus, sentences: Sequence[Sentence], indices: list[int]) -> list[Encoding]:
        """The retry comes after the error is handled, because the error holds on to the failed attempt's memory."""
        with suppress(torch.OutOfMemoryError):
            return self._encode(corpus.batch(indices, self.device), [sentences[index] for index in indices])
        if len(indices) == 1:
            sentence = sentences[indices[0]]
            raise sentence.error(
                f"out of memory on {self.device} for this one sentence of {len(sentence):,} words; "
                "split it, free some memory, or parse with --device cpu"
            )
        half = len(indices) // 2
        first, second = indices[:half], indices[half:]
        return self._encode_or_halve(corpus, sentences, first) + self._encode_or_halve(corpus, sentences, second)

    @torch.inference_mode()
    def _encode(self, batch: Batch, sentences: Sequence[Sentence]) -> list[Encoding]:
        """The one place where a parser encodes. Trees are searched on the host, to which they must come anyway."""
        network = self.method.network
        decoding = self.decoding
        with mixed_precision(self.device, self.settings.precision):
            batch, tag_scores = network.tagged(batch)
            states, scores = network(batch)
            decoding_scores = self.method.decoding_scores(batch, states, scores)
            heads = decoding.choose(decoding.trees(decoding_scores.float().cpu(), batch.host_lengths))
            labels = network.labels.best(states, heads.to(states.device))

        sizes = [len(sentence) + 1 for sentence in sentences]
        own_scores = _tables(scores, sizes)
        own_decoding_scores = own_scores if decoding_scores is scores else _tables(decoding_scores, sizes)
        own_tag_scores = None if tag_scores is None else _rows(tag_scores, sizes)
        own_states = _rows(states, sizes)
        rules = frozenset(self.rules)
        encodings = []
        trees = zip(sentences, batch.tags.tolist(), heads.tolist(), labels.tolist(), strict=True)
        for row, (sentence, tag_rows, tree, label_rows) in enumerate(trees):
            words = slice(1, sizes[row])
            names: list[str | None] = [self.vocabulary.labels[label] for label in label_rows[words]]
            encoding = Encoding(
                method=self.method,
                indexer=self.indexer,
                decoding=decoding,
                sentence=Sentence(sentence.words, self._tags(sentence, tag_rows[words]), tree[words], names),
                given_tags=sentence.tags,
                scores=own_scores[row],
                decoding_scores=own_decoding_scores[row],
                tag_scores=own_tag_scores[row] if own_tag_scores else None,
                kept_states=own_states[row],
                rules=rules,
            )
            encodings.append(encoding)
        return encodings

    def _tags(self, sentence: Sentence, rows: list[int]) -> list[str | None]:
        """The sentence's tags, with the predicted ones among them."""
        if not self.settings.tagger:
            return sentence.tags
        known = self.vocabulary.tags
        return [given or known[row - RESERVED] for given, row in zip(sentence.tags, rows, strict=True)]

    def _as_decoded(self, encoding: Encoding, given: Sentence) -> Parse:
        decoded = encoding.sentence
        if not (self.settings.tags and any(decoded.tags)):
            tag_source = "unused"
        elif decoded.tags == encoding.given_tags:
            tag_source = "given"
        else:
            tag_source = "predicted"
        return Parse(
            list(decoded.words),
            list(decoded.tags),
            list(decoded.heads),
            list(decoded.labels),
            source=given.source,
            tag_source=tag_source,
            encoding=encoding,
            given=given,
        )


def _rows(batched: Tensor, sizes: list[int]) -> list[np.ndarray]:
    """Each sentence's part without padding. They are copies, or one parse would hold on to its whole batch."""
    return [rows[:size].copy() for rows, size in zip(batched.float().cpu().numpy(), sizes, strict=True)]


def _tables(batched: Tensor, sizes: list[int]) -> list[np.ndarray]:
    """The same for [batch, dependent, head]."""
    return [table[:size, :size].copy() for table, size in zip(batched.float().cpu().numpy(), sizes, strict=True)]


def load(folder: PathLike, device: str = "auto", *, method: type[Method] | None = None) -> Parser:
    """Open a model that `Parser.save` or `arcvae train` wrote. "english" is the one in the package.

    `method` is your own class, if one trained it. Without the class it opens as a plain parser.
    """
    stored = read_stored(folder)
    return open_stored(stored, choose_device(device), method and method_class(method))


def read_stored(folder: PathLike) -> Stored:
    stored = Stored.read(folder)
    if not stored and folder == "english":  # a user's own model of that name comes first
        stored = Stored.read(storage.ENGLISH)
    if not stored:
        raise error_at(folder, None, "not a model: expected a folder with model.json, as `arcvae train` writes")
    if not stored.is_finished:
        warn(f"{folder}: its training is unfinished, so this is the best epoch so far")
    return stored


def open_stored(stored: Stored, device: torch.device, kind: type[Method] | None) -> Parser:
    parser = Parser(**stored.fields(kind))
    parser.method.to(device)
    return parser
