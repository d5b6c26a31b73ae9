"""Finding a sentence again in a file that a person may have edited, and that may hold several readings of one text."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

from arcvae.data.conllu import OUR_ID, SENTENCE_ID
from arcvae.data.sentence import Sentence, source_of
from arcvae.data.surface import commented_text, text_of
from arcvae.runtime.files import PathLike


def id_of(sentence: Sentence) -> str:
    found = SENTENCE_ID.search(source_of(sentence).text)
    return found[1].strip() if found else ""


def is_from(sentence: Sentence, file: PathLike) -> bool:
    return Path(source_of(sentence).file).expanduser().absolute() == Path(file).expanduser().absolute()


def places_among(sentences: Sequence[Sentence], trees: Sequence[Sentence], file: PathLike) -> dict[int, int]:
    """For the number of each sentence that is among the `trees` of `file`, its place there. No two share a place."""
    waiting = defaultdict(list)
    for place, tree in enumerate(trees):
        for sign in _signs(tree).items():
            waiting[sign].append(place)

    signs = list(map(_signs, sentences))
    places: dict[int, int] = {}
    taken = set()
    for kind in ("id and tree", "id and text", "text", "id"):
        for number, sentence in enumerate(sentences):
            if number in places or (kind in ("text", "id") and _has_foreign_id(sentence, file)):
                continue
            free = [place for place in waiting[kind, signs[number].get(kind)] if place not in taken]
            if free:
                places[number] = free[0]
                taken.add(free[0])
    return places


def _signs(sentence: Sentence) -> dict[str, Hashable]:
    """What it can be known by. Its text stays the same when its words are split in another way."""
    name = id_of(sentence)
    text = "".join(commented_text(sentence) or text_of(sentence).split())
    tree = (*sentence.words, *sentence.heads, *sentence.labels)
    signs: dict[str, Hashable] = {"id and tree": (name, tree), "id and text": (name, text), "text": text}
    if name:
        signs["id"] = name
    return signs


def _has_foreign_id(sentence: Sentence, file: PathLike) -> bool:
    """Two files may both number their sentences from 1, or each hold its own reading of one text."""
    name = id_of(sentence)
    if not name or OUR_ID.fullmatch(name):
        return False
    return not is_from(sentence, file)
