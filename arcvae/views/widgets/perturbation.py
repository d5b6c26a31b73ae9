"""Perturb-and-parse, with its noise and temperature in the user's hands."""

from collections.abc import Iterator
from typing import Any

import torch

from arcvae import trees
from arcvae.runtime.cores import own_generator
from arcvae.trees.relaxed import gumbel, soft_chart
from arcvae.views.draw.arcs import draw_arcs, posterior_arcs, word_tips
from arcvae.views.draw.charts import legend
from arcvae.views.draw.eisner import draw_chart
from arcvae.views.draw.heat_map import draw_heat_map
from arcvae.views.draw.markup import Drawing, above, beside
from arcvae.views.widgets import plain_controls as controls
from arcvae.views.widgets.sentence_view import SentenceView
from arcvae.views.widgets.view import Model, within

NOISE, TEMPERATURE = (0, 4, 0.1), (0.05, 6, 0.05)


def perturb_and_parse(model: Model = "english", sentences: Any = None) -> "PerturbAndParse":
    """Corro & Titov's soft tree on any model's arc scores, and the Eisner chart that computes it."""
    return PerturbAndParse(model, sentences)


class PerturbAndParse(SentenceView):
    max_words = 60  # the chart has three cells for each span

    def __init__(self, model: Model, sentences: Any) -> None:
        self._noise, self._temperature, self._seed = 1.0, 1.0, 1
        super().__init__(model, sentences)
        self._redraw()

    @property
    def soft_tree(self) -> torch.Tensor:
        """[words, words + 1]"""
        return trees.soft_tree(*self._perturbed(), temperature=self._temperature)[0, 1:]

    def _sentence_changed(self) -> None:
        self._step = 2 * len(self.parse)

    def _set_noise(self, scale: Any) -> None:
        self._noise = within("noise", scale, *NOISE[:2])

    def _set_temperature(self, value: Any) -> None:
        self._temperature = within("temperature", value, *TEMPERATURE[:2])

    def _set_seed(self, seed: Any) -> None:
        self._seed = int(within("seed", seed, 0, 2**32))

    def _set_step(self, step: Any) -> None:
        """A sentence of n words has n steps up the chart, and n down."""
        self._step = int(within("step", step, 0, 2 * len(self.parse)))

    def _perturbed(self) -> tuple[torch.Tensor, torch.Tensor]:
        scores = torch.from_numpy(self.parse.encoding.scores[None])
        with own_generator(self._seed):
            return scores + self._noise * gumbel(scores), torch.tensor([len(self.parse)])

    def _drawings(self) -> tuple[Drawing, Drawing, list[Drawing], str]:
        words, soft, count = self.parse.words, self.soft_tree.numpy(), len(self.parse)
        flowed, heads = max(self._step - count, 0), soft.argmax(1).tolist()
        status = f"The average word gives {soft.max(1).mean():.0%} of its weight to one head."
        for word in range(1, count + 1):  # an arc's mass is known once the way down has reached its width
            soft[word - 1, max(word - (count - flowed), 0) : word + count - flowed + 1] = 0
        arcs = [arc for arc in posterior_arcs(words, heads, soft, {}) if arc.probability]
        items = soft_chart(*self._perturbed(), temperature=self._temperature)
        return (
            draw_arcs(words, arcs, tips=word_tips(words, soft, {}), min_levels=(4, 2), min_gap=52),
            draw_heat_map(words, soft).titled("The soft tree"),
            draw_chart(words, items, self._step, flowed),
            status,
        )

    def _figure(self, width: float) -> Drawing:
        arcs, heat_map, chart, _ = self._drawings()
        title = f"Noise {self._noise:g}, temperature {self._temperature:g}"
        return above(arcs.titled(title), beside(heat_map, above(beside(*chart), _key())))

    def _page(self) -> Iterator[Any]:
        (arcs, heat_map, chart, status), count, step = self._drawings(), len(self.parse), self._step
        stage = f"up, width {step}" if step <= count else f"down, width {2 * count - step + 1}"
        yield [
            self._sentence_controls(),
            controls.row(
                controls.slider("Noise", "noise", self._noise, NOISE, f"{self._noise:.1f}"),
                controls.button("New noise", "seed", self._seed + 1),
                controls.slider("Temperature", "temperature", self._temperature, TEMPERATURE),
                controls.slider("Chart", "step", step, (0, 2 * count, 1), "done" if step == 2 * count else stage),
            ),
        ]
        yield controls.panel(arcs)
        yield controls.note(status, " Noise 1 is Gumbel noise, as in training. Cool the tree to harden it.")
        yield controls.flow(
            controls.panel(heat_map), controls.aside(controls.flow(*map(controls.panel, chart)), controls.panel(_key()))
        )


def _key() -> Drawing:
    return legend({"on the way up: a sure best split": "orange", "on the way down: used by the tree": "blue"}, 520)
