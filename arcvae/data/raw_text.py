"""The raw sentences that training reads, split once, by the tokeniser that it learns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from arcvae.data.coercion import contents_of
from arcvae.data.layout import Passage, are_sentences
from arcvae.data.plain_text import Content, splitting, unsplit
from arcvae.data.sentence import Sentence
from arcvae.data.source import Source, shared
from arcvae.data.tokens import Splitter, text_from, words_from

SAMPLE_PASSAGES = 10_000  # of raw text, from which a tokeniser learns what words there are
SAMPLE_LINES = 3000  # of those, from which it learns where sentences end


def read_raw_text(unlabelled: Iterable[Any] | None, format: str) -> tuple[list[Passage], Iterator[Content]]:
    """A sample to teach a tokeniser, and all the text as yet unsplit."""
    contents = _as_before_the_rules(contents_of(() if unlabelled is None else unlabelled, format))
    first = list(islice(contents, SAMPLE_PASSAGES))
    return [content for content in first if isinstance(content, Passage)], chain(first, contents)


def sentence_lines(sample: Sequence[Passage]) -> list[str]:
    """Its first lines, if they are one sentence each."""
    lines = [passage for passage in sample[:SAMPLE_LINES] if passage.format in ("auto", "text")]
    if not are_sentences(line.text for line in lines):
        return []
    return [" ".join(line.text.split()) for line in lines if line.format == "text"]  # the others show an end inside


def _as_before_the_rules(contents: Iterable[Content]) -> Iterator[Content]:
    """`arcvae.read` splits text by the rules. This undoes their guesses, and joins running text again."""
    waiting: Passage | None = None
    for content in contents:
        guessed = content.source.guessed if isinstance(content, Sentence) and content.source else ""
        content = unsplit(content)
        if isinstance(content, Passage) and waiting and guessed == "start" and content.line == waiting.line:
            waiting = waiting._replace(text=waiting.text + content.text)
            continue
        if waiting:
            yield waiting
            waiting = None
        if isinstance(content, Passage) and guessed:
            waiting = content._replace(format="prose" if guessed == "start" else guessed)
        else:
            yield content
    if waiting:
        yield waiting


def split_raw_text(contents: Iterable[Content], tokeniser: Splitter) -> Iterator[Sentence]:
    """Training needs a sentence's text, to know a development sentence again, but no lines for its words."""
    with splitting(tokeniser) as split:
        for content in contents:
            if isinstance(content, Sentence):
                yield content
                continue
            for tokens in split(content):
                source = Source(content.file, content.line, f"# text = {text_from(tokens)}", line_per_word=False)
                yield Sentence(list(map(shared, words_from(tokens))), source=source)
