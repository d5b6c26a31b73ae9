"""Perturb-and-parse, with its noise and temperature in the user's hands."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae import trees
from arcvae.runtime.cores import own_generator
from arcvae.runtime.errors import ArcvaeError
from arcvae.trees.chart import forbid_impossible, inside
from arcvae.trees.relaxed import gumbel, soft_chart
from arcvae.views.draw.arcs import posterior_arcs, word_tips
from arcvae.views.draw.charts import legend
from arcvae.views.draw.eisner import draw_chart
from arcvae.views.draw.markup import Drawing, above, isolated, paragraph, percent, shortened, tag
from arcvae.views.draw.strip import ROOT
from arcvae.views.widgets import controls
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import Model, within

NOISE, TEMPERATURE = (0, 4, 0.1), (0.05, 6, 0.05)
KEY = {"going up: a sure split": "orange", "coming down: an arc’s weight": "blue", "one span and its parts": "purple"}


def perturb_and_parse(model: Model = "english", sentences: Any = None) -> "PerturbAndParse":
    """Corro & Titov's soft tree on any model's arc scores, and the Eisner chart that computes it."""
    return PerturbAndParse(model, sentences)


class PerturbAndParse(SentenceView):
    max_words = 60  # the chart has a cell for each span

    def __init__(self, model: Model, sentences: Any) -> None:
        self._noise, self._temperature, self._seed = 1.0, 1.0, 1
        super().__init__(model, sentences)
        self._redraw()

    @property
    def soft_tree(self) -> Tensor:
        """[words, words + 1]"""
        return trees.soft_tree(*self._perturbed(), temperature=self._temperature)[0, 1:]

    def _sentence_changed(self) -> None:
        self._set_step(2 * len(self.parse))

    def _set_noise(self, scale: Any) -> None:
        self._noise = within("noise", scale, *NOISE[:2])

    def _set_temperature(self, value: Any) -> None:
        self._temperature = within("temperature", value, *TEMPERATURE[:2])

    def _set_seed(self, seed: Any) -> None:
        self._seed = int(within("seed", seed, 0, 2**32))

    def _set_step(self, step: Any) -> None:
        """A sentence of n words has n steps up the chart, and n down."""
        self._step = int(within("step", step, 0, 2 * len(self.parse)))
        self._span: tuple[int, int] | None = None

    def _set_span(self, value: Any) -> None:
        """Explains the cell between two positions, or stops explaining it."""
        ends = value.split() if isinstance(value, str) else value
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise ArcvaeError(f"a span is a first and a last position, not {value!r}")
        start = int(within("a span's start", ends[0], 0, len(self.parse) - 1))
        span = start, int(within("a span's end", ends[1], start + 1, len(self.parse)))
        self._span = None if span == self._span else span

    def _perturbed(self) -> tuple[Tensor, Tensor]:
        scores = torch.from_numpy(self.parse.encoding.scores[None])
        with own_generator(self._seed):
            return scores + self._noise * gumbel(scores), torch.tensor([len(self.parse)])

    def _splits(self, start: int, end: int) -> np.ndarray:
        """The share of each place at which that span can be cut in two."""
        (scores, lengths), shares = self._perturbed(), []

        def weighted_mean(candidates: Tensor) -> Tensor:
            shares.append(candidates.softmax(-1))
            return (shares[-1] * candidates).sum(-1)

        inside(forbid_impossible(scores / self._temperature, lengths), lengths, False, weighted_mean)
        return shares[3 * (end - start - 1)][0, start].numpy()

    def _phrase(self, first: int, last: int) -> str:
        names = [shortened(name, 16) for name in [ROOT, *self.parse.words][first : last + 1]]
        return f"[{isolated(' '.join(names if len(names) < 5 else [*names[:2], '…', names[-1]]))}]"

    def _stage(self, soft: np.ndarray) -> tuple[str, str]:
        count, step = len(self.parse), self._step
        if step == 0:
            return "The chart is empty.", "Each cell asks how well the words between its two ends fit under one arc."
        if step <= count:
            return f"Going up: spans of {step + 1} words.", (
                "A cell joins two finished parts, one hanging from each end. It tries every place to cut between them, "
                "and keeps a softmax of the scores in place of the best."
            )
        if step < 2 * count:
            return f"Coming down: arcs of length {2 * count - step + 1}.", (
                "The whole sentence has weight 1, and each cell hands its weight to its parts by that same softmax. "
                "What reaches a cell is the weight of its arc."
            )
        return "The soft tree.", (
            "Each arrow goes from a head to its dependent, and peaks at the cell that holds its weight. "
            f"The average word gives {soft.max(1).mean():.0%} of its weight to one head; cool the tree to harden it."
        )

    def _drawing(self, width: float) -> tuple[Drawing, str, str]:
        """The chart, and what to say of it: a heading and a text."""
        words, soft, count, step = self.parse.words, self.soft_tree.numpy(), len(self.parse), self._step
        flowed, (heading, text) = max(step - count, 0), self._stage(soft)
        arcs = posterior_arcs(words, soft.argmax(1).tolist(), soft, {})
        reached = [arc for arc in arcs if abs(arc.word - arc.head) > count - flowed]
        items = soft_chart(*self._perturbed(), temperature=self._temperature)
        span, split = self._span, None
        if span is None and 0 < step <= count:  # the example is the span of this width that matters most
            span = (start := int(items[3 * (step - 1)].mass.argmax()), start + step)
        if span:
            (start, end), shares = span, self._splits(*span)
            cuts = [(start + cut, shares[cut]) for cut in np.argsort(-shares)[:2].tolist() if shares[cut] >= 0.005]
            ways = [
                f"{self._phrase(start, cut)} + {self._phrase(cut + 1, end)} {percent(share)}" for cut, share in cuts
            ]
            split, text = (start, cuts[0][0], end), f"{text} The outlined cell: {', or '.join(ways)}."
        options: Any = {"arcs": reached, "split": split, "tips": word_tips(words, soft, {}), "width": width}
        return above(draw_chart(words, items, step, flowed, **options), legend(KEY, width), gap=0), heading, text

    def _figure(self, width: float) -> Drawing:
        chart, heading, text = self._drawing(width)
        title = f"Noise {self._noise:g}, temperature {self._temperature:g}"
        return above(chart.titled(title), paragraph(f"{heading} {text}", width, tone="muted"))

    def _page(self) -> Iterator[Any]:
        (chart, heading, text), last = self._drawing(self._width), 2 * len(self.parse)
        noise = "Random noise on the arc scores changes which tree wins. Training uses 1."
        heat = "Near 0 every choice is a hard one, and the result is one tree. Higher blurs the choices."
        play = [tag("span", "Play", class_="av-play"), tag("span", "Pause", class_="av-pause")]
        yield self._sentence_controls()
        yield controls.row(
            controls.button(play, "", data_play="step", class_="av-primary", hint="Watch the chart fill and empty."),
            controls.slider("Step", "step", self._step, (0, last, 1), "Go up the chart, then down.", f"{self._step}"),
            controls.slider("Temperature", "temperature", self._temperature, TEMPERATURE, heat),
            controls.slider("Noise", "noise", self._noise, NOISE, noise, f"{self._noise:.1f}"),
            controls.button("New noise", "seed", self._seed + 1, hint="Draw the noise again."),
        )
        yield self._hint(
            "Each cell is a span of words. Press Play to see the tree built, or click a cell to see its parts."
        )
        yield controls.panel(chart)
        yield tag("p", tag("b", heading), " ", text, class_="av-note av-story")
