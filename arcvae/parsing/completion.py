"""The rest of a parse's CoNLL-U lines: its id, the mark of a draft, and no notes on an earlier tree."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arcvae.data.checks import is_uncorrected, tree_mark
from arcvae.data.conllu import digest, new_id
from arcvae.data.plain_text import from_tokens
from arcvae.data.sentence import Sentence, source_of
from arcvae.data.source import IN_MEMORY, Source
from arcvae.data.surface import tokens_of
from arcvae.runtime.errors import ArcvaeError

# What notes.py writes: items of MISC, and comments.
_NOTE_KEYS = ("Confidence=", "Uncalibrated=")
_NOTE_COMMENT = re.compile(r"\n# *(tree_probability|uncalibrated_tree_score|highlight tokens|highlight deprels) *=.*")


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


def with_own_tree(parse: Sentence, given: Sentence, is_draft: bool) -> Source | None:
    """The parse's lines, without anything that describes another tree.

    A draft gets a checksum of its tree. While that matches, nobody has corrected it, and it is no gold tree.
    """
    source = parse.source
    if not source:
        return None
    is_new = parse.heads != given.heads or parse.labels != given.labels
    was_corrected = "parser_tree" in source.text and not is_uncorrected(given)  # after any notes were written
    if is_new or was_corrected:
        source = without_notes(source)
    text = source.text
    if is_draft:
        text = _commented(text, "parser_tree", tree_mark(parse.heads, parse.labels))
    return replace(source, text=text, has_new_tree=source.has_new_tree or is_new)


def with_comments(source: Source, values: Mapping[str, str]) -> Source:
    text = source.text
    for name, value in values.items():
        text = _commented(text, name, value)
    return replace(source, text=text)


def _commented(text: str, name: str, value: str) -> str:
    """With that comment after the others, in place of any earlier one of its name. An empty value only removes it."""
    if name in text:
        text = re.sub(f"(?m)^# *{name} *=.*\n", "", text)
    first_word = 0
    while text.startswith("#", first_word):
        first_word = text.index("\n", first_word) + 1
    return f"{text[:first_word]}# {name} = {value}\n{text[first_word:]}" if value else text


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
