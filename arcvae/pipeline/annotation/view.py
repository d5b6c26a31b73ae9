"""Correct a parser's trees where you see them, and save them as CoNLL-U."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.surface import text_of, tokens_of
from arcvae.data.tags import RELATION_SCHEMES, TAG_SCHEMES, scheme_of
from arcvae.parsing.parse import Parse, require_arc
from arcvae.pipeline.annotation.correcting import Draft
from arcvae.pipeline.annotation.desk import Desk
from arcvae.pipeline.annotation.doubts import Doubt
from arcvae.pipeline.annotation.picture import TreePicture, name_of, text_line
from arcvae.pipeline.annotation.words import joining, respelling, spelling_of, token_at
from arcvae.pipeline.validity.mending import rules_of
from arcvae.pipeline.validity.rules import Tree, in_words
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike
from arcvae.views.draw.arcs import MAX_WORDS, Posterior
from arcvae.views.draw.markup import tag
from arcvae.views.draw.strip import ROOT
from arcvae.views.draw.tree_figure import TreeFigure
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within

NAMED = 4  # of the words that the parser changed along with a correction
OVERTAKEN = "This is the file's version, which changed while you were correcting it. Undo brings back yours."


class Annotation(View):
    """Correct words, arcs and tags, while the parser fills in the rest. Each finished tree goes into `file`.

    `sentences` may also be a list of doubts. `relations` and `tags` add names to the menus.
    """

    def __init__(
        self, model: Model, sentences: Any, file: PathLike, *, relations: Iterable[str] = (), tags: Iterable[str] = ()
    ) -> None:
        super().__init__()
        parser = as_parser(model)
        self._doubts: list[Doubt] = []
        if isinstance(sentences, list) and all(isinstance(one, Doubt) for one in sentences):
            self._doubts = sentences
            sentences = list({id(doubt.tree): doubt.tree for doubt in sentences}.values())
        self._sentences = some_sentences(sentences, parser)
        longest = max(self._sentences, key=len)
        if len(longest) > MAX_WORDS:
            raise longest.error(f"this view takes at most {MAX_WORDS} words, and the sentence has {len(longest):,}")
        self._desk = Desk(parser, self._sentences, file)

        known = [*self._desk.file.trees, *self._sentences]
        own_relations = [*parser.vocabulary.labels, *relations, *(label for tree in known for label in tree.labels)]
        own_tags = [*parser.vocabulary.tags, *tags, *(name for tree in known for name in tree.tags)]
        self._relations = _with_their_scheme(own_relations, RELATION_SCHEMES)
        self._tags = _with_their_scheme(own_tags, TAG_SCHEMES)
        self._placed_for: tuple[int, list[str]] | None = None
        self._news = ""
        self._set_sentence(self._next_open(-1))
        self._redraw()

    @property
    def parse(self) -> Parse:
        """The tree that is shown."""
        return self._desk.parse

    @property
    def _index(self) -> int:
        return self._desk.state.number

    @property
    def _draft(self) -> Draft:
        return self._desk.state.draft

    def _is_done(self, number: int) -> bool:
        """A doubted tree waits until it has been changed, or until Done has let it stand."""
        is_doubted = self._doubts and self._desk.file.latest(number) == self._sentences[number]
        if is_doubted and not any(written and state.number == number for state, written in self._desk.steps):
            return False
        return self._desk.is_done(number)

    def _open_doubts(self) -> list[Doubt]:
        """Those of this sentence whose arcs are still as they were."""
        given = self._sentences[self._index]
        if given.words != self.parse.words:
            return []
        then = list(zip(given.heads, given.labels, strict=True))
        now = list(zip(self.parse.heads, self.parse.labels, strict=True))
        return [doubt for doubt in self._doubts if doubt.tree is given and then[doubt.word - 1] == now[doubt.word - 1]]

    def _next_open(self, after: int) -> int:
        """The next sentence that is not done, going round at the end."""
        numbers = range(len(self._sentences))
        still_open = [number for number in (*numbers[after + 1 :], *numbers) if not self._is_done(number)]
        return still_open[0] if still_open else max(after, 0)

    def _follow_desk(self) -> None:
        """The words are placed once for a sentence, and then stand still unless they are changed themselves."""
        placed_for = (self._index, self.parse.words)
        if placed_for == self._placed_for:
            return
        if self._placed_for and self._placed_for[0] == self._index:
            self._set_choose(min(self._word, len(self.parse)))
        elif doubts := self._open_doubts():
            self._set_choose(doubts[0].word)
        else:
            self._set_choose(self.parse.confidence.index(min(self.parse.confidence)) + 1)
        self._placed_for = placed_for
        self._tree = TreePicture(self.parse)

    def _set_sentence(self, index: Any) -> None:
        """Its number among those given, from 0."""
        self._desk.go_to(int(within("sentence", index, 0, len(self._sentences) - 1)))
        self._news = ""
        self._follow_desk()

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
        self._correct(self._draft.with_cell(self._word, "UPOS", one_of("tag", name, self._tags)))

    def _set_xpos(self, text: Any) -> None:
        self._correct(self._draft.with_cell(self._word, "XPOS", str(text)))

    def _set_lemma(self, text: Any) -> None:
        self._correct(self._draft.with_cell(self._word, "LEMMA", str(text)))

    def _set_features(self, text: Any) -> None:
        self._correct(self._draft.with_cell(self._word, "FEATS", str(text)))
        self._require_features([self._word])

    def _set_spelling(self, text: Any) -> None:
        self._correct(self._draft.with_words(respelling(self._draft.sentence, self._word, str(text))))

    def _set_join(self, _: Any) -> None:
        self._correct(self._draft.with_words(joining(self._draft.sentence, self._word)))

    def _set_accept(self, word: Any) -> None:
        """What the parser prefers for a doubted word."""
        doubts = {str(doubt.word): doubt for doubt in self._open_doubts()}
        doubt = doubts[one_of("doubted word", str(word), doubts)]
        self._set_choose(doubt.word)
        if doubt.head:
            self._correct(self._draft.with_label(doubt.word, doubt.relation, doubt.head))
        else:
            self._set_head(0)

    def _set_undo(self, _: Any) -> None:
        if self._desk.steps:
            self._news = ""
            self._wants_head = False
            self._desk.undo()
            self._follow_desk()

    def _set_reopen(self, _: Any) -> None:
        if self._is_done(self._index):
            self._desk.reopen()
            self._news = "No parser learns from this sentence until it is done again."

    def _set_done(self, _: Any) -> None:
        """Saves the tree as it is shown, and goes on."""
        number = self._index
        self._require_features(range(1, len(self.parse) + 1))
        self._desk.finish()
        self._set_sentence(self._next_open(number))
        self._news = f"Sentence {number + 1} is saved."
        self._refresh_still()

    def _require_features(self, words: Collection[int]) -> None:
        """What the file had already may stand, since some treebanks write their features in another way."""
        had = self._desk.file.latest(self._index).features
        for word, text in self._draft.malformed_features().items():
            if word in words and text not in had:
                self._set_choose(word)
                raise ArcvaeError(f"features are written as in Case=Nom|Number=Sing, each name once, not {text!r}")

    def _correct(self, draft: Draft) -> None:
        before = self.parse
        self._news = ""
        self._wants_head = False
        self._desk.correct(draft)
        self._follow_desk()
        if before.words != self.parse.words:
            return
        changes = enumerate(zip(_decisions(before), _decisions(self.parse), strict=True), 1)
        others = [name_of(before, word) for word, (old, new) in changes if old != new and word != self._word]
        if len(others) > NAMED:
            others[NAMED:] = [f"{len(others) - NAMED} more"]
        if others:
            self._news = f"That also changed {', '.join(others)}."

    def _progress(self) -> str:
        done = sum(map(self._is_done, range(len(self._sentences))))
        return f"{done} of {len(self._sentences)} done, in {self._desk.file.path.name}."

    def _picture(self) -> Picture:
        arcs = Posterior(self.parse.words, self.parse.marginals, self.parse).arcs()
        figure = TreeFigure(self.parse.words, arcs, self.parse.tags, f"Sentence {self._index + 1}. {self._progress()}")
        return Picture(figure.for_page(), figure)

    def _sentence_row(self) -> Any:
        options = {}
        for number in range(len(self._sentences)):
            mark = "✓ " if self._is_done(number) else ""
            options[number] = f"{mark}{number + 1}. {text_of(self._desk.file.latest(number)):.60}"
        menu = controls.menu(
            "", "sentence", options, self._index, "Go to a sentence. A tick marks those that are done."
        )
        undo = "Take back the last correction, or Done. Key: u"
        reopen = "Take away this sentence's tick, so that no parser learns from it."
        # A second click would save the next tree unseen.
        done = controls.button(
            "Done", "done", "Save this tree, and go on. Key: d", data_key="d", data_once="true", class_="av-primary"
        )
        return controls.row(
            controls.stepper("sentence", range(len(self._sentences)), self._index, "sentence", menu),
            controls.button("Undo", "undo", undo, enabled=bool(self._desk.steps), data_key="u"),
            controls.button("Reopen", "reopen", reopen, enabled=self._is_done(self._index)),
            done,
            tag("span", self._progress(), class_="av-progress"),
        )

    def _word_rows(self) -> Iterator[Any]:
        parse = self.parse
        row = self._word - 1
        names = [ROOT, *(f"{number} {word}" for number, word in enumerate(parse.words, 1))]
        words = dict(enumerate(names[1:], 1))
        heads = {number: name for number, name in enumerate(names) if number != self._word}
        # A menu must offer what the word has, even if another editor has only just brought that in.
        relations = {name: name for name in [*self._relations, parse.labels[row] or "_"]}
        tags = {name: name for name in [*self._tags, parse.tags[row] or "_"]}
        yield controls.row(
            controls.menu("Word", "choose", words, self._word, "The word to correct. Key: w", key="w"),
            controls.menu("Head", "head", heads, parse.heads[row], "The word that it depends on. Key: h", key="h"),
            controls.menu("Relation", "relation", relations, parse.labels[row], "Its role there. Key: r", key="r"),
            self._tags
            and controls.menu("Tag", "tag", tags, parse.tags[row] or "_", "Its part of speech. Key: t", key="t"),
            controls.entry("XPOS", "xpos", parse.xpos[row] or "", "Its tag in your own tag set. Key: x", key="x"),
        )
        tokens = tokens_of(parse)
        spelling = spelling_of(tokens[token_at(tokens, self._word)])
        splitting = "A space splits it in two. “de + le” makes it one token of two words. Key: s"
        yield controls.row(
            controls.entry("Spelling", "spelling", spelling, splitting, key="s"),
            controls.button("Join next", "join", "Join it to the word after it. Key: j", data_key="j"),
            controls.entry("Lemma", "lemma", parse.lemmas[row] or "", "Press Enter to keep it. Key: l", key="l"),
            controls.entry(
                "Features", "features", parse.features[row] or "", "As Case=Nom|Number=Sing. Key: f", key="f"
            ),
        )

    def _doubt_rows(self) -> Iterator[Any]:
        for doubt in self._open_doubts():
            text = f"{doubt.tree.words[doubt.word - 1]!r} ({doubt.word}) is {doubt.annotated}."
            yield controls.row(
                controls.button("Accept", "accept", "Put the parser's suggestion in the tree.", doubt.word),
                tag("span", f"{text} The parser prefers {doubt.suggested}."),
            )

    def _page(self) -> Iterator[Any]:
        self._follow_desk()  # after a refusal, it has opened the other editor's version
        advice = "Click a word, and then its head. The menus correct the word that is shaded."
        if self._wants_head:
            advice = f"Now click the head of {name_of(self.parse, self._word)}, or use the menus."
        notes = [self._news]
        if self._desk.is_overtaken(self._index) and not self._desk.state.is_changed:
            notes.append(OVERTAKEN)
        for fault in Tree(self.parse, rules_of(self._desk.parser)).faults()[:1]:
            notes.append(f"At {name_of(self.parse, fault.words[0])}, this breaks a rule of UD: {in_words(fault.rule)}.")
        yield self._sentence_row(), self._word_rows(), self._doubt_rows(), self._hint(advice)
        yield controls.outcome(" ".join(notes).strip(), lines=1), text_line(self.parse, self._word)
        yield controls.panel(self._tree.draw(self.parse, self._word, self._width))


def _decisions(parse: Sentence) -> list[tuple[Any, ...]]:
    return list(zip(parse.heads, parse.labels, parse.tags, strict=True))


def _with_their_scheme(names: Collection[str | None], schemes: dict[str, frozenset[str]]) -> list[str]:
    """A few trees lack many of their scheme's names, and the next sentence may need one."""
    own = set(filter(None, names))
    scheme = scheme_of(dict.fromkeys(own, 1), schemes) if own else None
    return sorted(own | schemes[scheme] if scheme else own)


annotate = Annotation
