"""The file behind the correcting view, which another editor or another view may change at any moment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arcvae.data.reading import read, write
from arcvae.data.sentence import Sentence
from arcvae.data.source import Source
from arcvae.pipeline.annotation.identity import places_among
from arcvae.pipeline.annotation.lines import from_source, lines_of
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike, read_json, write_json

UNFINISHED_FORMAT = 1

Note = dict[str, Any]  # on a half-corrected sentence, as JSON


class ChangedMeanwhile(ArcvaeError):
    """Nothing was written, because that would have undone someone's work."""


def trees_in(file: PathLike) -> list[Sentence]:
    """Those of a file that is being filled, and may not be there yet."""
    path = Path(file)
    if not path.exists() or (path.is_file() and not path.read_bytes().strip()):
        return []
    return read(path, "conllu")


class TreeFile:
    """The sentences under correction are known by their numbers in `given`. The file may hold others too.

    A hidden file beside it has a note on each sentence that is half corrected, so that a restart loses nothing.
    """

    def __init__(self, path: PathLike, given: Sequence[Sentence]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.given = given
        self.trees: list[Sentence] = []
        self.saved: dict[int, Sentence] = {}
        self._others: list[Sentence] = []
        self._notes_path = self.path.with_name(f".{self.path.name}.unfinished")
        self.read()

    def latest(self, number: int) -> Sentence:
        return self.saved.get(number, self.given[number])

    def read(self) -> None:
        self.trees = trees_in(self.path)
        # The other trees are looked for too, so that none of them is mistaken for a sentence that has changed.
        places = places_among([*self._sentences(), *self._others], self.trees, self.path)
        self._places = {number: place for number, place in places.items() if number < len(self.given)}
        self.saved = {number: self.trees[place] for number, place in self._places.items()}
        taken = set(self._places.values())
        self._others = [tree for place, tree in enumerate(self.trees) if place not in taken]

    def replace(self, number: int, old: Sentence | None, new: Sentence | None) -> None:
        """Only if the file still has the `old` version. None stands for a sentence that is not in the file."""
        self.read()
        now = self.saved.get(number)
        if (now and lines_of(now)) != (old and lines_of(old)):
            change = "changed in" if now else "taken out of"
            raise ChangedMeanwhile(f"nothing was saved, because this sentence was {change} {self.path.name} meanwhile")

        trees = list(self.trees)
        place = self._places.get(number, len(trees))
        trees[place : place + 1] = [new] if new else []
        write(trees, self.path)
        if new:
            self.saved[number] = new
        else:
            del self.saved[number]
        self.read()

    def notes(self) -> dict[int, Note]:
        notes, places = self._read_notes()
        return {number: notes[place] for number, place in places.items()}

    def keep_note(self, number: int, note: Note | None) -> None:
        """A note's "start" has the lines that its corrections were made to. None removes the note."""
        notes, places = self._read_notes()
        place = places.get(number, len(notes))
        notes[place : place + 1] = [note] if note else []
        if notes:
            write_json(self._notes_path, {"format": UNFINISHED_FORMAT, "sentences": notes})
        else:
            self._notes_path.unlink(missing_ok=True)

    def _read_notes(self) -> tuple[list[Note], dict[int, int]]:
        if not self._notes_path.exists():
            return [], {}
        notes = read_json(self._notes_path, UNFINISHED_FORMAT)["sentences"]
        starts = [from_source(Source(str(self.path), 1, note["start"], tuple(note["columns"]))) for note in notes]
        return notes, places_among(self._sentences(), starts, self.path)

    def _sentences(self) -> list[Sentence]:
        return [self.latest(number) for number in range(len(self.given))]
