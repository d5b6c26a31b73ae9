"""What `train` and `load` return."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from arcvae.data.batches import Batch, Corpus
from arcvae.data.checks import tree_fault
from arcvae.data.coercion import each_sentence
from arcvae.data.reading import CHUNK_WORDS, in_chunks
from arcvae.data.sentence import Sentence
from arcvae.data.tags import unusable_tags, without_tags
from arcvae.data.vocabulary import RESERVED
from arcvae.methods import Method
from arcvae.parsing import confidence, generative, storage
from arcvae.parsing.completion import complete
from arcvae.parsing.encoding import Encoding
from arcvae.parsing.model import Model
from arcvae.parsing.parse import Parse
from arcvae.parsing.picking import least_confident
from arcvae.runtime.cores import map_on_cores
from arcvae.runtime.devices import choose_device, mixed_precision
from arcvae.runtime.errors import ArcvaeError, warn
from arcvae.runtime.files import PathLike
from arcvae.text.tokeniser import Tokeniser

CPU_BATCH_SIZE, GPU_BATCH_SIZE = 1000, 20_000
MAX_KEPT_WORDS = 2 * CHUNK_WORDS  # a word's states take a kilobyte, so larger inputs keep only their scores


class Parser:
    """A trained parser. `record` tells how it was trained."""

    def __init__(self, model: Model) -> None:
        self.model, self.settings, self.record = model, model.method.eval().settings, model.record

    def __repr__(self) -> str:
        return f"<Parser: {self.record.get('method', 'in training')}, on {self.model.device}>"

    @property
    def tokeniser(self) -> Tokeniser | None:
        """For `arcvae.read`. None if the model has only the rules."""
        return self.model.tokeniser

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
        Heads in the input are ignored; with `keep_heads`, they are pinned.
        Missing tags are predicted; with `retag`, all tags are.
        """
        inputs = given = list(each_sentence(sentences, format, self.tokeniser))
        unusable, cause = unusable_tags(given, self.model.vocabulary.tags) if not retag else (set(), "")
        if retag:
            inputs = [Sentence(sentence.words, source=sentence.source) for sentence in inputs]
        elif unusable:
            inputs = [without_tags(sentence, unusable) for sentence in inputs]
            if self.settings.tags:
                warn(f"{cause}; the parser treats them as missing, and --retag would replace them in the output")
        if self.settings.tags and not self.settings.tagger and any(None in sentence.tags for sentence in inputs):
            warn("this model reads tags and has no tagger, so it will parse untagged words poorly")
        corpus, device = Corpus(inputs, self.model.indexer), self.model.device
        keep_states = corpus.lengths.sum() <= MAX_KEPT_WORDS

        def parse_batch(indices: np.ndarray) -> dict[int, Parse]:
            found = self._parse_batch(corpus.batch(indices, device), [inputs[i] for i in indices], keep_states)
            return dict(zip(indices.tolist(), found, strict=True))

        batches = corpus.group(batch_size or (CPU_BATCH_SIZE if device.type == "cpu" else GPU_BATCH_SIZE))
        parses = {index: parse for part in map_on_cores(parse_batch, batches, device) for index, parse in part.items()}
        found = [_keeping(parses[i], sentence) if keep_heads else parses[i] for i, sentence in enumerate(given)]
        complete(found, self.model)
        for parse, sentence in zip(found, given, strict=True) if unusable else ():
            parse.tags = [own or guess for own, guess in zip(sentence.tags, parse.tags, strict=True)]
        return found

    def with_confidence(self, parses: Sequence[Parse]) -> list[Sentence]:
        """Copies to `write`, with each arc's probability in MISC and the tree's in a comment."""
        if not all(isinstance(parse, Parse) for parse in parses):
            raise ArcvaeError("with_confidence takes parses; call parse first")
        return list(map(confidence.with_confidence, parses))

    def least_confident(self, sentences: str | Iterable[Any], count: int, **options: Any) -> list[Parse]:
        """Parses of the sentences to annotate next, the most rewarding first. `options` are those of `parse`."""
        chunks = in_chunks(each_sentence(sentences, options.pop("format", "auto"), self.tokeniser), CHUNK_WORDS)
        return least_confident((self.parse(chunk, **options) for chunk in chunks), count, self.model.vocabulary.words)

    def likelihood(self, sentences: str | Iterable[Any], samples: int = 50, seed: int = 1) -> generative.Likelihood:
        """A VAE's ELBO of these sentences, its terms, and an importance-weighted bound, from `samples` draws of z."""
        return generative.likelihood(self.model, self._as_encoded(sentences), samples, seed)

    def sample_dependents(self, sentence: Any, head: int, count: int = 10, seed: int | None = None) -> list[str]:
        """Words that a VAE generates from the z of one word, counted from 1, of one sentence."""
        if len(found := self._as_encoded([sentence])) != 1:
            raise ArcvaeError(f"sample_dependents takes one sentence, and this is {len(found)}")
        return generative.sample_dependents(self.model, found[0], head, count, seed)

    def _as_encoded(self, sentences: str | Iterable[Any]) -> list[Sentence]:
        """With the tags that the network reads."""
        return [parse.encoding.sentence for parse in self.parse(sentences)]

    def save(self, folder: PathLike) -> None:
        """Write the model to a new or empty folder."""
        storage.save_model(folder, replace(self.model, record=self.record))

    @torch.inference_mode()
    def _parse_batch(self, batch: Batch, sentences: Sequence[Sentence], keep_states: bool) -> list[Parse]:
        """The one place where a parser encodes. Trees are searched on the host, to which they must come anyway."""
        model, method, decoding = self.model, self.model.method, self.model.decoding
        with mixed_precision(model.device, self.settings.precision)():
            batch, _ = method.network.tagged(batch)
            states, scores = method.network(batch)
            adjusted = method.decoding_scores(batch, states, scores)
            heads = decoding.choose(decoding.trees(on_host := adjusted.float().cpu(), batch.host_lengths))
            labels = method.network.labels.best(states, heads.to(states.device))
        decoded = on_host.numpy()
        encoded = decoded if adjusted is scores else scores.float().cpu().numpy()
        kept = states.float().cpu().numpy() if keep_states else None

        parses, rows = [], zip(sentences, batch.tags.tolist(), heads.tolist(), labels.tolist(), strict=True)
        for row, (sentence, tags, tree, relations) in enumerate(rows):
            end, (names, tag_source) = len(sentence) + 1, self._tags(sentence, tags)
            # Copies, or one parse would hold on to its whole batch.
            own = decoded[row, :end, :end].copy()
            tables = own if encoded is decoded else encoded[row, :end, :end].copy(), own
            read = Sentence(sentence.words, names)
            encoding = Encoding(model, decoding, read, *tables, None if kept is None else kept[row, :end].copy())
            named = [model.vocabulary.labels[relation] for relation in relations[1:end]]
            origin: Any = {"source": sentence.source, "tag_source": tag_source, "encoding": encoding}
            parses.append(Parse(list(sentence.words), list(names), tree[1:end], named, **origin))
        return parses

    def _tags(self, sentence: Sentence, rows: list[int]) -> tuple[list[str | None], str]:
        """The sentence's tags with the predicted ones among them, and which of the two the parser read."""
        names, source, known = list(sentence.tags), "given", self.model.vocabulary.tags
        if self.settings.tagger and None in names:
            names = [given or known[row - RESERVED] for given, row in zip(names, rows[1:], strict=False)]
            source = "predicted"
        return names, source if self.settings.tags and any(names) else "unused"


def _keeping(parse: Parse, given: Sentence) -> Parse:
    """The parse with the heads that were given, and their relations."""
    if fault := tree_fault(given):
        raise fault
    if not given.has_heads:
        return parse
    kept = parse.pin({word: head for word, head in enumerate(given.heads, 1) if head is not None})
    arcs = zip(given.heads, given.labels, kept.labels, strict=True)
    return replace(kept, labels=[label if head is not None and label else guess for head, label, guess in arcs])


def load(folder: PathLike, device: str = "auto", *, method: type[Method] | None = None) -> Parser:
    """Open a model that `Parser.save` or `arcvae train` wrote. "english" is the one in the package.

    `method` is your own class, if one trained it. Without the class it opens as a plain parser.
    """
    is_bundled = folder == "english" and not Path(folder, storage.MODEL).exists()  # a user's own comes first
    model = storage.load_model(storage.ENGLISH if is_bundled else folder, method)
    model.method.to(choose_device(device))
    return Parser(model)
