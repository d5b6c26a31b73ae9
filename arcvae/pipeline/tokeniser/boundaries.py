"""Where tokens end inside a chunk, which is a stretch of text without spaces, and which spaces lie inside a word."""

import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, pairwise

import regex

from arcvae.data.spelling import plain
from arcvae.data.splitter import split_chunk
from arcvae.data.tokens import ADDRESS, Token, plain_forms
from arcvae.pipeline.tokeniser.choice import Choice, Example
from arcvae.pipeline.tokeniser.unspaced import Lexicon

# A character as a reader sees it, with any invisible ones beside it.
_CHARACTER = regex.compile(r"\p{DI}*\X(?:\p{DI}\p{M}*)*")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_EMOJI = regex.compile(r"\p{Emoji_Presentation}|\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]|\u20e3")
# A hashtag or a user's name. It may follow another one directly, but not a word, as in "C#".
_HASHTAG = regex.compile(r"(?:\G|(?<![\p{LC}\d&#@]))(?=.\w*\p{L})(?:#\w+|@\w+(?:\.[a-z]\w*)*)")
_WHOLE = regex.compile(rf"(?xi:{ADDRESS.pattern})|{_HASHTAG.pattern}")
# These stand alone even between letters.
_APART = regex.compile(r"""([—–―«»、()\[\]{}]|\.{2,}|-{2,}|[\p{Sentence_Terminal}--\.]+|(?<=\p{Lo})[,;:"])""", regex.V1)
_EMOTICON = regex.compile(r"[:;]-?[()DP]")
_ABBREVIATION = regex.compile(
    r"(?:Mrs?|Ms|Drs?|Prof|Sr|Jr|St|Mt|Rev|Gen|Gov|Sen|Rep|Col|Capt|Lt|Sgt|Inc|Ltd|Corp|Co|Dept|Univ|Ave|Blvd|Rd"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|[Ff]igs?|[Ee]qs?|[Vv]ols?|[Cc]hap|Ch|Sect?|pp|cf|vs|viz|al|approx|ibid"
    r"|(?:\p{L}\.-?)+\p{L}|[^\P{Lu}I]|\p{Lo}\p{M}?)\."  # initials
)


@lru_cache(maxsize=2**13)
def kind(character: str) -> str:
    """A letter with case, one without, a digit, or else the mark itself."""
    category = unicodedata.category(character[0])
    return {"Ll": "a", "Lu": "a", "Lt": "a", "Nd": "9"}.get(category) or ("o" if category[0] in "LM" else character)


@lru_cache(maxsize=2**14)
def shape(word: str) -> str:
    """Such as "Aa." for "Prof.": runs are cut to one, or for digits to four."""
    kinds = "".join("A" if character.isupper() else kind(character) for character in word[:30])
    return regex.sub(r"([^9])\1+|(9999)9+", r"\1\2", kinds)[:8]


def _whole_spans(text: str) -> list[tuple[int, int]]:
    """Where the addresses and hashtags are. A quick look rules out most chunks."""
    if "@" in text or "#" in text or "/" in text or "www." in text.lower():
        return [found.span() for found in _WHOLE.finditer(text)]
    return []


def stays_whole(form: str) -> bool:
    """Whether it is an address or a hashtag."""
    read = plain(form)
    return _whole_spans(read) == [(0, len(read))]


class Chunk:
    """Gaps are counted in characters as a reader sees them, so no token can end inside one."""

    def __init__(self, text: str, after: str, lexicon: Lexicon) -> None:
        """`after` is how the next chunk starts, which tells a full stop from an abbreviation's."""
        self.lexicon = lexicon
        self.characters = list(text) if text.isascii() else _CHARACTER.findall(text)
        self.read = list(map(plain, self.characters))
        self.text = "".join(self.read)
        self.after = after
        self.offsets = [0, *accumulate(map(len, self.read))]

    def gaps(self) -> Iterator[tuple[int, str | None, bool]]:
        """Each with its situation and the rules' guess. No situation means a fact, which no treebank overrules."""
        whole = _whole_spans(self.text)
        inside = {offset for start, end in whole for offset in range(start + 1, end)}
        edges = {offset for span in whole for offset in span}
        for place, character in enumerate(() if self.text.isascii() else self.characters):
            if _EMOJI.search(character):
                edges.update(self.offsets[place : place + 2])
        pieces = [self.text[start:end] for start, end in pairwise(sorted({0, *edges, len(self.text)}))]
        guessed = set(accumulate(len(token) for piece in pieces for token in _guess(piece)))
        kinds = list(map(kind, self.read))
        for gap in range(1, len(self.read)):
            offset = self.offsets[gap]
            if offset in edges or offset in inside:
                yield gap, None, offset in edges
            elif self.read[gap] == "." and offset not in guessed and self.after != "$":  # of an abbreviation
                yield gap, "x.", False
            else:
                yield gap, kinds[gap - 1] + kinds[gap], offset in guessed

    def features(self, gap: int, situation: str, guess: bool, true_ends: Container[int] = ()) -> list[str]:
        offset = self.offsets[gap]
        before, rest = self.text[max(offset - 24, 0) : offset], self.text[offset : offset + 24]
        left, right, own = f" {before.lower()}", f"{rest.lower()} ", f"{situation}{guess:d}"
        near = [f"{left[len(left) - i :] if i < len(left) else left}|{right[:j]}" for i, j in _WINDOWS]
        if situation == "oo":  # a script without spaces, whose chunks are whole clauses
            further = [f"<{left[-2:-1]}", f">{right[1:2]}", f"<{left[-3:-1]}", f">{right[1:3]}"]
            return [own, *near, *further, *self.lexicon.clues(self.read, gap, true_ends)]
        word, following = _LAST_WORD.search(left)[0], _FIRST_WORD.match(right)[0]
        before, rest = shape(before[-12:]), shape(rest)
        wide = [f"<{word}", f">{following}", f"{word}|{following}", f"{before}/", f"/{rest}", f"{before}/{rest}"]
        wide += [f"{len(word)}#{rest}", f"{min(len(following), 6)}#"]
        if situation == "x.":  # one initial is like another
            return [
                own,
                *(f"x.{feature}" for feature in (word if word[1:] else "", before, f"{before}/{rest}{self.after}")),
            ]
        if self.after and not _LETTERS.search(right):
            wide += [f"{feature}{self.after}" for feature in (" ", f"{before}/{rest}", f"<{word}")]
        return [own, *near, *(f"{situation} {feature}" for feature in wide)]


