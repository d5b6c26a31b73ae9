"""The autoencoder at work on one sentence."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from arcvae import examples
from arcvae.methods import TeacherVAE
from arcvae.parsing import latents
from arcvae.parsing.parse import require_arc
from arcvae.views.draw.arcs import draw_arcs, posterior_arcs, word_tips
from arcvae.views.draw.autoencoder import Cost, draw_autoencoder
from arcvae.views.draw.charts import probability_bars
from arcvae.views.draw.markup import Drawing, above, beside, isolated, paragraph, percent, precise_percent, shortened
from arcvae.views.draw.strip import ROOT, lay_out
from arcvae.views.widgets import controls
from arcvae.views.widgets.round_trip import RoundTrip, kl
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import Model, one_of, within

SHOWS = {
    "autoencoder": ("Round trip", "From the words, through their heads’ vectors, and back to the words."),
    "teacher": (
        "Student and teacher",
        "How teacher-vae learns from raw text: with words hidden, agree with the teacher.",
    ),
}
OPENING = "She saw the man with the dog"  # the English decoder knows each of these words
LISTED, HIDDEN = 4, "???"


class Autoencoder(SentenceView):
    """A VAE's way from the words, through q over heads and each head's z, back to the words, and what each costs.

    `parser` is the English model unless given. `sentence` is a string, or several sentences to pick from.
    """

    def __init__(self, parser: Model | None = None, sentence: Any = None) -> None:
        self._show_mode = "autoencoder"
        given = [sentence] if isinstance(sentence, str) else sentence
        given = [OPENING, *examples.sentences()] if given is None else given
        super().__init__("english" if parser is None else parser, given)
        self._redraw()

    def _sentence_changed(self) -> None:
        self._trip, self._chosen, self._hidden = RoundTrip(self.parse), dict[int, int](), set[int]()
        self._word = int(self._trip.q.max(1).argmin()) + 1  # the most doubtful word has the most to show

    def _set_show(self, name: str) -> None:
        self._show_mode = one_of("show", name, SHOWS)

    def _set_word(self, value: Any) -> None:
        """Follows that word or, before the teacher, hides it or brings it back."""
        word = int(within("word", value, 0, len(self.parse)))
        if word and self._show_mode == "teacher":
            self._hidden ^= {word}
        elif word:
            self._word = word

    def _set_head(self, value: Any) -> None:
        """Gives the followed word that head in place of q, or q again if it has that head."""
        head = int(within("head", value, 0, len(self.parse)))
        if self._chosen.get(self._word) == head or head == self._word:
            self._chosen.pop(self._word, None)
        else:
            self._chosen[self._word] = head

    def _set_arc(self, arc: Any) -> None:
        require_arc(arc, len(self.parse))
        self._word, self._chosen[arc[0]] = arc

    def _set_hide(self, words: Any) -> None:
        listed = words if isinstance(words, list | tuple | set) else [words]
        self._hidden = {int(within("a hidden word", word, 1, len(self.parse))) for word in listed}
        self._show_mode = "teacher"

    def _set_clear(self, _: Any) -> None:
        self._chosen, self._hidden = {}, set()

    def _q(self) -> np.ndarray:
        q = self._trip.q.copy()
        for word, head in self._chosen.items():
            q[word - 1] = np.arange(q.shape[1]) == head
        return q

    def _name(self, position: int) -> str:
        return isolated(shortened(self.parse.words[position - 1], 16)) if position else ROOT

    def _round_trip(self, width: float) -> Drawing:
        trip, q = self._trip, self._q()
        terms = {
            "Reconstruction": (np.append(0, trip.reconstruction(q)), "green"),
            "KL of heads": (np.append(0, trip.kl_heads(q)), "blue"),
            "KL of z": (trip.kl_z, "purple"),
        }
        costs = [Cost(f"{name}: {values.sum():.1f} nats", values, tone) for name, (values, tone) in terms.items()]
        options: Any = {"q": q, "costs": costs, "rare": trip.rare, "focus": self._word, "width": width}
        return draw_autoencoder(self.parse, trip.z, np.exp(trip.log_p), **options)

    def _verdict(self) -> str:
        trip, q, row, settings = self._trip, self._q(), self._word - 1, self._parser.settings
        weights = f"This model’s loss weighs them by 1, {settings.beta_y:g} and {settings.beta_z:g}."
        weights += " The teacher’s term comes on top." * isinstance(self._parser.model.method, TeacherVAE)
        if self._word not in self._chosen:
            rare = " A (rare) word is not in the decoder’s vocabulary." * bool(trip.rare)
            return f"The bars are each word’s costs. {weights}{rare}"
        old, new = (np.array([trip.reconstruction(own)[row], trip.kl_heads(own)[row]]) for own in (trip.q, q))
        change = (new - old) @ [1, settings.beta_y]
        return (
            f"With “{self._name(self._chosen[self._word])}” as its head, reconstruction goes from {old[0]:.2f} to "
            f"{new[0]:.2f}, and the KL of heads (weight {settings.beta_y:g}) from {old[1]:.2f} to {new[1]:.2f}. "
            f"The loss {'rises' if change >= 0 else 'falls'} by {abs(change):.2f} nats."
        )

    def _head_table(self) -> Any:
        trip, word, chosen = self._trip, self._word, self._chosen.get(self._word)
        heads = [head for head in np.argsort(-trip.q[word - 1]).tolist() if head != word][:LISTED]
        heads = heads if chosen is None or chosen in heads else [*heads[:-1], chosen]
        cells = zip(heads, trip.q[word - 1, heads], trip.log_p[word - 1, heads], strict=True)
        rows = {h: [self._name(h), percent(q), precise_percent(np.exp(r)), f"{-r:.2f}"] for h, q, r in cells}
        titles = [f"Head of “{self._name(word)}”", "q", "Gives it back", "Cost"]
        return controls.table(titles, "head", rows, chosen, "Choose this head for the word, and see what it costs.")

    def _guesses(self) -> Drawing:
        head = int(self._q()[self._word - 1].argmax())
        rows = latents.generated_dependents(self._parser.model, self._trip.z[head], LISTED)
        return probability_bars(rows, rows[0][1], "green").titled(f"z of “{shortened(self._name(head), 12)}” guesses")

    def _lesson(self, width: float) -> tuple[Drawing, str]:
        """The teacher's arcs and the student's, and how far apart they are."""
        words, teacher, log_student = self.parse.words, self._trip.teacher(), self._trip.student(self._hidden)
        halves = lay_out(words, width / 2 - 8, least=56, between=[(n, n + 1, "99%") for n in range(len(words))])
        strip = lay_out(words, width, least=60) if halves.angle else halves
        blanks = [HIDDEN if position in self._hidden else name for position, name in enumerate(strip.names)]
        agreed, drawings = teacher.argmax(1), []
        for title, chances, own in (
            ("The teacher reads every word", teacher, strip),
            ("The student must agree, without the hidden words", np.exp(log_student), replace(strip, names=blanks)),
        ):
            arcs = [
                arc if arc.below or arc.head == agreed[arc.word - 1] else replace(arc, tone="red", text=f"✗ {arc.text}")
                for arc in posterior_arcs(words, chances.argmax(1).tolist(), chances, {})
            ]
            arcs = [replace(arc, text="") for arc in arcs] if strip.angle else arcs
            options: Any = {"tips": word_tips(words, chances, {}), "marked": self._hidden, "min_levels": (5, 3)}
            height = 200 if halves.angle else 260
            drawings.append(draw_arcs(words, arcs, strip=own, height=height, clickable=True, **options).titled(title))
        gaps, differing = kl(teacher, log_student), int((log_student.argmax(1) != agreed).sum())
        verdict = (
            f"They differ on {differing} of {len(words)} heads (✗). Training shrinks KL(teacher ‖ student): "
            f"{gaps.sum():.2f} nats, of which {gaps.max():.2f} at “{self._name(int(gaps.argmax()) + 1)}”."
        )
        if not isinstance(self._parser.model.method, TeacherVAE):
            verdict += " This model was not trained by teacher-vae, so it has never practised this."
        return (above(*drawings, gap=0) if halves.angle else beside(*drawings, gap=24)), verdict

    def _figure(self, width: float) -> Drawing:
        if self._show_mode == "teacher":
            picture, verdict = self._lesson(width)
            return above(picture, paragraph(verdict, width, tone="muted"))
        return above(self._round_trip(width), paragraph(self._verdict(), width, tone="muted"))

    def _page(self) -> Iterator[Any]:
        reset = controls.button("Reset", "clear", enabled=bool(self._chosen or self._hidden), hint="Undo your choices.")
        yield self._sentence_controls(controls.choice("", "show", SHOWS, self._show_mode), reset)
        if self._show_mode == "teacher":
            picture, verdict = self._lesson(self._width)
            yield self._hint("Click a word to hide it from the student, and again to bring it back.")
            yield [controls.panel(picture), controls.note(verdict)]
            return
        yield self._hint(
            "Click a word to follow its path. Then click another head’s z to see what that head would cost."
        )
        yield controls.panel(self._round_trip(self._width))
        yield controls.flow(
            self._head_table(), controls.panel(self._guesses()), controls.aside(controls.note(self._verdict()))
        )
