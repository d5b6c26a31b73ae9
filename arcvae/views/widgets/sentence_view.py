"""A view of one sentence, which the user types or picks."""

from typing import Any

from markupsafe import Markup

from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import MAX_WORDS
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, some_sentences, within

MENU_REACH = 300  # the menu has so many sentences on each side of the current one, and the rest go by number


class SentenceView(View):
    """`parse` is the current sentence's parse. A subclass resets its own state in `_sentence_changed`."""

    max_words = MAX_WORDS
    _text: str  # of the sentence that is drawn
    _typed: str  # in the box

    def __init__(self, model: Model = "english", sentences: Any = None) -> None:
        super().__init__()
        self._parser = as_parser(model)
        self._sentences = some_sentences(sentences, self._parser)
        self._fitting = [index for index, own in enumerate(self._sentences) if len(own) <= self.max_words]
        self._set_sentence(min(self._fitting, default=0))
        self._redraw()

    def set(self, **controls: Any) -> None:
        # A text that was refused stays in the box to be mended, but only until another control is used.
        self._typed = self._text
        super().set(**controls)

    def _set_sentence(self, index: Any) -> None:
        """Its number among those given, from 0."""
        number = int(within("sentence", index, 0, len(self._sentences) - 1))
        self._open(self._sentences[number])
        self._index = number
        self._typed = self._text = " ".join(self.parse.words)
        self._place = f"{number + 1:,} of {len(self._sentences):,}"

    def _set_number(self, number: Any) -> None:
        """The same from 1, as the view shows it."""
        self._set_sentence(within("the number", str(number).replace(",", ""), 1, len(self._sentences)) - 1)

    def _set_text(self, text: str) -> None:
        self._typed = str(text)
        if self._typed.strip():
            self._open(self._typed)
            self._text = self._typed
            self._place = "Pick…"

    def _open(self, sentence: Any) -> None:
        """A typed sentence goes to the parser as it is, since the parser knows how to split it."""
        [parse] = self._parser.parse([sentence])
        if len(parse) > self.max_words:
            raise ArcvaeError(f"this view takes at most {self.max_words} words, and the sentence has {len(parse)}")
        self.parse = parse
        self._given = parse.unlabelled() if isinstance(sentence, str) else sentence
        self._sentence_changed()

    def _sentence_changed(self) -> None:
        raise NotImplementedError

    def _sentence_controls(self, *others: Any) -> Markup:
        typed = controls.text_box("Sentence", "text", self._typed, "Type any sentence, and the picture follows.")
        if len(self._sentences) == 1:
            return controls.row(typed, others)
        # The first option, which the closed menu shows, is a string and so differs from the sentence's own.
        current = str(self._index)
        options: dict[Any, str] = {current: self._place}
        for index in self._fitting:
            if abs(index - self._index) <= MENU_REACH:
                options[index] = f"{index + 1}. {' '.join(self._sentences[index].words):.60}"
        menu = controls.menu("", "sentence", options, current, "Pick a given sentence.")
        stepper = controls.stepper("sentence", self._fitting, self._index, "sentence", menu)
        jump = None
        if len(self._sentences) > MENU_REACH:
            jump = controls.entry("Go to", "number", "", "Type a sentence’s number, and press Enter.")
        return controls.row(typed, stepper, jump, others)
