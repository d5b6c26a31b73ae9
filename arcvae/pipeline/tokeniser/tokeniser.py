"""A tokeniser that learns from trees. Where they are silent, it follows the rules and Unicode."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from itertools import chain, zip_longest
from typing import Any, Self

from arcvae.data.spelling import is_invisible
from arcvae.data.splitter import split_chunk
from arcvae.data.tokens import Token, text_from
from arcvae.pipeline.tokeniser import boundaries, sentence_ends
from arcvae.pipeline.tokeniser.choice import Choice, Example
from arcvae.pipeline.tokeniser.multiword import Edits, Expander, collect_edits, common_forms
from arcvae.pipeline.tokeniser.unspaced import Lexicon

CHOICES = ("cuts", "joins", "parts", "ends")
# Log-odds for parting a token, chosen on development data. Few trees miss edits, and many teach their typing errors.
CAUTION = 0.7
MANY_TREES = 2000
END_PENALTY = 1.0  # where sentences end is less regular than the rest
CACHED_CHUNKS = 2**15
LONG_CHUNK = 30  # longer ones seldom recur
Paragraph = Sequence[Sequence[Token]]


class Tokeniser:
    def __init__(
        self,
        choices: Mapping[str, Choice] | None = None,
        lexicon: Lexicon | None = None,
        edits: Edits | None = None,
        forms: Iterable[str] = (),
        least_odds: float = 0.0,
    ) -> None:
        self.choices = {name: (choices or {}).get(name, Choice()) for name in CHOICES}
        self.lexicon = lexicon or Lexicon()
        self._expander = Expander(edits or {}, forms, self.choices["parts"], least_odds)
        self._tokens_of = lru_cache(CACHED_CHUNKS)(self._cut)
        self._hopeful = lru_cache(CACHED_CHUNKS)(self._expander.hopeful)

    def split(self, text: str, one_sentence: bool) -> Iterator[list[Token]]:
        chunks = text.split() if text.isascii() else [chunk for chunk in text.split() if not is_invisible(chunk)]
        tokens: list[Token] = []
        for chunk, following in zip_longest(chunks, chunks[1:], fillvalue=""):
            cut = self._tokens_of if len(chunk) < LONG_CHUNK else self._cut
            tokens += cut(chunk, boundaries.start_of(chunk, following) if "." in chunk else "")
        if self.choices["joins"].doubtful:
            tokens = boundaries.join(self.choices["joins"], tokens)
        sentences = [tokens] if one_sentence else sentence_ends.sentences(self.choices["ends"], tokens)
        for sentence in filter(None, sentences):
            for place, token in enumerate(sentence if self._expander.edits else ()):
                hopeful = self._hopeful(token.form)
                if hopeful and not boundaries.stays_whole(token.form):
                    sentence[place] = token._replace(parts=self._expander.parts(sentence, place, hopeful))
            yield sentence

    def _cut(self, chunk: str, after: str) -> list[Token]:
        *glued, last = boundaries.cut(self.choices["cuts"], self.lexicon, chunk, after)
        return [*(Token(form, False) for form in glued), Token(last, True)]

    @classmethod
    def learn(
        cls,
        paragraphs: Sequence[Paragraph],
        lines: Sequence[str] = (),
        texts: Sequence[str] = (),
        max_weights: int = 100_000,
    ) -> Self:
        """From the trees' tokens. Raw `lines` show where sentences end, and raw `texts` what words there are."""
        sentences = list(chain.from_iterable(paragraphs))
        tokens = list(chain.from_iterable(sentences))
        tree_forms = [token.form for token in tokens]
        lexicon = Lexicon.learn(tree_forms, chain(map(text_from, sentences), texts))
        chunks = Counter(chain.from_iterable(map(_chunks, sentences)))
        cuts = [list(boundaries.cutting_examples(lexicon, *chunk)) * min(count, 25) for chunk, count in chunks.items()]
        edits = collect_edits(tokens)
        raw_forms = (form for text in texts for chunk in text.split() for form in split_chunk(chunk))
        forms = common_forms(chain(tree_forms, raw_forms)) if edits else []
        expander = Expander(edits, forms, Choice())
        choices = {
            "cuts": Choice.learn(partial(chain.from_iterable, cuts), max_weights),
            "joins": Choice.learn(partial(_from_each, boundaries.joining_examples, sentences), max_weights),
            "parts": Choice.learn(partial(_from_each, expander.examples, sentences), max_weights),
        }
        if not choices["cuts"].doubts("oo", False):
            lexicon = Lexicon()  # spaces part this language's words, so nothing would look at it

        so_far = cls(choices, lexicon)
        is_spaced = sum(sentence[-1].space_after for sentence in sentences) >= len(sentences) / 2
        more = [[*s[:-1], s[-1]._replace(space_after=is_spaced)] for line in lines for s in so_far.split(line, True)]
        choices["ends"] = Choice.learn(
            partial(_from_each, sentence_ends.examples, [*paragraphs, more]), max_weights, END_PENALTY
        )
        return cls(choices, lexicon, edits, forms, CAUTION if len(sentences) >= MANY_TREES else -CAUTION)

    def to_json(self) -> dict[str, Any]:
        return {name: choice.to_json() for name, choice in self.choices.items()} | {
            "lexicon": asdict(self.lexicon),
            "edits": self._expander.edits,
            "forms": sorted(self._expander.forms),
            "least_odds": self._expander.least_odds,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        choices = {name: Choice.from_json(stored[name]) for name in CHOICES}
        tables = {name: {text: int(n) for text, n in table.items()} for name, table in stored["lexicon"].items()}
        edits = {old: list(map(str, new)) for old, new in stored["edits"].items()}
        return cls(choices, Lexicon(**tables), edits, map(str, stored["forms"]), float(stored["least_odds"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokeniser.from_json, (self.to_json(),)  # without the caches


def _from_each(examples: Any, items: Iterable[Any]) -> Iterator[Example]:
    return chain.from_iterable(map(examples, items))


def _chunks(sentence: Sequence[Token]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each chunk's tokens, and how the next one starts. The last comes twice: as a line's end, and in running text."""
    chunks: list[list[str]] = [[]]
    for token in sentence:
        first, *others = token.form.split()
        chunks[-1].append(first)
        chunks += [[piece] for piece in others] + ([[]] if token.space_after else [])
    texts = ["".join(chunk) for chunk in chunks if chunk]
    for chunk, text, following in zip(chunks, texts, [*texts[1:], ""], strict=False):
        yield tuple(chunk), boundaries.start_of(text, following)
    if after := boundaries.start_of(texts[-1], texts[0]):
        yield tuple(chunks[len(texts) - 1]), after
