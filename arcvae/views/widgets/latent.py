"""A map of the latent vectors."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

import numpy as np
import traitlets

from arcvae.methods import VAE
from arcvae.parsing.generative import generated_dependents
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.charts import probability_bars
from arcvae.views.draw.markup import PAGE, Drawing, above, beside, clipped, isolated, legend, paragraph, swatch, tag
from arcvae.views.draw.scatter import draw_map, draw_senses, fitted
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within
from arcvae.views.widgets.word_space import WordSpace, project

MAX_WORDS = 20_000
MAX_SENSES = 150
GENERATED = 6
SIDE = 390  # the width of what is beside the map
HEIGHT = 400
SMALL_MAP = (170, 112)
COLOURS = {"tag": "word class", "relation": "relation", "word": "word", "KL": "KL of z"}
PROJECTIONS = {
    "PCA": ("PCA", "The two directions in which z varies most. Instant."),
    "t-SNE": ("t-SNE", "Keeps neighbours together. It takes seconds, or minutes for many words."),
}
if find_spec("umap"):
    PROJECTIONS["UMAP"] = ("UMAP", "Keeps neighbours together, and more of the overall shape than t-SNE.")
ENDS = {"A": ("A", "A click chooses the first word."), "B": ("B", "A click chooses a second word, to walk to from A.")}


class LatentSpace(View):
    """A map of z for the first 20,000 words of `sentences`. Give several models by name to compare them."""

    points = traitlets.Dict().tag(sync=True)  # what the browser needs to hover by itself
    _projection = "PCA"
    _colour = "tag"
    _search = ""
    _along = 0.5
    _sent: Any = None
    _ends: list[int]  # the words A and B, as far as they are chosen

    def __init__(self, model: Model | Mapping[str, Model] = "english", sentences: Any = None) -> None:
        super().__init__()
        models = model if isinstance(model, Mapping) else {"": model}
        if not models:
            raise ArcvaeError("give at least one model")
        parsers = {str(name): as_parser(own) for name, own in models.items()}
        self._name = next(iter(parsers))
        given = some_sentences(sentences, parsers[self._name])
        kept = sum(total <= MAX_WORDS for total in accumulate(map(len, given)))
        self._left_out = len(given) - kept
        self._spaces = {name: WordSpace(parser, given[:kept]) for name, parser in parsers.items()}
        self.set(clear=None)

    @property
    def _space(self) -> WordSpace:
        return self._spaces[self._name]

    @property
    def _found(self) -> list[int]:
        return self._space.occurrences(self._search.strip())

    def _set_model(self, name: str) -> None:
        self._name = one_of("model", name, self._spaces)

    def _set_projection(self, name: str) -> None:
        """The maps come first, so that interrupting a slow one leaves the view as it was."""
        for space in self._spaces.values():
            space.map(one_of("projection", name, PROJECTIONS))
        self._projection = name

    def _set_colour(self, by: str) -> None:
        self._colour = one_of("colour", by, COLOURS)

    def _set_search(self, word: str) -> None:
        self._search = str(word)

    def _set_end(self, name: str) -> None:
        """Which end the next point is."""
        self._next_end = one_of("end", name, ENDS)

    def _set_point(self, value: Any) -> None:
        """A word's number through all the sentences, from 0."""
        point = int(within("point", value, 0, len(self._space.places) - 1))
        self._ends = [*self._ends[:1], point] if self._next_end == "B" else [point, *self._ends[1:]]

    def _set_along(self, share: Any) -> None:
        self._along = within("along", share, 0, 1)

    def _set_clear(self, _: Any) -> None:
        self._ends = []
        self._next_end = "A"

    def _map(self, width: float) -> tuple[Drawing, Drawing, np.ndarray]:
        """The map, its legend and its points."""
        size = int(width - SIDE - 20), HEIGHT
        colouring = self._space.colouring(self._colour)
        places = fitted(self._space.map(self._projection), size)
        key = legend([(name, swatch(tone)) for tone, name in colouring.names.items()], size[0], lights=True)
        return draw_map(places, colouring, size, self._found, self._ends, self._along), key, places

    def _senses(self) -> Drawing | None:
        space = self._space
        shown = self._found[:MAX_SENSES]
        if not shown:
            return None
        tones = space.colouring(self._colour).tones
        uses = [(point, tones[point], space.phrase(point, 8), space.phrase(point, 1)) for point in shown]
        count = f"{len(shown)} of {len(self._found):,} uses"
        title = f"“{clipped(self._search.strip(), 80)}” on a map of its own: {count}"
        return draw_senses(project(space.vectors[shown]), uses, (SIDE, 150)).titled(title)

    def _generated(self) -> Drawing | None:
        space = self._space
        if not self._ends or not isinstance(space.method, VAE):
            return None
        titles = [
            f"{name}: {clipped(space.phrase(point, 0), 70)}" for name, point in zip("AB", self._ends, strict=False)
        ]
        vectors = list(space.vectors[self._ends])
        if len(vectors) == 2:
            titles.insert(1, f"{self._along:.0%} of the way")
            vectors.insert(1, (1 - self._along) * vectors[0] + self._along * vectors[1])
        columns = [generated_dependents(space.method, z, GENERATED) for z in vectors]
        most = max(rows[0][1] for rows in columns)
        width = SIDE / max(len(columns), 2)
        bars = [
            probability_bars(rows, most, "blue", width).titled(title)
            for title, rows in zip(titles, columns, strict=True)
        ]
        return beside(*bars).titled("Dependents that the decoder expects")

    def _overview(self) -> Drawing | None:
        """The KL of each dimension, and each model's map if there are several."""
        most = max((own.kl.mean(0).max() for own in self._spaces.values() if own.kl is not None), default=0)
        if len(self._spaces) == 1:
            return self._space.kl_chart(most, SIDE)
        colouring = self._space.colouring(self._colour)
        rows = []
        for name, space in self._spaces.items():
            small = draw_map(fitted(space.map(self._projection), SMALL_MAP), colouring, SMALL_MAP, self._found)
            rows.append(beside(small.titled(clipped(name, 125)), space.kl_chart(most, SIDE - SMALL_MAP[0])))
        return above(*rows)

    def _side(self) -> tuple[Drawing | None, Drawing | None]:
        """An overview until a word is chosen or found. Several models stay in view during a search."""
        if not self._ends and (not self._found or len(self._spaces) > 1):
            return self._overview(), None
        return self._senses(), self._generated()

    def _picture(self) -> Picture:
        drawing, key, _ = self._map(PAGE)
        ends = zip("AB", self._ends, strict=False)
        contexts = [paragraph(f"{name}: {self._space.phrase(point, 6)}", SIDE, "ink") for name, point in ends]
        upper, lower = self._side()
        return Picture(beside(above(drawing, key), above(upper, *contexts, lower), gap=16))

    def _context(self, name: str, point: int) -> Any:
        """A chosen word in its sentence, with its dependents underlined."""
        index, place = self._space.places[point]
        parse = self._space.parses[index]
        elements = ["u" if head == place + 1 else "span" for head in parse.heads]
        elements[place] = "mark"
        pieces: list[Any] = [[tag(*pair), " "] for pair in zip(elements, parse.words, strict=True)]
        if len(parse) > place + 7:
            pieces[place + 7 :] = ["…"]
        if place > 6:
            pieces[: place - 6] = ["… "]
        hint = f"{isolated(parse.words[place])}: {parse.labels[place]}. Its dependents are underlined."
        return tag("p", tag("b", f"{name}: "), tag("bdi", pieces), class_="av-context", data_hint=hint)

    def _remarks(self) -> Iterator[str]:
        if not isinstance(self._space.method, VAE):
            yield "This model has no z for each word, so the map shows its encoder's states."
        elif self._space.kl is None:
            yield "This model's z is a word's embedding: it has no noise, and so no KL."
        elif not self._ends and not self._found and len(self._spaces) == 1:
            yield "Each dot is what one dimension of z holds, in nats per word. Those on the floor have collapsed."
        if self._left_out:
            yield f"The map holds {MAX_WORDS:,} words, so the last {self._left_out:,} sentences are left out."

    def _share_points(self, places: np.ndarray) -> None:
        state = self._name, self._projection, self._width
        if state != self._sent:
            self._sent = state
            space = self._space
            sentences = [parse.words for parse in space.parses]
            self.points = {
                "xy": places.tolist(),
                "places": space.places,
                "sentences": sentences,
                "notes": space.notes(),
            }

    def _page(self) -> Iterator[Any]:
        drawing, key, places = self._map(self._width)
        self._share_points(places)
        models = {name: name for name in self._spaces}
        yield controls.row(
            controls.text_box("Find", "search", self._search, "Highlight every use of a word, such as book or light."),
            len(models) > 1 and controls.menu("Model", "model", models, self._name, "The model on the large map."),
            controls.menu("Colour by", "colour", COLOURS, self._colour, "What the colours stand for."),
            controls.choice("", "projection", PROJECTIONS, self._projection),
            controls.save_menu(),
        )
        zooms = [
            controls.button(text, "", "The wheel zooms too, and dragging moves the map.", data_zoom=factor)
            for text, factor in (("+", 2), ("−", 0.5), ("All", 0))
        ]
        walk = "Walk from A’s z to B’s, and see what the decoder expects on the way."
        yield controls.row(
            controls.group("control", tag("span", "Zoom"), zooms),
            controls.choice("A click chooses", "end", ENDS, self._next_end, [] if self._ends else ["B"]),
            controls.slider(
                "From A to B", "along", self._along, (0, 1, 0.05), walk, f"{self._along:.0%}", len(self._ends) == 2
            ),
            controls.button("Clear", "clear", "Forget the chosen words.", enabled=bool(self._ends)),
        )
        if self._search.strip() and not self._found:
            yield self._hint("That word is not in these sentences.")
        else:
            yield self._hint(
                "Each dot is a word in its sentence, placed by its z. Click to open, scroll to zoom, drag to move."
            )
        large = controls.panel(drawing, class_="av-map", tabindex=0, role="application", data_found=str(self._found))
        upper, lower = map(controls.panel, self._side())
        remarks = [] if self._ends and self._found else map(controls.note, self._remarks())
        side = controls.group("aside", upper, map(self._context, "AB", self._ends), lower, remarks)
        yield controls.group("flow", tag("div", large, controls.panel(key)), side)


latent_space = LatentSpace
