"""Perturb-and-parse, with its noise and temperature in the user's hands."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arcvae import trees
from arcvae.core.trees import forbid_impossible, inside
from arcvae.runtime.devices import own_generator
from arcvae.runtime.errors import ArcvaeError
from arcvae.trees.relaxed import gumbel
from arcvae.views.draw.arcs import Posterior
from arcvae.views.draw.eisner import Span, draw_chart
from arcvae.views.draw.markup import PAGE, Drawing, above, clipped, isolated, legend, paragraph, percent, swatch, tag
from arcvae.views.draw.strip import ROOT
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import within

NOISE = (0, 4, 0.1)
TEMPERATURE = (0, 6, 0.05)
KEY = [
    ("going up: a sure split", swatch("orange")),
    ("coming down: an arc’s weight", swatch("blue")),
    ("one span and its parts", swatch("purple")),
]


class PerturbAndParse(SentenceView):
    """Corro & Titov's soft tree on any model's arc scores, and the Eisner chart that computes it."""

    max_words = 60  # the chart has a cell for each span
    _noise = 1.0
    _temperature = 1.0
    _seed = 1

    @property
    def soft_tree(self) -> Tensor:
        """[words, words + 1]"""
        scores, lengths = self._perturbed()
        if self._temperature == 0:
            heads = trees.best_tree(scores, lengths, projective=True, single_root=False)
            return torch.eye(len(self.parse) + 1)[heads[0, 1:]]
        return trees.soft_tree(scores, lengths, temperature=self._temperature)[0, 1:]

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
        self._span: Span | None = None

    def _set_span(self, ends: Any) -> None:
        """Explains the cell between two positions, or stops explaining it."""
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise ArcvaeError(f"a span is a first and a last position, not {ends!r}")
        start = int(within("a span's start", ends[0], 0, len(self.parse) - 1))
        span = start, int(within("a span's end", ends[1], start + 1, len(self.parse)))
        self._span = None if span == self._span else span

    def _perturbed(self) -> tuple[Tensor, Tensor]:
        """The scores with their noise, and the length."""
        scores = torch.from_numpy(self.parse.encoding.scores[None])
        with own_generator(self._seed):
            return scores + self._noise * gumbel(scores), torch.tensor([len(self.parse)])

    def _shares(self) -> dict[Span, np.ndarray]:
        """For each span under one arc, the share of each place at which it can be cut in two."""
        scores, lengths = self._perturbed()
        shares = []

        def weighted_mean(candidates: Tensor) -> Tensor:
            if self._temperature == 0:
                shares.append(torch.eye(candidates.shape[-1])[candidates.argmax(-1)])
            else:
                shares.append((candidates / self._temperature).softmax(-1))
            return (shares[-1] * candidates).sum(-1)

        inside(forbid_impossible(scores, lengths), lengths, False, weighted_mean)
        # `inside` fills three kinds of item for each width, and those under one arc come first.
        rows = enumerate(shares[::3], 1)
        return {(start, start + size): own for size, row in rows for start, own in enumerate(row[0].numpy())}

    def _phrase(self, first: int, last: int) -> str:
        names = [clipped(name, 100) for name in [ROOT, *self.parse.words][first : last + 1]]
        if len(names) > 4:
            names[2:-1] = ["…"]
        return f"[{isolated(' '.join(names))}]"

    def _stage(self, soft: np.ndarray) -> tuple[str, str]:
        count = len(self.parse)
        if self._step == 0:
            return "The chart is empty.", "Each cell asks how well the words between its two ends fit under one arc."
        if self._step <= count:
            return f"Going up: spans of {self._step + 1} words.", (
                "A cell joins two finished parts, one hanging from each end. It tries every place to cut between them, "
                "and keeps a softmax of the scores in place of the best."
            )
        if self._step < 2 * count:
            return f"Coming down: arcs of length {2 * count - self._step + 1}.", (
                "Each span shares its weight among its parts, by that same softmax. "
                "A cell turns blue with the weight of the arc between its ends, and stays blank if that arc gets none."
            )
        arrows = "Each arrow goes from a head to its dependent, and peaks at the cell that holds its weight."
        if self._temperature == 0:
            return "One tree.", f"{arrows} Every word gives all its weight to one head."
        return "The soft tree.", (
            f"{arrows} The least sure word gives {soft.max(1).min():.0%} of its weight to its best head. "
            "At temperature 0, every word gives it all."
        )

    def _drawing(self, width: float) -> tuple[Drawing, str, str]:
        """The chart, and what to say of it: a heading and a text."""
        soft = self.soft_tree.numpy()
        weights = np.pad(soft, ((1, 0), (0, 0)))
        weights = (weights + weights.T).clip(0)  # a cell holds its arc in both directions
        shares = self._shares()
        heading, text = self._stage(soft)
        span = self._span
        if span is None and 0 < self._step <= len(soft):  # the example is the span of this width that matters most
            start = int(weights.diagonal(self._step).argmax())
            span = start, start + self._step
        split = None
        if span:
            start, end = span
            cuts = sorted(enumerate(shares[span], start), key=lambda cut: -cut[1])
            ways = [
                f"{self._phrase(start, cut)} + {self._phrase(cut + 1, end)} {percent(share)}"
                for cut, share in cuts[:2]
                if share >= 0.005
            ]
            text += f" The outlined cell: {', or '.join(ways)}."
            split = start, cuts[0][0], end
        chart = draw_chart(Posterior(self.parse.words, soft), shares, weights, self._step, split, width)
        return above(chart, legend(KEY, width)), heading, text

    def _picture(self) -> Picture:
        chart, heading, text = self._drawing(PAGE)
        title = f"Noise {self._noise:g}, temperature {self._temperature:g}"
        return Picture(above(chart.titled(title), paragraph(f"{heading} {text}", PAGE)))

    def _page(self) -> Iterator[Any]:
        chart, heading, text = self._drawing(self._width)
        noise = "Random noise on the arc scores changes which tree wins. Training uses 1."
        heat = "At 0 every choice is a hard one, and the result is one tree. Higher blurs the choices."
        play = tag("span", "Play", class_="av-play"), tag("span", "Pause", class_="av-pause")
        yield self._sentence_controls(controls.save_menu())
        yield controls.row(
            controls.button(play, "", "Watch the chart fill and empty.", data_play="step", class_="av-primary"),
            controls.slider("Step", "step", self._step, (0, 2 * len(self.parse), 1), "Go up the chart, then down."),
            controls.slider("Temperature", "temperature", self._temperature, TEMPERATURE, heat),
            controls.slider("Noise", "noise", self._noise, NOISE, noise),
            controls.button("New noise", "seed", "Draw the noise again.", self._seed + 1),
        )
        yield self._hint(
            "Each cell is a span of words. Press Play to see the tree built, or click a cell to see its parts."
        )
        yield controls.group("story", controls.outcome(text, heading, lines=3 if self._width >= PAGE else 4))
        yield controls.panel(chart)


perturb_and_parse = PerturbAndParse