_WINDOWS = ((1, 0), (2, 0), (3, 0), (0, 1), (0, 2), (0, 3), (1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (1, 3))
_LAST_WORD, _FIRST_WORD = regex.compile(r"(?r)\w*\W?$"), regex.compile(r"\W?\w*")


def _guess(piece: str) -> list[str]:
    if _EMOTICON.fullmatch(piece):
        return [piece]
    tokens: list[str] = []
    for token in (token for part in filter(None, _APART.split(piece)) for token in split_chunk(part)):
        if token == "." and tokens and _ABBREVIATION.fullmatch(f"{tokens[-1]}."):
            tokens[-1] += token
        else:
            tokens.append(token)
    return tokens


def start_of(chunk: str, following: str) -> str:
    """How the following chunk starts, if that can matter. Nothing follows the last of a text."""
    return "" if "." not in chunk[-4:] else shape(plain(following))[:1] or "$"


def cut(choice: Choice, lexicon: Lexicon, text: str, after: str) -> list[str]:
    if not (choice.doubts("aa", False) or choice.doubts("oo", False)) and _LETTERS.fullmatch(text) and "ʼ" not in text:
        return [text]
    chunk = Chunk(text, after, lexicon)
    ends = [0]
    for gap, situation, guess in chunk.gaps():
        if situation and choice.doubts(situation, guess):
            guess = choice.log_odds(guess, chunk.features(gap, situation, guess)) > 0
        if guess:
            ends.append(gap)
    return ["".join(chunk.characters[start:end]) for start, end in pairwise([*ends, len(chunk.characters)])]


def cutting_examples(lexicon: Lexicon, tokens: Sequence[str], after: str) -> Iterator[Example]:
    """From one chunk's true tokens."""
    chunk = Chunk("".join(tokens), after, lexicon)
    token_ends = set(accumulate(map(len, tokens), initial=0))
    written = accumulate(map(len, chunk.characters), initial=0)
    ends = {gap for gap, offset in enumerate(written) if offset in token_ends}
    for gap, situation, guess in chunk.gaps():
        if situation:
            yield Example(situation, guess, partial(chunk.features, gap, situation, guess, ends), gap in ends)


@lru_cache(maxsize=2**15)
def _edges(form: str) -> tuple[str, str]:
    return kind(plain(form)[0]), kind(plain(form)[-1])


def _space_features(tokens: Sequence[Token], place: int) -> list[str]:
    around = plain_forms(tokens, range(place - 1, place + 3))
    (before, left, right, after), shapes = (form.lower() for form in around), list(map(shape, around))
    words = [
        f"<{left}",
        f">{right}",
        f"{left} {right}",
        f"<<{before}",
        f">>{after}",
        f"<{before} {left}",
        f">{right} {after}",
    ]
    return ["", *words, f"/{shapes[2]}", f"{shapes[1]}/", "/".join(shapes[1:3]), "/".join(shapes)]


def join(choice: Choice, tokens: list[Token]) -> list[Token]:
    """Make one token of those that a space does not part, as in "10 000"."""
    joined = tokens[:1]
    edges = [_edges(token.form) for token in tokens]
    for place, following in enumerate(tokens[1:]):
        is_doubtful = choice.doubts(edges[place][1] + edges[place + 1][0], False) and tokens[place].space_after
        if is_doubtful and choice.log_odds(False, _space_features(tokens, place)) > 0:
            following = following._replace(form=f"{joined.pop().form} {following.form}")
        joined.append(following)
    return joined


def joining_examples(tokens: Sequence[Token]) -> Iterator[Example]:
    pieces = []
    is_inner = []
    for token in tokens:
        *inner, last = token.form.split()
        pieces += [*(Token(piece, True) for piece in inner), Token(last, token.space_after)]
        is_inner += [True] * len(inner) + [False]
    for place, piece in enumerate(pieces[:-1]):
        if piece.space_after:
            situation = _edges(piece.form)[1] + _edges(pieces[place + 1].form)[0]
            yield Example(situation, False, partial(_space_features, pieces, place), is_inner[place])
