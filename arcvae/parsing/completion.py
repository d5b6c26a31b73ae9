"""The rest of a parse's CoNLL-U lines: comments, the columns that the model predicts, and notes on the tree."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeGuard

from arcvae.core.batch import Indexer
from arcvae.data.checks import tree_mark
from arcvae.data.plain_text import from_tokens
from arcvae.data.reading import in_chunks
from arcvae.data.sentence import Sentence, source_of, universal
from arcvae.data.source import IN_MEMORY, Source
from arcvae.data.surface import tokens_of
from arcvae.parsing.ud_rules import fitting_features
from arcvae.runtime.errors import ArcvaeError
from arcvae.text.morphology import Morphology

CHUNK_WORDS = 2000  # their scores stay in the processor's cache
# What `with_confidence` writes: items of MISC, and comments.
_NOTE_KEYS = ("Confidence=", "Uncalibrated=")
_NOTE_COMMENT = re.compile(
    r"^# *(tree_probability|uncalibrated_tree_score|parser_tree|highlight tokens|highlight deprels) *=.*\n",
    re.MULTILINE,
)
_EMPTY_NODE = re.compile(r"^[0-9]+\.[0-9]+\t", re.MULTILINE)
_ENHANCED_ARC = re.compile(r"\t[0-9.]+:")
_TREE_MARK = re.compile(r"^# *parser_tree *= *(\w+)", re.MULTILINE)

Columns = Mapping[str, Sequence[str]]  # by a column's name, each word's cell


def new_source(sentence: Sentence, number: int) -> Source | None:
    """Lines for a sentence that came without any."""
    try:
        source_of(sentence)
    except ArcvaeError:  # a word that CoNLL-U cannot hold matters only to whoever writes it
        return None
    return from_tokens(tokens_of(sentence), [f"# sent_id = {number}"], IN_MEMORY, number).source


def predicted_columns(parses: Sequence[Sentence], morphology: Morphology | None, indexer: Indexer) -> Iterator[Columns]:
    """Each parse's lemmas, features and XPOS, as far as the model has learnt them."""
    for chunk in in_chunks(parses, CHUNK_WORDS):
        found: Columns = {}
        if morphology:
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

    if _is_new(parse, given):
        return _with_basic_deps(without_notes(source), parse)
    mark = _TREE_MARK.search(source.text)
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


def _is_new(parse: Sentence, given: Sentence) -> bool:
    return parse.heads != given.heads or parse.labels != given.labels


def _with_basic_deps(source: Source, parse: Sentence) -> Source:
    """An enhanced graph is replaced by the tree itself, because a valid file has one in every sentence or in none."""
    if not _has_deps(source):
        return source
    # A file with empty nodes may have no orphan in DEPS. The nodes stay, and must be part of the graph.
    labels = ["dep" if universal(label) == "orphan" else label for label in parse.labels]
    arcs = [f"{head}:{label}" for head, label in zip(parse.heads, labels, strict=True)]
    return _with_column(source, "DEPS", arcs, for_empty_nodes=f"{parse.heads.index(0) + 1}:dep")


def clear_lost_graphs(parses: Sequence[Sentence], given: Sequence[Sentence]) -> None:
    """Where new trees leave nothing in DEPS but copies of HEAD and DEPREL, which is invalid, empty that column."""
    pairs = [(parse, old, old.source) for parse, old in zip(parses, given, strict=True) if _has_deps(old.source)]
    if not any(_is_new(parse, old) for parse, old, _ in pairs):
        return
    for parse, old, source in pairs:
        basic = [f"{head}:{label}" for head, label in zip(old.heads, old.labels, strict=True)]
        if _EMPTY_NODE.search(source.text) or (not _is_new(parse, old) and source.column("DEPS") != basic):
            return
    for _, old, source in pairs:
        old.source = _with_column(source, "DEPS", ["_"] * len(old))


def _has_deps(source: Source | None) -> TypeGuard[Source]:
    return bool(source and _ENHANCED_ARC.search(source.text) and any(source.column("DEPS")))


def _with_column(source: Source, name: str, values: Iterable[str], for_empty_nodes: str = "") -> Source:
    place = source.columns.index(name)
    values = iter(values)
    lines = source.text.split("\n")
    for row, line in enumerate(lines):
        cells = line.split("\t")
        if cells[0].isdigit():
            cells[place] = next(values)
        elif for_empty_nodes and _EMPTY_NODE.match(line):
            cells[place] = for_empty_nodes
        lines[row] = "\t".join(cells)
    return replace(source, text="\n".join(lines))


def without_notes(source: Source) -> Source:
    if _NOTE_COMMENT.search(source.text):
        source = replace(source, text=_NOTE_COMMENT.sub("", source.text))
    if "MISC" not in source.columns or not any(key in source.text for key in _NOTE_KEYS):
        return source
    cells = []
    for cell in source.column("MISC"):
        others = [item for item in (cell or "").split("|") if not item.startswith(_NOTE_KEYS)]
        cells.append("|".join(others) or "_")
    return _with_column(source, "MISC", cells)


def with_notes(sentence: Sentence, comments: Mapping[str, str], key: str, values: Sequence[str]) -> Sentence:
    """A copy with those comments, and `key=value` in each word's MISC, in place of any earlier notes."""
    source = without_notes(source_of(sentence))
    if "MISC" not in source.columns:
        raise sentence.error(f"there is no MISC column for {key}; add one to global.columns and to each line")
    words = zip(values, source.column("MISC"), strict=True)
    cells = [f"{key}={value}|{others}" if others else f"{key}={value}" for value, others in words]
    lines = _with_column(source, "MISC", cells).text.split("\n")
    first = next(row for row, line in enumerate(lines) if line[0] != "#")
    lines[first:first] = [f"# {name} = {remark}" for name, remark in comments.items() if remark]
    source = replace(source, text="\n".join(lines))
    return Sentence(sentence.words, sentence.tags, sentence.heads, sentence.labels, source=source)
