"""What `train` and `load` return."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae import confidence, storage, trees
from arcvae.cores import map_on_cores
from arcvae.data.batches import Batch, Corpus, Indexer
from arcvae.data.checks import tree_fault
from arcvae.data.coercion import as_sentences, each_sentence
from arcvae.data.reading import CHUNK_WORDS, in_chunks
from arcvae.data.sentence import Sentence
from arcvae.data.vocabulary import RESERVED, Vocabulary
from arcvae.devices import choose_device, mixed_precision
from arcvae.errors import ArcvaeError, warn
from arcvae.files import PathLike
from arcvae.methods import Method, Supervised
from arcvae.parse import Encoded, Parse
from arcvae.trees.chart import FORBIDDEN

CPU_BATCH_SIZE, GPU_BATCH_SIZE = 1000, 20_000


class Parser:
    """A trained parser. `record` tells how it was trained."""

    def __init__(self, method: Method, vocabulary: Vocabulary, record: dict[str, Any] | None = None) -> None:
        self.settings, self.record = method.settings, record or {}
        self._method, self._vocabulary, self._indexer = method.eval(), vocabulary, Indexer(vocabulary)
        self._kind_of_tree = {"projective": self.settings.tree == "eisner", "single_root": self.settings.single_root}

    def __repr__(self) -> str:
        return f"<Parser: {self.record.get('method', 'in training')}, on {self._device}>"

    @property
    def _device(self) -> torch.device:
        return next(self._method.parameters()).device

    def parse(
        self,
        sentences: str | Iterable[Any],
        *,
        retag: bool = False,
        keep_heads: bool = False,
        batch_size: int | None = None,
    ) -> list[Parse]:
        """Parse a text, or a list of sentences: strings, lists of tokens, our sentences or TokenLists.

        Heads in the input are ignored; with `keep_heads`, they are pinned.
        Missing tags are predicted; with `retag`, all tags are.
        """
        inputs = given = as_sentences(sentences)
        if retag:
            inputs = [Sentence(sentence.words, source=sentence.source) for sentence in inputs]
        if self.settings.tags and not self.settings.tagger and any(None in sentence.tags for sentence in inputs):
            warn("this model reads tags and has no tagger, so it will parse untagged words poorly")
        corpus, device = Corpus(inputs, self._indexer), self._device

        def parse_batch(indices: np.ndarray) -> dict[int, Parse]:
            predictions = zip(indices.tolist(), *self._predict(corpus.batch(indices, device)), strict=True)
            return {index: self._assemble(inputs[index], *rows) for index, *rows in predictions}

        batches = corpus.group(batch_size or (CPU_BATCH_SIZE if device.type == "cpu" else GPU_BATCH_SIZE))
        parses = {index: parse for part in map_on_cores(parse_batch, batches, device) for index, parse in part.items()}
        return [_keeping(parses[i], sentence) if keep_heads else parses[i] for i, sentence in enumerate(given)]

    def with_confidence(self, parses: Sequence[Parse]) -> list[Sentence]:
        """Copies to `write`, with each arc's probability in MISC and the tree's in a comment."""
        if not all(isinstance(parse, Parse) and parse._parser is self for parse in parses):
            raise ArcvaeError("with_confidence takes this parser's own parses; call parse first")
        return confidence.with_confidence(self, parses)

    def least_confident(self, sentences: str | Iterable[Any], count: int, **options: Any) -> list[Parse]:
        """Parses of the sentences to annotate next, the most doubtful first. `options` are those of `parse`."""
        chunks = in_chunks(each_sentence(sentences), CHUNK_WORDS)
        return confidence.least_confident(self, (self.parse(chunk, **options) for chunk in chunks), count)

    def _temperature(self, parse: Parse) -> float:
        temperatures = self._method.temperatures
        return temperatures.get(parse.tag_source, temperatures.get("given", 1.0))

    def _decoding(self, *, single_root: bool, encoder_alone: bool = False) -> "Parser":
        """The same weights, decoded in another way."""
        method = Supervised(self._method.network, self._vocabulary, self.settings) if encoder_alone else self._method
        other = Parser(method, self._vocabulary)
        other._kind_of_tree["single_root"] = single_root
        return other

    def save(self, folder: PathLike) -> None:
        """Write the model to a new or empty folder."""
        storage.save_model(folder, self._method, self._vocabulary, self.record)

    @torch.inference_mode()
    def _predict(self, batch: Batch) -> list[list[list[int]]]:
        """Tags, heads and labels, each [batch, word]."""
        network = self._method.network
        with mixed_precision(self._device, self.settings.precision):
            batch, _ = network.tagged(batch)
            states, scores = self._encode(batch)
            heads = self._decode(scores, batch.lengths, **self._kind_of_tree)
            labels = network.labels.best(states, heads)
        return [tensor[:, 1:].tolist() for tensor in (batch.tags, heads, labels)]

    def _assemble(self, sentence: Sentence, tags: list[int], heads: list[int], labels: list[int]) -> Parse:
        size, vocabulary = len(sentence), self._vocabulary
        predicted = self.settings.tagger and None in sentence.tags
        names = list(sentence.tags)
        if predicted:
            names = [given or vocabulary.tags[tag - RESERVED] for given, tag in zip(names, tags, strict=False)]
        return Parse(
            list(sentence.words),
            names,
            [*heads[:size]],
            [vocabulary.labels[label] for label in labels[:size]],
            source=sentence.source,
            tag_source="unused" if not (self.settings.tags and any(names)) else "predicted" if predicted else "given",
            _parser=self,
        )

    @torch.no_grad()
    def _encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        states, scores = self._method.network(batch)
        return states, self._method.decoding_scores(batch, states, scores)

    @torch.no_grad()
    def _encode_alone(self, parse: Parse) -> Encoded:
        batch = Corpus([parse], self._indexer).batch(np.array([0]), self._device)
        states, scores = self._method.network(batch)
        both = scores, self._method.decoding_scores(batch, states, scores)
        encoder, decoding = (confidence.calibrated(each, self._temperature(parse), self._method.tail) for each in both)
        return Encoded(batch, states, encoder, decoding, raw_scores=both[1])

    def _decode(self, scores: Tensor, lengths: Tensor, **kind_of_tree: bool) -> Tensor:
        if self.settings.minimum_risk:  # the tree with the most right arcs in expectation, not the likeliest
            scores = trees.marginals(scores, lengths, **kind_of_tree).masked_fill(scores <= FORBIDDEN / 2, FORBIDDEN)
        return trees.best_tree(scores, lengths, **kind_of_tree)


def _keeping(parse: Parse, given: Sentence) -> Parse:
    """The parse with the heads that were given, and their relations."""
    if fault := tree_fault(given):
        raise fault
    if not given.has_heads:
        return parse
    kept = parse.pin({word: head for word, head in enumerate(given.heads, 1) if head is not None})
    arcs = zip(given.heads, given.labels, kept.labels, strict=True)
    return replace(kept, labels=[label if head is not None and label else guess for head, label, guess in arcs])


def load(folder: PathLike, device: str = "auto") -> Parser:
    """Open a model that `Parser.save` or `arcvae train` wrote. "english" is the one in the package."""
    is_bundled = folder == "english" and not Path(folder, storage.MODEL).exists()  # a user's own comes first
    method, vocabulary, record = storage.load_model(storage.ENGLISH if is_bundled else folder)
    return Parser(method.to(choose_device(device)), vocabulary, record)
