"""A map of the latent vectors."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import traitlets

from arcvae.parsing import latents
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import draw_tree
from arcvae.views.draw.charts import legend, probability_bars
from arcvae.views.draw.markup import Drawing, above, beside, isolated, shortened, tag
from arcvae.views.draw.scatter import draw_map, draw_senses, fitted
from arcvae.views.widgets import controls
from arcvae.views.widgets.projection import project, projections
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within
from arcvae.views.widgets.word_space import WordSpace

MAX_WORDS, MAX_SENSES, GENERATED = 20_000, 150, 6
SIDE, HEIGHT, SMALL_SIZE = 390, 400, (170, 112)
COLOURS = {"tag": "word class", "relation": "relation", "word": "word", "KL": "KL of z"}
PROJECTIONS = {
    "PCA": "The two directions in which z varies most. Instant.",
    "t-SNE": "Keeps neighbours together. It takes seconds, or minutes for many words.",
    "UMAP": "Keeps neighbours together, and more of the overall shape than t-SNE.",
}
ENDS = {"A": ("A", "A click chooses the first word."), "B": ("B", "A click chooses a second word, to walk to from A.")}


def latent_space(model: Model | Mapping[str, Model] = "english", sentences: Any = None) -> "LatentSpace":
    """A map of z for the first 20,000 words of `sentences`. Give several models by name to compare them."""
    return LatentSpace(model if isinstance(model, Mapping) else {"": model}, sentences)


class LatentSpace(View):
    points = traitlets.Dict().tag(sync=True)  # what the browser needs to hover by itself

    def __init__(self, models: Mapping[str, Model], sentences: Any) -> None:
        super().__init__()
        if not models:
            raise ArcvaeError("give at least one model")
        parsers = {str(name): as_parser(model) for name, model in models.items()}
        given = some_sentences(sentences, next(iter(parsers.values())))
        kept = [s for s, total in zip(given, accumulate(map(len, given)), strict=True) if total <= MAX_WORDS]
        self._spaces = {name: WordSpace(parser, kept) for name, parser in parsers.items()}
        self._left_out, self._projection, self._colour, self._search = len(given) - len(kept), "PCA", "tag", ""
        self._ends: list[int] = []
        self._next_end, self._along = "A", 0.5
        self._sent: Any = None
        self.set(model=next(iter(self._spaces)))

    def _set_model(self, name: str) -> None:
        self._name = one_of("model", name, self._spaces)
        self._space = self._spaces[name]
        self._set_projection(self._projection)

    def _set_projection(self, name: str) -> None:
        self._projection = one_of("projection", name, projections())

    def _set_colour(self, by: str) -> None:
        self._colour = one_of("colour", by, COLOURS)

    def _set_search(self, word: str) -> None:
        self._search = str(word)

    def _set_end(self, name: str) -> None:
        """Which end the next point is."""
        self._next_end = one_of("end", name, "AB")

    def _set_point(self, value: Any) -> None:
        """A word's number through all the sentences, from 0."""
        point = int(within("point", value, 0, len(self._space.places) - 1))
        self._ends = [*self._ends[:1], point] if self._next_end == "B" else [point, *self._ends[1:]]

    def _set_along(self, share: Any) -> None:
        self._along = within("along", share, 0, 1)

    def _set_clear(self, _: Any) -> None:
        self._ends, self._next_end = [], "A"

    def _map(self, width: float) -> tuple[Drawing, Drawing, np.ndarray]:
        """The map, its legend and its points."""
        size, space = (int(width - SIDE - 20), HEIGHT), self._space
        colouring, places = space.colouring(self._colour), fitted(space.map(self._projection), *size)
        picture = draw_map(places, colouring, size, space.occurrences(self._search), self._ends, self._along)
        return picture, legend(colouring.tones, size[0], True, 18), places

    def _senses(self) -> Drawing | None:
        space, found = self._space, self._space.occurrences(self._search)
        if not (shown := found[:MAX_SENSES]):
            return None
        tones, groups = space.colouring(self._colour)
        phrases, tips = ([space.phrase(point, reach) for point in shown] for reach in (1, 8))
        own = [[*tones.values()][group] for group in groups[shown]]
        drawing = draw_senses(project(space.vectors[shown]), shown, phrases, own, tips, (SIDE, 150))
        return drawing.titled(f"“{shortened(self._search.strip(), 16)}”, {len(found):,} times, on a map of its own")

    def _generated(self) -> Drawing | None:
        space = self._space
        if not self._ends or not latents.generates_dependents(space.parser.model):
            return None
        ends = zip("AB", self._ends, strict=False)
        columns = [
            (f"{name}: {shortened(space.phrase(point, 0)[1:-1], 9)}", space.vectors[point]) for name, point in ends
        ]
        if len(columns) == 2:
            between = (1 - self._along) * columns[0][1] + self._along * columns[1][1]
            columns.insert(1, (f"{self._along:.0%} of the way", between))
        found = [latents.generated_dependents(space.parser.model, z, GENERATED) for _, z in columns]
        most, width = max(rows[0][1] for rows in found), min(SIDE / len(columns) - 4, 220)
        bars = [
            probability_bars(rows, most, width=width).titled(own[0]) for own, rows in zip(columns, found, strict=True)
        ]
        return beside(*bars, gap=0).titled("Dependents that the decoder expects")

    def _overview(self) -> Drawing | None:
        """What is shown until a word is chosen: the KL of each dimension, and each model if there are several."""
        most = float(max((own.kl.mean(0).max() for own in self._spaces.values() if own.kl is not None), default=0))
        if len(self._spaces) == 1:
            return self._space.kl_chart(most, SIDE)
        colouring, found, rows = self._space.colouring(self._colour), self._space.occurrences(self._search), []
        for name, space in self._spaces.items():
            picture = draw_map(fitted(space.map(self._projection), *SMALL_SIZE), colouring, SMALL_SIZE, found)
            chart = space.kl_chart(most, SIDE - SMALL_SIZE[0] - 10)
            rows.append(beside(picture.titled(shortened(name, 20)), chart, gap=10))
        return above(*rows, gap=0)

    def _figure(self, width: float) -> Drawing:
        side = [self._senses(), self._generated()]
        side, trees = side if any(side) else [self._overview()], []
        for index, word in (self._space.places[point] for point in self._ends):
            parse = self._space.parses[index]
            own = {dependent: "blue" for dependent, head in enumerate(parse.heads, 1) if head == word + 1}
            trees.append(draw_tree(parse, own, marked=[word + 1]))
        return above(beside(above(*self._map(width)[:2], gap=2), above(*side) if any(side) else None), *trees)

    def _contexts(self) -> Iterator[Any]:
        """Each chosen word in its sentence, with its dependents underlined."""
        for name, (index, place) in zip("AB", (self._space.places[point] for point in self._ends), strict=False):
            parse, first, pieces = self._space.parses[index], max(place - 6, 0), []
            for at, word in list(enumerate(parse.words))[first : place + 7]:
                pieces += [tag("mark" if at == place else "u" if parse.heads[at] == place + 1 else "span", word), " "]
            sentence = tag("bdi", "… " * bool(first), pieces, "…" * (len(parse) > place + 7))
            hint = f"{isolated(parse.words[place])}: {parse.labels[place]}. Its dependents are underlined."
            yield tag("p", tag("b", f"{name}: "), sentence, class_="av-context", data_hint=hint)

    def _remarks(self) -> Iterator[str]:
        space = self._space
        if not latents.generates_dependents(space.parser.model):
            yield "This model has no z for each word, so the map shows its encoder's states."
        elif space.kl is None:
            yield "This model's z is a word's embedding: it has no noise, and so no KL."
        elif not self._ends and not self._search.strip() and len(self._spaces) == 1:
            yield "Each bar is what one dimension of z holds, in nats per word. Those on the floor have collapsed."
        if self._left_out:
            yield f"The map holds {MAX_WORDS:,} words, so the last {self._left_out:,} sentences are left out."

    def _share_points(self, places: np.ndarray) -> None:
        space, state = self._space, (self._name, self._projection, self._width)
        if state != self._sent:
            sentences, self._sent = [parse.words for parse in space.parses], state
            self.points = {
                "xy": places.tolist(),
                "places": space.places,
                "sentences": sentences,
                "notes": space.notes(),
            }

    def _controls(self) -> Iterator[Any]:
        along, models = self._along, {name: name for name in self._spaces}
        maps = {name: (name, PROJECTIONS[name]) for name in projections()}
        zooms = [
            controls.button(text, "", data_zoom=factor, hint="The wheel zooms too, and dragging moves the map.")
            for text, factor in (("+", 2), ("−", 0.5), ("All", 0))
        ]
        yield controls.row(
            controls.text_box("Find", "search", self._search, "Highlight every use of a word, such as book or light."),
            len(models) > 1 and controls.menu("Model", "model", models, self._name, "The model on the large map."),
            controls.menu("Colour by", "colour", COLOURS, self._colour, "What the colours stand for."),
            controls.choice("", "projection", maps, self._projection),
            controls.save_menu(self._formats()),
        )
        walk = "Walk from A’s z to B’s, and see what the decoder expects on the way."
        yield controls.row(
            tag("div", tag("span", "Zoom"), zooms, class_="av-control"),
            controls.choice("A click chooses", "end", ENDS, self._next_end, ["B"] * (not self._ends)),
            controls.slider(
                "From A to B", "along", along, (0, 1, 0.05), walk, f"{along:.0%}", enabled=len(self._ends) == 2
            ),
            controls.button("Clear", "clear", enabled=bool(self._ends), hint="Forget the chosen words."),
        )

    def _page(self) -> Iterator[Any]:
        (picture, key, places), found = self._map(self._width), self._space.occurrences(self._search)
        self._share_points(places)
        yield list(self._controls())
        if self._search.strip() and not found:
            yield self._hint("That word is not in these sentences.")
        else:
            yield self._hint(
                "Each dot is a word in its sentence, placed by its z. Click to open, scroll to zoom, drag to move."
            )
        keys: Any = {"class_": "av-map", "tabindex": 0, "role": "application", "data_found": str(found)}
        side = [controls.panel(self._senses()), list(self._contexts()), controls.panel(self._generated())]
        if not self._ends and (not found or len(self._spaces) > 1):
            side = [controls.panel(self._overview())]
        remarks = [] if self._ends and found else [controls.note(remark) for remark in self._remarks()]
        yield controls.flow(
            tag("div", controls.panel(picture, **keys), controls.panel(key)), controls.aside(side, remarks)
        )
