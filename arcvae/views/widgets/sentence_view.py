"""A view of one sentence, which the user types or picks."""

from typing import Any

from markupsafe import Markup

from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import MAX_WORDS
from arcvae.views.draw.markup import shortened
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, some_sentences, within

MENU_SENTENCES = 100


class SentenceView(View):
    """`parse` is the current sentence's parse."""

    max_words = MAX_WORDS

    def __init__(self, model: Model, sentences: Any) -> None:
        super().__init__()
        self._parser = as_parser(model)
        self._sentences = some_sentences(sentences, self._parser)
        self._set_sentence(next((i for i, s in enumerate(self._sentences) if len(s) <= self.max_words), 0))

    def _set_sentence(self, index: Any) -> None:
        """Its number among those given, from 0."""
        number = int(within("sentence", index, 0, len(self._sentences) - 1))
        self._show(self._sentences[number])
        self._index, self._typed, self._text = number, False, " ".join(self.parse.words)

    def _set_text(self, text: str) -> None:
        self._text = str(text)
        if self._text.strip():
            self._show(self._text)
            self._typed = True

    def _show(self, sentence: Any) -> None:
        """A typed sentence goes to the parser as it is, since the parser knows how to split it."""
        [parse] = self._parser.parse([sentence])
        if len(parse) > self.max_words:
            raise ArcvaeError(f"this view takes at most {self.max_words} words, and the sentence has {len(parse)}")
        self._given, self.parse = parse.unlabelled() if isinstance(sentence, str) else sentence, parse
        self._sentence_changed()

    def _sentence_changed(self) -> None:
        """A hook."""

    def _sentence_controls(self, *others: Any) -> Markup:
        index, count = self._index, len(self._sentences)
        first = max(min(index - MENU_SENTENCES // 2, count - MENU_SENTENCES), 0)
        listed = enumerate(self._sentences[first : first + MENU_SENTENCES], first)
        options: dict[Any, str] = {i: f"{i + 1}. {shortened(' '.join(sentence.words), 60)}" for i, sentence in listed}
        shown = "Pick…" if self._typed else f"{index + 1:,} of {count:,}"
        menu = controls.menu("", "sentence", {str(index): shown} | options, str(index), "Pick a given sentence.")
        typed = controls.text_box("Sentence", "text", self._text, "Type any sentence. The picture follows as you type.")
        picker = count > 1 and controls.stepper("sentence", index, count, "sentence", menu)
        return controls.row(typed, picker, *others, controls.save_menu(self._formats()))
