"""The rest of a parse's CoNLL-U lines: its id, the columns that the model predicts, and no notes on an earlier tree."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from arcvae.core.batch import Indexer
from arcvae.data.checks import tree_mark
from arcvae.data.conllu import digest, new_id
from arcvae.data.plain_text import from_tokens
from arcvae.data.reading import in_chunks
from arcvae.data.sentence import Sentence, source_of, universal
from arcvae.data.source import IN_MEMORY, Source
from arcvae.data.surface import tokens_of
from arcvae.pipeline.morphology.model import Morphology
from arcvae.pipeline.validity.rules import fitting_features
from arcvae.runtime.errors import ArcvaeError

CHUNK_WORDS = 2000  # their scores stay in the processor's cache
# What notes.py writes: items of MISC, and comments.
_NOTE_KEYS = ("Confidence=", "Uncalibrated=")
_NOTE_COMMENT = re.compile(
    r"\n# *(tree_probability|uncalibrated_tree_score|parser_tree|highlight tokens|highlight deprels) *=.*"
)
_TREE_MARK = re.compile(r"\n# *parser_tree *= *(\w+)")

Columns = Mapping[str, Sequence[str]]  # by a column's name, each word's cell


def as_given(sentences: Sequence[Sentence], retag: bool) -> list[Sentence]:
    """Copies with CoNLL-U lines, and with the tags that must stay."""
    context = digest(repr([sentence.words for sentence in sentences if not sentence.source]))
    copies = []
    for number, sentence in enumerate(sentences, 1):
        tags = [] if retag else list(sentence.tags)
        source = sentence.source or _new_source(sentence, number, context)
        copies.append(Sentence(sentence.words, tags, sentence.heads, sentence.labels, source=source))
    return copies


def _new_source(sentence: Sentence, number: int, context: str) -> Source | None:
    try:
        source_of(sentence)
    except ArcvaeError:  # a word that CoNLL-U cannot hold matters only to whoever writes it
        return None
    return from_tokens(tokens_of(sentence), [f"# sent_id = {new_id(number, context)}"], IN_MEMORY, number).source


def predicted_columns(parses: Sequence[Sentence], morphology: Morphology, indexer: Indexer) -> Iterator[Columns]:
    """Each parse's lemmas, features and XPOS, as far as the model has learnt them."""
    for chunk in in_chunks(parses, CHUNK_WORDS):
        read = [Sentence(indexer.as_read(one.words), one.tags, one.heads, one.labels) for one in chunk]
        found = morphology.predict(read, [word for parse in chunk for word in parse.words])
        start = 0
        for parse in chunk:
            yield {name: cells[start : start + len(parse)] for name, cells in found.items()}
            start += len(parse)


def completed(parse: Sentence, given: Sentence, columns: Columns, obeys_rules: bool) -> Source | None:
    """The given lines with their empty cells filled, and without anything that describes another tree."""
    source = given.source
    if not source:
        return None
    if obeys_rules:
        columns = _fitting_columns(parse, columns)
    own = {name: cells for name, cells in columns.items() if name in source.columns}
    if "FEATS" in own and source.line_per_word and any(source.column("FEATS")):
        del own["FEATS"]  # where some words have features, "_" says that a word has none
    if own:
        source = source.completed(own)

    if parse.heads != given.heads or parse.labels != given.labels:
        return replace(without_notes(source), has_new_tree=True)
    mark = _TREE_MARK.search("\n" + source.text)
    if mark and mark[1] != tree_mark(parse.heads, parse.labels):  # the tree was corrected after the notes were written
        return without_notes(source)
    return source


def _fitting_columns(parse: Sentence, columns: Columns) -> Columns:
    """With what Universal Dependencies demands of split words and fixed expressions."""
    features = columns.get("FEATS") or ["_"] * len(parse)
    labels = " ".join(filter(None, parse.labels))
    if "goeswith" not in labels and "fixed" not in labels and "ExtPos" not in "".join(features):
        return columns
    fitting = {**columns, "FEATS": fitting_features(parse, features)}
    if "LEMMA" in columns:
        words = zip(columns["LEMMA"], parse.labels, strict=True)
        fitting["LEMMA"] = ["_" if universal(label) == "goeswith" else lemma for lemma, label in words]
    return fitting


def without_notes(source: Source) -> Source:
    text = _NOTE_COMMENT.sub("", "\n" + source.text)[1:]  # a search for a line's end is far faster than one for ^
    if text != source.text:
        source = replace(source, text=text)
    if "MISC" not in source.columns or not any(key in text for key in _NOTE_KEYS):
        return source
    cells = []
    for cell in source.column("MISC"):
        others = [item for item in (cell or "").split("|") if not item.startswith(_NOTE_KEYS)]
        cells.append("|".join(others) or "_")
    return source.completed({"MISC": cells}, overwrite=True)
