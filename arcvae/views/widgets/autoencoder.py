"""The autoencoder at work on one sentence."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from arcvae import examples
from arcvae.methods import LearntPriorVAE, TeacherVAE
from arcvae.parsing.generative import generated_dependents
from arcvae.parsing.parse import require_arc
from arcvae.views.draw.arcs import Posterior, as_wrong, draw_arcs
from arcvae.views.draw.autoencoder import Cost, draw_autoencoder
from arcvae.views.draw.charts import probability_bars
from arcvae.views.draw.markup import PAGE, Drawing, above, beside, clipped, isolated, paragraph, percent
from arcvae.views.draw.strip import ROOT, leaning, upright
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.round_trip import RoundTrip, kl, students_scores
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import Model, one_of, within

SHOWS = {
    "autoencoder": ("Round trip", "From the words, through their heads’ vectors, and back to the words."),
    "teacher": ("Student and teacher", "How teacher-vae learns: with words hidden, agree with the teacher."),
}
OPENING = "She saw the man with the dog"  # the English decoder knows each of these words
LISTED = 4
HIDDEN = "???"
SURE = 0.95
QUESTIONS = [("Does the model expect a dependent there?", "place"), ("Does it expect this word?", "word")]


class Autoencoder(SentenceView):
    """A VAE's way from the words, through q over heads and each head's z, back to the words, and what each costs.

    `parser` is the English model unless given. `sentence` is a string, or several sentences to pick from.
    """

    _show = "autoencoder"

    def __init__(self, parser: Model | None = None, sentence: Any = None) -> None:
        if sentence is None:
            sentence = [OPENING, *examples.sentences()]
        super().__init__("english" if parser is None else parser, [sentence] if isinstance(sentence, str) else sentence)

    def _sentence_changed(self) -> None:
        self._trip = RoundTrip(self.parse)
        self._word = _telling_word(self._trip)
        self._set_clear(None)

    def _set_show(self, name: str) -> None:
        self._show = one_of("show", name, SHOWS)

    def _set_word(self, value: Any) -> None:
        """Follows that word or, before the teacher, hides it or brings it back."""
        word = int(within("word", value, 0, len(self.parse)))
        if word and self._show == "teacher":
            self._hidden ^= {word}
        elif word:
            self._word = word

    def _set_head(self, value: Any) -> None:
        """Gives the followed word that head in place of q, or q again if it has that head."""
        head = int(within("head", value, 0, len(self.parse)))
        if head in (self._chosen.get(self._word), self._word):
            self._chosen.pop(self._word, None)
        else:
            self._chosen[self._word] = head

    def _set_arc(self, arc: Any) -> None:
        require_arc(arc, len(self.parse))
        self._word, head = arc
        self._chosen[self._word] = head

    def _set_hide(self, words: Any) -> None:
        listed = words if isinstance(words, list | tuple | set) else [words]
        self._hidden = {int(within("a hidden word", word, 1, len(self.parse))) for word in listed}
        self._show = "teacher"

    def _set_clear(self, _: Any) -> None:
        self._chosen: dict[int, int] = {}
        self._hidden = set()

    def _q(self) -> np.ndarray:
        q = self._trip.q.copy()
        for word, head in self._chosen.items():
            q[word - 1] = np.arange(q.shape[1]) == head
        return q

    def _name(self, position: int) -> str:
        return isolated(clipped(self.parse.words[position - 1], 90)) if position else ROOT

    def _round_trip(self, width: float) -> Drawing:
        trip = self._trip
        q = self._q()
        costs = [
            Cost("Cost of the places", np.append(0, trip.kl_heads(q)), "blue"),
            Cost("Cost of the words", np.append(0, trip.reconstruction(q)), "green"),
            Cost("KL of z", trip.kl_z, "purple"),
        ]
        posterior = Posterior(self.parse.words, q)
        return draw_autoencoder(posterior, trip.z, np.exp(trip.log_p), costs, trip.rare, self._word, width)

    def _costs(self) -> tuple[np.ndarray, np.ndarray]:
        """The followed word's two costs under each head. They are rounded, so that what is shown adds up."""
        row = self._word - 1
        return self._trip.place_costs()[row].round(1), -self._trip.log_p[row].round(1)

    def _heads(self) -> tuple[int, int]:
        """The head that the followed word has now, and its likeliest."""
        likeliest = int(self._trip.q[self._word - 1].argmax())
        return self._chosen.get(self._word, likeliest), likeliest

    def _change(self) -> float:
        """What the head that it has now costs beyond the likeliest."""
        head, likeliest = self._heads()
        place, word = self._costs()
        return round(place[head] + word[head] - place[likeliest] - word[likeliest], 1)

    def _outcome(self) -> list[str]:
        """A heading, and a line for each of the head's two costs, beside those of the likeliest head."""
        trip = self._trip
        row = self._word - 1
        head, likeliest = self._heads()
        word, tried, picked = (f"“{self._name(position)}”" for position in (self._word, head, likeliest))
        if self._word not in self._chosen:
            lines = [f"{word} picks {picked} as its head, with a probability q of {percent(trip.q[row, head])}."]
        elif head == likeliest:
            lines = [f"{picked} is the likeliest head of {word} already."]
        else:
            change = self._change()
            effect = f"{'rises' if change > 0 else 'falls'} by {abs(change):.1f} nats" if change else "stays the same"
            lines = [f"With {tried} as the head of {word}, instead of {picked}, the loss {effect}."]

        for (question, name), costs, log_chances in zip(
            QUESTIONS, self._costs(), (trip.log_prior[row], trip.log_p[row]), strict=True
        ):
            answer = f"The {name} costs {costs[head]:z.1f} nats"
            if head != likeliest:
                ratio = _how_much(log_chances[head] - log_chances[likeliest])
                answer = f"{ratio}. {answer}, against {costs[likeliest]:z.1f}"
            lines.append(f"{question} {answer}.")
        return lines

    def _explanation(self) -> str:
        """What might puzzle about the followed word, or else what the bars under the picture are."""
        settings = self._parser.settings
        if self._change() < 0 and settings.prior == "learnt":
            return "The costs and the encoder disagree here. Raw text would pull q towards this head, right or not."
        if self._change() < 0:
            return "Every z has read the sentence, so any may guess a word well. There is no learnt prior to object."
        if self._q()[self._word - 1].max() < SURE:
            return (
                "This word is unsure of its head, so its bars average over q. Its place then costs less than with "
                "one head, since it pays only for how far q is from what the prior expects: the KL of heads."
            )

        text = "Costs are in nats, a unit of surprise. The prior prices a place, and the decoder a word. "
        if settings.beta_y:
            text += f"The loss adds the words’ cost, {_share(settings.beta_y)} the places’ cost, and "
        else:
            text += "This model’s loss ignores the places. It adds the words’ cost and "
        text += f"{_share(settings.beta_z)} the KL of z."
        if isinstance(self._parser.method, TeacherVAE):
            text += " The teacher’s term comes on top."
        if self._trip.rare:
            text += " The decoder must guess a (rare) word blindly."
        return text

    def _head_table(self) -> Any:
        chosen = self._chosen.get(self._word)
        heads = _likeliest_heads(self._trip, self._word)
        if chosen is not None and chosen not in heads:
            heads[-1] = chosen
        place, word = self._costs()
        rows = {}
        for head in heads:
            costs = [f"{cost:z.1f}" for cost in (place[head], word[head], place[head] + word[head])]
            rows[head] = [self._name(head), percent(self._trip.q[self._word - 1, head]), *costs]
        titles = [f"Head of “{self._name(self._word)}”", "q", "Place", "+ Word", "= Cost"]
        return controls.table(titles, "head", rows, chosen, "Choose this head for the word, and see what it costs.")

    def _guesses(self) -> Drawing:
        head, _ = self._heads()
        side = ""
        title = f"z of “{self._name(head)}” guesses"
        if isinstance(self._parser.method, LearntPriorVAE):
            # The decoder's left is the earlier words, in whichever direction the language is written.
            side, when = ("left", "before") if self._word < head else ("right", "after")
            title = f"Guesses {when} “{self._name(head)}”"
        rows = generated_dependents(self._parser.method, self._trip.z[head], LISTED, side)
        return probability_bars(rows, rows[0][1], "green").titled(title)

    def _lesson(self, width: float) -> tuple[Drawing, str]:
        """The teacher's arcs and the student's, side by side if they fit, and how far apart they are."""
        words = self.parse.words
        log_q = students_scores(self.parse, self._hidden)[1:].log_softmax(-1).numpy()
        teacher, student = Posterior(words, self._trip.teacher), Posterior(words, np.exp(log_q))
        labels = [(word, word + 1, "99%") for word in range(len(words))]
        half = upright(words, width / 2 - 16, between=labels)
        strip = half or upright(words, width, between=labels) or leaning(words, width, 44)
        blanks = [HIDDEN if position in self._hidden else name for position, name in enumerate(strip.names)]
        drawings = []
        for title, posterior, own in (
            ("The teacher reads every word", teacher, strip),
            ("The student must agree, without the hidden words", student, replace(strip, names=blanks)),
        ):
            arcs = [
                arc if arc.below or arc.head == teacher.heads[arc.word - 1] else as_wrong(arc)
                for arc in posterior.arcs()
            ]
            height = 260 if half else 200
            drawing = draw_arcs(
                own,
                arcs,
                tips=posterior.word_tips(),
                marked=self._hidden,
                clickable=["word"],
                levels=(6, 3),
                height=height,
            )
            drawings.append(drawing.titled(title))
        gaps = kl(teacher.chances, log_q)
        verdict = (
            f"They differ on {np.not_equal(teacher.heads, student.heads).sum()} of {len(words)} heads (✗). "
            f"Training shrinks KL(teacher ‖ student): {gaps.sum():.2f} nats, "
            f"of which {gaps.max():.2f} at “{self._name(int(gaps.argmax()) + 1)}”."
        )
        if not isinstance(self._parser.method, TeacherVAE):
            verdict += " This model was not trained by teacher-vae, so it has never practised this."
        return beside(*drawings, gap=32) if half else above(*drawings), verdict

    def _picture(self) -> Picture:
        if self._show == "teacher":
            drawing, verdict = self._lesson(PAGE)
            return Picture(above(paragraph(verdict, PAGE, "ink"), drawing))
        outcome = [paragraph(line, PAGE, "ink") for line in self._outcome()]
        return Picture(above(*outcome, self._round_trip(PAGE), paragraph(self._explanation(), PAGE)))

    def _page(self) -> Iterator[Any]:
        reset = controls.button("Reset", "clear", "Undo your choices.", enabled=bool(self._chosen or self._hidden))
        yield self._sentence_controls(controls.choice("", "show", SHOWS, self._show), reset, controls.save_menu())
        if self._show == "teacher":
            drawing, verdict = self._lesson(self._width)
            yield self._hint("Click a word to hide it from the student, and again to bring it back.")
            yield controls.outcome(verdict), controls.panel(drawing)
        else:
            heading, *answers = self._outcome()
            yield self._hint("Click a word to follow it. Then click a vector z, to see what that head would cost.")
            yield controls.outcome("\n".join(["", *answers]), heading, lines=3 if self._width >= PAGE else 4)
            yield controls.panel(self._round_trip(self._width))
            aside = controls.group("aside", controls.note(self._explanation()))
            yield controls.group("flow", self._head_table(), controls.panel(self._guesses()), aside)


