"""Where sentences end in running text."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import regex

from arcvae.data.spelling import plain
from arcvae.data.tokens import Token, plain_forms
from arcvae.pipeline.tokeniser.boundaries import shape
from arcvae.pipeline.tokeniser.choice import Choice, Example

LONG_CLAUSE = 20  # in tokens
_STOP = regex.compile(r"\p{Sentence_Terminal}+")
_CLOSING, _OPENING = regex.compile(r"[\p{Pe}\p{Pf}]"), regex.compile(r"[\p{Ps}\p{Pi}¿¡]")
_LETTER = regex.compile(r"\p{L}")
_ITEM_NUMBER = regex.compile(r"\(?(?:[\d.]{1,8}|[a-z]|[ivx]{1,4}|[IVX]{2,4})[.)]")


@lru_cache(maxsize=2**15)
def _traits(form: str) -> tuple[str, str, str, str]:
    """Its plain spelling, the same if that is a stop, and the shapes of its first and last characters."""
    read = plain(form)
    return read, read if _STOP.fullmatch(read) else "", shape(read[0]), shape(read[-1])


def _gaps(tokens: Sequence[Token]) -> Iterator[tuple[int, str, bool, str]]:
    """The place of each token that may end a sentence, its situation, the rules' guess, and any stop in force."""
    stop = ""
    traits = [_traits(token.form) for token in tokens]
    for place, token in enumerate(tokens[:-1]):
        read, own_stop, _, last = traits[place]
        if own_stop:
            stop = own_stop
        elif stop:  # it reaches over quotes, brackets, citation marks and emoji
            is_attached = not tokens[place - 1].space_after or _CLOSING.match(token.form)
            stop = stop if is_attached and not _LETTER.search(read) and read not in ",;:" else ""
        guess = bool(stop) and _starts_sentence(tokens[place + 1 : place + 4], token.space_after, stop)
        if token.space_after or (last not in "aAo9" and traits[place + 1][2] in "Ao") or guess:
            ending = "x." if last == "." and read[:1].isalpha() else last  # an abbreviation's stop tells little
            yield place, f"{ending}{' ' * token.space_after}{traits[place + 1][2]}", guess, stop


def _starts_sentence(following: Sequence[Token], is_spaced: bool, stop: str) -> bool:
    form = following[0].form
    is_alone = following[0].space_after or len(following) == 1
    if _traits(form)[1] or form in ",;:" or (_CLOSING.match(form) and (is_alone or not is_spaced)):
        return False
    start = next((first for token in following if (first := _traits(token.form)[2]) in "aAo9"), "")
    if not is_spaced:
        opens = _traits(form)[2] in "aAo" or (bool(_OPENING.match(form)) and not is_alone and start != "9")
        return (
            "." not in stop
            and (opens or (not stop.isascii() and form.isdigit()))
            and (start != "a" or not stop.isascii())
        )
    return start != "a" or not stop.isascii()


def _features(tokens: Sequence[Token], place: int, situation: str, guess: bool, stop: str) -> list[str]:
    around = plain_forms(tokens, range(place - 2, place + 4))
    (far, before, last, _, second, _), shapes = (form.lower() for form in around), list(map(shape, around))
    own = f"{situation}{guess:d}"
    state = f"{guess:d}{last if last == stop else shapes[2]}"  # words count for more beside a stop than elsewhere
    words = [f"<{last}", f"<{before} {last}", f">{around[3]}", f">{around[3]} {second}", f"{last} {around[3]}"]
    words += [
        f"{state}>{around[3]}",
        f"{state}<{before}",
        f"{state}<{far}",
        f"{shapes[3]}>>{second}",
        f"{shapes[3]}<{last}",
    ]
    spans = ["/".join(shapes[start:3]) + "|" + "/".join(shapes[3:end]) for start, end in _SHAPE_WINDOWS]
    if situation == "o o":
        words += _clause_features(tokens, place)
    return [own, f"{guess:d}{stop}", *words, *spans, f"-{last[-2:]}|{shapes[3]}", f"{state}#{min(len(before), 5)}"]


def _clause_features(tokens: Sequence[Token], place: int) -> list[str]:
    """Thai has a space after a sentence, but also after a clause or a name. The stretches between spaces tell which."""
    first = place
    while first > max(place - LONG_CLAUSE, 0) and not tokens[first - 1].space_after:
        first -= 1
    last = place + 1
    while last < min(place + LONG_CLAUSE, len(tokens) - 1) and not tokens[last].space_after:
        last += 1
    before = int(math.log2(place + 1 - first))
    after = int(math.log2(last - place))
    opening = plain(tokens[first].form)
    return [f"clause<{before}", f"clause>{after}", f"clause {before} {after}", f"clause from {opening}"]


_SHAPE_WINDOWS = ((2, 3), (3, 4), (2, 4), (1, 3), (1, 4), (2, 5), (3, 5), (3, 6), (0, 3), (1, 5))


def sentences(choice: Choice, tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for place, situation, guess, stop in _gaps(tokens):
        if choice.doubts(situation, guess):
            guess = choice.log_odds(guess, _features(tokens, place, situation, guess, stop)) > 0
        if guess and not (
            place - start < 3 and _ITEM_NUMBER.fullmatch("".join(t.form for t in tokens[start : place + 1]))
        ):
            yield tokens[start : place + 1]
            start = place + 1
    yield tokens[start:]


def examples(paragraph: Sequence[Sequence[Token]]) -> Iterator[Example]:
    tokens: list[Token] = []
    ends = set()
    for *others, last in paragraph:
        # Where no mark ends a sentence, as in Thai, running text has a space, even if the treebank does not say so.
        is_unmarked = _traits(last.form)[3] in "aAo9"
        tokens += [*others, last._replace(space_after=last.space_after or is_unmarked)]
        ends.add(len(tokens) - 1)
    for place, situation, guess, stop in _gaps(tokens):
        yield Example(situation, guess, partial(_features, tokens, place, situation, guess, stop), place in ends)
