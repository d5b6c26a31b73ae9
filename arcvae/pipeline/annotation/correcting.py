"""A sentence under correction: what a person has decided, and the parser's best tree around that."""

import re
from dataclasses import dataclass, replace

from arcvae.data.checks import is_uncorrected
from arcvae.data.sentence import Sentence, source_of, universal
from arcvae.parsing.completion import without_notes
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.pipeline.annotation.lines import Cell, lines_of, with_cells, with_lines
from arcvae.pipeline.annotation.words import Edit, edited

GUESSED = ("UPOS", "LEMMA", "XPOS", "FEATS")  # the columns that a parser fills in, besides the tree
_FEATURE = re.compile(r"([^\s=|]+)=[^\s=|]+")


@dataclass(frozen=True)
class Draft:
    """The `sentence` has only the heads and relations that are decided. Of its other cells, those in `decided` are.

    The newest decision outranks any that it contradicts.
    """

    sentence: Sentence
    decided: frozenset[Cell] = frozenset()

    @staticmethod
    def of(given: Sentence) -> "Draft":
        """All that a sentence has counts as decided, unless it is known to be a parser's work."""
        words = range(1, len(given) + 1)
        sentence = Sentence(given.words, given.tags, given.heads, given.labels, source=without_notes(source_of(given)))
        sentence = with_lines(sentence, lines_of(sentence))
        if isinstance(given, Parse):
            heads = [given.pinned.get(word) for word in words]
            labels = [given.kept_labels.get(word) for word in words]
            sentence = Sentence(given.words, given.given.tags, heads, labels, source=sentence.source)
        elif is_uncorrected(given):
            sentence = Sentence(given.words, given.tags, source=sentence.source)
        else:
            return Draft(sentence, _own_cells(sentence))
        return Draft(with_cells(sentence, {("DEPS", word): "_" for word in words}))

    def with_head(self, word: int, head: int) -> "Draft":
        if self._head_of(word) == head:
            return self
        draft = self._without_arc(word)
        if head == 0 and 0 in draft.sentence.heads:
            draft = draft._without_arc(draft.sentence.heads.index(0) + 1)

        # If the decided heads lead from the new head back to the word, their last arc gives way.
        ancestor = head
        while ancestor and draft._head_of(ancestor) != word:
            ancestor = draft._head_of(ancestor) or 0
        if ancestor:
            draft = draft._without_arc(ancestor)
        return draft._with({("HEAD", word): str(head)})

    def with_label(self, word: int, label: str, head: int) -> "Draft":
        """`head` is the one that was shown. It is decided too, since a relation is a word's relation to its head."""
        if universal(label) == "root":
            draft = self.with_head(word, 0)
        elif head == 0:
            draft = self._without_arc(word)
        else:
            draft = self.with_head(word, head)
        return draft._with({("DEPREL", word): label, ("DEPS", word): "_"})

    def with_labels_of(self, parse: Parse) -> "Draft":
        """An arc is decided whole: once a relation has been shown on a decided head, the parser may not change it."""
        pinned = [word for word in range(1, len(parse) + 1) if self._head_of(word) is not None]
        return self._with({("DEPREL", word): parse.labels[word - 1] or "_" for word in pinned})

    def with_cell(self, word: int, column: str, text: str) -> "Draft":
        """Features that are malformed stay as they were typed, for the person to mend."""
        text = " ".join(text.split())
        if column == "FEATS" and _are_features(text):
            text = "|".join(sorted(text.replace(" ", "").split("|"), key=str.lower))  # as CoNLL-U wants them
        return Draft(with_cells(self.sentence, {(column, word): text or "_"}), self.decided | {(column, word)})

    def with_words(self, edit: Edit) -> "Draft":
        """Whatever was only guessed about a word that has changed is guessed again."""
        sentence, moved = edited(self.sentence, edit)
        decided = {(column, moved[word]) for column, word in self.decided if word in moved}
        old_forms = {moved.get(word): form for word, form in enumerate(self.sentence.words, 1)}
        changed = [word for word, form in enumerate(sentence.words, 1) if old_forms.get(word) != form]
        guesses = {(column, word) for column in GUESSED for word in changed} - decided
        decided |= {("FORM", word) for word in changed}
        return Draft(with_cells(sentence, dict.fromkeys(guesses, "_")), frozenset(decided))

    def malformed_features(self) -> dict[int, str]:
        features = enumerate(self.sentence.features, 1)
        return {word: text for word, text in features if text and not _are_features(text)}

    def parse(self, parser: Parser) -> Parse:
        """Everything that is decided, and the parser's best guess at all the rest."""
        [parse] = parser.parse([self.sentence], keep_heads=True)
        # A lemma or features that suited an earlier tag or spelling give way to those that the parser predicts now.
        changed = {word for column, word in self.decided if column in ("FORM", "UPOS")}
        cells = {(name, word): column[word - 1] for name, column in parse.columns.items() for word in changed}
        for name in GUESSED[1:]:
            for word, cell in enumerate(self.sentence.column(name), 1):
                if (name, word) in self.decided:
                    cells[name, word] = cell or "_"
        parse.source = source_of(parse).with_cells(cells)
        return parse

    def _head_of(self, word: int) -> int | None:
        return self.sentence.heads[word - 1]

    def _without_arc(self, word: int) -> "Draft":
        return self._with({(column, word): "_" for column in ("HEAD", "DEPREL", "DEPS")})

    def _with(self, cells: dict[Cell, str]) -> "Draft":
        return replace(self, sentence=with_cells(self.sentence, cells))


def _own_cells(sentence: Sentence) -> frozenset[Cell]:
    """An empty cell is a decision too in a finished tree, and in FEATS if other words have features."""
    is_finished = None not in sentence.heads
    cells = set()
    for name in GUESSED:
        column = sentence.column(name)
        is_whole = is_finished or (name == "FEATS" and any(column))
        cells |= {(name, word) for word, cell in enumerate(column, 1) if cell or is_whole}
    return frozenset(cells)


def _are_features(text: str) -> bool:
    found = [_FEATURE.fullmatch(feature) for feature in text.replace(" ", "").split("|")]
    names = {feature[1] for feature in found if feature}
    return len(names) == len(found)
