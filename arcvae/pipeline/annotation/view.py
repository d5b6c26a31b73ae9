"""Correct a parser's trees where you see them, and save them as CoNLL-U."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arcvae.data.checks import is_uncorrected
from arcvae.data.sentence import Sentence
from arcvae.data.tags import RELATION_SCHEMES, TAG_SCHEMES, scheme_of
from arcvae.parsing.parse import require_arc
from arcvae.pipeline.annotation.correcting import Draft, place_among, save_tree, trees_in
from arcvae.pipeline.validity.rules import Tree, in_words
from arcvae.runtime.files import PathLike
from arcvae.views.draw.arcs import MAX_WORDS, Posterior, draw_arcs, level_counts, strip_for
from arcvae.views.draw.markup import Drawing, clipped, isolated, tag
from arcvae.views.draw.strip import ROOT, leaning
from arcvae.views.draw.tree_figure import TreeFigure
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within

TALLEST = 290
NOTE_LENGTH = 125  # of a leaning word's relation and tag
NAMED = 4  # of the words that the parser changed along with a correction


class Annotation(View):
    """Correct heads, relations and tags, while the parser fills in the rest. Each finished tree goes into `file`.

    `relations` and `tags` add names to the menus. `parse` is the tree that is shown.
    """

    def __init__(
        self, model: Model, sentences: Any, file: PathLike, *, relations: Iterable[str] = (), tags: Iterable[str] = ()
    ) -> None:
        super().__init__()
        self._parser = as_parser(model)
        self._file = Path(file).absolute()
        self._sentences = some_sentences(sentences, self._parser)
        longest = max(self._sentences, key=len)
        if len(longest) > MAX_WORDS:
            raise longest.error(f"this view takes at most {MAX_WORDS} words, and the sentence has {len(longest):,}")
        saved = trees_in(self._file)
        self._drafts = [Draft.of(_as_saved(sentence, saved)) for sentence in self._sentences]
        self._done = {number for number, sentence in enumerate(self._sentences) if _is_done(sentence, saved)}

        known = [*saved, *self._sentences]
        vocabulary = self._parser.vocabulary
        own_relations = [*vocabulary.labels, *relations, *(label for tree in known for label in tree.labels)]
        own_tags = [*vocabulary.tags, *tags, *(name for tree in known for name in tree.tags)]
        self._relations = _with_their_scheme(own_relations, RELATION_SCHEMES)
        self._tags = _with_their_scheme(own_tags, TAG_SCHEMES)
        self.set(sentence=self._next_open(-1))

    def _next_open(self, after: int) -> int:
        """The next sentence that is not done, going round at the end."""
        numbers = range(len(self._sentences))
        still_open = [number for number in (*numbers[after + 1 :], *numbers) if number not in self._done]
        return still_open[0] if still_open else max(after, 0)

    def _set_sentence(self, index: Any) -> None:
        """Its number among those given, from 0."""
        number = int(within("sentence", index, 0, len(self._sentences) - 1))
        self.parse = self._drafts[number].parse(self._parser)
        self._index = number
        self._earlier: list[Draft] = []  # what Undo goes back to
        self._news = ""
        confidence = self.parse.confidence
        self._set_choose(confidence.index(min(confidence)) + 1)
        # The words are placed once, for these arcs, and then stand still.
        self._first_arcs = Posterior(self.parse.words, self.parse.marginals, self.parse).arcs()

    def _set_choose(self, word: Any) -> None:
        """The word that the menus correct."""
        self._word = int(within("word", word, 1, len(self.parse)))
        self._wants_head = False

    def _set_word(self, value: Any) -> None:
        """A first click chooses a word, and the next one gives it a head."""
        word = int(within("word", value, 0, len(self.parse)))
        if self._wants_head and word != self._word:
            self._set_head(word)
        elif self._wants_head:
            self._wants_head = False
        elif word:
            self._set_choose(word)
            self._wants_head = True

    def _set_arc(self, arc: Any) -> None:
        """A click on one of the tree's arcs chooses its word. A click on a rival puts that in the tree."""
        require_arc(arc, len(self.parse))
        word, head = map(int, arc)
        self._set_choose(word)
        if head != self.parse.heads[word - 1]:
            self._set_head(head)

    def _set_head(self, value: Any) -> None:
        head = int(within("head", value, 0, len(self.parse)))
        require_arc((self._word, head), len(self.parse))
        self._correct(self._draft.with_head(self._word, head))

    def _set_relation(self, name: str) -> None:
        head = self.parse.heads[self._word - 1] or 0
        self._correct(self._draft.with_label(self._word, one_of("relation", name, self._relations), head))

    def _set_tag(self, name: str) -> None:
        self._correct(self._draft.with_tag(self._word, one_of("tag", name, self._tags)))

    def _set_lemma(self, text: Any) -> None:
        self._correct(self._draft.with_cell(self._word, "LEMMA", str(text)))

    def _set_features(self, text: Any) -> None:
        self._correct(self._draft.with_cell(self._word, "FEATS", str(text)))

    def _set_undo(self, _: Any) -> None:
        if self._earlier:
            self._show(self._earlier.pop())

    def _set_done(self, _: Any) -> None:
        """Saves the tree as it is shown, and goes on."""
        number = self._index
        saved = save_tree(self.parse, self._file)
        self._drafts[number] = Draft.of(_as_saved(self.parse, saved))
        self._done.add(number)
        self._set_sentence(self._next_open(number))
        self._news = f"Sentence {number + 1} is saved."
        self._refresh_still()

    @property
    def _draft(self) -> Draft:
        return self._drafts[self._index]

    def _correct(self, draft: Draft) -> None:
        earlier = self._draft
        self._show(draft)
        self._earlier.append(earlier)

    def _show(self, draft: Draft) -> None:
        """A sentence that was done is open again until its new tree is saved."""
        before = _decisions(self.parse)
        self.parse = draft.parse(self._parser)
        self._drafts[self._index] = draft
        self._done.discard(self._index)
        self._wants_head = False

        changes = enumerate(zip(before, _decisions(self.parse), strict=True), 1)
        others = [self._name(word) for word, (old, new) in changes if old != new and word != self._word]
        if len(others) > NAMED:
            others[NAMED:] = [f"{len(others) - NAMED} more"]
        self._news = f"That also changed {', '.join(others)}." if others else ""

    def _name(self, position: int) -> str:
        return f"“{isolated(clipped(self.parse.words[position - 1], 90))}”" if position else ROOT

    def _tree(self) -> Drawing:
        parse = self.parse
        posterior = Posterior(parse.words, parse.marginals, parse)
        arcs = posterior.arcs()
        strip = strip_for(parse.words, self._first_arcs, ["PROPN"] * len(parse), self._width, TALLEST)
        if strip.angle:  # each word is then followed by its arc's text, which must give the tag too
            strip = leaning(parse.words, self._width, NOTE_LENGTH)
            arcs = [replace(arc, text=f"{parse.tags[arc.word - 1] or ''} {arc.text}".strip()) for arc in arcs]
        up, down = level_counts(self._first_arcs)
        tips = posterior.word_tips()
        for word, cells in enumerate(zip(parse.lemmas, parse.features, strict=True), 1):
            if any(cells):
                tips[word] += "\n\t" + " ".join(filter(None, cells))
        return draw_arcs(
            strip,
            arcs,
            parse.tags,
            tips=tips,
            marked=[self._word],
            clickable=("word", "arc"),
            levels=(up + 1, down + 1),
            height=TALLEST,
        )

    def _progress(self) -> str:
        return f"{len(self._done)} of {len(self._sentences)} done, in {self._file.name}."

    def _picture(self) -> Picture:
        arcs = Posterior(self.parse.words, self.parse.marginals, self.parse).arcs()
        figure = TreeFigure(self.parse.words, arcs, self.parse.tags, f"Sentence {self._index + 1}. {self._progress()}")
        return Picture(figure.for_page(), figure)

    def _sentence_row(self) -> Any:
        options = {}
        for number, sentence in enumerate(self._sentences):
            mark = "✓ " if number in self._done else ""
            options[number] = f"{mark}{number + 1}. {' '.join(sentence.words):.60}"
        menu = controls.menu(
            "", "sentence", options, self._index, "Go to a sentence. A tick marks those that are done."
        )
        # A second click would save the next tree unseen.
        done = controls.button(
            "Done", "done", "Save this tree, and go on.", data_key="d", data_once="true", class_="av-primary"
        )
        return controls.row(
            controls.stepper("sentence", range(len(self._sentences)), self._index, "sentence", menu),
            controls.button(
                "Undo", "undo", "Take back the last correction.", enabled=bool(self._earlier), data_key="u"
            ),
            done,
            tag("span", self._progress(), class_="av-progress"),
        )

    def _word_rows(self) -> Iterator[Any]:
        parse = self.parse
        row = self._word - 1
        names = [ROOT, *(f"{number} {word:.20}" for number, word in enumerate(parse.words, 1))]
        words = dict(enumerate(names[1:], 1))
        heads = {number: name for number, name in enumerate(names) if number != self._word}
        relations = {name: name for name in self._relations}
        tags = {name: name for name in self._tags}
        yield controls.row(
            controls.menu("Word", "choose", words, self._word, "The word to correct. Key: w", key="w"),
            controls.menu("Head", "head", heads, parse.heads[row], "The word that it depends on. Key: h", key="h"),
            controls.menu("Relation", "relation", relations, parse.labels[row], "Its role there. Key: r", key="r"),
            tags and controls.menu("Tag", "tag", tags, parse.tags[row], "Its part of speech. Key: t", key="t"),
        )
        yield controls.row(
            controls.entry("Lemma", "lemma", parse.lemmas[row] or "", "Press Enter to keep it. Key: l", key="l"),
            controls.entry(
                "Features", "features", parse.features[row] or "", "As Case=Nom|Number=Sing. Key: f", key="f"
            ),
        )

    def _page(self) -> Iterator[Any]:
        advice = "Click a word, and then its head. The menus correct the word that is shaded."
        if self._wants_head:
            advice = f"Now click the head of {self._name(self._word)}, or use the menus."
        notes = [self._news]
        for fault in Tree(self.parse, self.parse.encoding.rules).faults()[:1]:
            notes.append(f"At {self._name(fault.words[0])}, this breaks a rule of UD: {in_words(fault.rule)}.")
        yield self._sentence_row(), self._word_rows(), self._hint(advice)
        yield controls.outcome(" ".join(notes).strip(), lines=1), controls.panel(self._tree())


def _as_saved(sentence: Sentence, saved: Sequence[Sentence]) -> Sentence:
    place = place_among(saved, sentence)
    return sentence if place is None else saved[place]


def _is_done(sentence: Sentence, saved: Sequence[Sentence]) -> bool:
    """The file may also hold sentences that wait for their trees, or for a person to look at them."""
    place = place_among(saved, sentence)
    return place is not None and None not in saved[place].heads and not is_uncorrected(saved[place])


def _decisions(parse: Sentence) -> list[tuple[Any, ...]]:
    return list(zip(parse.heads, parse.labels, parse.tags, strict=True))


def _with_their_scheme(names: Collection[str | None], schemes: dict[str, frozenset[str]]) -> list[str]:
    """A few trees lack many of their scheme's names, and the next sentence may need one."""
    own = set(filter(None, names))
    scheme = scheme_of(dict.fromkeys(own, 1), schemes) if own else None
    return sorted(own | schemes[scheme] if scheme else own)


annotate = Annotation
