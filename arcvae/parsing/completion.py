"""The rest of a parse's CoNLL-U lines: comments where it has none, and the columns that the model predicts."""

from collections.abc import Sequence
from contextlib import suppress

from arcvae.data.plain_text import from_tokens
from arcvae.data.reading import in_chunks
from arcvae.data.sentence import Sentence, source_of
from arcvae.data.source import IN_MEMORY
from arcvae.data.surface import tokens_of
from arcvae.parsing.model import Model
from arcvae.runtime.errors import ArcvaeError

CHUNK_WORDS = 2000  # their scores stay in the processor's cache


def complete(parses: Sequence[Sentence], model: Model) -> None:
    for number, parse in enumerate(parses, 1):
        if not parse.source:
            with suppress(ArcvaeError):  # a word that CoNLL-U cannot hold matters only to whoever writes it
                source_of(parse)
                parse.source = from_tokens(tokens_of(parse), [f"# sent_id = {number}"], IN_MEMORY, number).source
    if not model.morphology:
        return
    for chunk in in_chunks(parses, CHUNK_WORDS):
        read = [Sentence(model.indexer.as_read(parse.words), parse.tags, parse.heads, parse.labels) for parse in chunk]
        found, end = model.morphology.predict(read, [word for parse in chunk for word in parse.words]), 0
        for parse in chunk:
            start, end = end, end + len(parse)
            if source := parse.source:
                own = {name: values[start:end] for name, values in found.items() if name in source.columns}
                if source.line_per_word and any(source.column("FEATS")):  # then "_" says that a word has none
                    own.pop("FEATS", None)
                parse.source = source.completed(own)
