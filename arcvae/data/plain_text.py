"""Sentences from the passages of a plain text, with CoNLL-U lines that keep its spacing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, repeat
from typing import cast

import regex

from arcvae.data.conllu import SENTENCE_ID, digest, new_id
from arcvae.data.layout import MAX_SPACING, Passage, in_batches
from arcvae.data.sentence import MAX_WORDS, Sentence
from arcvae.data.source import COLUMNS, Source, shared
from arcvae.data.spacing import Marks, as_written, spacing_marks
from arcvae.data.splitter import Rules
from arcvae.data.surface import opens_paragraph
from arcvae.data.tokens import ADDRESS, Splitter, Token, text_from, words_from
from arcvae.runtime.errors import OnFault, counting, error_at

TEXT_FORMATS = ("text", "tokens", "prose", "paragraphs")
MAX_TOKEN_CHARACTERS = 300
PIECE_WORDS = 100  # of a run of text that is too long for a sentence
CONTEXT_PASSAGES = 500  # are read ahead, so that two texts that start alike still get different ids
_TOO_LONG = (
    f"the limits are {MAX_WORDS:,} words to a sentence and {MAX_TOKEN_CHARACTERS} characters to a token, "
    "which a script that the model never saw may exceed"
)
_TOKEN_PIECE = regex.compile(r"\X{1,100}")
_BLANK_CELLS = "\t_" * 7

Content = Sentence | Passage  # what a file holds: sentences if it is CoNLL-U, or else text that is yet to be split


def sentences_from(contents: Iterable[Content], tokeniser: Splitter | None) -> Iterator[Sentence]:
    """What the rules split, for want of a `tokeniser`, is marked as guessed."""
    count = 0
    unseen = ""  # passages of invisible characters alone, which count as spacing before the next sentence
    with splitting(tokeniser) as split:
        for content, context in _with_context(contents):
            if isinstance(content, Sentence):
                yield content
                continue
            sentences = split(content)
            text = unseen + content.text
            unseen = "" if sentences else text[:MAX_SPACING]
            for place, marks in enumerate(spacing_marks(text, sentences)):
                count += 1
                tokens = sentences[place]
                comments = ["# newpar"] if content.opens_paragraph and place == 0 else []
                if content.sentence_id and place == 0:
                    comments.append(f"# sent_id = {content.sentence_id}")
                else:
                    comments.append(f"# sent_id = {new_id(count, context + text_from(tokens))}")
                guessed = ""
                if not tokeniser and content.format != "tokens":
                    guessed = "start" if place else content.format
                yield from_tokens(tokens, comments, content.file, content.line, guessed, marks)


def _with_context(contents: Iterable[Content]) -> Iterator[tuple[Content, str]]:
    """Each with a hash of the text before it and some of the text after it."""
    context = ""
    for kind, group in groupby(contents, type):
        if kind is not Passage:
            yield from zip(group, repeat(context))
            continue
        for batch in in_batches(cast(Iterator[Passage], group), CONTEXT_PASSAGES):
            context = digest("\n".join([context, *(passage.text.strip() for passage in batch)]))
            yield from zip(batch, repeat(context))


@contextmanager
def splitting(tokeniser: Splitter | None) -> Iterator[Callable[[Passage], list[list[Token]]]]:
    """A function that splits passages. Warnings at the end count those that gave more sentences than one may expect."""

    def split(passage: Passage) -> list[list[Token]]:
        sentences = _split_passage(passage, tokeniser, on_cut)
        if passage.format == "auto" and len(sentences) > 1:
            on_split(error_at(passage.file, passage.line, "--format text makes each line one sentence"))
        return sentences

    with (
        counting("cut {:,} long run{} of text into pieces") as on_cut,
        counting("found several sentences in {:,} line{}") as on_split,
    ):
        yield split


def _split_passage(passage: Passage, tokeniser: Splitter | None, on_cut: OnFault) -> list[list[Token]]:
    """The tokens of each sentence. What is too long for a word or a sentence is cut, and `on_cut` hears of it."""
    splitter = tokeniser or Rules()
    if passage.format == "tokens":
        sentences = [[Token(form, True) for form in passage.text.split()]]
    else:
        sentences = list(splitter.split(passage.text, passage.format == "text"))
    if len(passage.text) <= MAX_TOKEN_CHARACTERS:
        return sentences
    too_long = error_at(passage.file, passage.line, _TOO_LONG)
    if passage.format == "text" and any(len(words_from(tokens)) > MAX_WORDS for tokens in sentences):
        on_cut(too_long)
        return _split_passage(passage._replace(format="prose"), tokeniser, lambda counted_already: None)

    found: list[list[Token]] = []
    for tokens in sentences:
        # The rules cannot split a script without spaces, so they leave it whole for a model's tokeniser.
        has_long_token = tokeniser and passage.format != "tokens" and any(map(_is_too_long, tokens))
        if has_long_token:
            tokens = [piece for token in tokens for piece in _pieces_of_token(token)]
        pieces = list(in_batches(tokens, PIECE_WORDS)) if len(words_from(tokens)) > MAX_WORDS else [tokens]
        if has_long_token or len(pieces) > 1:
            on_cut(too_long)
        found += pieces
    return found


def _is_too_long(token: Token) -> bool:
    return len(token.form) > MAX_TOKEN_CHARACTERS and not ADDRESS.fullmatch(token.form)


def _pieces_of_token(token: Token) -> list[Token]:
    if not _is_too_long(token):
        return [token]
    pieces = []
    for chunk in token.form.split():
        *glued, last = _TOKEN_PIECE.findall(chunk)
        pieces += [*(Token(form, False) for form in glued), Token(last, True)]
    return [*pieces[:-1], Token(pieces[-1].form, token.space_after)]


def from_tokens(
    tokens: Sequence[Token],
    comments: Iterable[str],
    file: str,
    line: int,
    guessed: str = "",
    marks: Marks | None = None,
) -> Sentence:
    lines = [*comments, f"# text = {text_from(tokens)}"]
    count = 0
    for place, (form, space_after, parts) in enumerate(tokens):
        misc = "_" if space_after else "SpaceAfter=No"
        if marks and place in marks:
            misc = "|".join(marks[place] if space_after else [misc, *marks[place]])
        if parts:
            lines.append(f"{count + 1}-{count + len(parts)}\t{form}{_BLANK_CELLS}\t{misc}")
            lines += [f"{number}\t{part}{_BLANK_CELLS}\t_" for number, part in enumerate(parts, count + 1)]
        else:
            lines.append(f"{count + 1}\t{form}{_BLANK_CELLS}\t{misc}")
        count += len(parts) or 1
    words = list(map(shared, words_from(tokens)))
    source = Source(file, line, "\n".join(lines), COLUMNS, False, guessed, tuple(words) if guessed else ())
    return Sentence(words, source=source)


def unsplit(content: Content) -> Content:
    """A sentence's text again, if the rules guessed its words and nobody has worked on them since."""
    if isinstance(content, Passage) or not (content.source and content.is_guessed):
        return content
    source = content.source
    own_id = SENTENCE_ID.search(source.text)
    text = as_written(source.text)
    return Passage(source.file, source.line, text, "text", opens_paragraph(content), own_id[1] if own_id else "")


def split_again(sentence: Sentence, tokeniser: Splitter) -> Sentence:
    """One sentence in the tokeniser's words, unless its own are more than a guess."""
    return next(sentences_from([unsplit(sentence)], tokeniser), sentence)