def _likeliest_heads(trip: RoundTrip, word: int) -> list[int]:
    return [head for head in np.argsort(-trip.q[word - 1]).tolist() if head != word][:LISTED]


def _telling_word(trip: RoundTrip) -> int:
    """The word that shows best that good heads are cheap: its likeliest head guesses it far better than the others."""
    costs = trip.head_costs()

    def clearness(word: int) -> tuple[bool, bool, float]:
        row = word - 1
        likeliest, *others = _likeliest_heads(trip, word)
        lead = trip.log_p[row, likeliest] - max(trip.log_p[row, others], default=0)
        return likeliest == costs[row].argmin(), word not in trip.rare, lead

    return max(range(1, len(trip.z)), key=clearness)


def _how_much(log_ratio: float) -> str:
    """How much more one thing is expected than another. Unlike a percentage, a ratio tells rare things apart."""
    direction = "more" if log_ratio > 0 else "less"
    if abs(log_ratio) > np.log(1e6):
        return f"Over a million times {direction}"
    ratio = float(f"{np.exp(abs(log_ratio)):.2g}")
    return f"{ratio:,.7g} times {direction}" if ratio > 1 else "Just as much"


def _share(weight: float) -> str:
    return "all of" if weight == 1 else f"{100 * weight:g}% of"
