"""A lossless CoNLL-U reader and writer. It also reads CoNLL-X and CoNLL-U Plus.

The `conllu` package drops free comments, splits forms on two spaces and gives no line numbers.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator

from arcvae.data.sentence import Sentence, source_of
from arcvae.data.source import COLUMNS, MODELLED, Source, read_lines
from arcvae.runtime.errors import ArcvaeError, OnFault, error_at, refuse, warn
from arcvae.runtime.files import LOST_CHARACTER, MAX_LINE_CHARACTERS, BadLine

_COLUMNS_COMMENT = re.compile(r"#\s*global\.columns\s*=(.*)")
SENTENCE_ID = re.compile(r"^# sent_id = (.*)", re.MULTILINE)
OUR_ID = re.compile(r"s[0-9]+-[0-9a-f]{12}")
_EMPTY_NODE = re.compile(r"\n[0-9]+\.[0-9]+\t")
_ENDLESS = BadLine(f"over {MAX_LINE_CHARACTERS:,} characters without a blank line; put one after each sentence")

Lines = Iterable[tuple[int, str]]


def read_conllu(
    lines: Lines, file: str, on_fault: OnFault = refuse, on_doubt: Callable[[str], None] = warn
) -> Iterator[Sentence]:
    """Check the format, but not the trees: a parser's input may hold wrong ones."""
    columns: tuple[str, ...] = COLUMNS
    any_sentence = False
    any_form = False
    any_lost = False
    for block in _blocks(lines):
        columns = _declared_columns(block, file) or columns
        try:
            values, source = read_lines(block, columns, file)
            sentence = Sentence(*values, source=source)
        except ArcvaeError as fault:
            on_fault(fault)
            continue
        # Some released treebanks have lost a few characters, and they must stay readable.
        if "\ufffd" in source.text and not any_lost:
            number = next(number for number, line in block if "\ufffd" in line)
            on_doubt(str(error_at(file, number, LOST_CHARACTER)))
            any_lost = True
        any_sentence = True
        any_form = any_form or any(word != "_" for word in sentence.words)
        yield sentence
    if any_sentence and not any_form:
        cause = "every FORM is '_': this treebank is distributed without its words; its README says how to add them"
        raise error_at(file, None, cause)


def _blocks(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    """Each sentence's lines. Stray comments go with the next sentence, or at the end with the last."""
    finished: list[tuple[int, str]] = []
    block: list[tuple[int, str]] = []
    has_tokens = False
    size = 0
    for numbered in lines:
        line = numbered[1]
        if not line or line.isspace():
            if has_tokens:
                if finished:
                    yield finished
                finished = block
                block = []
                has_tokens = False
                size = 0
        elif size <= MAX_LINE_CHARACTERS:  # past that, the rest of the sentence is not kept
            size += len(line)
            block.append(numbered if size <= MAX_LINE_CHARACTERS else (numbered[0], _ENDLESS))
            has_tokens = has_tokens or block[-1][1][0] != "#"
    if has_tokens:
        yield from filter(None, (finished, block))
    elif finished:
        yield finished + block


def _declared_columns(block: Lines, file: str) -> tuple[str, ...] | None:
    for number, line in block:
        if line[0] != "#":
            break
        if declaration := _COLUMNS_COMMENT.match(line):
            columns = tuple(declaration[1].split())
            if columns[:1] != ("ID",) or not set(MODELLED) <= set(columns):
                raise error_at(file, number, "global.columns needs ID first, and FORM, UPOS, HEAD and DEPREL")
            return columns
    return None


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def new_id(number: int, text: str) -> str:
    """A sentence's id. The hash keeps it apart from those of other texts, and from a user's own."""
    return f"s{number}-{digest(text)}"


def _unused_id(own: str, number: int, text: str, used: set[str]) -> str:
    while own in used:
        own = new_id(number, own + text)
    used.add(own)
    return own


def _without_lost_graphs(sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, Source]]:
    """Each with its lines. If new trees leave only copies of the trees in DEPS, which is invalid, DEPS is emptied.

    That is a question about the whole file, so sentences are held back until one of them has something else in DEPS.
    """
    rest = ((sentence, source_of(sentence)) for sentence in sentences)
    held: list[tuple[Sentence, Source]] = []
    for sentence, source in rest:
        if not _deps_copy_the_tree(sentence, source):
            yield from [*held, (sentence, source)]
            yield from rest
            return
        # A parse's scores would take far more memory than its values.
        held.append((Sentence(sentence.words, sentence.tags, sentence.heads, sentence.labels, source=source), source))
    is_lost = any(source.has_new_tree for _, source in held)
    for sentence, source in held:
        yield sentence, source.completed({"DEPS": ["_"] * len(sentence)}, overwrite=True) if is_lost else source


def _deps_copy_the_tree(sentence: Sentence, source: Source) -> bool:
    if _EMPTY_NODE.search("\n" + source.text):
        return False
    graph = source.column("DEPS")
    if source.has_new_tree:
        return any(graph)
    return graph == [f"{head}:{label}" for head, label in zip(sentence.heads, sentence.labels, strict=True)]


def format_conllu(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Each sentence as text, with the blank line that ends it. No id that we made comes twice."""
    columns: tuple[str, ...] = COLUMNS
    used_ids: set[str] = set()
    for number, (sentence, source) in enumerate(_without_lost_graphs(sentences), 1):
        text = source.filled((sentence.words, sentence.tags, sentence.heads, sentence.labels))
        if len(text) - text.count("\n") >= MAX_LINE_CHARACTERS:
            raise sentence.error(f"as CoNLL-U this sentence is over {MAX_LINE_CHARACTERS:,} characters; split it")
        found = SENTENCE_ID.search(text)
        if found and OUR_ID.fullmatch(found[1]):
            text = text.replace(found[0], f"# sent_id = {_unused_id(found[1], number, text, used_ids)}", 1)
        if source.columns != columns and not _declared_columns(enumerate(text.split("\n")), ""):
            text = f"# global.columns = {' '.join(source.columns)}\n{text}"
        columns = source.columns
        yield text + "\n\n"
