"""A sentence: its words, what is known of them, and the lines that it came from."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from arcvae.data.source import Source, read_lines
from arcvae.runtime.errors import ArcvaeError, error_at

if TYPE_CHECKING:
    from conllu import TokenList

PENN_PUNCTUATION = frozenset({"``", "''", ":", ",", "."})  # brackets, $ and # count as words
MAX_WORDS = 1000  # decoding is cubic in the length


@dataclass
class Sentence:
    """One value per word in each list; None where a value is unknown. Head 0 is the root."""

    words: list[str]
    tags: list[str | None] = field(default_factory=list)
    heads: list[int | None] = field(default_factory=list)
    labels: list[str | None] = field(default_factory=list)
    source: Source | None = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        size = len(self.words)
        if not size:
            raise self.error("a sentence needs at least one word")
        if size > MAX_WORDS:
            raise self.error(
                f"a sentence of {size:,} words is over the limit of {MAX_WORDS:,}; "
                "split it or, if this is running text, read it with the format 'prose' or 'paragraphs'"
            )
        self.tags = self.tags or [None] * size
        self.heads = self.heads or [None] * size
        self.labels = self.labels or [None] * size
        if not len(self.tags) == len(self.heads) == len(self.labels) == size:
            raise self.error("tags, heads and labels need one value per word")

    def __len__(self) -> int:
        return len(self.words)

    @property
    def has_heads(self) -> bool:
        return any(head is not None for head in self.heads)

    def column(self, name: str) -> list[str | None]:
        """A copy of a CoNLL-U column, as it was read."""
        return self.source.column(name) if self.source and self.source.text else [None] * len(self)

    @property
    def lemmas(self) -> list[str | None]:
        return self.column("LEMMA")

    @property
    def features(self) -> list[str | None]:
        return self.column("FEATS")

    @property
    def xpos(self) -> list[str | None]:
        return self.column("XPOS")

    @property
    def is_guessed(self) -> bool:
        """Whether its words are still just as the rules split them."""
        is_same = bool(self.source and self.source.guessed_words == tuple(self.words))
        return is_same and not any(self.tags) and self.heads.count(None) == len(self)

    def unlabelled(self, keep_tags: bool = True) -> "Sentence":
        """A copy with no trace of the tree."""
        return Sentence(self.words, self.tags if keep_tags else [], source=self.source if self.is_guessed else None)

    def error(self, cause: str, word: int = 1) -> ArcvaeError:
        """An error that points at a word, counted from 1, in the sentence's file if it has one."""
        source = self.source
        if source is None:
            return error_at(f"sentence {' '.join(self.words[:8])!r}", None, cause)
        if not source.line_per_word:
            return error_at(source.file, source.line, cause)
        lines = source.text.split("\n")
        rows = [i for i, line in enumerate(lines) if line[0] != "#"]
        ids = [lines[i].split("\t")[0] for i in rows]
        return error_at(source.file, source.line + rows[ids.index(str(word))] - rows[ids.index("1")], cause)

    def to_tokenlist(self) -> "TokenList":
        from arcvae.data.tokenlists import to_tokenlist  # the conllu package is slow to import

        source = source_of(self)
        return to_tokenlist(source.filled((self.words, self.tags, self.heads, self.labels)), source.columns)

    @staticmethod
    def from_tokenlist(tokens: "TokenList") -> "Sentence":
        from arcvae.data.tokenlists import to_lines

        values, source = read_lines(*to_lines(tokens), "TokenList")
        return Sentence(*values, source=source)


def source_of(sentence: Sentence) -> Source:
    """Its own lines, or else empty ones."""
    if sentence.source:
        return sentence.source
    for word in sentence.words:
        if not word or re.search("[\t\r\n\0\ud800-\udfff]", word):
            raise sentence.error(f"CoNLL-U cannot hold the word {word!r}")
    return Source("", 0, "\n".join(str(i + 1) + "\t_" * 9 for i in range(len(sentence))))


def universal(label: str | None) -> str:
    """A relation without its subtype. To compare relations, see `tags.scored_part`."""
    return (label or "_").partition(":")[0]
