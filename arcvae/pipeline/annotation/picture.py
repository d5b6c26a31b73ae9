"""What the correcting view shows of a sentence: its text as it was written, and its tree."""

from dataclasses import replace

from markupsafe import Markup

from arcvae.data.sentence import Sentence
from arcvae.data.surface import tokens_of
from arcvae.data.tokens import words_from
from arcvae.parsing.parse import Parse
from arcvae.pipeline.annotation.words import spelling_of
from arcvae.views.draw.arcs import Posterior, draw_arcs, level_counts, strip_for
from arcvae.views.draw.markup import Drawing, isolated, tag
from arcvae.views.draw.strip import ROOT, leaning

TALLEST = 290
LEAST_FOR_ARCS = 130  # long words that lean make the picture taller, and do not take the arcs' room
LONGEST_WORD = 260  # a word's ending often decides its role, so words are shown whole
NOTE_LENGTH = 125  # of a leaning word's relation and tag


def name_of(sentence: Sentence, word: int) -> str:
    return f"“{isolated(sentence.words[word - 1])}”" if word else ROOT


def text_line(sentence: Sentence, chosen: int) -> Markup:
    """A click on a token chooses its first word. Multiword tokens are underlined."""
    pieces: list[str] = []
    first = 1
    for token in tokens_of(sentence):
        words = range(first, first + len(words_from([token])))
        tip = f"{isolated(token.form)} = {isolated(spelling_of(token))}" if token.parts else None
        text = tag("u", token.form) if token.parts else token.form
        pieces.append(
            tag("mark" if chosen in words else "span", text, data_do="choose", data_value=first, data_tip=tip)
        )
        pieces.append(" " if token.space_after else "")
        first = words.stop
    return tag("p", pieces[:-1], class_="av-text", dir="auto")


class TreePicture:
    """The words are placed for the arcs of the `first` parse, and stand still when those are corrected."""

    def __init__(self, first: Parse) -> None:
        self._first_arcs = Posterior(first.words, first.marginals, first).arcs()

    def draw(self, parse: Parse, chosen: int, width: float) -> Drawing:
        posterior = Posterior(parse.words, parse.marginals, parse)
        arcs = posterior.arcs()
        names = []
        for token in tokens_of(parse):
            first, *others = words_from([token])
            names += [first, *(f"+{word}" for word in others)]

        strip = strip_for(names, self._first_arcs, ["PROPN"] * len(parse), width, TALLEST)
        if strip.angle:  # each word is then followed by its arc's text, which must give the tag too
            strip = leaning(names, width, NOTE_LENGTH, LONGEST_WORD)
            arcs = [replace(arc, text=f"{parse.tags[arc.word - 1] or ''} {arc.text}".strip()) for arc in arcs]
        tips = posterior.word_tips()
        for word, cells in enumerate(zip(parse.lemmas, parse.xpos, parse.features, strict=True), 1):
            if any(cells):
                tips[word] += "\n\t" + " ".join(filter(None, cells))
        up, down = level_counts(self._first_arcs)
        return draw_arcs(
            strip,
            arcs,
            parse.tags,
            tips=tips,
            marked=[chosen],
            clickable=("word", "arc"),
            levels=(up + 1, down + 1),
            height=max(TALLEST, strip.depth(True) + LEAST_FOR_ARCS),
        )
