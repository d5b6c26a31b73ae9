"""The work of correcting, without its picture: the sentence that is open, Undo and Done."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from arcvae.data.checks import is_uncorrected, tree_mark
from arcvae.data.conllu import new_id
from arcvae.data.sentence import Sentence, source_of
from arcvae.parsing.completion import with_comments, without_notes
from arcvae.parsing.parser import Parser
from arcvae.pipeline.annotation.correcting import Draft
from arcvae.pipeline.annotation.identity import id_of, is_from
from arcvae.pipeline.annotation.lines import from_source, lines_of, with_cells, with_lines
from arcvae.pipeline.annotation.tree_file import ChangedMeanwhile, Note, TreeFile
from arcvae.runtime.files import PathLike


class State(NamedTuple):
    number: int
    saved: Sentence | None  # what the file had when the corrections began, and must still have when they are saved
    draft: Draft
    is_changed: bool


class Step(NamedTuple):
    """What Undo goes back to, and the tree that was written to the file on leaving it, if one was."""

    state: State
    written: Sentence | None = None


class Desk:
    """One sentence is open at a time, and `parse` is its tree. Each correction is on the disk before it is shown."""

    def __init__(self, parser: Parser, sentences: Sequence[Sentence], path: PathLike) -> None:
        self.parser = parser
        self.file = TreeFile(path, [_named(one, number, path) for number, one in enumerate(sentences, 1)])
        self.steps: list[Step] = []
        self._notes = self.file.notes()

    def is_done(self, number: int) -> bool:
        """The file may also hold sentences that wait for their trees, or for a person to look at them."""
        tree = self.file.saved.get(number)
        if not tree or None in tree.heads or is_uncorrected(tree):
            return False
        return number not in self._notes or self.is_overtaken(number)

    def is_overtaken(self, number: int) -> bool:
        """Whether it was left half corrected, and has then been changed in the file."""
        tree = self.file.saved.get(number)
        return bool(tree and number in self._notes and self._notes[number]["start"] != lines_of(tree))

    def go_to(self, number: int) -> None:
        """As the file has it now, with any corrections that were left unfinished."""
        self.file.read()
        self._notes = self.file.notes()
        sentence = self.file.latest(number)
        state = State(number, self.file.saved.get(number), Draft.of(sentence), False)
        if note := self._notes.get(number):
            draft = Draft(with_lines(sentence, note["draft"]), frozenset(map(tuple, note["decided"])))
            unfinished = state._replace(draft=draft, is_changed=True)
            if self.is_overtaken(number):
                self.steps.append(Step(unfinished))
            else:
                state = unfinished
        self._show(state)

    def correct(self, draft: Draft) -> None:
        earlier = self.state
        with self._unless_changed_meanwhile():
            self._keep(earlier._replace(draft=draft, is_changed=True))
        self.steps.append(Step(earlier))

    def finish(self) -> None:
        """Save the tree as it is shown."""
        number = self.state.number
        tree = _marked(self.parse, "checked")
        graph = tree.column("DEPS")
        self.file.read()
        # A valid file has an enhanced graph in every sentence or in none.
        if any(graph) or (self.file.trees and any(self.file.trees[0].column("DEPS"))):
            arcs = enumerate(zip(graph, tree.heads, tree.labels, strict=True), 1)
            tree = with_cells(tree, {("DEPS", word): own or f"{head}:{label}" for word, (own, head, label) in arcs})
        self._write(tree)
        self._keep(State(number, self.file.saved[number], Draft.of(tree), False))

    def reopen(self) -> None:
        """The file's tree becomes a draft again, which no parser learns from. Its decisions are kept."""
        state = self.state
        assert state.saved
        self._write(_marked(state.saved, tree_mark(state.saved.heads, state.saved.labels)))
        self._keep(state._replace(saved=self.file.saved[state.number], is_changed=True))

    def undo(self) -> None:
        state, written = self.steps.pop()
        with self._unless_changed_meanwhile():
            if written:
                self.file.replace(state.number, written, state.saved)
            self._keep(state)

    def _write(self, tree: Sentence) -> None:
        state = self.state
        with self._unless_changed_meanwhile():
            self.file.replace(state.number, state.saved, tree)
        self.steps.append(Step(state, self.file.saved[state.number]))

    @contextmanager
    def _unless_changed_meanwhile(self) -> Iterator[None]:
        """If someone else has worked on the sentence, their version is shown."""
        number = self.state.number
        try:
            if self.file.notes().get(number) != self._notes.get(number):
                raise ChangedMeanwhile("that was not done, because another view has corrected this sentence meanwhile")
            yield
        except ChangedMeanwhile:
            self.go_to(number)
            raise

    def _keep(self, state: State) -> None:
        self._show(state)
        self.file.keep_note(state.number, self._note() if state.is_changed else None)
        self._notes = self.file.notes()

    def _show(self, state: State) -> None:
        self.parse = state.draft.parse(self.parser)
        self.state = state._replace(draft=state.draft.with_labels_of(self.parse))

    def _note(self) -> Note:
        number, saved, draft, _ = self.state
        return {
            "start": lines_of(saved or self.file.given[number]),
            "draft": lines_of(draft.sentence),
            "decided": sorted(draft.decided),
            "columns": source_of(draft.sentence).columns,
        }


def _named(sentence: Sentence, number: int, path: PathLike) -> Sentence:
    """An id keeps it apart from another sentence of the same text. The file's own sentences stay as they are."""
    if id_of(sentence) or is_from(sentence, path):
        return sentence
    name = new_id(number, " ".join(sentence.words))
    return replace(sentence, source=with_comments(source_of(sentence), {"sent_id": name}))


def _marked(tree: Sentence, mark: str) -> Sentence:
    source = without_notes(source_of(with_lines(tree, lines_of(tree))))
    return from_source(with_comments(source, {"parser_tree": mark}))
